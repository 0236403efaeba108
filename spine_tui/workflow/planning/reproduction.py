"""A bug that no test shows: the report's example becomes a test, beside the one most like it.

A small model copies whatever test it is shown, and invents values. So code quotes the example, the
model adds little more than the assertion, and only values from the report may decide.
"""

import asyncio
import re
from dataclasses import dataclass

from spine_tui.checks.limits import later_limits
from spine_tui.checks.results import Failure
from spine_tui.checks.run import CheckUnusableError
from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.packs import clip, fenced
from spine_tui.editing.search_replace import EditError
from spine_tui.editing.sibling_tests import Sibling, siblings_in, with_imports
from spine_tui.events.recorded import Noted
from spine_tui.events.steps import TestWritten
from spine_tui.languages.assertions import assertions_in
from spine_tui.languages.language import is_test_path
from spine_tui.languages.new_tests import indented
from spine_tui.languages.nodes import text_of
from spine_tui.languages.sources import MAX_FILE_BYTES, Sources
from spine_tui.llm.provider import Message, Request
from spine_tui.tools.checks import CheckTools
from spine_tui.tools.unmasking import unmasked
from spine_tui.workflow.judging.checking import Finding
from spine_tui.workflow.locate.word_scores import matches
from spine_tui.workflow.planning import bug_reports
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.patch import Change, Patch

_TRIES = ((True, 0.0), (False, 0.0), (True, 0.8), (False, 0.8))  # with the example, temperature
_SHARE = 0.2  # of the time that is left; no try begins after it
_MAX_FILES = 40
_SHORT = 600  # characters of a test, at which its length halves its worth as a pattern
_MAX_REPORT = 1200
_NAME_TOKENS, _ASSERTION_TOKENS, _BODY_TOKENS = 14, 90, 160
_MADE_UP = re.compile(r"NameError|ReferenceError|AttributeError: (?!'NoneType')|.*not a function")
_LAST_WORD = re.compile(r"[_ ]?[^\W_]*$")  # of a reply that was cut off, perhaps within it
_ORDER = (
    "Write one short new test that reproduces the report. Use the report's own example, and assert "
    "only the correct result, which the reporter expects."
)


class _UnusableError(Exception):
    """Why the test does not show the reported bug."""


@dataclass(frozen=True)
class _Pattern:
    sibling: Sibling
    example: list[str]  # the report's, if that file can run one


async def reproduce(run: RunContext) -> bool:
    """Whether this was the way to get a test, even if none came of it."""
    report, locator = run.instructions, await run.locator()
    report = report.replace(f"`{run.check.command}`", "") if run.check else report
    if not (run.model.provider.abilities.prefill and bug_reports.quotes_something(report)):
        return False
    allowed = [path for path in locator.sources.code_paths if not run.brief.forbids(path)]
    # Feedback on a patch should not move the test, unless it brings an example of its own.
    asides = [said for said in run.work.feedback if not bug_reports.quotes_something(said)]
    told = "\n".join(line for line in report.split("\n") if line not in asides)
    pattern = await asyncio.to_thread(_pattern, told, locator.sources, allowed)
    if pattern is None:
        return False
    writer, stop_at, problem = _Writer(run, report, pattern), run.seconds_left() * (1 - _SHARE), ""
    # An example that should raise cannot stand above the assertion: no fix would then pass.
    can_quote = pattern.example and not bug_reports.wants_an_error(report)
    for quotes, temperature in _TRIES:
        if problem and run.seconds_left() < stop_at:
            break
        try:
            if can_quote or not quotes:
                await writer.attempt(quotes, temperature)
                return True
        except (_UnusableError, EditError, CheckUnusableError) as error:
            problem = problem or str(error)
    await run.journal.record(Noted(text=f"The bug was not reproduced: the model's test {problem}."))
    return True


def _pattern(report: str, sources: Sources, paths: list[str]) -> _Pattern | None:
    paths = [p for p in paths if is_test_path(p) and len(sources.content(p)) < MAX_FILE_BYTES]
    by_file = matches([" ".join(sources.words(path)) for path in paths], report)
    best = sorted(zip(by_file, paths, strict=True), key=lambda pair: -pair[0])[:_MAX_FILES]
    siblings = [each for _, path in best for each in siblings_in(path, sources.content(path))]
    if not siblings:
        return None
    by_words = matches([each.text for each in siblings], report)
    one_each = {each.path: each for each in siblings}
    quoted = {
        language: [*bug_reports.examples(report, language)]
        for language in {each.language for each in siblings}
    }
    runnable = {
        path: next((e for e in quoted[each.language] if _can_run(e, each, sources)), [])
        for path, each in one_each.items()
    }

    def worth(index: int) -> tuple[bool, float]:
        sibling = siblings[index]
        uses = _free_names(runnable[sibling.path], sibling) & {*re.findall(r"\w+", sibling.text)}
        score = by_words[index] + 0.05 + bool(uses) / 2
        return bool(runnable[sibling.path]), score / (1 + (len(sibling.text) / _SHORT) ** 2)

    sibling = siblings[max(range(len(siblings)), key=worth)]
    return _Pattern(sibling, runnable[sibling.path])


