"""Runs one suite as its runners ask, and says which tests failed, and where."""

import asyncio
import json
import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Required, TypedDict, Unpack

from spine_tui.cancellation import uninterrupted
from spine_tui.checks.check import Check, Suite
from spine_tui.checks.coverage import LCOV_FILES, spectrum
from spine_tui.checks.explain import Output
from spine_tui.checks.logpoints import Logged, Logpoint
from spine_tui.checks.project_files import stamps_of
from spine_tui.checks.reading import (
    BrokenEnvironmentError,
    CheckUnusableError,
    NoTestsError,
    Reading,
    qualified,
    read_run,
)
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, joined, part_of
from spine_tui.checks.runner import Launch, runner_of, runners_behind
from spine_tui.checks.runners.python import keeping_the_hook
from spine_tui.checks.watchdog import Watchdog
from spine_tui.process.sandbox import Sandbox
from spine_tui.process.shell import CommandResult, run_command
from spine_tui.workspace.pool import scratch_prefix

__all__ = ["CheckUnusableError", "run_check", "run_logged", "run_series", "run_suite", "together"]

_MAX_PARSED_CHARS = 4_000_000
Outcome = CheckResult | CheckUnusableError


class Options(TypedDict, total=False):
    timeout: Required[float]
    test_timeout: Required[float]
    patience: float
    trace: bool
    fail_fast: bool
    sandbox: Sandbox | None
    hidden_variables: Collection[str]
    home: Path | None  # the user's checkout, when the root is a worktree or a copy of it


async def run_check(
    check: Check, root: Path, only: Sequence[str] = (), **options: Unpack[Options]
) -> CheckResult:
    outcomes: dict[Suite, Outcome] = {}
    for suite, own in check.selections(only).items():
        try:
            outcomes[suite] = await run_suite(suite, root, own, **options)
        except CheckUnusableError as error:
            outcomes[suite] = error
    return together(outcomes)


def together(outcomes: Mapping[Suite, Outcome], *, may_be_empty: bool = False) -> CheckResult:
    """A suite that cannot run spoils no other. Where none can, that is an error."""
    errors = [each for each in outcomes.values() if isinstance(each, CheckUnusableError)]
    if len(errors) == len(outcomes) and not may_be_empty:
        raise min(errors, key=lambda error: isinstance(error, NoTestsError))
    return joined(
        _not_run(suite, each) if isinstance(each, CheckUnusableError) else each
        for suite, each in outcomes.items()
    )


def _not_run(suite: Suite, error: CheckUnusableError) -> CheckResult:
    result = CheckResult(suite.at_top(), 0, 0, (), (), True, "")
    problem = "" if isinstance(error, NoTestsError) else str(error)
    return replace(result, parts=(part_of(result, suite.label, problem),))


async def run_suite(
    suite: Suite, root: Path, only: Sequence[str] = (), **options: Unpack[Options]
) -> CheckResult:
    """`only` has the runner's own ids. More tests may run."""
    launch = _launch(suite, root, only, options)
    [reading] = await _run(launch)
    if launch.only and reading.result.passed and not _ran_all(launch, reading.result):
        # The runner was not understood, which must not count against a patch.
        [reading] = await _run(launch := launch._replace(only=()))
    result = reading.result
    if options.get("trace") and result.failures and not result.lines:
        result = replace(result, lines=await spectrum(launch, reading, _run))
    return qualified(result, launch)


async def run_series(
    check: Check,
    root: Path,
    versions: Sequence[Mapping[str, bytes]],
    only: Sequence[str] = (),
    **options: Unpack[Options],
) -> list[CheckResult]:
    """Results for the first of the versions, which is in place, and for some that follow it.

    Each version gives the same paths. A runner that can try more than one stops at one that
    passes. `timeout` is for each. Only the first suite with some of these tests is run.
    With no versions, it is one run that goes on past a failure.
    """
    suite, own = next(iter(check.selections(only).items()))
    options["fail_fast"] = bool(versions)
    versions = versions if runner_of(suite).tries_versions else ()
    options["timeout"] += options["test_timeout"] * len(versions)
    launch = _launch(suite, root, own, options)._replace(versions=versions)
    return [qualified(reading.result, launch) for reading in await _run(launch)]


