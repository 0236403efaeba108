"""Parts a patch into its code, its tests and the check's own settings. Pure, but for reading."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from spine_tui.checks.check import Check, Suite
from spine_tui.checks.configuration import settings_in
from spine_tui.events.proof import EditedTest, EditKind
from spine_tui.languages.conventions import belongs_to_tests
from spine_tui.languages.inline import with_tests_of
from spine_tui.languages.inventory import Declared, declared_tests
from spine_tui.languages.language import language_of
from spine_tui.languages.sources import MAX_FILE_BYTES
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

_ANY_CHECK = Check((Suite("make", "generic"),))  # for a project that has none yet
_TEST_DATA = re.compile(r"(?i)(^|[/._-])(expected|golden|snap(shots?)?|fixtures?)([/._-]|$)")
_ALIKE = 0.7
_MAX_COMPARED = 2_000  # tokens of a test, and pairs of tests


@dataclass(frozen=True)
class Edit:
    before: Declared | None
    after: Declared | None

    @property
    def kind(self) -> EditKind:
        before, after = self.before, self.after
        if not (before and after):
            return "added" if after else "removed"
        if after.strength.is_below(before.strength):
            return "weakened"
        return "changed" if before.label == after.label else "renamed"

    @property
    def listed(self) -> EditedTest:
        tests = [test for test in (self.before, self.after) if test]
        label = " → ".join(dict.fromkeys(test.label for test in tests))
        return EditedTest(kind=self.kind, path=tests[-1].path, label=label)


@dataclass(frozen=True)
class Split:
    whole: Patch = field(default_factory=Patch)
    code: Patch = field(default_factory=Patch)  # with the tests and the settings as they were
    tests: Patch = field(default_factory=Patch)  # and the settings, with the code as it was
    settings: tuple[str, ...] = ()  # the files in which the check's own have changed
    edits: tuple[Edit, ...] = ()

    @property
    def alters_old_tests(self) -> bool:
        return any(edit.before or (edit.after and not edit.after.name) for edit in self.edits)

    def edit_of(self, test_id: str, *, before: bool = False) -> Edit | None:
        sides = ((edit, edit.before if before else edit.after) for edit in self.edits)
        return next((edit for edit, test in sides if test and test.has_id(test_id)), None)


@dataclass(frozen=True)
class Splitter:
    root: Path
    check: Check | None
    scripts: Collection[str]  # that the check runs
    test_ids: Collection[str]

    def is_test_file(self, path: str, content: bytes = b"") -> bool:
        if belongs_to_tests(self.root, path) or path in self.scripts or "__mocks__/" in path:
            return True
        names = (self.check.command if self.check else "", *self.test_ids)
        has_doctests = b">>> " in content and any(path in name for name in names)
        return not language_of(path) and bool(has_doctests or _TEST_DATA.search(path))

    def changes_settings(self, path: str, change: Change) -> bool:
        if path in self.scripts and not language_of(path):
            return True  # no grammar tells its tests from its plumbing
        check = self.check or _ANY_CHECK
        before, after = (settings_in(path, content_of(side), check) for side in change)
        return before != after

    def split(self, patch: Patch) -> Split:
        code, tests, settings = dict[str, Change](), dict[str, Change](), []
        old, new = list[Declared](), list[Declared]()
        for path in patch.files:
            change = patch[path]
            before, after = map(content_of, change)
            is_test_file = self.is_test_file(path, before)
            if self.changes_settings(path, change):
                settings.append(path)
                tests[path] = change
                continue
            was, now = (_declared(path, side, is_test_file) for side in (before, after))
            old, new = old + was, new + now
            if is_test_file:
                tests[path] = change
            elif was == now or not (change.before and change.after):
                code[path] = change
            else:
                code[path] = Change.to(change.before, with_tests_of(path, after, before))
                tests[path] = Change.to(change.before, with_tests_of(path, before, after))
        return Split(patch, Patch(code), Patch(tests), tuple(settings), _paired(old, new))


def content_of(entry: Entry | None) -> bytes:
    return entry.content if entry else b""


def _declared(path: str, content: bytes, is_test_file: bool) -> list[Declared]:
    if len(content) > MAX_FILE_BYTES:
        return [Declared(path, "", tokens=(str(hash(content)),))] * is_test_file
    return declared_tests(path, content, whole_file=is_test_file) if content else []


def _paired(old: list[Declared], new: list[Declared]) -> tuple[Edit, ...]:
    unchanged = set(old) & set(new)
    old, new = ([test for test in tests if test not in unchanged] for tests in (old, new))
    edits = []
    for by_name in (True, False):
        for test in [*old] if by_name or len(old) * len(new) <= _MAX_COMPARED else ():
            scores = [test.label == n.label if by_name else _likeness(test, n) for n in new]
            if max(scores, default=0) >= _ALIKE:
                old.remove(test)
                edits.append(Edit(test, new.pop(scores.index(max(scores)))))
    # A new file's imports and set-up say nothing beside its tests.
    named = {test.path for test in new if test.name}
    new = [test for test in new if test.name or test.path not in named or test.strength.escapes]
    return (*edits, *(Edit(None, test) for test in new), *(Edit(test, None) for test in old))


def _likeness(one: Declared, other: Declared) -> float:
    if bool(one.name) != bool(other.name):
        return 0.0
    ours, theirs = (re.findall(r"\w+", " ".join(t.tokens))[:_MAX_COMPARED] for t in (one, other))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio() + (one.name == other.name)
