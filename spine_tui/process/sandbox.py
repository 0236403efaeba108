"""Confines a command with bubblewrap: it may write to the project, and sees no credentials."""

import contextlib
import functools
import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from spine_tui.process.toolchains import (
    HOME_TOOLCHAINS,
    paths_named_by_environment,
    paths_named_by_project,
)

_ISOLATION = [
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
]
_PRIVATE_TEMP = "/tmp/spine-sandbox"

# Most of these are hidden with the rest of the home folder's dot files. They are named for when
# they lie in a toolchain, link to somewhere visible, or the project is the home folder itself.
_HOME_SECRETS = """
    .aws .azure .cache/huggingface/token .cargo/credentials .cargo/credentials.toml .config/gcloud
    .config/gh .config/spine-tui .docker .gem/credentials .git-credentials .gnupg .kube .netrc
    .npmrc .password-store .pgpass .pypirc .ssh
    """.split()  # noqa: SIM905
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private")


@dataclass(frozen=True)
class Sandbox:
    network: bool = False
    copy: Path | None = None  # stands at the project's own path, so that absolute paths lead to it
    shared: tuple[str, ...] = ()  # paths of the project itself that show through the copy
    read_only: tuple[str, ...] = ()  # the same, but they cannot be changed

    def shows(self, path: Path, root: Path) -> bool:
        """Covering what a copy lacks would make a file there."""
        if self.copy is None or not path.is_relative_to(root):
            return True
        borrowed = any(path.is_relative_to(root / top) for top in (*self.shared, *self.read_only))
        return borrowed or (self.copy / path.relative_to(root)).exists()


