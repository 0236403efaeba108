"""Running the project's checks and other commands, through the door."""

import asyncio
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.checks.discover import Check
from spine_tui.checks.linters import read_errors
from spine_tui.checks.results import CheckResult
from spine_tui.checks.run import run_check, run_series
from spine_tui.events import recorded as ev
from spine_tui.events.live import Waiting
from spine_tui.events.log import Journal
from spine_tui.events.steps import LintRan
from spine_tui.events.vocabulary import Scope
from spine_tui.policy.effects import Effect
from spine_tui.policy.permissions import rule_on_check, rule_on_command, suggest_patterns
from spine_tui.policy.shell.analysis import analyse
from spine_tui.process.sandbox import Sandbox
from spine_tui.process.shell import MAX_OUTPUT_CHARS, CommandResult, run_command
from spine_tui.tools.access import Access, DeniedError
from spine_tui.tools.confinement import acts_on_the_machine, names_a_withheld_path
from spine_tui.tools.effects import Call, Outcome, perform
from spine_tui.workspace.files import fingerprint
from spine_tui.workspace.project import Project, home_of
from spine_tui.workspace.watch import Watch

Versions = Sequence[Mapping[str, bytes]]
Trial = Callable[[Path, Versions, Sequence[str], float, float], Awaitable[list[CheckResult]]]

_HEARTBEAT_SECONDS = 0.25
_LINT_SECONDS = 120
_LINT_CHARACTERS = 2_000_000
_FILE_CHANGING = {Effect.READ, Effect.WRITE, Effect.DESTRUCTIVE}
_Runner = Literal["command", "check", "edit"]


