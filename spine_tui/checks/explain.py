"""Turns a runner's account of an error into a located failure short enough for a small model."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from spine_tui.checks.project_files import read_start
from spine_tui.checks.results import WHOLE_CHECK, Failure, Frame

MAX_DETAIL_CHARS = 400
HANG = "Timeout: it did not finish (an endless loop?)"
CUT_SHORT = "The process exited before the tests had finished"

_MAX_STATEMENT_CHARS = 150
_MAX_STATEMENT_LINES = 6
_MAX_MESSAGE_CHARS = 200
_MAX_FRAMES = 30
_MAX_LINE_CHARS = 1_000
_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages", "node_modules", "vendor"})
_PLACE = re.compile(
    r"""File\ "(?P<quoted>[^"\n]+)",\ line\ (?P<quoted_line>\d{1,9})
    | (?<![\w./@+~\-])(?P<path>[\w./@+~\-]+\.\w+)(?::|\ line\ |\((?=\d+,\d+\)))(?P<line>\d{1,9})""",
    re.VERBOSE,
)
_NOISE = re.compile(
    r"^\s*(Use -v+ to get|Full diff:|\.\.\.Full output truncated|\? +[-+^ ]*$|[\^~| ]+$"
    r"|Omitting \d+ identical|Diff is \d+ characters long"
    r"|If this is a long-running|Add a timeout value)"
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F.]+|\b0x[0-9a-f]{9,16}\b| id='\d+'|(?<=\.\.\.)\w{8,}(?=>)")
_MACHINE_PATH = re.compile(
    r"(?<![\w/.:~-])/(?:tmp|var|private|home|Users|root|usr|opt|nix|rustc)/(?:[^\s/'\"()]+/)*"
)
_POSITION_OR_TIME = re.compile(
    r"(?<=\w)(\.[a-z]+)(?::\d+)+|(?: in | \()\d+(?:\.\d+)? ?m?s\b\)?| \(\d+:\d+\)$"
)


class Output:
    """What a run printed. It can tell the project's frames from a library's, and quote them."""

    def __init__(
        self, text: str, records: str, timed_out: bool, root: Path, copy: Path | None
    ) -> None:
        self.text, self.timed_out = text, timed_out
        self.records = records  # what the run wrote to the file `records` in its scratch folder
        self.named_root = root
        self.root = copy or root  # `copy` holds the files that the command found at `root`
        self._lines = functools.cache(lambda path: read_start(self.root / path).split("\n"))
        self._relative = functools.cache(self._find)

    def without_root(self, text: str) -> str:
        return text.replace(f"file://{self.named_root}/", "").replace(f"{self.named_root}/", "")

    def frames(self, places: Iterable[tuple[str, int]], folder: str = "") -> tuple[Frame, ...]:
        """Those of the places that are in the project; a relative one is tried in `folder`."""
        found = (
            Frame(path, line)
            for name, line in places
            if line > 0 and (path := self._relative(name, folder) or self._relative(name, ""))
        )
        frames = tuple(dict.fromkeys(found))
        return frames if len(frames) <= _MAX_FRAMES else (frames[0], *frames[1 - _MAX_FRAMES :])

    def frames_in(self, text: str, folder: str = "") -> tuple[Frame, ...]:
        """The project's lines that a text mentions, in its order."""
        lines = (line[:_MAX_LINE_CHARS] for line in self.without_root(text).splitlines())
        matches = (match for line in lines for match in _PLACE.finditer(line))
        places = ((m["quoted"] or m["path"], int(m["quoted_line"] or m["line"])) for m in matches)
        return self.frames(places, folder)

    def failure(
        self,
        test_id: str,
        error: str,
        frames: tuple[Frame, ...] = (),
        *,
        inputs: str = "",
        timed_out: bool = False,
        is_test: bool = True,
    ) -> Failure:
        lines = self._tidy(error) or ["failed without saying why"]
        quoted = [self._statement(frame) for frame in dict.fromkeys(frames[:1] + frames[-1:])]
        context = [each for each in dict.fromkeys(quoted) if not any(each in one for one in lines)]
        if inputs:
            context.insert(1, _clip("with " + " ".join(self._tidy(inputs)), 100))
        # What went wrong keeps at least half of the room.
        room = max(MAX_DETAIL_CHARS // 2, MAX_DETAIL_CHARS - len("\n".join(lines)) - 1)
        detail = "\n".join(filter(None, [_clip("\n".join(context), room), *lines]))
        headline = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
        return Failure(
            test_id or WHOLE_CHECK,
            _clip(_POSITION_OR_TIME.sub(r"\1", headline), _MAX_MESSAGE_CHARS),
            _clip(detail, MAX_DETAIL_CHARS),
            frames,
            timed_out,
            is_test and test_id not in ("", WHOLE_CHECK),
        )

    def _find(self, name: str, folder: str) -> str | None:
        try:
            path = Path(os.path.realpath(self.root / folder / self._in_copy(name)))
            relative = path.relative_to(self.root)
            is_source = path.is_file() and _LIBRARY_FOLDERS.isdisjoint(relative.parts)
        except (OSError, ValueError):
            return None
        return relative.as_posix() if is_source else None

    def _in_copy(self, name: str) -> Path:
        path, named = Path(name), self.named_root
        return self.root / path.relative_to(named) if named in path.parents else path

    def _statement(self, frame: Frame) -> str:
        """The line, with those that close its brackets."""
        text = ""
        for line in self._lines(frame.path)[frame.line - 1 :][:_MAX_STATEMENT_LINES]:
            text = f"{text} {line.strip()}".strip()
            if text.endswith("{") or sum(map(text.count, "([")) <= sum(map(text.count, ")]")):
                break
        return _clip(text, _MAX_STATEMENT_CHARS)

    def _tidy(self, error: str) -> list[str]:
        text = error.encode(errors="replace").decode()
        lines = [line[:_MAX_LINE_CHARS] for line in self.without_root(text).splitlines()[:100]]
        lines = [_MACHINE_PATH.sub("", _ADDRESS.sub("", line)).strip() for line in lines]
        lines = [
            re.sub(r"^\+ +(?=(where|and) )| // (Object\.is|deep) equality", "", x) for x in lines
        ]
        return [_shorten(line) for line in lines if line and not _NOISE.match(line)]


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3].rstrip() + "..."


def _shorten(line: str) -> str:
    """Keep both ends of a long line: the actual value is at one and the expected at the other."""
    return line if len(line) <= 190 else f"{line[:115]}...{line[-70:]}"
