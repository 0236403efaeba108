"""Where no test fails, the model first writes one, which must fail for the right reason."""

import re

from spine_tui.checks.limits import later_limits
from spine_tui.checks.results import CheckResult, Failure
from spine_tui.checks.run import CheckUnusableError
from spine_tui.editing.search_replace import EditError
from spine_tui.events.artifacts import Target
from spine_tui.events.recorded import Noted
from spine_tui.events.steps import TestWritten
from spine_tui.languages.conventions import new_test_path
from spine_tui.languages.language import language_of
from spine_tui.tools.checks import CheckTools
from spine_tui.tools.unmasking import unmasked
from spine_tui.workflow.locate.suspects import Locator
from spine_tui.workflow.planning.reproduction import reproduce
from spine_tui.workflow.planning.writing_tests import TestWriter
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.patch import Change, Patch

_MIN_SECONDS = 60  # with less left, the time is better spent on the change
_AN_EXPECTATION = re.compile(
    r"(?i)assert|expect|not.?implemented|did not raise|\bwant|\bgot\b|strictly"
)
_A_TYPE_ERROR = re.compile(r"mismatched types|incompatible types|error TS\d|cannot use|expected \W")
_A_BROKEN_TEST = re.compile(r"SyntaxError|IndentationError|NameError|ReferenceError|fixture '")


async def write_test_first(run: RunContext) -> None:
    locator = await run.locator()
    intent, jobs = locator.intent, locator.separate_jobs(())
    unfit = intent.changes_tests or intent.keeps_behaviour or intent.may_rename or len(jobs) > 1
    if unfit or not run.settings.test_first:
        return
    if run.seconds_left() < _MIN_SECONDS or run.files.access.posture.read_only:
        return
    if intent.repairs and not jobs and await reproduce(run):
        return
    rivals = jobs or [suspect.target for suspect in await run.suspects(())]
    # The likeliest place may be a private helper, and a test calls what the task does.
    named = {symbol.name for _, symbol in intent.symbols}
    if subject := min(rivals, key=lambda target: target.symbol not in named, default=None):
        await _write_for(run, locator, subject)


async def _write_for(run: RunContext, locator: Locator, subject: Target) -> None:
    path = new_test_path(locator.sources, subject)
    if not _is_easy_to_test(subject) or await run.tree.read(path) is not None:
        return
    writer = TestWriter(run, locator, subject, path)
    try:
        lines = await writer.assertions(temperature=0)
        content = writer.file_with(lines, None) if lines else b""
        content = unmasked(run.journal, path, b"", content.decode(errors="replace")).encode()
        problem = await _try(run, locator, path, content) if content.strip() else "it wrote none"
    except (EditError, CheckUnusableError) as error:
        problem = str(error)
    if problem:
        await run.journal.record(Noted(text=f"The model's test is not used: {problem}"))


def _is_easy_to_test(target: Target) -> bool:
    """A plain function, as far as its language has those, whose test would run by itself."""
    language, name = language_of(target.path), target.symbol.rpartition(".")[2]
    if not (language and name and language.writes_tests and language.finds_new_tests):
        return False
    is_plain = name == target.symbol or language.names_file_after_class
    return is_plain and (name[0].islower() or language.capitalises_functions)


async def _try(run: RunContext, locator: Locator, path: str, content: bytes) -> str | None:
    patch, checker = Patch({path: Change.to(None, content)}), run.checker(run.tree)
    await checker.widen_baseline(patch)
    before = run.work.baseline
    assert before
    check, limits = checker.suites_for("new_test"), later_limits(before.result, before.test_timeout)
    async with run.tree.holding(patch):
        ran = await CheckTools(run.tree).check(check, "new_test", limits)
    known = {failure.test_id for failure in before.result.failures}
    fresh = [failure for failure in ran.result.failures if failure.test_id not in known]
    if problem := _wrong_reason(fresh, before.result, locator):
        return problem
    saved, diff = run.files.project.snapshots.save(content), patch.diff
    must_pass = tuple(failure.test_id for failure in fresh)
    await run.journal.record(TestWritten(path=path, saved=saved, diff=diff, must_pass=must_pass))
    return None


def _wrong_reason(fresh: list[Failure], before: CheckResult, locator: Locator) -> str | None:
    """Right is an unmet expectation, or an error about something that the task names."""
    named = {part for word in locator.intent.telling_words for part in re.findall(r"\w{3,}", word)}
    for failure in fresh:
        text = failure.text
        if failure.test_id in before.passed_ids:
            return f"it breaks {failure.test_id}"
        in_the_code = failure.frames and not locator.protected(Target(path=failure.frames[-1].path))
        missing = re.findall(r"symbol: +(\w+ \w+)", failure.detail)  # javac's second line
        about_the_task = not named.isdisjoint(re.findall(r"\w+", f"{failure.message} {missing}"))
        # A compiler says "expected" too.
        is_unmet = _AN_EXPECTATION.search(failure.message) and (
            failure.is_test or not _A_TYPE_ERROR.search(text)
        )
        expected = is_unmet or in_the_code or about_the_task
        if failure.timed_out or _A_BROKEN_TEST.search(text) or not expected:
            return f"it fails for the wrong reason ({failure.message[:120]})"
    return None if fresh else "it does not fail"
