"""Finds the command that was asked for, runs it, and turns its errors into exit codes."""

import argparse
import difflib
import io
import signal
import sys
from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from spine_tui.cli import app
from spine_tui.cli.command import Args, Command
from spine_tui.cli.terminal import mute, tell
from spine_tui.errors import SpineError

_MODULES = "work diagnose changes queue recall ledger app acp setup models policy"
_EPILOG = """\
With no command, the app opens in the current project, or on DIR or FILE.spine.sqlite.

examples:
  spine-tui
  spine-tui run "The tests fail. Fix the bug." --posture autonomous
  spine-tui undo

exit codes: 0 done, 1 failed or refused, 2 usage, 3 waiting for a person"""


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    args = _parse(arguments)
    try:
        code: int = args.handler(args)
        return code
    except BrokenPipeError:
        mute()
        return 128 + signal.SIGPIPE
    except (SpineError, OSError) as error:
        tell(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def build() -> tuple[argparse.ArgumentParser, Collection[str]]:
    """The parser, and the names of its commands."""
    root = argparse.ArgumentParser(
        prog="spine-tui",
        usage="spine-tui [DIR | FILE.spine.sqlite] [--model SPEC] [...]\n"
        "       spine-tui COMMAND ...",
        description="Dependable coding work from small local models.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action="store_true", help="print the version")
    top = root.add_subparsers(title="commands", metavar="COMMAND", prog="spine-tui")
    groups = {"": top}
    modules = (import_module(f"spine_tui.cli.{name}") for name in _MODULES.split())
    for each in (value for module in modules for value in vars(module).values()):
        if not (isinstance(each, Command) and each.name):
            continue
        group, _, name = each.name.rpartition(" ")
        if group not in groups:
            groups[group] = top.choices[group].add_subparsers(
                title="commands", metavar="COMMAND", required=True
            )
        shown = [f"\n  spine-tui {each.name} {example}".rstrip() for example in each.examples]
        parser = groups[group].add_parser(name, help=each.summary, description=each.summary)
        if shown:
            parser.epilog = "".join(["examples:", *shown])
            parser.formatter_class = argparse.RawDescriptionHelpFormatter
        each.declare(parser)
    return root, top.choices


def _parse(arguments: list[str]) -> Args:
    first = arguments[0] if arguments else ""
    if first[:2] in ("", "--") and {"-h", "--help", "--version"}.isdisjoint(arguments):
        return _parse_for_app(arguments)  # its first frame need not wait for the commands
    parser, names = build()
    if first in ("-h", "--help", *names):
        return parser.parse_args(arguments)
    if first == "--version":
        from spine_tui.cli.policy import version

        return Args(handler=version)
    if first.isalpha() and not Path(first).exists():
        nearest = difflib.get_close_matches(first, names, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else "see --help"
        parser.error(f"{first!r} is neither a command nor a folder; {hint}")
    return _parse_for_app(arguments, f"A command goes before its options: {', '.join(names)}.")


def _parse_for_app(arguments: list[str], epilog: str | None = None) -> Args:
    parser = argparse.ArgumentParser(prog="spine-tui", epilog=epilog)
    app.open_app.declare(parser)
    return parser.parse_args(arguments)
