"""Runs the project's checks and linters in a tree, each with its ruling and its receipt."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from spine_tui.checks.check import Check, Suite
from spine_tui.checks.limits import Limits, is_slow
from spine_tui.checks.linters import read_errors
from spine_tui.checks.logpoints import Logged, Logpoint
from spine_tui.checks.reading import BrokenEnvironmentError
from spine_tui.checks.results import CheckResult, Failure, joined
from spine_tui.checks.run import CheckUnusableError, run_logged, run_series, run_suite, together
from spine_tui.events import recorded as ev
from spine_tui.events.live import Waiting
from spine_tui.events.steps import LintRan
from spine_tui.events.vocabulary import Scope
from spine_tui.policy.permissions import rule_on_check
from spine_tui.process.sandbox import PACKAGE_CACHES
from spine_tui.process.shell import MAX_OUTPUT_CHARS
from spine_tui.tools.access import DeniedError
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.confinement import was_denied
from spine_tui.tools.effects import Call, Outcome, perform
from spine_tui.tools.tree import Copy, InPlace, Tree, Watch
from spine_tui.workspace.files import is_alike
from spine_tui.workspace.project import home_of

T = TypeVar("T")
Versions = Sequence[Mapping[str, bytes]]
Trial = Callable[[Tree, Versions, Sequence[str], float, float], Awaitable[list[CheckResult]]]
_DETAILED_FAILURES, _NAMED_FAILURES = 5, 50
_CACHES = *PACKAGE_CACHES, "__pycache__"
_LINT_SECONDS = 120
_LINT_CHARACTERS = 2_000_000
_TOOLCHAIN_VARIABLES = "PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "JAVA_HOME"


class CheckTools(CommandTools):
    async def check(
        self,
        check: Check,
        purpose: ev.Purpose,
        limits: Limits,
        only: Sequence[str] = (),
        *,
        adding_to: CheckResult | None = None,
        traced: bool = False,
    ) -> ev.CheckRan:
        """`adding_to` is the result of other suites, with which this one is recorded.

        A baseline always has its coverage traced.
        """
        traced = traced or purpose == "baseline"
        outcomes: dict[Suite, CheckResult | CheckUnusableError] = {}
        rewrote: list[str] = []
        for suite, own in check.selections(only).items():
            try:
                outcomes[suite], watch = await self._suite(check, suite, limits, own, traced)
            except CheckUnusableError as error:
                outcomes[suite] = error
                continue
            written = watch.changes.patch.items()
            rewrote += (path for path, (old, new) in written if old and not is_alike(old, new))
        result = together(outcomes, may_be_empty=adding_to is not None)
        result = joined([adding_to, result]) if adding_to else result
        is_of_the_checkout = purpose == ("verify" if isinstance(self.tree, InPlace) else "baseline")
        is_reusable = is_of_the_checkout and is_slow(result) and not (only or rewrote or adding_to)
        return await self._journal.record(
            ev.CheckRan(
                purpose=purpose,
                result=replace(result, output=""),
                test_timeout=limits.test_timeout,
                rewrote=tuple(rewrote),
                fingerprint=await asyncio.to_thread(self.fingerprint) if is_reusable else "",
            )
        )

    async def _suite(
        self, check: Check, suite: Suite, limits: Limits, only: Sequence[str], traced: bool
    ) -> tuple[CheckResult, Watch]:
        if suite.problem:
            raise BrokenEnvironmentError.of(suite, suite.problem)
        others = (other.at_top() for other in check.suites if other != suite and not other.problem)
        call = self._check_call(suite.at_top(), only, (*others, *check.linters))

        async def run(tree: Tree) -> CheckResult:
            root, sandbox = self._site(tree, call)
            return await run_suite(
                suite,
                root,
                only,
                timeout=limits.timeout,
                test_timeout=limits.test_timeout,
                patience=limits.patience,
                trace=traced,
                sandbox=sandbox,
                hidden_variables=self._access.key_variables,
                home=home_of(self._root),
            )

        async with perform(self._journal, call) as outcome, self._watching(call, "check") as watch:
            with self.tree.files.testing.running():
                result = await self._where_allowed(run, _complaints, watch)
            outcome.ok, outcome.summary = result.passed, ev.describe_result(result)
            outcome.output = result.output
        return result, watch

    def fingerprint(self) -> str:
        """Of the checkout's files when the tree last took them in, and of what tests them."""
        mirror = self.tree.mirror
        # A single ignored file may be a setting. A whole ignored folder is output.
        files = (
            (path, stamp)
            for path, stamp in mirror.listing.stamps.items()
            if len(stamp) > 1 and not ("/" in path and mirror.is_ignored(f"{Path(path).parent}/"))
        )
        borrowed = (p for p, role in mirror.listing.skipped.items() if role == "dependencies")
        tops = [self._root / path for path in sorted(borrowed)]
        folders = [each for top in tops for each in (top, *top.glob("lib/*/site-packages"))]
        installs = [_installed_in(folder) for folder in folders]
        setting = self._access.sandboxed, [*map(os.getenv, _TOOLCHAIN_VARIABLES)]
        return hashlib.sha256(ascii((sorted(files), installs, setting)).encode()).hexdigest()[:24]

    @asynccontextmanager
    async def search(self, check: Check, subject: str) -> AsyncIterator[tuple[Trial, Outcome]]:
        """Many quick runs in working copies, under one receipt. Their time is the search's own."""
        [suite, *_] = check.selections(self._journal.work.must_pass)
        access, call, check = (
            self._access,
            self._check_call(suite.at_top()),
            replace(check, suites=(suite,)),
        )

        async def trial(
            tree: Tree, versions: Versions, only: Sequence[str], timeout: float, test_timeout: float
        ) -> list[CheckResult]:
            if access.posture.read_only:
                raise DeniedError(
                    f"Not allowed to run the checks: the posture is {access.posture}."
                )
            self._journal.emit(Waiting(stage="running", subject=subject))
            root, sandbox = self._site(tree, call)
            return await run_series(
                check,
                root,
                versions,
                only,
                timeout=timeout,
                test_timeout=test_timeout,
                sandbox=sandbox,
                hidden_variables=access.key_variables,
                home=home_of(self._root),
            )

        named = replace(call, subject=f"{subject}: {call.subject}")
        async with perform(self._journal, named) as outcome:
            yield trial, outcome

    async def values(
        self, check: Check, test_id: str, points: Sequence[Logpoint], limits: Limits
    ) -> list[Logged]:
        """At some lines, while one test runs in a working copy."""
        [suite] = check.selections([test_id])
        call = self._check_call(suite.at_top(), [test_id])
        async with perform(self._journal, replace(call, subject=f"values: {call.subject}")) as done:
            root, sandbox = self._site(self.tree, call)
            logged = await run_logged(
                check,
                root,
                test_id,
                points,
                timeout=limits.timeout,
                test_timeout=limits.test_timeout,
                sandbox=sandbox,
                hidden_variables=self._access.key_variables,
                home=home_of(self._root),
            )
            done.summary = f"values at {len({each.point for each in logged})} lines"
        return logged

    async def lint(
        self, command: str, purpose: Literal["baseline", "candidate", "verify"]
    ) -> LintRan:
        call = self._check_call(command)
        async with perform(self._journal, call) as outcome, self._watching(call, "check") as watch:
            with self.tree.files.testing.running():
                result = await self._where_allowed(
                    lambda tree: self._execute(tree, call, _LINT_SECONDS, _LINT_CHARACTERS),
                    lambda ran: ran.output if ran.exit_code else "",
                    watch,
                )
            errors = read_errors(command, result, self._root)
            outcome.ok, outcome.summary = not errors, f"{len(errors)} errors"
            outcome.output = result.output[:MAX_OUTPUT_CHARS]
        return await self._journal.record(LintRan(purpose=purpose, command=command, errors=errors))

    async def _where_allowed(
        self, run: Callable[[Tree], Awaitable[T]], complaints: Callable[[T], str], watch: Watch
    ) -> T:
        """Without mounts, what keeps `.git` read-only also refuses a check files of its own.

        It then runs in the backup, which was just made from the checkout. Unless the work is in
        place, the baseline has shown that a copy's code is what runs there.
        """
        tree, access = self.tree, self._access
        is_strict = isinstance(tree, InPlace) and access.sandboxed and not access.confinement.mounts
        if not is_strict or watch.problem or self._journal.work.in_place:
            return await run(tree)
        try:
            if not was_denied(complaints(result := await run(tree))):
                return result
        except CheckUnusableError as error:
            if not was_denied(str(error)):
                raise
        text = "The sandbox refused a check something in your checkout, so it ran in a fresh copy."
        await self._journal.record(ev.Noted(text=text))
        return await run(Copy(tree.files, tree.mirror))

    def _check_call(
        self, command: str, only: Sequence[str] = (), also: tuple[str, ...] = ()
    ) -> Call:
        access, approved = self._access, self._access.approvals.current()
        exposed = access.confinement.is_missing and not approved.unconfined
        ruling = rule_on_check(
            command,
            root=self._root,
            posture=access.posture,
            rules=access.rules,
            approved=self._journal.storable(command) in approved.checks,
            exposed=exposed,
        )
        # Checks run for every candidate, so "once" would be no answer at all.
        scopes: tuple[Scope, ...] = ("always", "task") if ruling.grantable else ("task",)
        permission = ev.Permission(
            command=command, is_check=True, scopes=scopes, also=also, unconfined=exposed
        )
        arguments = {"command": command, "only": " ".join(only)} if only else {"command": command}
        return Call(
            "run_checks", arguments, command, access.posture, ruling, permission, access.sandboxed
        )


def _installed_in(folder: Path) -> list[tuple[str, int]]:
    """Caches come and go beside the packages, so the folder's own time says nothing."""
    with suppress(OSError):
        packages = (entry for entry in os.scandir(folder) if entry.name not in _CACHES)
        return sorted(
            (entry.name, entry.stat(follow_symlinks=False).st_mtime_ns) for entry in packages
        )
    return []


def _complaints(result: CheckResult) -> str:
    said = [f"{failure.message} {failure.detail}" for failure in result.failures]
    return " ".join([*said, result.output]) if said else ""


def failed_at(failure: Failure) -> str:
    where = "".join(f" at {frame.path}:{frame.line}" for frame in failure.frames[-1:])
    return f"{failure.test_id} fails{where}"


def failure_report(result: CheckResult) -> str:
    lines = []
    for number, failure in enumerate(result.failures):
        detail = f"\n{failure.detail or failure.message}" * (number < _DETAILED_FAILURES)
        lines.append(failed_at(failure) + detail)
    return "\n".join([*lines[:_NAMED_FAILURES], *result.problems])
