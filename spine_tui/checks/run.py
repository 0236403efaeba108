"""Runs the project's check and says which tests failed, and where."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from spine_tui.checks.explain import CUT_SHORT, Output
from spine_tui.checks.launch import start
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure
from spine_tui.checks.runner import Check, Launch, Report, runner_of, runners
from spine_tui.checks.whole_check import whole_check_failure
from spine_tui.errors import SpineError
from spine_tui.process.sandbox import Sandbox
from spine_tui.process.shell import MAX_OUTPUT_CHARS, CappedText, CommandResult

_MAX_LINE_CHARS = 2_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class CheckUnusableError(SpineError):
    """The command could not run or found no tests, so it says nothing about the code."""


async def run_check(
    check: Check,
    root: Path,
    *,
    timeout: float,
    test_timeout: float,
    only: Sequence[str] = (),
    trace: bool = False,
    fail_fast: bool = False,
    sandbox: Sandbox | None = None,
    hidden_variables: Collection[str] = (),
    home: Path | None = None,
) -> CheckResult:
    """Run the check. `only` asks for just those test ids, where the runner allows it.

    `home` is the user's checkout, when `root` is a worktree or a copy of it.
    """
    launch = Launch(check, root, home or root, only, timeout, test_timeout, fail_fast, trace)
    return (await _run(launch, sandbox, hidden_variables))[0]


async def run_series(
    check: Check,
    root: Path,
    versions: Sequence[Mapping[str, bytes]],
    *,
    timeout: float,
    test_timeout: float,
    only: Sequence[str],
    sandbox: Sandbox | None,
    hidden_variables: Collection[str],
    home: Path | None = None,
) -> list[CheckResult]:
    """Results for the first of the versions, which is in place, and for some that follow it.

    Each version gives the same paths. A runner that can try more than one stops at one that
    passes. `timeout` is for each.
    """
    versions = versions if runner_of(check).tries_versions else ()
    timeout += test_timeout * len(versions)
    launch = Launch(check, root, home or root, only, timeout, test_timeout, True, versions=versions)
    return await _run(launch, sandbox, hidden_variables)


async def _run(
    launch: Launch, sandbox: Sandbox | None, hidden: Collection[str]
) -> list[CheckResult]:
    root, only = launch.root.resolve(), () if WHOLE_CHECK in launch.only else tuple(launch.only)
    try:
        run, records = await start(launch._replace(root=root, only=only), sandbox, hidden)
    except OSError as error:
        raise CheckUnusableError(
            f"The check needs a temporary folder: {error}. Free some space, or set TMPDIR."
        ) from error
    parts = [part for runner in runners() for part in runner.versions(records)]
    runs = [(CommandResult(code, "", run.seconds / len(parts)), own) for code, own in parts]
    copy = sandbox.copy if sandbox else None
    return [
        read_result(launch.check, root, *each, partial=bool(only), copy=copy)
        for each in runs or [(run, records)]
    ]


def read_result(
    check: Check,
    root: Path,
    run: CommandResult,
    records: str = "",
    *,
    partial: bool = False,
    copy: Path | None = None,
) -> CheckResult:
    """Make sense of a finished run."""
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
        failures[WHOLE_CHECK] = whole_check_failure(output, run.exit_code)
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
    signs = "|".join(["^bwrap: ", *(runner.cannot_start for runner in runners())])
    causes = [line for line in lines if re.search(signs, line)]
    if causes or run.exit_code in (126, 127):
        missing = [line for line in lines if re.search("not found|No such file", line)]
        cause = (missing or causes or lines[-1:] or [f"exit code {run.exit_code}"])[0]
        raise _unusable(check, f"could not run ({cause.strip()[:300]})", "Install what it needs")


def _unusable(check: Check, problem: str, remedy: str = "Add a test") -> CheckUnusableError:
    return CheckUnusableError(
        f"The check `{check.command}` {problem}. {remedy}, or name another command with --check."
    )
