"""Explains a failed command whose output names no failing test."""

import re

from spine_tui.checks.explain import HANG, Output
from spine_tui.checks.results import WHOLE_CHECK, Failure
from spine_tui.checks.runner import runners

_WRAPPER_LINE = re.compile(r"^(g?make(\[\d+\])?: |npm (ERR!|error|warn) |> |[=-]{5,}$)")
_ERROR_WORD = re.compile(r"error|fail|assert|panic|fatal|expected|not ok", re.IGNORECASE)
_LINES_SHOWN = 6
_CHARS_READ = 200_000


def whole_check_failure(output: Output, exit_code: int | None) -> Failure:
    lines = [x for x in output.text[-_CHARS_READ:].splitlines() if not _WRAPPER_LINE.match(x)]
    text = "\n".join(lines) + "\n"
    crashes = (runner.crash(text, output) for runner in runners())
    crash = next(filter(None, crashes), None)
    if output.timed_out:
        return output.failure(WHOLE_CHECK, HANG, crash[1] if crash else (), timed_out=True)
    if crash:
        return output.failure(WHOLE_CHECK, *crash)

    lines = [line for line in lines if line.strip()]
    suspicious = [index for index, line in enumerate(lines) if _ERROR_WORD.search(line)]
    located = (index for index in suspicious if output.frames_in(lines[index]))
    start = next(located, suspicious[0] if suspicious else max(0, len(lines) - _LINES_SHOWN))
    error = "\n".join(lines[start : start + _LINES_SHOWN]) or f"It exited with code {exit_code}"
    # The first place named is the likeliest cause, so it goes where the innermost frame would.
    frames = output.frames_in("\n".join(lines[start:])) or output.frames_in(text)
    return output.failure(WHOLE_CHECK, error, frames[::-1])