async def run_logged(
    check: Check, root: Path, test_id: str, points: Sequence[Logpoint], **options: Unpack[Options]
) -> list[Logged]:
    """Runs one test for its values. Looking may change a result, so none is given."""
    suite, own = next(iter(check.selections([test_id]).items()))
    launch = _launch(suite, root, own, options)
    placed = [point._replace(path=str(launch.root / point.path)) for point in points]
    return (await _run(launch._replace(logpoints=placed)))[0].logged


def _launch(suite: Suite, root: Path, only: Sequence[str], options: Options) -> Launch:
    if suite.problem:
        raise BrokenEnvironmentError.of(suite, suite.problem)
    launch = Launch(suite, root.resolve(), only=() if WHOLE_CHECK in only else (*only,), **options)
    if _files_among(launch) and not runner_of(suite).selects_files:
        launch = launch._replace(only=())
    # Other runners are traced apart from the run that counts, since tracing may change a result.
    traces_each_test = runner_of(suite).tries_versions
    return launch._replace(trace=launch.trace and traces_each_test)


def _files_among(launch: Launch) -> set[str]:
    folder = launch.files / launch.suite.folder
    return {name for name in launch.only if "." in name and os.path.isfile(f"{folder}/{name}")}  # noqa: PTH113


def _ran_all(launch: Launch, result: CheckResult) -> bool:
    if not result.passed_ids:
        return bool(result.unnamed_passes) or not result.partial
    missing = set(launch.only).difference(result.passed_ids, _files_among(launch))
    inside = (tuple(name + mark for mark in ("::", " > ", ".", "/")) for name in missing)
    return all(any(ran.startswith(starts) for ran in result.passed_ids) for starts in inside)


async def _run(launch: Launch) -> list[Reading]:
    prefix, behind = scratch_prefix(launch.root), runners_behind(launch.suite)
    reports = (pattern for runner in behind for pattern in runner.reports)
    patterns = [*filter(None, [launch.suite.junit]), *reports, *LCOV_FILES]
    folder = launch.files / launch.suite.folder
    try:
        with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name:
            launch = launch._replace(scratch=Path(name).resolve())
            before = await asyncio.to_thread(stamps_of, folder, patterns)
            run = await _execute(launch)
            places = launch.root, launch.files, launch.suite.folder, launch.scratch
            output = Output(run, *places, before)
            return await uninterrupted(asyncio.to_thread(_read, launch, output))
    except OSError as error:
        raise CheckUnusableError(
            f"The check needs a temporary folder: {error}. Free some space, or set TMPDIR."
        ) from error


def _read(launch: Launch, output: Output) -> list[Reading]:
    parts = [part for runner in runners_behind(launch.suite) for part in runner.versions(output)]
    seconds = output.run.seconds / max(1, len(parts))
    outputs = [output.of_version(CommandResult(code, "", seconds), own) for code, own in parts]
    return [read_run(launch, each) for each in outputs or [output]]


async def _execute(launch: Launch) -> CommandResult:
    suite, env, path = launch.suite, dict[str, str](), list[str]()
    wanted: dict[str, object] = {
        "only": launch.only,
        "trace": launch.trace,
        "folder": str(launch.folder),
    }
    wanted |= {"root": str(launch.root), "logpoints": launch.logpoints}
    (launch.scratch / "launch.json").write_text(json.dumps(wanted))
    for runner in runners_behind(suite):
        own = runner.environment(launch)
        path += [own.pop("PATH")] if "PATH" in own else []
        env |= own
    env["PATH"] = os.pathsep.join([*path, os.getenv("PATH", os.defpath)])
    return await run_command(
        suite.at_top(keeping_the_hook(runner_of(suite).adapt(suite.command, launch))),
        launch.root,
        timeout=launch.timeout,
        sandbox=launch.sandbox,
        env=env | {"SPINE_CHECK_SCRATCH": str(launch.scratch)},
        hidden_variables=launch.hidden_variables,
        max_chars=_MAX_PARSED_CHARS,
        scratch=launch.scratch,
        is_stuck=Watchdog(launch).is_stuck,
    )
