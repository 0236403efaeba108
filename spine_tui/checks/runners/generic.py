"""Explains a failed command whose output names no failing test."""

import re

from spine_tui.checks.explain import Explainer
from spine_tui.checks.results import WHOLE_CHECK, Failure
from spine_tui.checks.runners.javascript import javascript_error
from spine_tui.checks.runners.python_text import last_exception

_WRAPPER_LINE = re.compile(r"^(g?make(\[\d+\])?: |npm (ERR!|error|warn) |> |[=-]{5,}$)")
_ERROR_WORD = re.compile(r"error|fail|assert|panic|fatal|expected|not ok", re.IGNORECASE)
_LINES_SHOWN = 6
_CHARS_READ = 200_000


def whole_check_failure(output: str, exit_code: int, explainer: Explainer) -> Failure:
    lines = [line for line in output[-_CHARS_READ:].splitlines() if not _WRAPPER_LINE.match(line)]
    text = "\n".join(lines) + "\n"
    if error := last_exception(text):
        traceback = text.rpartition("Traceback (most recent call last):")[2]
        return explainer.failure(WHOLE_CHECK, error, explainer.frames_in(traceback))
    if re.search(r"^ +at .*:\d+:\d+\)?$", text, re.MULTILINE):
        return explainer.failure(WHOLE_CHECK, *javascript_error(text, explainer))

    lines = [line for line in lines if line.strip()]
    suspicious = [index for index, line in enumerate(lines) if _ERROR_WORD.search(line)]
    located = (index for index in suspicious if explainer.frames_in(lines[index]))
    start = next(located, suspicious[0] if suspicious else max(0, len(lines) - _LINES_SHOWN))
    error = "\n".join(lines[start : start + _LINES_SHOWN]) or f"It exited with code {exit_code}"
    # The first place named is the likeliest cause, so it goes where the innermost frame would.
    frames = explainer.frames_in("\n".join(lines[start:])) or explainer.frames_in(text)
    return explainer.failure(WHOLE_CHECK, error, frames[::-1])
