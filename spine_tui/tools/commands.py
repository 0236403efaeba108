"""Running the project's checks and other commands, through the door."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.events import recorded as ev
from spine_tui.events.live import Waiting
from spine_tui.events.vocabulary import Scope
from spine_tui.journal.log import Journal
from spine_tui.policy.permissions import rule_on_check, rule_on_command, suggest_patterns
from spine_tui.tools.access import Access
from spine_tui.tools.door import Call, door
from spine_tui.workspace.checks.discover import Check
from spine_tui.workspace.checks.run import run_check
from spine_tui.workspace.files import fingerprint
from spine_tui.workspace.project import Project
from spine_tui.workspace.sandbox import Sandbox
from spine_tui.workspace.shell import CommandResult, run_command
from spine_tui.workspace.watch import Watch


class CommandTools:
    def __init__(self, project: Project, journal: Journal, access: Access) -> None:
        self._project = project
        self._journal = journal
        self._access = access
        self._watch = Watch(project.root)

    async def check(
        self,
        check: Check,
        purpose: Literal["baseline", "candidate", "verify"],
        *,
        timeout: float,
        test_timeout: float,
        only: Sequence[str] = (),
    ) -> ev.CheckRan:
        access, command = self._access, check.command
        ruling = rule_on_check(
            command,
            root=self._project.root,
            posture=access.posture,
            rules=access.rules,
            approved=self._journal.storable(command) in access.approvals.current().checks,
        )
        # Checks run for every candidate, so "once" would be no answer at all.
        scopes: tuple[Scope, ...] = ("always", "task") if ruling.grantable else ("task",)
        permission = ev.Permission(command=command, is_check=True, scopes=scopes)
        arguments = {"command": command, "only": " ".join(only)} if only else {"command": command}
        call = Call("run_checks", arguments, command, access.posture, ruling, permission)
        async with door(self._journal, call) as outcome, self._watching(command, "check"):
            result = await run_check(
                check,
                self._project.root,
                timeout=timeout,
                test_timeout=test_timeout,
                only=only,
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

    async def run(self, command: str, *, timeout: float) -> CommandResult:
        access = self._access
        allowed = (*access.rules.allow, *access.approvals.current().patterns)
        ruling = rule_on_command(
            command,
            root=self._project.root,
            posture=access.posture,
            rules=replace(access.rules, allow=allowed),
            sandboxed=access.sandboxed,
        )
        patterns = suggest_patterns(command) if ruling.grantable else ()
        scopes: tuple[Scope, ...] = ("once", "task", "always") if patterns else ("once",)
        permission = ev.Permission(
            command=command, is_check=False, patterns=patterns, scopes=scopes
        )
        tool = f"bash:{ruling.effect}"
        call = Call(tool, {"command": command}, command, access.posture, ruling, permission)
        async with door(self._journal, call) as outcome, self._watching(command, "command"):
            result = await run_command(
                command,
                self._project.root,
                timeout=timeout,
                sandbox=Sandbox(network=ruling.network) if access.sandboxed else None,
                hidden_variables=access.key_variables,
            )
            outcome.ok, outcome.output = result.exit_code == 0, result.output
            outcome.summary = describe_exit(result)
        return result

    @asynccontextmanager
    async def _watching(self, command: str, by: Literal["command", "check"]) -> AsyncIterator[None]:
        self._journal.emit(Waiting(stage="running", subject=self._journal.storable(command)))
        await uninterrupted(asyncio.to_thread(self._watch.look))
        try:
            yield
        finally:
            await uninterrupted(self._record_changes(by))

    async def _record_changes(self, by: Literal["command", "check"]) -> None:
        differences, uncovered = await asyncio.to_thread(self._watch.differences)
        for found in differences:
            earlier = self._journal.work.changes.get(found.path, [])
            # Writing the same bytes again is worth a row once: it shows whose file this is.
            if found.before == found.after and not (
                earlier and earlier[-1].by == "check" and earlier[-1].before != earlier[-1].after
            ):
                continue
            before = None if found.before is None else self._project.snapshots.save(found.before)
            await self._journal.record(
                ev.FileChanged(
                    path=found.path,
                    before=before,
                    after=fingerprint(found.after),
                    by=by,
                    mode=found.mode,
                )
            )
        if uncovered:
            names = ", ".join(uncovered[:5]) + (" and more" if len(uncovered) > 5 else "")
            text = f"Undo cannot cover what changed in {names}: past its size limits."
            await self._journal.record(ev.Noted(text=text))


def describe_exit(result: CommandResult) -> str:
    if result.exit_code is None:
        return f"ended at its time limit, after {result.seconds:.0f} s"
    return f"exit {result.exit_code}"
