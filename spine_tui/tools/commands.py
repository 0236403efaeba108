"""Runs the project's checks and other commands in a tree, each with its ruling and its receipt."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Literal

from spine_tui.checks.discover import Check
from spine_tui.checks.linters import read_errors
from spine_tui.checks.results import CheckResult
from spine_tui.checks.run import run_check, run_series
from spine_tui.checks.runners.python import editable_paths
from spine_tui.events import recorded as ev
from spine_tui.events.live import Waiting
from spine_tui.events.steps import LintRan
from spine_tui.events.vocabulary import Scope
from spine_tui.policy.effects import Disposition, Effect
from spine_tui.policy.permissions import rule_on_check, rule_on_command, suggest_patterns
from spine_tui.policy.shell.analysis import analyse
from spine_tui.process.shell import MAX_OUTPUT_CHARS, CommandResult, run_command
from spine_tui.tools.access import DeniedError
from spine_tui.tools.confinement import (
    acts_on_the_machine,
    changes_history,
    installs,
    names_a_withheld_path,
)
from spine_tui.tools.effects import Call, Outcome, perform
from spine_tui.tools.files import Author
from spine_tui.tools.tree import Copy, InPlace, Tree
from spine_tui.workspace.changes import Changes
from spine_tui.workspace.files import is_alike
from spine_tui.workspace.project import home_of

Versions = Sequence[Mapping[str, bytes]]
Trial = Callable[[Tree, Versions, Sequence[str], float, float], Awaitable[list[CheckResult]]]
_LINT_SECONDS = 120
_LINT_CHARACTERS = 2_000_000
_FILE_CHANGING = {Effect.READ, Effect.WRITE, Effect.DESTRUCTIVE}


class CommandTools:
    def __init__(self, tree: Tree, *, watched: bool = True) -> None:
        """Unwatched commands are our own, change no file, and hold no lock on the checkout."""
        self._watched = watched
        self.tree = tree
        self._root = tree.files.project.root
        self._journal = tree.files.journal
        self._access = tree.files.access

    async def check(
        self,
        check: Check,
        purpose: ev.Purpose,
        *,
        timeout: float,
        test_timeout: float,
        only: Sequence[str] = (),
    ) -> ev.CheckRan:
        call = self._check_call(check.command, only, check.linters)
        async with perform(self._journal, call) as outcome, self._watching(call, "check") as seen:
            root, sandbox = self.tree.site(confined=call.confined, network=call.ruling.network)
            result = await run_check(
                check,
                root,
                timeout=timeout,
                test_timeout=test_timeout,
                only=only,
                trace=purpose == "baseline",
                sandbox=sandbox,
                hidden_variables=self._access.key_variables,
                home=home_of(self._root),
            )
            outcome.ok, outcome.summary = result.passed, ev.describe_result(result)
            outcome.output = result.output
        rewrote = (p for p, (old, new) in seen.patch.items() if old and not is_alike(old, new))
        return await self._journal.record(
            ev.CheckRan(
                purpose=purpose,
                result=replace(result, output=""),
                test_timeout=test_timeout,
                rewrote=tuple(rewrote),
            )
        )

    @asynccontextmanager
    async def search(self, check: Check, subject: str) -> AsyncIterator[tuple[Trial, Outcome]]:
        """Many quick runs in working copies, under one receipt."""
        access, call = self._access, self._check_call(check.command)

        async def trial(
            tree: Tree, versions: Versions, only: Sequence[str], timeout: float, test_timeout: float
        ) -> list[CheckResult]:
            if access.posture.read_only:
                raise DeniedError(
                    f"Not allowed to run the checks: the posture is {access.posture}."
                )
            self._journal.emit(Waiting(stage="running", subject=subject))
            root, sandbox = tree.site(confined=call.confined, network=call.ruling.network)
            return await run_series(
                check,
                root,
                versions,
                timeout=timeout,
                test_timeout=test_timeout,
                only=only,
                sandbox=sandbox,
                hidden_variables=access.key_variables,
                home=home_of(self._root),
            )

        named = replace(call, subject=f"{subject}: {check.command}")
        async with perform(self._journal, named) as outcome:
            yield trial, outcome

    async def lint(
        self, command: str, purpose: Literal["baseline", "candidate", "verify"]
    ) -> LintRan:
        call = self._check_call(command)
        async with perform(self._journal, call) as outcome, self._watching(call, "check"):
            result = await self._execute(call, _LINT_SECONDS, _LINT_CHARACTERS)
            errors = read_errors(command, result, self._root)
            outcome.ok, outcome.summary = not errors, f"{len(errors)} errors"
            outcome.output = result.output[:MAX_OUTPUT_CHARS]
        return await self._journal.record(LintRan(purpose=purpose, command=command, errors=errors))

    async def run(self, command: str, *, timeout: float) -> CommandResult:
        result, _ = await self._run(self._command_call(command), timeout, "command")
        return result

    async def run_on_draft(self, command: str, *, timeout: float) -> tuple[CommandResult, Changes]:
        """For the model, while the tree holds its draft. The changes are the draft's to take."""
        call, tree = self._command_call(command), self.tree
        if not isinstance(tree, InPlace) or call.ruling.effect is Effect.READ:
            return await self._run(call, timeout, "edit")
        if problem := await tree.back_up():
            raise DeniedError(f"That could not be undone, as {problem}. Use the edit tools.")
        # Code that runs may take long, and a file that changes meanwhile may be the user's doing.
        if set(analyse(command).effects) <= _FILE_CHANGING:
            return await self._run(call, timeout, "edit")
        return (await self._run(call, timeout, "command"))[0], Changes()

    def needs_the_checkout(self, command: str) -> bool:
        """Whether it is meant for the user's own files, which a copy would only seem to change."""
        analysis, confined = analyse(command), self._command_call(command).confined
        has_packages = "dependencies" in self.tree.mirror.listing.skipped.values()
        return isinstance(self.tree, Copy) and (
            changes_history(analysis)
            or (installs(analysis) and not (confined and has_packages))
            or (not confined and analysis.effect is not Effect.READ and str(self._root) in command)
        )

    async def _run(self, call: Call, timeout: float, by: Author) -> tuple[CommandResult, Changes]:
        tree = self.tree
        # A person who is asked should know beforehand.
        asks = call.ruling.disposition is Disposition.ESCALATE and call.ruling.effect != Effect.READ
        if asks and isinstance(tree, InPlace) and (why := await tree.back_up(only_survey=True)):
            reason = f"{call.ruling.reason}. It cannot be undone, as {why}"
            call = replace(call, ruling=replace(call.ruling, reason=reason))
        async with perform(self._journal, call) as outcome, self._watching(call, by) as seen:
            result = await self._execute(call, timeout, MAX_OUTPUT_CHARS)
            outcome.ok, outcome.output = result.exit_code == 0, result.output
            outcome.summary = describe_exit(result)
        return result, seen

    async def _execute(self, call: Call, timeout: float, max_chars: int) -> CommandResult:
        root, sandbox = self.tree.site(confined=call.confined, network=call.ruling.network)
        env = {}
        if isinstance(self.tree, Copy):
            # Python trusts a cached file by size and whole seconds, and would miss a quick edit.
            env = {"PYTHONDONTWRITEBYTECODE": "1", "GIT_OPTIONAL_LOCKS": "0"}
            env |= editable_paths(home_of(self._root), root)
        result = await run_command(
            call.subject,
            root,
            timeout=timeout,
            sandbox=sandbox,
            env=env,
            hidden_variables=self._access.key_variables,
            max_chars=max_chars,
        )
        in_cache = root != self._root
        return replace(result, output=result.output.replace(f"{root}/", "")) if in_cache else result

    def _watching(self, call: Call, by: Author) -> AbstractAsyncContextManager[Changes]:
        self._journal.emit(Waiting(stage="running", subject=self._journal.storable(call.subject)))
        only_reads = by != "check" and call.ruling.effect is Effect.READ
        return (
            self.tree.watching(by) if self._watched and not only_reads else nullcontext(Changes())
        )

    def _check_call(
        self, command: str, only: Sequence[str] = (), also: tuple[str, ...] = ()
    ) -> Call:
        access = self._access
        ruling = rule_on_check(
            command,
            root=self._root,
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

    def _command_call(self, command: str) -> Call:
        access, analysis = self._access, analyse(command)
        strays = access.sandboxed and names_a_withheld_path(analysis, self._root)
        # Ruled on as unconfined, each part of such a command needs its own approval or rule.
        confined = access.sandboxed and not (strays or acts_on_the_machine(analysis))
        allowed = (*access.rules.allow, *access.approvals.current().patterns)
        ruling = rule_on_command(
            command,
            root=self._root,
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
        return Call(
            tool, {"command": command}, command, access.posture, ruling, permission, confined
        )


def describe_exit(result: CommandResult) -> str:
    if result.exit_code is None:
        return f"ended at its time limit, after {result.seconds:.0f} s"
    return f"exit {result.exit_code}"
