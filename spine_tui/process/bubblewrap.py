"""Confines a command in namespaces of its own, with mounts laid over a read-only machine."""

import contextlib
import os
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from spine_tui.process.sandbox import (
    PACKAGE_CACHES,
    Backend,
    Gap,
    Invocation,
    Sandbox,
    UnavailableError,
    Wrapper,
    failure_of,
)
from spine_tui.process.view import Mode, View

_ISOLATION = [
    *("bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
]
_PRIVATE_TEMP = "/tmp/spine-sandbox"
# A kernel setting, the value at which it refuses, what that means, and how to mend it.
_REFUSALS = (
    (
        "kernel.apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces",
        "Load AppArmor's `bwrap-userns-restrict` profile, from the package `apparmor-profiles`.",
    ),
    (
        "kernel.unprivileged_userns_clone",
        "0",
        "only root may make user namespaces",
        "Set the sysctl kernel.unprivileged_userns_clone to 1.",
    ),
    (
        "user.max_user_namespaces",
        "0",
        "user namespaces are turned off",
        "Raise the sysctl user.max_user_namespaces.",
    ),
)
_SYSCTL = Path("/proc/sys")
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")

_CACHE_USERS = ("find-cache-dir*", "webpack", "webpack@*", "ava", "ava@*", "jiti*", "esm")
_made = Counter[Path]()  # mount points that we made in the checkout, by the commands that use each
_making = threading.Lock()


class Bubblewrap(Backend):
    name = "bubblewrap"
    mounts = True

    def probe(self) -> tuple[Gap, ...]:
        if shutil.which("bwrap") is None:
            raise UnavailableError(
                "bubblewrap is not installed", "Install the package `bubblewrap`."
            )
        if said := failure_of(Wrapper(_ISOLATION)):
            raise _refusal(said)
        return ()

    def wrap(self, sandbox: Sandbox, invocation: Invocation) -> Wrapper:
        view, root = View(sandbox, invocation), invocation.root
        for socket in _sockets():
            view.mask(socket)
        mounts: dict[Path, tuple[str, ...]] = {
            path: ("--symlink", str(target))
            for path, target in view.links.items()
            if view.mode(path) is Mode.HIDDEN
        }
        for path, mode in view.rules.items():
            if mode is Mode.WRITE:
                mounts[path] = ("--bind", str(sandbox.copy or root if path == root else path))
            elif mode is Mode.READ:
                mounts[path] = ("--ro-bind-try", str(path))
            elif _is_there(path, root, sandbox):
                mounts[path] = ("--tmpfs",) if path.is_dir() else ("--dev-bind", os.devnull)
        del mounts[Path("/")]
        sealed = [p for p in mounts if view.rules.get(p) is Mode.SECRET and p.is_dir()]
        caches = [*_package_caches(root, sandbox)]
        mounts |= dict.fromkeys(caches, ("--tmpfs",))
        words = [
            *_ISOLATION,
            *["--share-net"] * sandbox.network,
            *(word for path in sorted(mounts) for word in (*mounts[path], str(path))),
            *(word for path in sealed for word in ("--remount-ro", str(path))),
            *("--dir", _PRIVATE_TEMP, "--chdir", str(root), "--"),
        ]
        return Wrapper(words, view.env | {"TMPDIR": _PRIVATE_TEMP}, finish=lambda: _release(caches))


def _refusal(said: str) -> UnavailableError:
    start = "bubblewrap is installed, but"
    for setting, refusing, meaning, remedy in _REFUSALS:
        with contextlib.suppress(OSError):
            if (_SYSCTL / setting.replace(".", "/")).read_text().strip() == refusing:
                return UnavailableError(f"{start} {meaning} ({said})", remedy)
    if any(map(os.path.exists, _CONTAINER_MARKS)):
        return UnavailableError(f"{start} it does not work in this container ({said})")
    return UnavailableError(f"{start} it does not work here ({said})")


def _is_there(path: Path, root: Path, sandbox: Sandbox) -> bool:
    """Covering what a copy lacks would make a file there."""
    if sandbox.copy is None or not path.is_relative_to(root):
        return True
    borrowed = any(path.is_relative_to(root / top) for top in (*sandbox.shared, *sandbox.read_only))
    return borrowed or (sandbox.copy / path.relative_to(root)).exists()


def _package_caches(root: Path, sandbox: Sandbox) -> Iterator[Path]:
    """Each needs a folder to be mounted on, which the tool that uses it would have made."""
    for packages in (root / path for path in sandbox.read_only if path.endswith("node_modules")):
        for cache in (packages / name for name in PACKAGE_CACHES):
            with _making, contextlib.suppress(OSError):
                users = ("vite*",) if cache.name.startswith(".vite") else _CACHE_USERS
                if any(any(packages.glob(f"{at}{n}")) for n in users for at in ("", ".pnpm/")):
                    if not _made[cache]:
                        cache.mkdir()
                    _made[cache] += 1
            if cache.is_dir() and not cache.is_symlink():
                yield cache


def _release(caches: list[Path]) -> str:
    with _making:
        for cache in filter(_made.__getitem__, caches):
            _made[cache] -= 1
            if not _made[cache]:
                with contextlib.suppress(OSError):  # the user's own tools have begun to use it
                    cache.rmdir()
    return ""


def _sockets() -> Iterator[Path]:
    """A socket takes connections even on a read-only mount, so each live one is covered."""
    with contextlib.suppress(OSError):
        rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        for name in {row.split(maxsplit=7)[-1] for row in rows}:
            if name.startswith("/") and not Path(name).is_relative_to("/dev"):
                yield Path(name)
