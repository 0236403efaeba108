"""Starts a check as its runners ask, for a run that we can read and trust."""

import shlex
import tempfile
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from spine_tui.checks.project_files import read_end
from spine_tui.checks.runner import Check, Launch, plain_words, runner_of, runners
from spine_tui.process.sandbox import Sandbox
from spine_tui.process.shell import CommandResult, run_command

_MAX_PARSED_CHARS = 4_000_000
_MAX_RECORD_BYTES = 200_000_000


def command_line(check: Check, root: Path, only: Sequence[str]) -> str:
    """The check's command, with only such additions as leave its meaning alone."""
    command, options = (
        check.command,
        runner_of(check).select(plain_words(check.command), root, only),
    )
    for runner in runners():
        command = runner.adapt(command)
    return f"{command} {shlex.join(options)}" if options else command


async def start(
    launch: Launch, sandbox: Sandbox | None, hidden_variables: Collection[str]
) -> tuple[CommandResult, str]:
    """The finished run, and the records that it wrote."""
    files = sandbox.copy if sandbox and sandbox.copy else launch.root
    last_printed, since = "", time.monotonic()

    def is_stuck(printed: str) -> bool:
        nonlocal last_printed, since
        if printed != last_printed:
            last_printed, since = printed, time.monotonic()
        return any(
            r.is_stuck(printed, time.monotonic() - since, launch, scratch) for r in runners()
        )

    with tempfile.TemporaryDirectory(prefix="spine-check-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        run = await run_command(
            command_line(launch.check, files, launch.only),
            launch.root,
            timeout=launch.timeout,
            sandbox=sandbox,
            env=dict(item for r in runners() for item in r.environment(launch, scratch).items()),
            hidden_variables=hidden_variables,
            max_chars=_MAX_PARSED_CHARS,
            scratch=scratch,
            is_stuck=is_stuck,
        )
        return run, read_end(scratch / "records", _MAX_RECORD_BYTES)
