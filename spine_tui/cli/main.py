"""Runs one command, and turns its errors into messages and exit codes."""

import io
import os
import signal
import sys
from importlib import import_module

from spine_tui.cli.parser import parse
from spine_tui.errors import SpineError
from spine_tui.visible import visible

FAILED = 1


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    args = parse(arguments)
    module, _, function = args.handler.partition(":")
    try:
        code: int = getattr(import_module(module), function)(args)
        return code
    except BrokenPipeError:  # the reader has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (SpineError, OSError) as error:
        print(f"error: {visible(str(error))}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
