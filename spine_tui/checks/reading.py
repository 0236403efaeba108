"""Makes one result of what the runners read in a finished run."""

import re
from dataclasses import replace
from typing import NamedTuple, Self

from spine_tui.checks.check import Suite
from spine_tui.checks.coverage import LCOV_FILES, lcov_hits
from spine_tui.checks.explain import CUT_SHORT, HANG, Output
from spine_tui.checks.junit import read_junit
from spine_tui.checks.logpoints import Logged, logged_in
from spine_tui.checks.project_files import read_start
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure, part_of
from spine_tui.checks.runner import Hits, Launch, Report, Runner, runner_of, runners_behind
from spine_tui.errors import SpineError
from spine_tui.process.shell import MAX_OUTPUT_CHARS, CappedText

_WRAPPER_LINE = re.compile(
    r"^(g?make(\[\d+\])?: |npm (ERR!|error|warn) |> |[=-]{5,}$|\[(INFO|WARNING)\])"
)
_ERROR_WORD = re.compile(r"error|fail|assert|panic|fatal|expected|not ok", re.IGNORECASE)
_LINES_SHOWN = 6
_CHARS_READ = 200_000
_MAX_LCOV_CHARS = 100_000_000


class CheckUnusableError(SpineError):
    """The command could not run or found no tests, so it says nothing about the code."""


class NoTestsError(CheckUnusableError):
    pass


class BrokenEnvironmentError(CheckUnusableError):
    @classmethod
    def of(cls, suite: Suite, problem: str) -> Self:
        return cls(f"The check `{suite.at_top()}` could not run: {problem}")


class Reading(NamedTuple):
    result: CheckResult  # with the runner's own ids
    hits: Hits
    has_coverage: bool  # a traced run would give some
    logged: list[Logged]


def read_run(launch: Launch, output: Output) -> Reading:
    suite, behind = launch.suite, runners_behind(launch.suite)
    read = _reports(launch, output)
    # A runner that is started directly always ends with a report.
    reports = [*read.values()] or [Report(finished=False)] * bool(runner_of(suite).readers)
    below_floor = any(re.search(runner.below_floor, output.text) for runner in behind)
    result = _result(launch, output, reports, below_floor)

    place = launch.place
    texts = {f: output.text if f.test_id == WHOLE_CHECK else f.detail for f in result.failures}
    lacking = {f: why for f in texts for runner in behind if (why := runner.lacks(texts[f], place))}
    problem = ""
    if lacking:
        error = BrokenEnvironmentError.of(suite, next(iter(lacking.values())))
        if len(lacking) == len(result.failures) and not result.passes:
            raise error
        problem = str(error).replace("could not run", "could not run in full", 1)
        result = replace(result, failures=tuple(f for f in result.failures if f not in lacking))

    traced = [runner.hits(output) for runner in read if launch.trace]
    written = (read_start(file, _MAX_LCOV_CHARS) for file in output.written(*LCOV_FILES))
    return Reading(
        replace(result, parts=(part_of(result, suite.label, problem, below_floor),)),
        sum(traced, Hits()) or lcov_hits(written, output),
        any(runner.has_coverage(launch) for runner in read),
        logged_in(output) if launch.logpoints else [],
    )


def qualified(result: CheckResult, launch: Launch) -> CheckResult:
    """With ids that are unique in the project."""
    name, root = launch.suite.qualified, launch.files
    return replace(
        result,
        failures=tuple(replace(f, test_id=name(f.test_id, root)) for f in result.failures),
        passed_ids=tuple(name(test_id, root) for test_id in result.passed_ids),
    )


def _reports(launch: Launch, output: Output) -> dict[Runner, Report]:
    if launch.suite.junit:
        return {
            Runner(): read_junit(output.written(launch.suite.junit), output) or _missing(output)
        }
    read: dict[Runner, Report] = {}
    for runner in sorted(runners_behind(launch.suite), key=lambda runner: runner.is_fallback):
        if not (read and runner.is_fallback) and (report := runner.read(output)):
            read[runner] = report
    return read


def _missing(output: Output) -> Report:
    if output.run.exit_code != 0:
        return Report(finished=False)
    failure = output.failure(WHOLE_CHECK, "It wrote no JUnit file where the settings say")
    return Report([failure], finished=False)


