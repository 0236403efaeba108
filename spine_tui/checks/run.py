"""Runs the project's check and says which tests failed, and where."""

import re
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from spine_tui.checks import launch
from spine_tui.checks.discover import Check
from spine_tui.checks.explain import CUT_SHORT, HANG, Explainer
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure
from spine_tui.checks.runners import python_records
from spine_tui.checks.runners.cargo import parse_cargo, running_test
from spine_tui.checks.runners.generic import whole_check_failure
from spine_tui.checks.runners.go import parse_go
from spine_tui.checks.runners.javascript import parse_jest, parse_vitest
from spine_tui.checks.runners.node import parse_node
from spine_tui.checks.runners.python_text import parse_pytest, parse_unittest
from spine_tui.checks.runners.report import Report
from spine_tui.errors import SpineError
from spine_tui.process.sandbox import Sandbox
from spine_tui.process.shell import MAX_OUTPUT_CHARS, CappedText, CommandResult, run_command

_MAX_PARSED_CHARS = 4_000_000
_MAX_LINE_CHARS = 2_000
_MAX_RECORD_BYTES = 200_000_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NO_TESTS = re.compile(
    r"Error: no test specified|^No tests found|^No test files found|matched no packages",
    re.MULTILINE,
)
_CANNOT_START = re.compile(
    r"^.*(: No module named \S+$|Missing script: .*|No rule to make target [`'][^']*'\. .*"
    r"|No targets specified and no makefile|: can't open file '|could not find `Cargo.toml`"
    r"|go.mod file not found|does not contain main module|pytest: error: unrecognized"
    r"|\] Error 12[67]$)"
    r"|^(bwrap: |ERROR: file or directory not found|ImportError: Start directory is not)",
)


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
    run, records = await _run(
        check,
        root,
        (),
        timeout,
        test_timeout,
        only,
        trace,
        fail_fast,
        sandbox,
        hidden_variables,
        home,
    )
    copy = sandbox.copy if sandbox else None
    return read_result(check, root.resolve(), run, records, partial=_is_partial(only), copy=copy)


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

    Each version gives the same paths. Only Python's runners can try more than one, and they stop
    at one that passes. `timeout` is for each.
    """
    versions = versions if check.runner in ("pytest", "unittest") else ()
    timeout += test_timeout * len(versions)
    run, records = await _run(
        check,
        root,
        versions,
        timeout,
        test_timeout,
        only,
        False,
        True,
        sandbox,
        hidden_variables,
        home,
    )
    copy = sandbox.copy if sandbox else None
    parts = python_records.by_version(records)
    runs = [(CommandResult(code, "", run.seconds / len(parts)), own) for code, own in parts]
    return [
        read_result(check, root.resolve(), *each, partial=_is_partial(only), copy=copy)
        for each in runs or [(run, records)]
    ]


def _is_partial(only: Sequence[str]) -> bool:
    return bool(only) and WHOLE_CHECK not in only


async def _run(
    check: Check,
    root: Path,
    versions: Sequence[Mapping[str, bytes]],
    timeout: float,
    test_timeout: float,
    only: Sequence[str],
    trace: bool,
    fail_fast: bool,
    sandbox: Sandbox | None,
    hidden_variables: Collection[str],
    home: Path | None,
) -> tuple[CommandResult, str]:
    root = root.resolve()
    files = sandbox.copy if sandbox and sandbox.copy else root
    only = only if _is_partial(only) else ()
    # Go can limit only a package's whole run, and needs time to compile and to report.
    package_timeout = min(timeout * 0.6, test_timeout * len(only) or timeout)
    try:
        with tempfile.TemporaryDirectory(prefix="spine-check-", ignore_cleanup_errors=True) as name:
            scratch = Path(name).resolve()
            launch.write_hook_settings(
                check,
                root,
                home or root,
                scratch,
                only,
                timeout,
                test_timeout,
                trace=trace,
                fail_fast=fail_fast,
                versions=versions,
            )
            run = await run_command(
                launch.command_line(check, files, only),
                root,
                timeout=timeout,
                sandbox=sandbox,
                env=launch.environment(check, root, scratch, package_timeout, fail_fast=fail_fast),
                hidden_variables=hidden_variables,
                max_chars=_MAX_PARSED_CHARS,
                scratch=scratch,
                is_stuck=_HangSpotter(scratch / "records", test_timeout),
            )
            records = _read_end(scratch / "records", _MAX_RECORD_BYTES)
    except OSError as error:
        raise CheckUnusableError(
            f"The check needs a temporary folder: {error}. Free some space, or set TMPDIR."
        ) from error
    return run, records


def read_result(
    check: Check,
    root: Path,
    run: CommandResult,
    records: str = "",
    *,
    partial: bool = False,
    copy: Path | None = None,
) -> CheckResult:
    """Make sense of a finished run. `records` is what our Python hook wrote."""
    explainer = Explainer(root, copy)
    plain = _COLOUR.sub("", run.output).replace("\r\n", "\n")
    output = "\n".join(line[:_MAX_LINE_CHARS] for line in plain.split("\n"))
    reports = _reports(check, output, records, explainer, timed_out=run.exit_code is None)

    failures: dict[str, Failure] = {}
    for failure in (failure for report in reports for failure in report.failures):
        failures.setdefault(failure.test_id, failure)
    named = (test_id for report in reports for test_id in report.passed_ids)
    passed_ids = tuple(test_id for test_id in dict.fromkeys(named) if test_id not in failures)
    unnamed = sum(max(0, report.passed_count - len(report.passed_ids)) for report in reports)
    finished = run.exit_code is not None and all(report.finished for report in reports)

    if not failures and not passed_ids and not unnamed:
        _refuse_if_unable_to_start(check, run, output)
        if _NO_TESTS.search(output) or (reports and finished and _is_quiet_exit(run, output)):
            if not partial:
                raise _unusable(check, "ran no tests")
            failures[WHOLE_CHECK] = explainer.failure(WHOLE_CHECK, "The tests did not run")
    complete = finished and all(failure.is_test for failure in failures.values())
    if run.exit_code is None and not any(failure.timed_out for failure in failures.values()):
        frames = python_records.last_stack(records, explainer)
        failures[WHOLE_CHECK] = explainer.failure(WHOLE_CHECK, HANG, frames, timed_out=True)
    elif not failures and run.exit_code:
        failures[WHOLE_CHECK] = whole_check_failure(output, run.exit_code, explainer)
        complete = complete and bool(passed_ids or unnamed)
    elif not failures and not finished:
        failures[WHOLE_CHECK] = explainer.failure(WHOLE_CHECK, CUT_SHORT)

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
        python_records.line_runs(records, root),
    )


def _reports(
    check: Check, output: str, records: str, explainer: Explainer, *, timed_out: bool
) -> list[Report]:
    if recorded := python_records.parse(records, output, explainer, timed_out=timed_out):
        reports: list[Report | None] = [recorded]
    else:
        reports = [parse_pytest(output, explainer), parse_unittest(output, explainer)]
    if check.runner not in ("pytest", "unittest"):
        reports += [
            parse_jest(output, explainer),
            parse_vitest(output, explainer),
            parse_node(output, explainer),
            parse_cargo(output, explainer, timed_out=timed_out),
            parse_go(output, explainer, timed_out=timed_out),
        ]
    elif not any(reports):
        reports = [Report(finished=False)]  # these two always end with a summary
    return [report for report in reports if report]


def _is_quiet_exit(run: CommandResult, output: str) -> bool:
    """pytest and newer unittests exit 5 for want of tests; other codes mean a real error."""
    return run.exit_code in (0, 5) or bool(re.search(r"\] Error 5$", output, re.MULTILINE))


def _refuse_if_unable_to_start(check: Check, run: CommandResult, output: str) -> None:
    if not run.exit_code:
        return
    lines = output.strip().splitlines()[-20:]
    # A traceback's "ModuleNotFoundError: No module named" is the project's own failure.
    causes = [line for line in lines if _CANNOT_START.match(line) and "Error: No mod" not in line]
    if causes or run.exit_code in (126, 127):
        missing = [line for line in lines if re.search("not found|No such file", line)]
        cause = (missing or causes or lines[-1:] or [f"exit code {run.exit_code}"])[0]
        raise _unusable(check, f"could not run ({cause.strip()[:300]})", "Install what it needs")


def _unusable(check: Check, problem: str, remedy: str = "Add a test") -> CheckUnusableError:
    return CheckUnusableError(
        f"The check `{check.command}` {problem}. {remedy}, or name another command with --check."
    )


def _read_end(path: Path, size: int) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size).decode(errors="replace")


class _HangSpotter:
    """Ends a run early for the hangs that nothing inside it can interrupt."""

    def __init__(self, records: Path, test_timeout: float) -> None:
        self._records = records
        self._test_timeout = test_timeout
        self._rust_test: str | None = None
        self._since = 0.0

    def __call__(self, output: str) -> bool:
        if (rust_test := running_test(output)) != self._rust_test:
            self._rust_test, self._since = rust_test, time.monotonic()
        # A doc test's time includes compiling it.
        if rust_test and "(line " not in rust_test:
            return time.monotonic() - self._since > self._test_timeout
        return python_records.is_stuck(_read_end(self._records, 200_000))
