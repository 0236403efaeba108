"""Mocha, node:test and tape, which our hook in Node listens to; and JavaScript's errors."""

import json
import os
import re
import shlex
import shutil
from itertools import filterfalse

from spine_tui.checks.coverage import lcov_hits
from spine_tui.checks.explain import Output, without_colour
from spine_tui.checks.project_files import read_start
from spine_tui.checks.records import Reader, is_in_a_test
from spine_tui.checks.results import Failure, Frame
from spine_tui.checks.runner import HOOKS, Hits, Launch, Report, Runner

_STACK_LINE = re.compile(r"^\s*(at .*(:\d+|<anonymous>|index \d+|native)\)?( \{)?$|❯ )")
_SOURCE_LINE = re.compile(r"^\s*(>? *\d+ *\||\||Plugin: |File: )")
_ERROR_LINE = re.compile(r"^\s*\w*Error\b.*:")
_TIMED_OUT = re.compile(r"Exceeded timeout of|(Test|Hook|test) timed out (in|after)")
_KEEPS_THE_HOOK = """#!/bin/sh
case $NODE_OPTIONS in *node_hook.cjs*) ;; *) export NODE_OPTIONS={}"$NODE_OPTIONS" ;; esac
exec {} "$@"
"""


class JavaScript(Runner):
    is_abstract = True

    def has_coverage(self, launch: Launch) -> bool:
        return True

    def hits(self, output: Output) -> Hits:
        return lcov_hits([output.recorded("node.lcov")], output)


class Node(JavaScript):
    below_floor = r"% \w+ coverage does not meet threshold"

    def environment(self, launch: Launch) -> dict[str, str]:
        hook = json.dumps(str(HOOKS / "node_hook.cjs"), ensure_ascii=False)
        env = {"NODE_OPTIONS": f"--require {hook} {os.getenv('NODE_OPTIONS', '')}".strip()}
        scripts = read_start(launch.files / launch.suite.folder / "package.json")
        if "NODE_OPTIONS" in scripts + launch.suite.command and (node := shutil.which("node")):
            # A script that sets the variable drops the hook, so a `node` of ours puts it back.
            (folder := launch.scratch / "node-bin").mkdir(exist_ok=True)
            words = shlex.quote(f"--require {hook} "), shlex.quote(node)
            (folder / "node").write_text(_KEEPS_THE_HOOK.format(*words), errors="surrogateescape")
            (folder / "node").chmod(0o700)
            env["PATH"] = str(folder)
        return env

    def silence(self, printed: str, launch: Launch) -> float | None:
        return 1 if is_in_a_test(launch.scratch / "node-records") else None

    def read(self, output: Output) -> Report | None:
        records = output.recorded("node-records")
        return Reader(records, output).report() if records else None

    def crash(self, ending: str, output: Output) -> tuple[str, tuple[Frame, ...]] | None:
        has_stack = re.search(r"^ +at .*:\d+:\d+\)?$", ending, re.MULTILINE)
        return _error(ending, output) if has_stack and not output.timed_out else None


def _error(text: str, output: Output) -> tuple[str, tuple[Frame, ...]]:
    """An error's own words and its frames, from text that also has a stack and quoted source."""
    lines = text.strip("\n").splitlines()
    start = next((index for index, line in enumerate(lines) if _ERROR_LINE.match(line)), 0)
    stack = next((index for index, line in enumerate(lines) if _STACK_LINE.match(line)), len(lines))
    words = filterfalse(_SOURCE_LINE.match, lines[start if start < stack else 0 : stack])
    return "\n".join(words), output.frames_in(text)


def javascript_failure(test_id: str, text: str, output: Output, *, is_test: bool) -> Failure:
    error, frames = _error(without_colour(text), output)
    timed_out = bool(_TIMED_OUT.search(error))
    return output.failure(test_id, error, frames, timed_out=timed_out, is_test=is_test)