class CommandTools:
    def __init__(
        self, project: Project, journal: Journal, access: Access, *, watched: bool = True
    ) -> None:
        """Unwatched commands are our own, change no file, and hold no turn in the checkout."""
        self._watched = watched
        self._project = project
        self._journal = journal
        self._access = access
        self._watch = Watch(project.root)

    async def check(
        self,
        check: Check,
        purpose: ev.Purpose,
        *,
        timeout: float,
        test_timeout: float,
        only: Sequence[str] = (),
    ) -> ev.CheckRan:
        access, command = self._access, check.command
        call = self._check_call(command, only, check.linters)
        ruling = call.ruling
        async with perform(self._journal, call) as outcome, self._watching(command, "check"):
            result = await run_check(
                check,
                self._project.root,
                timeout=timeout,
                test_timeout=test_timeout,
                only=only,
                trace=purpose == "baseline",
                home=home_of(self._project.root),
                sandbox=Sandbox(network=ruling.network) if access.sandboxed else None,
                hidden_variables=access.key_variables,
            )
            outcome.ok, outcome.summary = result.passed, ev.describe_result(result)
            outcome.output = result.output
        return await self._journal.record(
            ev.CheckRan(
                purpose=purpose, result=replace(result, output=""), test_timeout=test_timeout
            )
        )

    @asynccontextmanager
    async def search(self, check: Check, subject: str) -> AsyncIterator[tuple[Trial, Outcome]]:
        """Many quick runs in scratch copies, under one receipt."""
        access, call = self._access, self._check_call(check.command)

        async def trial(
            folder: Path,
            versions: Versions,
            only: Sequence[str],
            timeout: float,
            test_timeout: float,
        ) -> list[CheckResult]:
            if access.posture.read_only:
                raise DeniedError(
                    f"Not allowed to run the checks: the posture is {access.posture}."
                )
            self._journal.emit(Waiting(stage="running", subject=subject))
            return await run_series(
                check,
                folder,
                versions,
                timeout=timeout,
                test_timeout=test_timeout,
                only=only,
                home=home_of(folder),
                sandbox=Sandbox(network=call.ruling.network) if access.sandboxed else None,
                hidden_variables=access.key_variables,
            )

        async with perform(
            self._journal, replace(call, subject=f"{subject}: {check.command}")
        ) as outcome:
            yield trial, outcome

    async def lint(
        self, command: str, purpose: Literal["baseline", "candidate", "verify"]
    ) -> LintRan:
        access, root, call = self._access, self._project.root, self._check_call(command)
        async with perform(self._journal, call) as outcome, self._watching(command, "check"):
            result = await run_command(
                command,
                root,
                timeout=_LINT_SECONDS,
                sandbox=Sandbox(network=call.ruling.network) if access.sandboxed else None,
                hidden_variables=access.key_variables,
                max_chars=_LINT_CHARACTERS,
            )
            errors = read_errors(command, result, root)
            outcome.ok, outcome.summary = not errors, f"{len(errors)} errors"
            outcome.output = result.output[:MAX_OUTPUT_CHARS]
        return await self._journal.record(LintRan(purpose=purpose, command=command, errors=errors))

    def _check_call(
        self, command: str, only: Sequence[str] = (), also: tuple[str, ...] = ()
    ) -> Call:
        access = self._access
        ruling = rule_on_check(
            command,
            root=self._project.root,
            posture=access.posture,
            rules=access.rules,
            approved=self._journal.storable(command) in access.approvals.current().checks,
        )
        # Checks run for every candidate, so "once" would be no answer at all.
        scopes: tuple[Scope, ...] = ("always", "task") if ruling.grantable else ("task",)
        permission = ev.Permission(command=command, is_check=True, scopes=scopes, also=also)
        arguments = {"command": command, "only": " ".join(only)} if only else {"command": command}
        return Call(
            "run_checks", arguments, command, access.posture, ruling, permission, access.sandboxed
        )

    async def run(self, command: str, *, timeout: float, into_draft: bool = False) -> CommandResult:
        """With `into_draft`, what it changes on purpose counts as an edit, to be rolled back."""
        access, analysis = self._access, analyse(command)
        strays = access.sandboxed and names_a_withheld_path(analysis, self._project.root)
        # Ruled on as unconfined, each part of such a command needs its own approval or rule.
        confined = access.sandboxed and not (strays or acts_on_the_machine(analysis))
        allowed = (*access.rules.allow, *access.approvals.current().patterns)
        ruling = rule_on_command(
            command,
            root=self._project.root,
            posture=access.posture,
            rules=replace(access.rules, allow=allowed),
            sandboxed=confined,
        )
        patterns = suggest_patterns(command) if ruling.grantable else ()
        scopes: tuple[Scope, ...] = ("once", "task", "always") if patterns else ("once",)
        if strays:  # a new link must not carry an approval for this task out of the sandbox
            scopes = tuple(scope for scope in scopes if scope != "task")
        permission = ev.Permission(
            command=command, is_check=False, patterns=patterns, scopes=scopes
        )
        tool = f"bash:{ruling.effect}"
        call = Call(
            tool, {"command": command}, command, access.posture, ruling, permission, confined
        )
        # Code that runs may take long, and a file that changes meanwhile may be the user's doing.
        edits = (
            into_draft
            and set(analysis.effects) <= _FILE_CHANGING
            and ruling.effect is not Effect.READ
        )
        by: _Runner = "edit" if edits else "command"
        watching = self._watching(command, by, durably=ruling.effect is not Effect.READ)
        async with perform(self._journal, call) as outcome, watching:
            result = await run_command(
                command,
                self._project.root,
                timeout=timeout,
                sandbox=Sandbox(network=ruling.network) if confined else None,
                hidden_variables=access.key_variables,
            )
            outcome.ok, outcome.output = result.exit_code == 0, result.output
            outcome.summary = describe_exit(result)
        return result

    @property
    def was_interrupted(self) -> bool:
        return self._files_before.exists()

    async def record_interrupted(self) -> None:
        """Record what a command had changed when we were killed, so that it can be undone."""
        last_alive = self._files_before.stat().st_mtime + 3 * _HEARTBEAT_SECONDS
        await asyncio.to_thread(self._watch.load, self._files_before)
        await self._finish_watching("command", last_alive)

    @property
    def _files_before(self) -> Path:
        return self._project.state / f"before-{self._journal.work.id}.zip"

    @asynccontextmanager
    async def _watching(
        self, command: str, by: _Runner, *, durably: bool = False
    ) -> AsyncIterator[None]:
        self._journal.emit(Waiting(stage="running", subject=self._journal.storable(command)))
        if not self._watched:
            yield
            return
        await uninterrupted(asyncio.to_thread(self._watch.look))
        if durably:
            await uninterrupted(asyncio.to_thread(self._watch.save, self._files_before))
        heartbeat = (
            asyncio.create_task(self._keep_touching(self._files_before)) if durably else None
        )
        try:
            yield
        finally:
            if heartbeat:
                heartbeat.cancel()
            await uninterrupted(self._finish_watching(by))

    async def _keep_touching(self, path: Path) -> None:
        """The file's time then says until when changes may be the command's."""
        with suppress(OSError):
            while True:
                os.utime(path)
                await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def _finish_watching(self, by: _Runner, until: float = math.inf) -> None:
        await self._record_changes(by, until)
        self._files_before.unlink(missing_ok=True)

    async def _record_changes(self, by: _Runner, until: float) -> None:
        differences, uncovered = await asyncio.to_thread(self._watch.differences)
        for found in differences:
            earlier = self._journal.work.changes.get(found.path, [])
            # Writing the same bytes again is worth a row once: it shows whose file this is.
            again = (
                earlier and earlier[-1].by == "check" and earlier[-1].before != earlier[-1].after
            )
            if found.before == found.after and not (again or (found.new_mode and by != "check")):
                continue
            author = by
            if by == "edit" and found.before == found.after:
                author = "command"  # a draft holds no modes
            elif by == "command" and found.path in self._journal.work.edits:
                author = "edit"  # as when a formatter runs over the draft
            before = None if found.before is None else self._project.snapshots.save(found.before)
            await self._journal.record(
                ev.FileChanged(
                    path=found.path,
                    before=before,
                    after=fingerprint(found.after),
                    # A later change may be the user's, and undo doubts what it finds as a check's.
                    by=author if found.changed_at <= until else "check",
                    mode=found.mode,
                )
            )
        if uncovered:
            names = ", ".join(uncovered[:5]) + (" and more" if len(uncovered) > 5 else "")
            text = f"Undo cannot cover {names}: past its size limits, or no longer a plain file."
            await self._journal.record(ev.Noted(text=text))


def describe_exit(result: CommandResult) -> str:
    if result.exit_code is None:
        return f"ended at its time limit, after {result.seconds:.0f} s"
    return f"exit {result.exit_code}"
