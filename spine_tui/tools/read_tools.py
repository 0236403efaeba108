"""The read-only tools. They see the project's files with the draft laid over them."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

import regex
from pathspec import GitIgnoreSpec

from spine_tui.errors import SpineError
from spine_tui.languages.sources import Sources
from spine_tui.tools.draft import Ground
from spine_tui.tools.files import FileTools
from spine_tui.workspace.lines import split_lines

MAX_RESULT_CHARACTERS = 4000
_MAX_LINE_CHARACTERS = 400
_PATTERN_SECONDS = 2  # for one file


class ToolError(SpineError):
    """The model is told, and may try again."""


class ReadTools:
    def __init__(self, files: FileTools, ground: Ground, sources: Sources) -> None:
        self._files = files
        self._ground = ground
        self._sources = sources
        self.draft: dict[str, bytes | None] = {}
        self.seen: set[str] = set()

    def relative(self, path: str) -> str:
        """One spelling for each file. Whether it may be touched is for the door to say."""
        root = self._files.project.root
        try:
            real = Path(os.path.realpath(root / path.strip()))
        except ValueError:
            return path
        return real.relative_to(root).as_posix() if real.is_relative_to(root) else path

    async def content(self, path: str) -> bytes | None:
        return self.draft[path] if path in self.draft else await self._ground.original(path)

    async def read_file(self, file_path: str, start_line: int = 1) -> str:
        path = self.relative(file_path)
        async with self._files.drafting("read_file", path):
            content = await self.content(path)
        if content is None:
            name = Path(path).name
            alike = [known for known in self._paths() if Path(known).name == name][:3]
            raise ToolError(f"There is no file {path}." + "".join(f" Try {p}." for p in alike))
        if b"\0" in content[:8000]:
            raise ToolError(f"{path} is not text.")
        self.seen.add(path)
        lines, first = split_lines(content), max(1, start_line)
        shown = _within_limit(
            f"{n}: {_cut(line)}" for n, line in enumerate(lines[first - 1 :], first)
        )
        if (following := first + len(shown)) <= len(lines):
            shown.append(f"[{len(lines):,} lines in all. For more, use start_line {following}.]")
        return "\n".join(shown) or f"[{path} has {len(lines)} lines.]"

    async def grep(self, pattern: str, path: str = ".") -> str:
        folder = self.relative(path)
        try:
            wanted = regex.compile(pattern, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError):  # such as `total(`
            wanted = regex.compile(regex.escape(pattern))
        async with self._files.drafting("grep", folder), self._ground.lock:
            try:
                return await asyncio.to_thread(_listing, self._matches(wanted, folder))
            except TimeoutError:
                raise ToolError("That pattern is too slow. Use a simpler one.") from None

    async def glob(self, pattern: str) -> str:
        async with self._files.drafting("glob", "."):
            try:
                wanted = GitIgnoreSpec.from_lines([pattern.removeprefix("./")])
            except ValueError:
                raise ToolError(f"{pattern} is not a valid pattern.") from None
            return _listing(filter(wanted.match_file, self._paths()))

    async def ls(self, path: str = ".") -> str:
        folder = self.relative(path)
        async with self._files.drafting("ls", folder):
            inside = (known.removeprefix(f"{folder}/") for known in self._below(folder))
            return _listing(iter(dict.fromkeys("".join(p.partition("/")[:2]) for p in inside)))

    def _paths(self) -> list[str]:
        known = {**self._sources.paths, **self.draft}
        return [path for path in known if self.draft.get(path, b"") is not None]

    def _below(self, folder: str) -> Iterator[str]:
        return (p for p in self._paths() if folder in (".", p) or p.startswith(f"{folder}/"))

    def _matches(self, wanted: regex.Pattern[str], folder: str) -> Iterator[str]:
        for path in self._below(folder):
            content = self.draft[path] if path in self.draft else self._sources.content(path)
            if not content or b"\0" in content[:8000]:
                continue
            lines = split_lines(content)
            if wanted.search("\n".join(lines), timeout=_PATTERN_SECONDS):
                for number, line in enumerate(lines, 1):
                    if wanted.search(line, timeout=_PATTERN_SECONDS):
                        yield f"{path}:{number}: {_cut(line.strip())}"


def _cut(line: str) -> str:
    more = len(line) - _MAX_LINE_CHARACTERS
    return line if more <= 0 else f"{line[:_MAX_LINE_CHARACTERS]} [and {more:,} characters]"


def _within_limit(lines: Iterator[str]) -> list[str]:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line) + 1) > MAX_RESULT_CHARACTERS - _MAX_LINE_CHARACTERS:
            break
    return kept


def _listing(lines: Iterator[str]) -> str:
    kept = _within_limit(lines)
    more = ["[There are more. Narrow the search.]"] if next(lines, None) else []
    return "\n".join(kept + more) or "Nothing matches."
