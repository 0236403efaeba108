"""A copy of a project's files in the pool, brought up to date by their stamps."""

import fcntl
import marshal
import os
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from spine_tui.workspace.files import Entry, FileError, read_file, stored_mode
from spine_tui.workspace.listing import Ignores
from spine_tui.workspace.patch import Patch
from spine_tui.workspace.pool import Lease, remove
from spine_tui.workspace.scan import CopyError, Scan, Stamp, folder_size, scan, size_of, stamp_of

MAX_BYTES = 2**30
_MAX_FILE_BYTES = 128 * 2**20
_MAX_LEFT_OUT = 200  # files that are too large; the sandbox needs a mount for each
_MAX_BUILD_BYTES = 4 * 2**30
_SPARE_BYTES = 64 * 2**20  # of the disk
_FICLONE = 0x40049409


class Mirror:
    """It takes its lease at first use. Every method blocks."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.listing = Scan()  # of the source, at the last sync
        self.too_large: list[str] = []
        self.is_ignored = Ignores(source)
        self._lease: Lease | None = None
        self._copied: dict[str, tuple[Stamp, Stamp]] = {}  # the source's stamp, and the copy's
        self._written: dict[str, Stamp | None] = {}  # what a patch has put over that
        self._kept: dict[str, Stamp] = {}  # ignored files as commands left them
        self._unsaved = True
        self._builds: dict[str, int] = {}  # each build folder's mtime when it was copied
        self._private: list[str] = []  # folders of build output in the copy
        self.by_products: set[str] = set()  # what checks have left in the copy
        self._can_clone = sys.platform == "linux"

    @property
    def folder(self) -> Path:
        return self._slot / (self.source.name.lstrip(".") or "project")

    @property
    def name(self) -> str:
        """Changes whenever a sync changes the copy."""
        return f"{self._slot.name} {(self._slot / '.state').stat().st_mtime_ns}"

    @property
    def is_leased(self) -> bool:
        return self._lease is not None

    @property
    def _slot(self) -> Path:
        if self._lease is None:
            self._lease = Lease(self.source)
            with suppress(OSError, EOFError, ValueError, TypeError):
                state = marshal.loads((self._lease.slot / ".state").read_bytes())
                self._copied, self._builds, stamps, skipped = state
                self.listing, self._unsaved = Scan(stamps, skipped), False
        return self._lease.slot

    @property
    def size(self) -> int:
        built = sum(folder_size(self.folder / path) or 0 for path in self._private)
        return built + sum(size_of(source) for source, _ in self._copied.values())

    def release(self) -> None:
        if self._lease:
            self._lease.end(self.size)
            self._lease = None

    def survey(self) -> Scan:
        """Raises `CopyError`."""
        self.is_ignored = Ignores(self.source)
        listing = scan(self.source, is_ignored=self.is_ignored)
        self.too_large = _too_large(listing)
        return listing

    def sync(self, *, keep_ignored: bool = False, patch: Patch | None = None) -> None:
        """`keep_ignored` keeps what commands did to ignored files, such as a build."""
        listing = self.survey()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            before, self.listing = self.listing, listing
            for path in before.skipped.keys() - listing.skipped.keys():
                if before.skipped[path] != "build" and self._is_inside(path):
                    remove(self.folder / path)
            self._match(keep_ignored)
            if self._unsaved or before != listing:
                self._save()
            self._overlay(patch or Patch())
        except OSError as error:
            raise self._failed(error) from error

    def put(self, patch: Patch) -> None:
        """Makes it the source as last synced, with the patch. Each write takes a new mtime."""
        try:
            self._match(keep_ignored=True)
            self._overlay(patch)
        except OSError as error:
            raise self._failed(error) from error

    def copy_builds(self) -> None:
        """So that the first check does not compile every dependency again."""
        for path, role in self.listing.skipped.items():
            source, name = self.source / path, Path(path).name
            is_cheap = name.startswith(("__", ".")) and name != ".tox"
            if role != "build" or is_cheap or self.folder.is_relative_to(source):
                continue
            with suppress(OSError):
                if self._builds.get(path) != (mtime := source.stat().st_mtime_ns):
                    remove(self.folder / path)
                    size = folder_size(source)
                    if size is not None and size < min(_MAX_BUILD_BYTES, self._free() / 2):
                        shutil.copytree(source, self.folder / path, True, None, self._copy_whole)
                    self._builds[path] = mtime
                    self._save()

    def touched(self) -> dict[str, Stamp | None]:
        """What a command has changed in the copy since `put`."""
        expected: dict[str, Stamp | None] = {path: own for path, (_, own) in self._copied.items()}
        expected |= {**self._kept, **self._written}
        present = self._scan()
        gone = (p for p in expected if p not in present.stamps and not present.hides(p))
        changed = {p: stamp for p, stamp in present.stamps.items() if expected.get(p) != stamp}
        return {**changed, **dict.fromkeys(p for p in gone if expected[p])}

    def note_by_products(self, touched: Iterable[str]) -> None:
        own = self.listing.stamps.keys() | self.listing.skipped.keys() | self._written.keys()
        self.by_products |= {*touched, *self._private} - own

    def original(self, path: str) -> Entry | None:
        """The source's entry at the last sync, from the copy or from the source itself."""
        stamp = self.listing.stamps.get(path)
        if stamp is None:
            return None
        if not stat.S_ISREG(stamp[0]):
            return Entry(os.fsencode("".join(stamp[1:])), stamp[0])
        holders = {self.folder: self._copied.get(path, (None, None))[1], self.source: stamp}
        for folder, wanted in holders.items():
            if wanted and stamp_of(f"{folder}/{path}") == wanted:
                content = read_file(folder / path)
                if content is not None and stamp_of(f"{folder}/{path}") == wanted:
                    return Entry(content, stored_mode(stamp[0]))
        raise VersionGoneError(f"No copy remains of {path} as it was.")

    def ignores(self, path: str, stamp: Stamp) -> bool:
        return self.is_ignored(path + "/" * stat.S_ISDIR(stamp[0]))

    def _overlay(self, patch: Patch) -> None:
        for path, (_, entry) in patch.items():
            if self._is_inside(path) and not self.listing.hides(path):
                _write(self.folder / path, entry)
                self._written[path] = stamp_of(f"{self.folder}/{path}")

    def _scan(self) -> Scan:
        present = scan(self.folder, skip={*self.listing.skipped, *self.too_large})
        self._private = [
            p for p, role in (self.listing.skipped | present.skipped).items() if role == "build"
        ]
        return present

    def _match(self, keep_ignored: bool) -> None:
        found, self._kept = self._scan(), {}
        wanted, copied, present = self.listing.stamps, self._copied, found.stamps
        for path in (
            p for p, role in found.skipped.items() if role != "build" and not keep_ignored
        ):
            remove(self.folder / path)
        current = {p for p, own in present.items() if copied.get(p) == (wanted.get(p), own)}
        for path in reversed([path for path in present if path not in current]):
            own, source = present[path], wanted.get(path)
            same_kind = source and stat.S_IFMT(source[0]) == stat.S_IFMT(own[0])
            as_synced = (
                not source if path not in copied else copied[path][0] == source and same_kind
            )
            if keep_ignored and as_synced and path not in self._written and self.ignores(path, own):
                current.add(path)
                self._kept[path] = own
            elif not stat.S_ISDIR(own[0]) or not (same_kind or (keep_ignored and not source)):
                remove(self.folder / path)
            elif not source:
                with suppress(OSError):  # ignored files may be in it
                    (self.folder / path).rmdir()
        skip = current.union(self.too_large)
        missing = [path for path in wanted if path not in skip]
        if sum(size_of(wanted[path]) for path in missing) + _SPARE_BYTES > self._free():
            raise CopyError(f"the disk that holds {self._slot.parent} is nearly full")
        self._copied = {path: pair for path, pair in copied.items() if path in current}
        self._written = {}
        for path in missing:
            with suppress(FileNotFoundError, PermissionError):  # it has just gone, or is not ours
                self._copy(path)
        self._unsaved |= bool(missing) or len(copied) != len(self._copied)

    def _copy(self, path: str) -> None:
        source, own = f"{self.source}/{path}", f"{self.folder}/{path}"
        stamp = stamp_of(source)
        if stamp is None or stat.S_IFMT(stamp[0]) != stat.S_IFMT(self.listing.stamps[path][0]):
            return
        if stat.S_ISDIR(stamp[0]):
            Path(own).mkdir(exist_ok=True)
            Path(own).chmod(stamp[0] | 0o700)
        elif stat.S_ISLNK(stamp[0]):
            Path(own).symlink_to(self._retargeted(path, stamp[1]))
        else:
            self._copy_bytes(source, own)
            Path(own).chmod(stamp[0])
            if self.is_ignored(path):  # were it new, `make` would take an old object for fresh
                os.utime(own, ns=(stamp[2], stamp[2]))
        self.listing.stamps[path] = stamp
        self._copied[path] = stamp, stamp_of(own) or ()

    def _copy_bytes(self, source: str, own: str) -> None:
        """Never by a hard link, through which a command would write to the user's file."""
        if self._can_clone:
            with Path(source).open("rb") as old, Path(own).open("wb") as new, suppress(OSError):
                fcntl.ioctl(new, _FICLONE, old.fileno())
                return
            self._can_clone = False
        shutil.copyfile(source, own)

    def _copy_whole(self, source: str, own: str) -> None:
        self._copy_bytes(source, own)
        shutil.copystat(source, own)

    def _retargeted(self, path: str, target: str) -> str:
        """A link into the project leads into the copy, and any other to where it did."""
        folder = (self.source / path).parent
        place = Path(os.path.normpath(folder / target))
        if not place.is_relative_to(self.source):
            return str(place)
        return os.path.relpath(place, folder) if Path(target).is_absolute() else target

    def _is_inside(self, path: str) -> bool:
        parent = (self.folder / path).parent
        return os.path.realpath(parent) == str(parent)

    def _free(self) -> int:
        return shutil.disk_usage(self._slot).free

    def _save(self) -> None:
        state = self._copied, self._builds, self.listing.stamps, self.listing.skipped
        (self._slot / ".state.new").write_bytes(marshal.dumps(state))
        (self._slot / ".state.new").replace(self._slot / ".state")
        self._unsaved = False

    def _failed(self, error: OSError) -> CopyError:
        if self._lease:  # half a copy is of no use, and the disk may be full
            remove(self.folder)
            remove(self._slot / ".state")
            self._copied, self._builds, self.listing = {}, {}, Scan()
        return CopyError(f"a copy of the project could not be written ({error})")


class VersionGoneError(FileError):
    """Both the source's file and the copy's have changed."""


def _too_large(listing: Scan) -> list[str]:
    """The largest files are left out, until the rest are within the limit."""
    sizes = sorted(((size_of(stamp), path) for path, stamp in listing.stamps.items()), reverse=True)
    total, left_out = sum(size for size, _ in sizes), []
    for size, path in sizes[: _MAX_LEFT_OUT + 1]:
        if total <= MAX_BYTES and size <= _MAX_FILE_BYTES:
            break
        total -= size
        left_out.append(path)
    if len(left_out) > _MAX_LEFT_OUT:
        raise CopyError(f"the project's files take more than {MAX_BYTES >> 20:,} MB")
    return left_out


def _write(file: Path, entry: Entry | None) -> None:
    if not (entry and entry.is_folder and file.is_dir() and not file.is_symlink()):
        remove(file)
    if entry is None:
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_link:
        file.symlink_to(os.fsdecode(entry.content))
        return
    if entry.is_folder:
        file.mkdir(exist_ok=True)
    else:
        file.write_bytes(entry.content)
    if entry.mode is not None:
        file.chmod(entry.mode | 0o700 * entry.is_folder)