def _result(
    launch: Launch, output: Output, reports: list[Report], below_floor: bool
) -> CheckResult:
    run = output.run
    failures: dict[str, Failure] = {}
    for failure in (failure for report in reports for failure in report.failures):
        failures.setdefault(failure.test_id, failure)
    named = (test_id for report in reports for test_id in report.passed_ids)
    passed_ids = tuple(test_id for test_id in dict.fromkeys(named) if test_id not in failures)
    unnamed = sum(max(0, report.passed_count - len(report.passed_ids)) for report in reports)
    finished = run.exit_code is not None and all(report.finished for report in reports)
    exit_code = 0 if below_floor and finished and (passed_ids or unnamed) else run.exit_code

    if not failures and not passed_ids and not unnamed:
        _refuse_if_unable_to_start(launch, output)
        if _found_no_tests(launch, output, has_summary=bool(reports) and finished):
            if not launch.only:
                raise NoTestsError(
                    f"The check `{launch.suite.at_top()}` ran no tests. "
                    "Add a test, or name another command with --check."
                )
            exit_code, finished = 0, True
    broke = bool(exit_code) and any(report.broke for report in reports)
    complete = finished and not broke and all(failure.is_test for failure in failures.values())
    hangs_unseen = output.timed_out and not any(each.timed_out for each in failures.values())
    if hangs_unseen or broke or (exit_code and not failures):
        failures[WHOLE_CHECK] = _whole_check_failure(launch, output)
        complete = complete and bool(passed_ids or unnamed)
    elif not failures and not finished:
        failures[WHOLE_CHECK] = output.failure(WHOLE_CHECK, CUT_SHORT)

    shown = CappedText(MAX_OUTPUT_CHARS)
    shown.add("".join([*(report.printed for report in reports), output.plain]))
    lines = (line for runner in runners_behind(launch.suite) for line in runner.spectrum(output))
    return CheckResult(
        launch.suite.at_top(),
        run.exit_code,
        run.seconds,
        tuple(failures.values()),
        passed_ids,
        complete,
        str(shown),
        unnamed,
        tuple(lines),
        partial=bool(launch.only and reports),
    )


def _found_no_tests(launch: Launch, output: Output, *, has_summary: bool) -> bool:
    text = output.text
    wrapped = re.findall(r"\] Error (\d+)$", text, re.MULTILINE)  # a wrapper's own code is 2
    codes = {output.run.exit_code, *map(int, wrapped)} if has_summary else set()
    behind = runners_behind(launch.suite)
    return any(r.no_tests_code in codes or re.search(r.no_tests, text, re.M) for r in behind)


def _refuse_if_unable_to_start(launch: Launch, output: Output) -> None:
    if not (exit_code := output.run.exit_code):
        return
    lines, behind = output.text.strip().splitlines()[-20:], runners_behind(launch.suite)
    signs = "|".join(["^(?:bwrap|landlock|sandbox-exec): ", *(r.cannot_start for r in behind)])
    causes = [line for line in lines if re.search(signs, line)]
    if causes or exit_code in (126, 127):
        missing = [line for line in lines if re.search("not found|No such file", line)]
        cause = (missing or causes or lines[-1:] or [f"exit code {exit_code}"])[0].strip()[:300]
        known = (runner.lacks(output.text, launch.place) for runner in behind)
        advice = f"{cause}. Install what it needs, or name another command with --check."
        raise BrokenEnvironmentError.of(launch.suite, next(filter(None, known), advice))


def _whole_check_failure(launch: Launch, output: Output) -> Failure:
    """Of a command whose output names no failing test."""
    lines = [x for x in output.text[-_CHARS_READ:].splitlines() if not _WRAPPER_LINE.match(x)]
    text = "\n".join(lines) + "\n"
    crashes = (runner.crash(text, output) for runner in runners_behind(launch.suite))
    crash = next(filter(None, crashes), None)
    if output.timed_out:
        return output.failure(WHOLE_CHECK, HANG, crash[1] if crash else (), timed_out=True)
    if crash:
        return output.failure(WHOLE_CHECK, *crash)

    lines = [line for line in lines if line.strip()]
    suspicious = [index for index, line in enumerate(lines) if _ERROR_WORD.search(line)]
    located = (index for index in suspicious if output.frames_in(lines[index]))
    start = next(located, suspicious[0] if suspicious else max(0, len(lines) - _LINES_SHOWN))
    error = "\n".join(lines[start : start + _LINES_SHOWN])
    frames = output.frames_in("\n".join(lines[start:])) or output.frames_in(text)
    return output.failure(
        WHOLE_CHECK, error or f"It exited with code {output.run.exit_code}", frames
    )
