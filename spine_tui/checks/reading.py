"""Makes one result of what the runners read in a finished run."""

import re
from pathlib import Path

from spine_tui.checks.explain import CUT_SHORT, HANG, Output
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure
from spine_tui.checks.runner import Check, Report, runner_of, runners
from spine_tui.errors import SpineError
from spine_tui.process.shell import MAX_OUTPUT_CHARS, CappedText, CommandResult

_WRAPPER_LINE = re.compile(r"^(g?make(\[\d+\])?: |npm (ERR!|error|warn) |> |[=-]{5,}$)")
_ERROR_WORD = re.compile(r"error|fail|assert|panic|fatal|expected|not ok", re.IGNORECASE)
_LINES_SHOWN = 6
_CHARS_READ = 200_000
_MAX_LINE_CHARS = 2_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class CheckUnusableError(SpineError):
    """The command could not run or found no tests, so it says nothing about the code."""


def read_result(
    check: Check,
    root: Path,
    run: CommandResult,
    records: str = "",
    *,
    partial: bool = False,
    copy: Path | None = None,
) -> CheckResult:
    plain = _COLOUR.sub("", run.output).replace("\r\n", "\n")
    text = "\n".join(line[:_MAX_LINE_CHARS] for line in plain.split("\n"))
    output = Output(text, records, run.exit_code is None, root, copy)
    readers = runner_of(check).readers
    read = (r.read(output) for r in runners() if r.name in readers or not readers)
    # A runner that is started directly always ends with a summary.
    reports = [*filter(None, read)] or [Report(finished=False)] * bool(readers)

    failures: dict[str, Failure] = {}
    for failure in (failure for report in reports for failure in report.failures):
        failures.setdefault(failure.test_id, failure)
    named = (test_id for report in reports for test_id in report.passed_ids)
    passed_ids = tuple(test_id for test_id in dict.fromkeys(named) if test_id not in failures)
    unnamed = sum(max(0, report.passed_count - len(report.passed_ids)) for report in reports)
    finished = run.exit_code is not None and all(report.finished for report in reports)

    if not failures and not passed_ids and not unnamed:
        _refuse_if_unable_to_start(check, run, text)
        if _found_no_tests(run, text, has_summary=bool(reports) and finished):
            if not partial:
                raise _unusable(check, "ran no tests")
            failures[WHOLE_CHECK] = output.failure(WHOLE_CHECK, "The tests did not run")
    complete = finished and all(failure.is_test for failure in failures.values())
    hangs_unseen = output.timed_out and not any(each.timed_out for each in failures.values())
    if hangs_unseen or (run.exit_code and not failures):
        failures[WHOLE_CHECK] = _whole_check_failure(output, run.exit_code)
        complete = complete and bool(passed_ids or unnamed)
    elif not failures and not finished:
        failures[WHOLE_CHECK] = output.failure(WHOLE_CHECK, CUT_SHORT)

    shown = CappedText(MAX_OUTPUT_CHARS)
    shown.add(plain)
    return CheckResult(
        check.command,
        run.exit_code,
        run.seconds,
        tuple(failures.values()),
        passed_ids,
        complete,
        str(shown),
        unnamed,
        tuple(line for runner in runners() for line in runner.coverage(output)),
    )


def _found_no_tests(run: CommandResult, output: str, *, has_summary: bool) -> bool:
    wrapped = re.findall(r"\] Error (\d+)$", output, re.MULTILINE)  # a wrapper's own code is 2
    codes = {run.exit_code, *map(int, wrapped)} if has_summary else set()
    return any(r.no_tests_code in codes or re.search(r.no_tests, output, re.M) for r in runners())


def _refuse_if_unable_to_start(check: Check, run: CommandResult, output: str) -> None:
    if not run.exit_code:
        return
    lines = output.strip().splitlines()[-20:]
    signs = "|".join(
        ["^(?:bwrap|landlock|sandbox-exec): ", *(runner.cannot_start for runner in runners())]
    )
    causes = [line for line in lines if re.search(signs, line)]
    if causes or run.exit_code in (126, 127):
        missing = [line for line in lines if re.search("not found|No such file", line)]
        cause = (missing or causes or lines[-1:] or [f"exit code {run.exit_code}"])[0]
        raise _unusable(check, f"could not run ({cause.strip()[:300]})", "Install what it needs")


def _unusable(check: Check, problem: str, remedy: str = "Add a test") -> CheckUnusableError:
    return CheckUnusableError(
        f"The check `{check.command}` {problem}. {remedy}, or name another command with --check."
    )


def _whole_check_failure(output: Output, exit_code: int | None) -> Failure:
    """Of a command whose output names no failing test."""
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
