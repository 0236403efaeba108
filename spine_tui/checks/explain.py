"""Turns a runner's account of an error into a located failure short enough for a small model."""

import copy
import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from spine_tui.checks.project_files import Stamps, read_end, read_start, stamps_of
from spine_tui.checks.results import WHOLE_CHECK, Failure, Frame
from spine_tui.languages.frames import frames_in
from spine_tui.languages.language import language_of
from spine_tui.process.shell import CommandResult
from spine_tui.workspace.listing import project_files

MAX_DETAIL_CHARS = 400
MAX_RECORD_BYTES = 200_000_000
HANG = "Timeout: it did not finish (an endless loop?)"
CUT_SHORT = "The process exited before the tests had finished"

_MAX_STATEMENT_CHARS = 150
_MAX_STATEMENT_LINES = 6
_MAX_MESSAGE_CHARS = 200
_MAX_FRAMES = 30
_MAX_FILES = 100_000
_MAX_LINE_CHARS = 1_000
_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages", "node_modules", "vendor"})
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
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
    """What a run printed and wrote. It tells the project's frames from a library's."""

    def __init__(
        self,
        run: CommandResult,
        root: Path,
        files: Path,
        folder: str,
        scratch: Path,
        before: Stamps,
    ) -> None:
        """`files` holds what the command found at `root`. `before` has the reports that were."""
        self.named_root, self.root, self.folder = root, files, folder
        self.scratch, self._before = scratch, before
        self._take(run, read_end(scratch / "records", MAX_RECORD_BYTES))
        self._lines = functools.cache(lambda path: read_start(self.root / path).split("\n"))
        self.resolve = functools.cache(self._find)

    def _take(self, run: CommandResult, records: str) -> None:
        self.run, self.timed_out = run, run.exit_code is None
        self.records = records  # what our Python hook wrote down
        self.plain = without_colour(run.output).replace("\r\n", "\n")
        self.text = "\n".join(line[: 2 * _MAX_LINE_CHARS] for line in self.plain.split("\n"))

    def of_version(self, run: CommandResult, records: str) -> "Output":
        (part := copy.copy(self))._take(run, records)
        return part

    def recorded(self, name: str) -> str:
        """A file in the scratch folder."""
        return read_end(self.scratch / name, MAX_RECORD_BYTES)

    def written(self, *patterns: str) -> list[Path]:
        """By this run, in the suite's folder. An earlier run's report says nothing."""
        now = stamps_of(self.root / self.folder, patterns)
        return sorted(file for file, stamp in now.items() if self._before.get(file) != stamp)

    def without_root(self, text: str) -> str:
        return text.replace(f"file://{self.named_root}/", "").replace(f"{self.named_root}/", "")

    def frames(self, places: Iterable[tuple[str, int]]) -> tuple[Frame, ...]:
        """Those of the places that are in the project."""
        found = ((self.resolve(name), line) for name, line in places if line > 0)
        return _capped(dict.fromkeys((path, line) for path, line in found if path))

    def frames_in(self, text: str, folder: str = "") -> tuple[Frame, ...]:
        """The project's lines that a text mentions, outermost first. `folder` is tried first."""
        return _capped(frames_in(text, lambda name: self.resolve(name, folder)))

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

    def _find(self, name: str, first: str = "") -> str | None:
        """A runner names a file from its own folder, from its workspace's, or by its end alone."""
        own = Path(self.folder)
        for folder in dict.fromkeys([own / first, own, *own.parents]):
            with suppress(OSError, ValueError):
                path = Path(os.path.realpath(self.root / folder / self._in_copy(name)))
                if path.is_file():
                    relative = path.relative_to(self.root)
                    is_ours = _LIBRARY_FOLDERS.isdisjoint(relative.parts)
                    return relative.as_posix() if is_ours else None
        if name.startswith("/") or not language_of(name):
            return None
        end = "/" + re.sub(r"^(\.\.?/)+", "", name)
        alike = [p for p in self._by_name.get(end.rpartition("/")[2], ()) if p.endswith(end)]
        alike = [p for p in alike if p.startswith(f"{self.folder}/")] or alike
        return alike[0] if len(alike) == 1 else None

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in islice(project_files(self.root), _MAX_FILES):
            paths[path.rpartition("/")[2]].append(path)
        return paths

    def _in_copy(self, name: str) -> Path:
        path, named = Path(name), self.named_root
        return self.root / path.relative_to(named) if named in path.parents else path

    def _statement(self, frame: Frame) -> str:
        """The line, with those that close its brackets."""
        text = ""
        for line in self._lines(frame.path)[frame.line - 1 :][:_MAX_STATEMENT_LINES]:
            text = f"{text} {line.strip()}".strip()
            if sum(map(text.count, "([")) <= sum(map(text.count, ")]")):
                break
        return _clip(text, _MAX_STATEMENT_CHARS)

    def _tidy(self, error: str) -> list[str]:
        text = without_colour(error).encode(errors="replace").decode()
        lines = [line[:_MAX_LINE_CHARS] for line in self.without_root(text).splitlines()[:100]]
        lines = [_MACHINE_PATH.sub("", _ADDRESS.sub("", line)).strip() for line in lines]
        lines = [
            re.sub(r"^\+ +(?=(where|and) )| // (Object\.is|deep) equality", "", x) for x in lines
        ]
        return [_shorten(line) for line in lines if line and not _NOISE.match(line)]


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def _capped(places: Iterable[tuple[str, int]]) -> tuple[Frame, ...]:
    frames = tuple(Frame(*place) for place in places)
    return frames if len(frames) <= _MAX_FRAMES else (frames[0], *frames[1 - _MAX_FRAMES :])


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3].rstrip() + "..."


def _shorten(line: str) -> str:
    """Keep both ends of a long line: the actual value is at one and the expected at the other."""
    return line if len(line) <= 190 else f"{line[:115]}...{line[-70:]}"
