"""The lines of a project that a stack trace or a compiler's messages point at."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from urllib.parse import unquote

from spine_tui.languages.language import by_extension, language_of

_MAX_LINE_CHARS = 1_000
_MAX_STARTS = 8  # tried for one path, which may have spaces or brackets in it
# What follows a path's stem: `.c:12`, `.py", line 12`, `.php on line 12`, `.ts(12,5)`, `.java:[12`.
_POSITION = re.compile(
    r"""(\.[A-Za-z][\w+]{0,9})(?::\[?|"?,? (?:on )?line |\((?=\d+(?:,\d+)?\)))(\d{1,9})"""
)
_PATH_START = re.compile(r"""(?:^|(?<=[\s(\["'`<=,:]))(?=\S)(?!//)""")
_CAUSE = re.compile(r"\s*Caused by:")

Resolve = Callable[[str], str | None]


def frames_in(text: str, resolve: Resolve) -> list[tuple[str, int]]:
    """Each (path, line) once, outermost first. A compiler's first error counts as innermost.

    `resolve` gives the project's path for an absolute path, a relative one or a path's tail.
    """
    resolve = cache(resolve)
    frames: list[tuple[str, int]] = []
    stack: list[tuple[str, int]] = []  # innermost first, as most languages print it
    for whole_line in text.splitlines():
        if _CAUSE.match(line := whole_line[:_MAX_LINE_CHARS]):
            frames, stack = frames + stack[::-1], []
        for path, number in _places(line, resolve):
            language = language_of(path)
            is_outer = language and re.search(language.outer_frame, line)
            (frames if is_outer else stack).append((path, number))
    frames += reversed(stack)
    # In a recursion the innermost frame has been seen before, and must still come last.
    return [*(frame for frame in dict.fromkeys(frames) if frame != frames[-1]), *frames[-1:]]


def _places(line: str, resolve: Resolve) -> Iterator[tuple[str, int]]:
    languages = dict.fromkeys(by_extension().values())
    special = next(filter(None, (language.places_in(line) for language in languages)), [])
    for names, number in [([name], number) for name, number in special] or _plain_places(line):
        if number and (path := next(filter(None, map(resolve, names)), None)):
            yield path, number


def _plain_places(line: str) -> Iterator[tuple[list[str], int]]:
    """Where a path starts is not marked, so each reading is offered, the longest first."""
    start = 0
    for position in _POSITION.finditer(line):
        lead, start = line[start : position.end(1)], position.end()
        if "file://" in lead:
            names = [unquote(lead.rpartition("file://")[2])]
        else:
            names = [lead[at.start() :] for at in _PATH_START.finditer(lead)][-_MAX_STARTS:]
        yield names, int(position[2])
