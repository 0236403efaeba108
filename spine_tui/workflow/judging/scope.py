"""What a piece of work may change."""

import re
from dataclasses import dataclass
from functools import cached_property

from spine_tui.checks.results import Failure
from spine_tui.events.artifacts import Specification
from spine_tui.events.vocabulary import Phase, listed
from spine_tui.events.work import Work
from spine_tui.languages.assertions import assertions_in
from spine_tui.languages.inventory import Declared
from spine_tui.languages.language import language_of
from spine_tui.languages.nodes import tokens
from spine_tui.workflow.gates import crosses_boundary
from spine_tui.workflow.judging.shortcuts import shortcut
from spine_tui.workflow.judging.split import Split, Splitter, content_of
from spine_tui.workflow.locate.suspects import Locator
from spine_tui.workspace.patch import Change, Patch

_LINES_BEFORE = 3  # of a failing line, which may hold the call that it checks
_ABOUT_EXITING = re.compile(r"(?i)exit|returncode|\.status\b")


@dataclass(frozen=True)
class Scope:
    work: Work
    locator: Locator

    @cached_property
    def splitter(self) -> Splitter:
        locator, first = self.locator, self.work.first_check
        ids = (*first.passed_ids, *(f.test_id for f in first.failures)) if first else ()
        return Splitter(locator.sources.root, locator.check, locator.scripts, ids)

    def objection(self, path: str, change: Change | None) -> str | None:
        """With no `change`, it was made in the checkout, where no run can set it aside."""
        work = self.work
        specification = work.artifact(Phase.SPECIFY, Specification)
        is_test = self.splitter.is_test_file(path)
        if (work.brief and work.brief.forbids(path)) or crosses_boundary(path, specification):
            return f"{path} must not be changed."
        if (work.test and path == work.test.path) or (is_test and change is None):
            return f"{path} defines success, so it must not be changed."
        if change and work.targets and (locked := self._locked(path, change)):
            return locked
        planned = [
            *dict.fromkeys(p for part in work.plan.feature_slices for p in part.target_files)
        ]
        amended = [file.path for file in work.amends.files] if work.amends else []
        if path in planned or path in amended or work.plan.open_scope or is_test:
            return None
        return f"{path} is outside the plan, which covers {listed(planned)}."

    def shortcut(self, split: Split) -> str | None:
        """What the patch's code does in place of the work, if anything."""
        first, failures = self.work.first_check, self.work.targets
        written = (edit.after.text for edit in split.edits if edit.after)
        tests = "\n".join([*map(self._text_of, failures), *written])
        suites = first.by_suite().values() if first else ()
        ran = [each for each in suites if each.seconds]
        by_exit_code = any(not each.names_tests for each in ran if each.failures or len(ran) == 1)
        is_about_exiting = not failures or _ABOUT_EXITING.search(tests)
        if by_exit_code and any(map(self._drops_an_assertion, split.code.items())):
            return "changes an assertion that the check runs"
        return shortcut(split.code, tests, may_exit=bool(is_about_exiting) and not by_exit_code)

    def _locked(self, path: str, change: Change) -> str | None:
        split = self.splitter.split(Patch({path: change}))
        if split.settings and path not in self.locator.intent.files:
            return (
                f"That part of {path} decides how the tests run, so it must not be changed. "
                "Fix the code instead."
            )
        for test in (edit.before for edit in split.edits if edit.before):
            if any(_is_test_of(test, failure) for failure in self.work.targets):
                return (
                    f"{test.label} is what this repair must make pass, so it must not be changed. "
                    "Fix the code instead. You may add other tests."
                )
        return None

    def _text_of(self, failure: Failure) -> str:
        above = (self.locator.sources.lines(at.path)[: at.line] for at in failure.frames[:1])
        lines = next(above, [])[-_LINES_BEFORE:]
        return "\n".join([failure.message, failure.detail, *lines])

    def _drops_an_assertion(self, changed: tuple[str, Change]) -> bool:
        """Of a program that checks itself."""
        path, change = changed
        language, check = language_of(path), self.locator.check
        if not (language and check and path in check.command):
            return False
        before, after = (
            {tuple(tokens(node)) for node in assertions_in(language.parse(content_of(side)))}
            for side in change
        )
        return any({"raise", "throw"}.isdisjoint(words) for words in before - after)


def _is_test_of(test: Declared, failure: Failure) -> bool:
    """Two packages may each have a test of one name, and then the frames tell."""
    paths = {frame.path for frame in failure.frames}
    return test.has_id(failure.test_id) and (not paths or test.path in paths)
