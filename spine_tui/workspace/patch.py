"""A change to a project, as one value: edits, creations, deletions, moves, modes and links."""

import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.files import Entry, digest_of
from spine_tui.workspace.snapshots import Snapshots

_MAX_DIFF_CHARACTERS = 500_000  # for one file


class FileVersions(BaseModel):
    """A `Change` as the ledger stores it. The contents are saved copies, named by their hash."""

    model_config = ConfigDict(frozen=True)

    path: str
    before: str | None
    after: str | None
    mode: int | None = None  # as in `Entry`
    after_mode: int | None = None


class Change(NamedTuple):
    before: Entry | None  # None: nothing is there
    after: Entry | None

    @classmethod
    def to(cls, before: Entry | None, content: bytes) -> "Change":
        return cls(before, Entry(content, before.mode if before and not before.kind else None))

    @property
    def is_folder(self) -> bool:
        return all(entry.is_folder for entry in self if entry)


class Patch(Mapping[str, Change]):
    """It iterates in an order that can be applied: a folder is emptied first, and made first."""

    def __init__(self, changes: Mapping[str, Change] | None = None) -> None:
        real = {path: c for path, c in (changes or {}).items() if c.before != c.after}
        deleted = sorted((path for path in real if real[path].after is None), reverse=True)
        self._changes = {path: real[path] for path in (*deleted, *sorted(real))}

    def __getitem__(self, path: str) -> Change:
        return self._changes[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._changes)

    def __len__(self) -> int:
        return len(self._changes)

    def __hash__(self) -> int:
        return hash(tuple(self._changes.items()))

    def __or__(self, later: "Patch") -> "Patch":
        joined = {p: Change(self.get(p, c).before, c.after) for p, c in later.items()}
        return Patch({**self, **joined})

    def since(self, earlier: "Patch") -> "Patch":
        """What takes the files from `earlier` to this, when both start from the same ones."""
        return Patch({path: Change(c.after, c.before) for path, c in earlier.items()}) | self

    def without(self, paths: Collection[str]) -> "Patch":
        return Patch({path: change for path, change in self.items() if path not in paths})

    @property
    def files(self) -> list[str]:
        return sorted(path for path, change in self.items() if not change.is_folder)

    @property
    def diff(self) -> str:
        return "".join(_diff(path, *self[path]) for path in self.files)

    def save(self, snapshots: Snapshots) -> tuple[FileVersions, ...]:
        for entry in (entry for change in self.values() for entry in change if entry):
            snapshots.save(entry.content)
        return tuple(
            FileVersions(
                path=path,
                before=digest_of(before),
                after=digest_of(after),
                mode=before.mode if before else None,
                after_mode=after.mode if after else None,
            )
            for path, (before, after) in self.items()
        )

    @classmethod
    def load(cls, versions: Iterable[FileVersions], snapshots: Snapshots) -> "Patch":
        def change(f: FileVersions) -> Change:
            sides = (f.before, f.mode), (f.after, f.after_mode)
            return Change(*(Entry(snapshots.load(n, f.path), m) if n else None for n, m in sides))

        return cls({file.path: change(file) for file in versions})


def _diff(path: str, before: Entry | None, after: Entry | None) -> str:
    old, new = (
        None if not entry or entry.is_folder else entry.content for entry in (before, after)
    )
    lines = unified_diff(path, old, new)
    if len(lines) > _MAX_DIFF_CHARACTERS:
        lines = f"Files a/{path} and b/{path} differ in too many lines to show\n"
    was, now = _git_mode(before), _git_mode(after)
    if before and after and was != now:
        lines = lines or "\n"  # or git would read the next file's header as this one's
        return f"diff --git a/{path} b/{path}\nold mode {was}\nnew mode {now}\n{lines}"
    if new and not before and now != _git_mode(None):
        return f"diff --git a/{path} b/{path}\nnew file mode {now}\n{lines}"
    return lines


def _git_mode(entry: Entry | None) -> str:
    if entry and entry.is_link:
        return "120000"
    return "100755" if entry and (entry.mode or 0) & stat.S_IXUSR else "100644"
