"""A bounded, read-once view of the project's files and the symbols in them."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from spine_tui.errors import SpineError
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.symbols import Symbol, find_symbols
from spine_tui.policy.denied_paths import DeniedPaths
from spine_tui.workspace.files import FileError, read_file
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.listing import project_files
from spine_tui.workspace.patch import Patch
from spine_tui.workspace.scan import MAX_ENTRIES

MAX_FILE_BYTES = 2**20  # a larger one is not parsed or indexed
_MAX_KEPT_BYTES = 128 * 2**20  # past this, a file is read each time
_FILES_PARSED_PER_NAME = 8
_FOLDERS_TRIED = 500


class Sources:
    def __init__(
        self, root: Path, list_paths: Callable[[], list[str]], denied: Iterable[str] = ()
    ) -> None:
        self._denied = DeniedPaths(root, denied)
        self.root = root
        self._list_paths = list_paths
        self._room = _MAX_KEPT_BYTES
        self._kept: dict[str, bytes] = {}
        self.symbols = cache(self._symbols)
        self.words = cache(self._words)
        self._mentioning = cache(self._files_mentioning)

    @classmethod
    def of(cls, root: Path, denied: Iterable[str] = ()) -> "Sources":
        def list_paths() -> list[str]:
            paths = [*islice(project_files(root), MAX_ENTRIES + 1)]
            if len(paths) > MAX_ENTRIES:
                raise SpineError(
                    f"{root} has more than {MAX_ENTRIES:,} files. Start in a smaller folder, or "
                    "name what to leave out in a `.ignore` file."
                )
            return [*DeniedPaths(root, denied).listed(paths)]

        return cls(root, list_paths, denied)

    @cached_property
    def paths(self) -> dict[str, None]:
        """An ordered set."""
        return dict.fromkeys(self._list_paths())

    @cached_property
    def code_paths(self) -> list[str]:
        return [path for path in self.paths if language_of(path)]

    def admit(self, name: str) -> list[str]:
        """Takes in an ignored file that the user has named, at the top or beside known files."""
        parts = PurePosixPath(name).parts
        if not parts or not {"/", "..", ".git", ".spine"}.isdisjoint(map(str.lower, parts)):
            return []
        for folder in self._folders[: 1 if parts[1:] else _FOLDERS_TRIED]:
            place = self.root / (path := f"{folder}{name}")
            is_own = os.path.isfile(place) and place.resolve() == place  # noqa: PTH113
            if is_own and not self._denied.rule_for(path):
                self.paths[path] = None
                vars(self).pop("code_paths", None)
                return [path]
        return []

    @cached_property
    def _folders(self) -> list[str]:
        return [*dict.fromkeys(["", *(path[: path.rfind("/") + 1] for path in self.paths)])]

    def with_patch(self, patch: Patch) -> "Sources":
        """The files as they would be."""
        after = {path: patch[path].after for path in patch.files}
        paths = [path for path in {**self.paths, **after} if after.get(path, True)]
        patched = Sources(self.root, lambda: paths)
        patched._denied = self._denied
        patched._kept = self._kept | {path: entry.content for path, entry in after.items() if entry}
        return patched

    def lines(self, path: str) -> list[str]:
        return split_lines(self.content(path))

    def symbol_at(self, path: str, line: int) -> Symbol | None:
        """The innermost function or class around a line."""
        around = [s for s in self.symbols(path) if s.start_line <= line <= s.end_line]
        return around[-1] if around else None

    def definitions(self, name: str, seen_from: str = "") -> list[tuple[str, Symbol]]:
        """Where `name` is defined; of several files, those that `seen_from` is closest to."""
        paths = sorted(self._mentioning(name), key=lambda path: self._distance(seen_from, path))
        found = [
            (path, symbol)
            for path in paths[:_FILES_PARSED_PER_NAME]
            for symbol in self.symbols(path)
            if symbol.bare_name == name
        ]
        nearest = min((self._distance(seen_from, path) for path, _ in found), default=0)
        return [(p, symbol) for p, symbol in found if self._distance(seen_from, p) == nearest]

    def _distance(self, origin: str, path: str) -> int:
        if path == origin:
            return 0
        words = self.words(origin) if origin else frozenset()
        place = PurePosixPath(path)
        if is_test_path(path):
            return 4
        if place.stem in words:
            return 1 if place.parent.name in words else 2
        return 3

    def _files_mentioning(self, name: str) -> list[str]:
        """Of many, only those where it looks defined."""
        needle = name.encode()
        defines = re.compile(
            rb"\b(?:def|class|fn|func|function|struct) " + re.escape(needle) + rb"\b"
        )
        paths = [path for path in self.code_paths if needle in self.content(path)]
        if len(paths) <= _FILES_PARSED_PER_NAME:
            return paths
        return [path for path in paths if defines.search(self.content(path))] or paths

    def content(self, path: str) -> bytes:
        """Empty for a file that is not the project's own, unreadable or too large to edit."""
        content = self._kept.get(path)
        if content is None and path in self.paths:
            with suppress(FileError):
                content = read_file(self.root / path)
            if content and len(content) <= self._room:
                self._kept[path], self._room = content, self._room - len(content)
        return content or b""

    def _symbols(self, path: str) -> list[Symbol]:
        content = self.content(path)
        return find_symbols(path, content) if len(content) <= MAX_FILE_BYTES else []

    def _words(self, path: str) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.content(path).decode(errors="replace")))
