"""Differential testing: what a passing repair changes besides the bug."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from spine_tui.checks.results import CheckResult, Failure
from spine_tui.checks.run import CheckUnusableError
from spine_tui.languages.language import language_of
from spine_tui.languages.nodes import tokens
from spine_tui.languages.sources import MAX_FILE_BYTES
from spine_tui.masking.cutting import head
from spine_tui.tools.checks import CheckTools, Trial
from spine_tui.tools.tree import Copy
from spine_tui.workflow.judging.checking import Checker
from spine_tui.workflow.judging.nearby_inputs import Varied, varied
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.judging.split import content_of
from spine_tui.workflow.judging.unused import left_unused
from spine_tui.workflow.judging.workarounds import copies_a_callee, cuts_out_an_example
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

MAX_ROUNDS = 6
_SECONDS = 10  # for all the rounds
_MAX_FILES = 20
_CHARACTERS = 120
_ANCHOR = re.compile(r"(?<![\[\\])\^|(?<!\\)\$(?![\w{])|\\[bAZ]")


async def side_effect(code: Patch, scope: Scope, checker: Checker) -> str:
    """A reason to doubt a repair that passes, or nothing."""
    if not (code and scope.work.is_a_shown_bug):
        return ""
    if code not in (known := checker.learned.side_effects):
        differs = await _differing_input(code, scope, checker)
        known[code] = differs or await asyncio.to_thread(_by_reading, code, scope)
    return known[code]


def _by_reading(code: Patch, scope: Scope) -> str:
    failures = "\n".join(failure.text for failure in scope.work.failures_to_fix)
    return (
        only_removes(code)
        or left_unused(code)
        or cuts_out_an_example(code, failures)
        or copies_a_callee(code, scope.locator.sources.definitions)
    )


def only_removes(code: Patch) -> str:
    """Taking out a check or a flag passes whenever no test needs it."""
    removed = []
    for path in code.files:
        if (language := language_of(path)) is None:
            return ""
        old, new = (tokens(language.parse(content_of(side))) for side in code[path])
        if _only_drops_an_anchor(old, new):
            return "It only removes an anchor from a pattern, which then matches far more."
        kept = 0
        for word in old:
            if kept < len(new) and word == new[kept]:
                kept += 1
            else:
                removed.append(word)
        if kept < len(new):
            return ""
    if sum(any(map(str.isalpha, word)) for word in removed if word != "not") == 0:
        return ""  # a sign, an offset or a negation
    return "It only removes code, which inputs that no test has may need."


def _only_drops_an_anchor(old: Sequence[str], new: Sequence[str]) -> bool:
    changed = [pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]]
    if len(old) != len(new) or len(changed) != 1:
        return False
    [(was, now)] = changed
    return len(was) > 2 and any(
        was[: at.start()] + was[at.end() :] == now for at in _ANCHOR.finditer(was)
    )


@dataclass
class _Comparer:
    code: Patch
    scope: Scope
    tree: Copy
    trial: Trial
    seconds: float

    async def differences(self, tests: Patch, changes: Sequence[Varied]) -> list[str]:
        old = await self._run(tests)
        return [*self._between(old, await self._run(tests | self.code), changes)]

    async def _run(self, patch: Patch) -> CheckResult:
        async with self.tree.holding(patch):
            limit = 1 + self.seconds  # a changed number may make a test run for ever
            return (await self.trial(self.tree, (), (), 4 * limit, limit))[0]

    def _between(
        self, old: CheckResult, new: CheckResult, changes: Sequence[Varied]
    ) -> Iterator[str]:
        """Only what worked, or was refused on purpose. A fix may well change a wrong answer."""
        first = self.scope.work.first_check
        before, after = ({f.test_id: f for f in run.failures} for run in (old, new))
        for name in first.passed_ids if first else ():
            was, now = before.get(name), after.get(name)
            if any(failure and failure.timed_out for failure in (was, now)):
                continue
            if now and name in old.passed_ids:
                effect = f"passed and now fails ({_short(now.message)})"
            elif was and self._is_refusal(was) and self._goes_through(name, now, new):
                effect = f"was refused ({_short(was.message)}) and no longer is"
            else:
                continue
            for change in [change for change in changes if change.test.has_id(name)][:1]:
                given = f"{_short(change.now)} for {_short(change.was)}"
                yield f"Given {given} at {change.test.path}:{change.line}, {name} {effect}."

    def _is_refusal(self, failure: Failure) -> bool:
        sources = self.scope.locator.sources
        for frame in failure.frames[-1:]:
            line = b"".join(sources.content(frame.path).split(b"\n")[frame.line - 1 : frame.line])
            is_code = not self.scope.splitter.is_test_file(frame.path)
            return is_code and not {b"raise", b"throw"}.isdisjoint(line.split())
        return False

    def _goes_through(self, name: str, failure: Failure | None, result: CheckResult) -> bool:
        """The patch has moved the lines, so any error from inside the code counts as a refusal."""
        if failure is None:
            return name in result.passed_ids
        return any(self.scope.splitter.is_test_file(f.path) for f in failure.frames[-1:])


async def _differing_input(code: Patch, scope: Scope, checker: Checker) -> str:
    tree, first = checker.tree, scope.work.first_check
    # A changed string may be a path that a test deletes.
    if not (first and checker.check and isinstance(tree, Copy) and tree.files.access.sandboxed):
        return ""
    rounds = min(MAX_ROUNDS, int(_SECONDS / (2 * first.seconds + 0.01)))
    paths = await asyncio.to_thread(_test_files, code, scope) if rounds and first.passed_ids else []
    entries = {path: entry for path in paths if (entry := await tree.read(path))}
    variants = await asyncio.to_thread(lambda: [_variant(entries, n) for n in range(rounds)])
    if not (distinct := {tests: changes for tests, changes in variants if changes}):
        return ""
    async with CheckTools(tree).search(checker.check, "nearby inputs") as (trial, outcome):
        comparer = _Comparer(code, scope, tree, trial, first.seconds)
        end = time.monotonic() + _SECONDS  # a changed input may make tests far slower
        with suppress(CheckUnusableError):
            for tests, changes in takewhile(lambda _: time.monotonic() < end, distinct.items()):
                found = await comparer.differences(tests, changes)
                again = found and await comparer.differences(tests, changes)  # or it is flaky
                if steady := [difference for difference in found if difference in again]:
                    outcome.summary, outcome.output = "the patch differs", "\n".join(steady)
                    return steady[0]
        outcome.summary = "no side effect found"
    return ""


def _test_files(code: Patch, scope: Scope) -> list[str]:
    """Those that name a changed file go first."""
    sources = scope.locator.sources
    stems = [path.rpartition("/")[2].partition(".")[0].encode() for path in code.files]
    paths = [
        path
        for path in sources.code_paths
        if scope.splitter.is_test_file(path) and len(sources.content(path)) < MAX_FILE_BYTES
    ]
    return sorted(paths, key=lambda p: not any(s in sources.content(p) for s in stems))[:_MAX_FILES]


def _variant(entries: dict[str, Entry], seed: int) -> tuple[Patch, list[Varied]]:
    files, changes = {}, []
    for path, entry in entries.items():
        content, own = varied(path, entry.content, seed)
        if own:
            files[path] = Change.to(entry, content)
            changes += own
    return Patch(files), changes


def _short(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"{head(text, _CHARACTERS)}…"
