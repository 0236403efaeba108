"""The files in `.git` that make git run a program, for when the sandbox cannot protect them."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_Version = tuple[int, bytes]  # the mode, and the content or a link's target
_OWN = ("config", "config.worktree", "commondir", "hooks", "hooks/*")
_ASIDE = ".refused"  # git runs no hook by such a name


class GitHooks:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._before = self._read()

    def restore(self) -> str:
        """Says what it put back. The other version is kept, as it may be the user's doing."""
        now, before = self._read(), self._before
        changed = sorted(path for path in {*now, *before} if now.get(path) != before.get(path))
        for path in changed:
            with suppress(OSError):
                if path in now:
                    path.replace(f"{path}{_ASIDE}")
                if path in before:
                    _write(path, *before[path])
        names = ", ".join(str(path.relative_to(self._root)) for path in changed)
        said = f"\n[The sandbox took back a change to {names}. It is kept as NAME{_ASIDE}.]\n"
        return said if changed else ""

    def _read(self) -> dict[Path, _Version]:
        git, found = self._root / ".git", {}
        folders = [git, *(head.parent for head in git.glob("modules/**/HEAD"))]
        inside = (path for folder in folders for own in _OWN for path in folder.glob(own))
        for path in (git, *(path for path in inside if path.parent.resolve() == path.parent)):
            with suppress(OSError):
                mode = path.lstat().st_mode
                if stat.S_ISLNK(mode):
                    found[path] = mode, os.fsencode(path.readlink())
                elif stat.S_ISREG(mode) and path.suffix not in (_ASIDE, ".sample"):
                    found[path] = mode, path.read_bytes()
        return found


def _write(path: Path, mode: int, content: bytes) -> None:
    if path.parent.name == "hooks":
        path.parent.mkdir(exist_ok=True)
    if stat.S_ISLNK(mode):
        path.symlink_to(os.fsdecode(content))
        return
    with path.open("xb") as file:
        file.write(content)
    path.chmod(stat.S_IMODE(mode))
