"""Where a project keeps its tests, and what it would call a new one."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Protocol

from spine_tui.languages.language import Language, is_test_path, language_of
from spine_tui.languages.sources import Sources


class Place(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def symbol(self) -> str: ...


def existing_tests(sources: Sources, path: str) -> list[str]:
    """In the same language; those named after `path` first."""
    stem, language = PurePosixPath(path).stem, language_of(path) or Language()
    tests = [
        test
        for test in sources.code_paths
        if language_of(test) is language
        and is_test_path(test)
        and PurePosixPath(test).stem not in language.test_helpers.split()
    ]
    return sorted(tests, key=lambda test: stem not in PurePosixPath(test).stem)


def new_test_path(sources: Sources, subject: Place) -> str:
    code, language = PurePosixPath(subject.path), language_of(subject.path) or Language()
    other = next(map(PurePosixPath, existing_tests(sources, subject.path)), None)
    patterns = language.test_names.split()
    pattern = next((p for p in patterns if other and fnmatchcase(other.stem, p)), patterns[0])
    moved, has_own_place = re.subn(*language.tests_folder, str(code.parent), count=1)
    folder = PurePosixPath(moved) if has_own_place or not other else other.parent
    words = re.findall(r"\w+", subject.symbol or code.stem)
    while True:
        name = "_".join(words).lower() if "_" in pattern else "_".join(words)
        if not pattern.islower():
            name = "".join(word[0].upper() + word[1:] for word in words)
        if (path := str(folder / (pattern.replace("*", name) + code.suffix))) not in sources.paths:
            return path
        words.append("more")