def _free_names(statements: list[str], sibling: Sibling) -> set[str]:
    return sibling.language.unbound_names("\n".join(statements)) if statements else set()


def _can_run(example: list[str], sibling: Sibling, sources: Sources) -> bool:
    language, needed = sibling.language, _free_names(example, sibling)
    uses_the_project = any(not language.import_of(name, "") for name in needed)
    imports = (_import_of(name, sibling, sources) for name in needed - sibling.names)
    return bool(language.binding) and uses_the_project and all(imports)


def _import_of(name: str, sibling: Sibling, sources: Sources) -> str:
    found = (path for path, symbol in sources.definitions(name) if not symbol.owner)
    return sibling.language.import_of(name, next((p for p in found if not is_test_path(p)), ""))


class _Writer:
    def __init__(self, run: RunContext, report: str, pattern: _Pattern) -> None:
        self._run, self._report = run, report
        self._sibling, self._example = pattern.sibling, pattern.example
        self._language = pattern.sibling.language
        self._opening = ""
        self._seen = set[tuple[str, ...]]()

    async def attempt(self, quotes: bool, temperature: float) -> None:
        run, sibling = self._run, self._sibling
        if not self._opening:
            stops = ("\n", "(") if sibling.name.isidentifier() else ("\n", "',", '",')
            name = await self._ask(sibling.opening, _NAME_TOKENS, stops, 0)
            if sibling.name in sibling.opening + name:  # it only copies the name that it was shown
                name = await self._ask(sibling.opening, _NAME_TOKENS, stops, 0, alone=True)
            self._opening = sibling.opening_with(name)
        given = self._quoted() if quotes else []
        statements = await self._statements(given, temperature)
        if (*statements,) in self._seen or not statements:
            raise _UnusableError("was empty")
        self._seen.add((*statements,))
        patch, first_line, failure = await self._tried(statements)
        at = self._index_of(failure, statements, first_line)
        kept = statements[: at + 1]
        if any(not is_test_path(frame.path) for frame in failure.frames[-1:]):
            await self._require_reported(failure, is_quoted=at < len(given))
            following = statements[at + 1 : at + 2]
            kept += [each for each in following if self._expects_reported(each)]
        elif _MADE_UP.match(failure.message) or not self._expects_reported(statements[at]):
            raise _UnusableError(f"fails for another reason ({failure.message[:120]})")
        elif invented := self._invented(statements[:at]):
            raise _UnusableError(f"uses {invented[0][:60]}, which the report does not")
        if kept != statements:
            patch, _, failure = await self._tried(kept)
        await self._require_lint(patch)
        [saved] = patch.save(run.files.project.snapshots)
        assert saved.after
        written = TestWritten(
            path=saved.path,
            saved=saved.after,
            before=saved.before,
            mode=saved.mode,
            diff=patch.diff,
            must_pass=(failure.test_id,),
            reproduces=True,
        )
        await run.journal.record(written)

    def _quoted(self) -> list[str]:
        *setup, last = self._example
        semicolon = ";" * any(line.rstrip().endswith(";") for line in self._sibling.body)
        return [*setup, self._language.binding % last + semicolon]

    async def _statements(self, given: list[str], temperature: float) -> list[str]:
        sibling, comment = self._sibling, self._language.comment
        lines = [*given, f"{comment} Once the bug is fixed,"] if given else []
        body = indented("\n".join(lines), sibling.margin)
        closing = sibling.closing[0].rstrip(";") if sibling.closing else sibling.opening
        stops = (f"\n{closing}", *["\n\n"] * bool(given))
        tokens = _ASSERTION_TOKENS if given else _BODY_TOKENS
        written = await self._ask(f"{self._opening}\n{body}".rstrip(), tokens, stops, temperature)
        statements = sibling.statements_in(body + written)
        return [each for each in statements if not re.fullmatch(r'(?s)""".*"""', each)]

    async def _ask(
        self, prefill: str, tokens: int, stops: tuple[str, ...], heat: float, *, alone: bool = False
    ) -> str:
        run, sibling = self._run, self._sibling
        request = Request(
            (Message("system", "You write tests."),),
            tokens,
            heat,
            seed=run.work.replies,
            prefill=f"```{self._language.fence}\n{prefill}",
            stop=("\n```", *stops),
        )
        shown = fenced(clip(sibling.text, 2 * _SHORT), sibling.path)
        pieces = (
            Piece(sibling.name, (f"A test from {sibling.path}:\n{shown}",)),
            Piece("the task", (f"Bug report:\n{clip(self._report, _MAX_REPORT)}",)),
            Piece("the order", (_ORDER,)),
        )
        reply = await run.model.ask(Prompt(request, pieces[alone:]))
        if reply.finish == "stop":
            return reply.text
        return reply.text.rpartition("\n")[0] or _LAST_WORD.sub("", reply.text)

    async def _tried(self, statements: list[str]) -> tuple[Patch, int, Failure]:
        """The patch, the line of the first statement, and how the test fails."""
        run, sibling, path = self._run, self._sibling, self._sibling.path
        entry = await run.tree.read(path)
        if entry is None or entry.content != sibling.source:
            raise _UnusableError(f"is for {path}, which has changed")
        statements = [unmasked(run.journal, path, entry.content, each) for each in statements]
        content, first_line = sibling.followed_by(self._opening, statements)
        missing, sources = _free_names(statements, sibling) - sibling.names, await run.sources()
        imports = [line for name in sorted(missing) if (line := _import_of(name, sibling, sources))]
        content, first_line = with_imports(path, content, imports), first_line + len(imports)
        patch, checker = Patch({path: Change.to(entry, content)}), run.checker(run.tree)
        await checker.widen_baseline(patch)
        before = run.work.baseline
        assert before
        limits = later_limits(before.result, before.test_timeout)
        async with run.tree.holding(patch):
            tools, check = CheckTools(run.tree), checker.suites_for("new_test")
            ran = await tools.check(check, "new_test", limits, traced=True)
        known = {failure.test_id for failure in before.result.failures}
        fresh = [failure for failure in ran.result.failures if failure.test_id not in known]
        if broken := [f for f in fresh if f.test_id in before.result.passed_ids or not f.is_test]:
            raise _UnusableError(f"breaks {broken[0].test_id}")
        if not fresh or fresh[0].timed_out:
            raise _UnusableError("never ends" if fresh else "passes")
        return patch, first_line, fresh[0]

    async def _require_lint(self, patch: Patch) -> None:
        """Or no patch that holds this test could be accepted."""
        checker = self._run.checker(self._run.tree)
        async with self._run.tree.holding(patch):
            linted = await checker.lint("candidate")
        await checker.take_lint_baselines(linted)
        if errors := checker.with_lint(Finding((), (), 0), linted).new:
            raise _UnusableError(f"does not pass the linter ({errors[0].message[:120]})")

    def _index_of(self, failure: Failure, statements: list[str], first_line: int) -> int:
        """Of the statement at which it failed."""
        rows = [index for index, each in enumerate(statements) for _ in each.split("\n")]
        own = (f.line - first_line for f in failure.frames if f.path == self._sibling.path)
        if (row := next((row for row in own if 0 <= row < len(rows)), None)) is not None:
            return rows[row]
        # A deep recursion can push the test's own frame out of the trace.
        return next((n for n, each in enumerate(statements) if self._asserts(each)), rows[-1])

    async def _require_reported(self, failure: Failure, *, is_quoted: bool) -> None:
        """A report may also tell of an error that is as it should be."""
        if not (is_quoted or bug_reports.names_error(self._report, failure)):
            raise _UnusableError(f"fails for another reason ({failure.message[:120]})")
        question = (
            f"Bug report:\n{clip(self._report, _MAX_REPORT)}\n\nThe code raises this error:\n"
            f"{failure.message[:200]}\n\nDoes the reporter think that this error is right or wrong?"
        )
        request = Request((Message("system", "You write tests."),), 1)
        [[right, wrong]] = await self._run.model.score(
            Prompt(request, (Piece("the question", (question,)),)),
            ["The reporter thinks that this error is"],
            [" right", " wrong"],
        )
        if right > wrong:
            raise _UnusableError(f"fails as it should ({failure.message[:120]})")

    def _asserts(self, statement: str) -> bool:
        return any(assertions_in(self._language.parse(statement.encode(errors="replace"))))

    def _expects_reported(self, statement: str) -> bool:
        root = self._language.parse(statement.encode(errors="replace"))
        if bug_reports.demands_wanted_error(self._report, root):
            return True
        values = [value for each in assertions_in(root) for value in bug_reports.values_in(each)]
        return bool(values) and all(bug_reports.has_value(self._report, v) for v in values)

    def _invented(self, statements: list[str]) -> list[str]:
        plain = (each for each in statements if not self._asserts(each))
        root = self._language.parse("\n".join(plain).encode(errors="replace"))
        strings = (value for value in bug_reports.values_in(root) if "string" in value.type)
        known = f"{self._report}\n{self._sibling.source.decode(errors='replace')}"
        return [text_of(value) for value in strings if not bug_reports.has_value(known, value)]
