"""What a command did: to a working copy, or to the checkout while a copy held the old bytes."""

import json
import os
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from spine_tui.workspace.files import Entry, FileError, read_entry
from spine_tui.workspace.listing import Ignores, project_files
from spine_tui.workspace.mirror import Mirror, VersionGoneError
from spine_tui.workspace.patch import Change, Patch
from spine_tui.workspace.pool import remove
from spine_tui.workspace.scan import scan


@dataclass
class Changes:
    found: dict[str, Change] = field(default_factory=dict)  # also those written with no change
    ignored: set[str] = field(default_factory=set)
    uncovered: list[str] = field(default_factory=list)  # too large, or not text in their name
    contested: list[str] = field(default_factory=list)  # the user changed them too, meanwhile

    @property
    def patch(self) -> Patch:
        return Patch(self.found).without(self.ignored)


def in_copy(mirror: Mirror, held: Patch, *, by_a_check: bool = False) -> Changes:
    """Since `held` was put into it."""
    changes, touched = Changes(), mirror.touched()
    if by_a_check:
        mirror.note_by_products(touched)
    for path, stamp in touched.items():
        if path not in held and mirror.ignores(
            path, stamp or mirror.listing.stamps.get(path, (0,))
        ):
            changes.ignored.add(path)
            continue
        try:
            path.encode()
            try:
                before = held[path].after if path in held else mirror.original(path)
            except VersionGoneError:
                before = read_entry(mirror.source, path)
                changes.contested.append(path)
            changes.found[path] = Change(before, read_entry(mirror.folder, path))
        except (FileError, UnicodeError):
            changes.uncovered.append(path)
    # A new folder is implied by what is in it, and of no use if that is all ignored.
    for path, change in [*changes.found.items()]:
        if change.is_folder and not change.before and any((mirror.folder / path).iterdir()):
            del changes.found[path]
    return changes


@contextmanager
def without_by_products(backup: Mirror) -> Iterator[None]:
    """Around a check in the checkout: removes what it makes there, if it made that in the copy.

    Any other new file may be the user's.
    """
    absent = [
        backup.source / p for p in backup.by_products if not os.path.lexists(backup.source / p)
    ]
    try:
        yield
    finally:
        for path in sorted(absent):
            if path.parent.resolve() == path.parent:
                remove(path)


def in_checkout(backup: Mirror) -> Changes:
    """Since the backup's last sync."""
    root, before, changes = backup.source, backup.listing, Changes()
    is_ignored = Ignores(root)
    now = scan(root, is_ignored=is_ignored)
    lost = (path for path, role in before.skipped.items() if role in ("dependencies", "data"))
    changes.uncovered += (path for path in lost if not (root / path).exists())
    for path in sorted(before.stamps.keys() | now.stamps.keys()):
        old, new = before.stamps.get(path), now.stamps.get(path)
        if old == new or (not old and before.hides(path)) or (not new and now.hides(path)):
            continue
        try:
            path.encode()
            changes.found[path] = Change(backup.original(path), read_entry(root, path))
        except (FileError, UnicodeError):
            changes.uncovered.append(path)
        if is_ignored(path + "/" * stat.S_ISDIR((new or old or (0,))[0])):
            changes.ignored.add(path)
    return changes


def since_archive(root: Path, archive: Path) -> Changes:
    """Ledger format 2 came with a zip of the files from before a command that was killed."""
    try:
        with zipfile.ZipFile(archive) as saved:
            is_whole, index = json.loads(saved.read("index"))
            before = {
                path: Entry(saved.read(str(number)), mode)
                for number, (path, (_, mode, copied)) in enumerate(index.items())
                if copied
            }
    except (zipfile.BadZipFile, KeyError, ValueError):
        return Changes(uncovered=["what the interrupted command did"])
    edited = Patch({path: Change(old, read_entry(root, path)) for path, old in before.items()})
    # A file is only known to be new if it would have been listed.
    is_whole &= not any(os.path.basename(path).endswith("ignore") for path in edited)  # noqa: PTH119
    new = [path for path in project_files(root) if is_whole and path not in index]
    return Changes({**edited, **{path: Change(None, read_entry(root, path)) for path in new}})