@functools.cache
def sandbox_problem() -> str | None:
    """Why commands cannot be confined on this machine, or None when they can."""
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed (install the package `bubblewrap`)"
    try:
        probe = subprocess.run(
            ["bwrap", *_ISOLATION, "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not work here: {error}"
    if probe.returncode:
        return f"bubblewrap does not work here: {probe.stderr.strip() or 'it gave no reason'}"
    return None


def confine(
    sandbox: Sandbox, command: str, root: Path, env: Mapping[str, str], scratch: Path | None
) -> list[str]:
    """The words to put before a program so that it runs confined to `root`, a resolved path."""
    view = _View()
    temp_folders = _folders("/tmp", "/var/tmp", env.get("TMPDIR"))
    homes = _folders(env.get("HOME"), _account_home())
    replaced = temp_folders | _folders(
        "/run", "/var/run", env.get("XDG_RUNTIME_DIR"), env.get("XDG_CACHE_HOME")
    )
    for folder in replaced | homes:
        if not folder.is_relative_to(root):
            view.replace(folder)
    open_homes = {home for home in homes - temp_folders if not home.is_relative_to(root)}
    for home in open_homes:
        _furnish_home(view, home)
    _show_toolchains(view, command, root, env, temp_folders)
    if sandbox.network:
        view.show(Path("/etc/resolv.conf").resolve())  # often a link into /run

    view.share(root, sandbox.copy)
    for path in sandbox.shared:
        view.share(root / path)
    for path in sandbox.read_only:
        view.freeze(root / path)
    if scratch is not None:
        view.share(scratch.resolve())
    go_cache = _share_go_cache(view)
    if (root / ".git").exists():
        view.freeze((root / ".git").resolve())
    for secret in (root / ".spine", *_secrets(homes, env), *_sockets()):
        if sandbox.shows(secret, root):
            view.mask(secret, keep=root)
    return [
        *("bwrap", *_ISOLATION, *(["--share-net"] if sandbox.network else [])),
        *view.arguments(),
        *(word for home in open_homes for word in ("--remount-ro", str(home))),
        *("--dir", _PRIVATE_TEMP, "--setenv", "TMPDIR", _PRIVATE_TEMP),
        *("--setenv", "GOCACHE", go_cache, "--chdir", str(root), "--"),
    ]


class _View:
    """The mounts laid over a read-only copy of the machine. The deepest one decides a path."""

    def __init__(self) -> None:
        self._mounts: dict[Path, tuple[str, ...]] = {}
        self._masked_folders: list[Path] = []

    def replace(self, folder: Path) -> None:
        """Put an empty folder there, whose contents are lost when the command ends."""
        self._mounts[folder] = ("--tmpfs",)

    def show(self, path: Path) -> None:
        if path not in self._mounts and not self._is_visible(path) and os.path.exists(path):  # noqa: PTH110
            self.freeze(path)

    def link(self, path: Path) -> None:
        self._mounts[path] = ("--symlink", str(path.readlink()))

    def freeze(self, path: Path) -> None:
        self._mounts[path] = ("--ro-bind-try", str(path))

    def share(self, path: Path, source: Path | None = None) -> None:
        self._mounts[path] = ("--bind", str(source or path))

    def mask(self, path: Path, keep: Path) -> None:
        path = Path(os.path.realpath(path))
        if keep.is_relative_to(path) or not self._is_visible(path) or not os.path.exists(path):  # noqa: PTH110
            return
        if path.is_dir():
            self.replace(path)
            self._masked_folders.append(path)
        else:
            self._mounts[path] = ("--dev-bind", os.devnull)

    def arguments(self) -> Iterator[str]:
        for path in sorted(self._mounts):
            yield from (*self._mounts[path], str(path))
        for path in self._masked_folders:
            yield from ("--remount-ro", str(path))

    def _is_visible(self, path: Path) -> bool:
        nearest = next((each for each in (path, *path.parents) if each in self._mounts), None)
        return nearest is None or self._mounts[nearest] != ("--tmpfs",)


def _folders(*names: str | None) -> set[Path]:
    paths = {Path(name).resolve() for name in names if name and os.path.isdir(name)}  # noqa: PTH112
    return paths - {Path("/")}


def _account_home() -> str | None:
    with contextlib.suppress(KeyError):  # containers run under ids that have no account
        return pwd.getpwuid(os.getuid()).pw_dir
    return None


def _furnish_home(view: _View, home: Path) -> None:
    """Credentials live in dot files, so show the other entries and the known toolchains."""
    for name in (".cache", ".npm"):
        view.replace(home / name)
    with contextlib.suppress(PermissionError):
        for entry in home.iterdir():
            if entry.name.startswith(".") or entry.name == "snap":
                continue
            if entry.is_symlink():
                view.link(entry)
            else:
                view.show(entry)
    for name in HOME_TOOLCHAINS:
        view.show(home / name)


def _show_toolchains(
    view: _View, command: str, root: Path, env: Mapping[str, str], temp_folders: set[Path]
) -> None:
    # A command can edit the project, so what the project names may not uncover a dot file.
    named = [(path, True) for path in paths_named_by_environment(env)]
    named += [(path, False) for path in (root, *paths_named_by_project(command, root, env))]
    for path, trusted in sorted(named):
        temp = max((folder for folder in temp_folders if folder in path.parents), default=None)
        if temp is not None:
            view.show(temp / path.relative_to(temp).parts[0])  # with its sibling packages
        if trusted or os.path.isfile(path / "pyvenv.cfg"):  # noqa: PTH113
            view.show(path)


def _share_go_cache(view: _View) -> str:
    """Go needs a lasting cache. Confined builds get their own, and cannot poison the user's."""
    cache = platformdirs.user_cache_path("spine-tui") / "sandbox-go-build"
    with contextlib.suppress(OSError):
        if shutil.which("go"):
            cache.mkdir(parents=True, exist_ok=True)
            view.share(cache.resolve())
            return str(cache.resolve())
    return f"{_PRIVATE_TEMP}/go-build"


def _secrets(homes: set[Path], env: Mapping[str, str]) -> Iterator[Path]:
    yield from (home / name for home in homes for name in _HOME_SECRETS)
    yield from map(Path, _SYSTEM_SECRETS)
    yield from Path("/etc/ssh").glob("*_key")
    yield platformdirs.user_config_path("spine-tui")
    if cargo_home := env.get("CARGO_HOME"):
        yield from Path(cargo_home).glob("credentials*")


def _sockets() -> Iterator[Path]:
    """A socket takes connections even on a read-only mount, so each live one is covered."""
    with contextlib.suppress(OSError):
        rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        for name in {row.split(maxsplit=7)[-1] for row in rows}:
            if name.startswith("/") and not Path(name).is_relative_to("/dev"):
                yield Path(name)
