"""The runs that a proof needs besides the last: the code without its tests, and the reverse."""

import re

from spine_tui.checks.results import CheckResult
from spine_tui.editing.conflicts import drops_a_side
from spine_tui.languages.language import language_of
from spine_tui.languages.nodes import tokens
from spine_tui.workflow.judging.checking import Checker, broken
from spine_tui.workflow.judging.proof import Evidence
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.judging.side_effects import side_effect
from spine_tui.workflow.judging.split import Split, content_of
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

_MAX_BROKEN = 200
_STEM = 5  # letters


async def gather(scope: Scope, split: Split, checker: Checker) -> Evidence:
    """Before the patch lands. Only the finding is left to fill in."""
    work, intent, sources = scope.work, scope.locator.intent, scope.locator.sources
    await checker.prepare_for(split)
    if work.baseline is None:
        async with checker.tree.holding(split.whole if split.edits else Patch()):
            await checker.look_for_a_check(split)
    # A command of the model's may have changed dependencies, which no patch holds.
    repeats = 2 if checker.is_quick else int("tool_answered" in work.latest)
    unaided = await checker.passing_unaided(work.targets, Patch(), split.whole, repeats)
    unpatched = await _unpatched(scope, split, checker) if checker.check else None
    if unpatched and split.code:
        older = {f.test_id for f in work.first_check.failures} if work.first_check else set()
        fresh = [failure for failure in unpatched.failures if failure.test_id not in older]
        unaided |= await checker.passing_unaided(fresh, split.tests, split.whole, checker.is_quick)
    check = checker.check and checker.suites_for("verify")
    narrowed = "a repair" if intent.brief.kind == "repair" else "tests only" * intent.wants_tests
    failed = work.first_check.failures if work.first_check and work.targets else ()
    return Evidence(
        split,
        tuple(failure.test_id for failure in work.targets),
        work.first_check,
        finding=None,
        old_tests=await checker.with_old_tests(split),
        unpatched=unpatched,
        unaided=unaided,
        commands=(
            *(s.at_top() for s in check.suites if not s.problem),
            *check.linters * bool(work.baseline),
        )
        if check
        else (),
        doubt=_doubt(scope, split),
        side_effect=await side_effect(split.code, scope, checker),
        also_reported=tuple(failure.test_id for failure in scope.locator.also_reported(failed)),
        is_repair=bool(work.targets) or intent.repairs,
        taken_for=narrowed if intent.brief.by == "model" else "",
        has_feedback=bool(work.feedback),
        is_defined=lambda name: any(
            not scope.splitter.is_test_file(path) for path, _ in sources.definitions(name)
        ),
    )


async def _unpatched(scope: Scope, split: Split, checker: Checker) -> CheckResult | None:
    work, sources = scope.work, scope.locator.sources
    if not any(edit.after for edit in split.edits) or (split.settings and work.baseline):
        return None
    if work.test and work.baseline and split.tests.files == [work.test.path]:
        return work.baseline.result
    only = checker.edited_files(split) or ()
    if not scope.locator.intent.wants_tests or _changes_code(split):
        return await checker.holding(split.tests, "unpatched", only) if split.code else None
    # Tests that were asked for pass on today's code, so they must notice code that is broken.
    spoilt = split.whole
    code = (path for path in sources.code_paths if not scope.splitter.is_test_file(path))
    folders = tuple(s.folder for s in checker.suites_for("unpatched").suites if s.folder)
    for path in sorted(code, key=lambda p: not p.startswith(folders))[:_MAX_BROKEN]:
        entry = spoilt[path].after if path in spoilt else await checker.tree.read(path)
        spoilt |= broken(path, entry) if isinstance(entry, Entry) and not entry.kind else Patch()
    return await checker.holding(spoilt, "unpatched", only)


def _changes_code(split: Split) -> bool:
    """More than comments and layout, in a language that we read."""
    return any(_differs(path, split.code[path]) for path in split.code.files)


def _differs(path: str, change: Change) -> bool:
    if (language := language_of(path)) is None:
        return False
    before, after = (content_of(side) for side in change)
    words = [[word for word in tokens(language.parse(side)) if word] for side in (before, after)]
    lines = [
        [x for x in side.splitlines() if x.strip()[:1] not in b"#"] for side in (before, after)
    ]
    return words[0] != words[1] or (language.indented and lines[0] != lines[1])


def _doubt(scope: Scope, split: Split) -> str:
    intent = scope.locator.intent
    if any(drops_a_side(*map(content_of, change)) for change in split.whole.values()):
        return "It keeps one side of a merge conflict, and no test says that the other may go."
    if not (split.edits or scope.work.targets):
        return ""
    if why := scope.shortcut(split):
        return f"The patch {why}."
    if scope.work.targets or intent.wants_tests or not split.code:
        return ""
    if all(map(language_of, split.code.files)) and not _changes_code(split):
        return "It changes only the comments or the layout of the code."
    named = [*intent.files, *(symbol.bare_name for _, symbol in intent.symbols)]
    named += [*intent.new_files, *(name for _, name in intent.new_symbols)]
    words = (word for told in intent.telling_words for word in re.findall(r"\w{3,}", told.lower()))
    wanted = [name.rpartition(".")[2].lower() for _, name in intent.new_symbols] or words
    diff = split.whole.diff.lower()
    if named and not any(word[:_STEM] in diff for word in wanted):
        return "Neither its code nor its tests mention anything that the request names."
    return ""
