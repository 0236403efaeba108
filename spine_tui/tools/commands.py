"""Runs commands in a tree, each with its ruling and its receipt."""

from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from spine_tui.checks.runners.python import editable_paths
from spine_tui.events import recorded as ev
from spine_tui.events.live import Waiting
from spine_tui.events.vocabulary import Scope, WorkType
from spine_tui.policy.effects import Disposition, Effect
from spine_tui.policy.permissions import rule_on_command, suggest_patterns
from spine_tui.policy.reach import reaches
from spine_tui.policy.shell.analysis import Analysis, analyse
from spine_tui.process.sandbox import Sandbox
from spine_tui.process.shell import MAX_OUTPUT_CHARS, CommandResult, run_command
from spine_tui.tools.access import DeniedError
from spine_tui.tools.confinement import (
    acts_on_the_machine,
    changes_history,
    installs,
    names_a_withheld_path,
)
from spine_tui.tools.effects import Call, is_granted, perform
from spine_tui.tools.files import Author
from spine_tui.tools.tree import Copy, InPlace, Tree, Watch, not_undoable
from spine_tui.workspace.changes import Changes
from spine_tui.workspace.guarding import guarded
from spine_tui.workspace.patch import Patch
from spine_tui.workspace.pool import scratch_prefix
from spine_tui.workspace.project import home_of
from spine_tui.workspace.scan import CopyError

_FILE_CHANGING = {Effect.READ, Effect.WRITE, Effect.DESTRUCTIVE}


class CommandTools:
    def __init__(self, tree: Tree, *, watched: bool = True) -> None:
        """Unwatched commands are our own, change no file, and hold no lock on the checkout."""
        self._watched = watched
        self.tree = tree
        self._root = tree.files.project.root
        self._journal = tree.files.journal
        self._access = tree.files.access

    async def run(self, command: str, *, timeout: float) -> CommandResult:
        call = self._command_call(command, analyse(command))
        return (await self._run(call, timeout, "command"))[0]

    async def run_on_draft(
        self, command: str, draft: Patch, *, timeout: float
    ) -> tuple[CommandResult, Changes | None]:
        """For the model. The changes are the draft's to take; None if it ran without the draft."""
        analysis, tree = analyse(command), self.tree
        call = self._command_call(command, analysis)
        if self._needs_the_checkout(call, analysis):
            async with tree.lock:
                checkout = CommandTools(InPlace(tree.files, tree.mirror))
                return (await checkout._run(call, timeout, "command"))[0], None
        # Code that runs may take long, and a file that changes meanwhile may be the user's doing.
        is_edit = isinstance(tree, Copy) or set(analysis.effects) <= _FILE_CHANGING
        async with tree.holding(draft, fresh=True):
            if isinstance(tree, Copy):
                self._journal.secrets.watch(tree.mirror.folder)  # the command may make a .env
            by: Author = "edit" if is_edit else "command"
            result, changes = await self._run(call, timeout, by, must_undo=True)
        return result, changes if is_edit else Changes()

    async def run_aside(self, command: str, *, timeout: float) -> CommandResult:
        """For an answer: whatever it changes is discarded."""
        analysis, tree = analyse(command), self.tree
        call = self._command_call(command, analysis)
        if call.ruling.effect is Effect.READ:
            checkout = CommandTools(InPlace(tree.files, tree.mirror))
            return (await checkout._run(call, timeout, "command"))[0]
        if isinstance(tree, Copy) and not self._needs_the_checkout(call, analysis):
            with suppress(CopyError):
                async with tree.holding(Patch(), fresh=True):
                    return (await self._run(call, timeout, "edit"))[0]
        raise DeniedError(
            "This request asks only for an answer, and that command could change the user's files."
        )

    def _needs_the_checkout(self, call: Call, analysis: Analysis) -> bool:
        """Whether it is meant for the user's own files, which a copy would only seem to change."""
        mounted = call.confined and self._access.confinement.mounts
        has_packages = "dependencies" in self.tree.mirror.listing.skipped.values()
        names_it = analysis.effect is not Effect.READ and str(self._root) in call.subject
        return isinstance(self.tree, Copy) and (
            changes_history(analysis)
            or (installs(analysis) and not (mounted and has_packages))
            or (names_it and not mounted)
        )

    async def _run(
        self, call: Call, timeout: float, by: Author, *, must_undo: bool = False
    ) -> tuple[CommandResult, Changes]:
        tree, journal, ruling = self.tree, self._journal, call.ruling
        # A person who is asked should know beforehand.
        asks = ruling.disposition is Disposition.ESCALATE and ruling.effect is not Effect.READ
        asks = asks and not is_granted(journal, call.permission)
        if asks and isinstance(tree, InPlace) and (why := await tree.obstacle_to_undo()):
            if must_undo:
                raise not_undoable(why)
            reason = f"{ruling.reason}. It cannot be undone, as {why}"
            call = replace(call, ruling=replace(ruling, reason=reason))
        async with perform(journal, call) as outcome, self._watching(call, by, must_undo) as watch:
            is_hidden = call.confined and self._access.confinement.mounts
            at_risk = isinstance(tree, InPlace) and ruling.effect is Effect.DESTRUCTIVE
            with guarded(self._root) if at_risk and not is_hidden else nullcontext():
                result = await self._execute(tree, call, timeout, MAX_OUTPUT_CHARS)
            outcome.ok, outcome.output = result.exit_code == 0, result.output
            outcome.summary = describe_exit(result)
        return result, watch.changes

    async def _execute(
        self, tree: Tree, call: Call, timeout: float, max_chars: int
    ) -> CommandResult:
        root, sandbox = self._site(tree, call)
        env = {}
        if isinstance(tree, Copy):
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
            scratch=scratch_prefix(self._root),  # so that the next start clears it after a kill
        )
        in_cache = root != self._root
        return replace(result, output=result.output.replace(f"{root}/", "")) if in_cache else result

    def _site(self, tree: Tree, call: Call) -> tuple[Path, Sandbox | None]:
        backend, network = self._access.confinement.backend, call.ruling.network
        trusted = network or self._journal.work.work_type == WorkType.COMMAND
        sandbox = Sandbox(backend, network, trusted=trusted) if backend and call.confined else None
        return tree.site(sandbox, is_check=bool(call.permission and call.permission.is_check))

    def _watching(
        self, call: Call, by: Author, must_undo: bool = False
    ) -> AbstractAsyncContextManager[Watch]:
        self._journal.emit(Waiting(stage="running", subject=self._journal.storable(call.subject)))
        only_reads = by != "check" and call.ruling.effect is Effect.READ
        if only_reads or not self._watched:
            return nullcontext(Watch())
        return self.tree.watching(by, must_undo=must_undo)

    def _command_call(self, command: str, analysis: Analysis) -> Call:
        access = self._access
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
        work = self._journal.work
        is_typed = work.work_type == WorkType.COMMAND and work.run and work.run.attended
        asks = ruling.disposition is Disposition.ESCALATE and ruling.grantable
        if is_typed and asks and not reaches(command, analysis, self._root, access.rules):
            ruling = replace(ruling, disposition=Disposition.ALLOW, reason="you typed it")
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
