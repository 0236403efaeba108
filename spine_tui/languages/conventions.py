"""Where a project keeps its tests, and what it would call a new one."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Protocol

from spine_tui.languages.language import Language, is_test_path, language_of
from spine_tui.languages.sources import Sources

_SAYS_NOTHING = frozenset({"lib", "main", "mod", "index", "__init__"})


class Place(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def symbol(self) -> str: ...


def belongs_to_tests(root: Path, path: str) -> bool:
    """Also a helper in a `test` or `spec` folder that its name alone leaves in doubt."""
    language = language_of(path)
    if is_test_path(path) or language is None or re.search(language.source_folders, path):
        return is_test_path(path)
    folders = (each for each in PurePosixPath(path).parents if each.name in ("test", "spec"))
    return language.tests_have_own_folders and any(
        language_of(name) is language and is_test_path(f"{folder}/{name}")
        for folder in folders
        for _, _, names in os.walk(root / folder)
        for name in names
    )


def other_tests(sources: Sources, path: str) -> list[str]:
    """Those that could test `path`: the ones named after it first, and then the nearest."""
    stem, language = PurePosixPath(path).stem.lower(), language_of(path) or Language()
    tests = [
        test
        for test in sources.code_paths
        if language.is_tested_in(language_of(test))
        and is_test_path(test)
        and PurePosixPath(test).stem not in language.test_helpers.split()
    ]

    def distance(test: str) -> tuple[bool, int, bool]:
        own = PurePosixPath(test).stem
        is_named_as_one = any(fnmatchcase(own, each) for each in language.test_names.split())
        return stem not in own.lower(), -len(os.path.commonpath([test, path])), not is_named_as_one

    return sorted(tests, key=distance)


def existing_tests(sources: Sources, path: str) -> list[str]:
    """Those to which a test of `path` may be added, the best first."""
    language = language_of(path) or Language()
    return [t for t in other_tests(sources, path) if language.can_join(t, path, sources.content)]


def new_test_path(sources: Sources, subject: Place) -> str:
    """A file that does not exist yet; or the subject's own, where the test belongs inside it."""
    code, language = PurePosixPath(subject.path), language_of(subject.path) or Language()
    if language.tests_inline(subject.path, subject.symbol, sources.content):
        return subject.path
    other = next(map(PurePosixPath, other_tests(sources, subject.path)), None)
    patterns = language.test_names.split()
    pattern = next((p for p in patterns if other and fnmatchcase(other.stem, p)), patterns[0])
    moved, has_own_place = re.subn(*language.tests_folder, str(code.parent), count=1)
    folder = PurePosixPath(moved) if has_own_place or not other else other.parent
    suffix = language.test_suffix(code.suffix, other.suffix if other else "")
    names = [[code.stem]] * (code.stem not in _SAYS_NOTHING)
    names.append(re.findall(r"\w+", subject.symbol or code.stem))
    while True:
        words = names.pop(0)
        name = "_".join(words).lower() if "_" in pattern else "_".join(words)
        if not pattern.islower():
            name = "".join(word[0].upper() + word[1:] for word in words)
        if (path := str(folder / (pattern.replace("*", name) + suffix))) not in sources.paths:
            return path
        names = names or [[*words, "more"]]
