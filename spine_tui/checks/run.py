"""Runs the project's check as its runners ask, and says which tests failed, and where."""

import shlex
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Required, TypedDict, Unpack

from spine_tui.checks.project_files import read_end
from spine_tui.checks.reading import CheckUnusableError, read_result
from spine_tui.checks.results import WHOLE_CHECK, CheckResult
from spine_tui.checks.runner import Check, Launch, plain_words, runner_of, runners
from spine_tui.process.sandbox import Sandbox
from spine_tui.process.shell import CommandResult, run_command
from spine_tui.workspace.pool import scratch_prefix

__all__ = ["CheckUnusableError", "run_check", "run_series"]

_MAX_PARSED_CHARS = 4_000_000
_MAX_RECORD_BYTES = 200_000_000


class Options(TypedDict, total=False):
    timeout: Required[float]
    test_timeout: Required[float]
    only: Sequence[str]  # test ids, where the runner allows it
    trace: bool
    fail_fast: bool
    sandbox: Sandbox | None
    hidden_variables: Collection[str]
    home: Path | None  # the user's checkout, when the root is a worktree or a copy of it


async def run_check(check: Check, root: Path, **options: Unpack[Options]) -> CheckResult:
    return (await _run(Launch(check, root.resolve(), **options)))[0]


async def run_series(
    check: Check, root: Path, versions: Sequence[Mapping[str, bytes]], **options: Unpack[Options]
) -> list[CheckResult]:
    """Results for the first of the versions, which is in place, and for some that follow it.

    Each version gives the same paths. A runner that can try more than one stops at one that
    passes. `timeout` is for each.
    """
    versions = versions if runner_of(check).tries_versions else ()
    options["timeout"] += options["test_timeout"] * len(versions)
    options["fail_fast"] = True
    return await _run(Launch(check, root.resolve(), versions=versions, **options))


def command_line(check: Check, root: Path, only: Sequence[str]) -> str:
    """The check's command, with only such additions as leave its meaning alone."""
    options = runner_of(check).select(plain_words(check.command), root, only)
    command = check.command
    for runner in runners():
        command = runner.adapt(command)
    return f"{command} {shlex.join(options)}" if options else command


async def _run(launch: Launch) -> list[CheckResult]:
    launch = launch._replace(only=() if WHOLE_CHECK in launch.only else tuple(launch.only))
    copy = launch.sandbox.copy if launch.sandbox else None
    prefix = scratch_prefix(launch.root)
    try:
        with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name:
            run = await _execute(launch, copy or launch.root, Path(name).resolve())
            records = read_end(Path(name, "records"), _MAX_RECORD_BYTES)
    except OSError as error:
        raise CheckUnusableError(
            f"The check needs a temporary folder: {error}. Free some space, or set TMPDIR."
        ) from error
    parts = [part for runner in runners() for part in runner.versions(records)]
    runs = [(CommandResult(code, "", run.seconds / len(parts)), own) for code, own in parts]
    return [
        read_result(launch.check, launch.root, *each, partial=bool(launch.only), copy=copy)
        for each in runs or [(run, records)]
    ]


async def _execute(launch: Launch, files: Path, scratch: Path) -> CommandResult:
    last_printed, since = "", time.monotonic()

    def is_stuck(printed: str) -> bool:
        nonlocal last_printed, since
        if printed != last_printed:
            last_printed, since = printed, time.monotonic()
        quiet = time.monotonic() - since
        return any(runner.is_stuck(printed, quiet, launch, scratch) for runner in runners())

    return await run_command(
        command_line(launch.check, files, launch.only),
        launch.root,
        timeout=launch.timeout,
        sandbox=launch.sandbox,
        env=dict(item for r in runners() for item in r.environment(launch, scratch).items()),
        hidden_variables=launch.hidden_variables,
        max_chars=_MAX_PARSED_CHARS,
        scratch=scratch,
        is_stuck=is_stuck,
    )
