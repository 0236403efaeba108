"""Which files a confined command may read and write. Every backend enforces this one view."""

import contextlib
import os
import pwd
import re
import shutil
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

import platformdirs

from spine_tui.process.sandbox import Invocation, Sandbox
from spine_tui.process.toolchains import (
    HOME_SETTINGS,
    HOME_TOOLCHAINS,
    found_by_searching_upward,
    holds_a_credential,
    is_package,
    paths_named_by_environment,
    paths_named_by_project,
    real,
)

# These are hidden with the rest of the home folder. They are named for when they lie in a
# toolchain, link to somewhere visible, or the project is the home folder itself.
_HOME_SECRETS = """
    .aws .azure .cache/huggingface/token .cargo/credentials .cargo/credentials.toml .condarc
    .config/gcloud .config/gh .config/spine-tui .docker .gem/credentials .git-credentials .gnupg
    .gradle/gradle.properties .kube .m2/settings-security.xml .netrc .npmrc .password-store .pgpass
    .pypirc .ssh .yarnrc.yml
    """.split()  # noqa: SIM905
# What a toolchain or a neighbouring package may keep at its top.
_FOLDER_SECRETS = """
    .condarc .env .env.local .env.production .envrc .netrc .npmrc .pypirc .spine auth.json
    credentials credentials.json credentials.toml etc/npmrc
    """.split()  # noqa: SIM905
_SYSTEM_SECRETS = """
    /etc/gshadow /etc/gshadow- /etc/shadow /etc/shadow- /etc/ssl/private
    """.split()  # noqa: SIM905
_OTHER_HOMES = ("/home", "/root", "/Users", "/mnt/c/Users")
_BASE_FOLDERS = {
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
}
_MAX_LINKS = 40


class Mode(IntEnum):
    HIDDEN = 0  # a folder of the user's, in which only what is needed is shown
    SECRET = 1
    READ = 2
    WRITE = 3


class View:
    """Rules on real paths. The deepest one decides, and with none a path may be read."""

    def __init__(self, sandbox: Sandbox, invocation: Invocation) -> None:
        self.rules = {Path("/"): Mode.READ}
        self.links: dict[Path, Path] = {}  # met on the way to what is shown
        self.env: dict[str, str] = {}
        self.project = project = sandbox.checkout or invocation.root
        self._given = env = invocation.env
        self._temps = _folders("/tmp", "/var/tmp", env.get("TMPDIR"))
        self._homes = _folders(env.get("HOME"), _account_home())
        private = ("XDG_RUNTIME_DIR", "SPINE_COPIES_DIR", *_BASE_FOLDERS.values())
        others = _folders("/run", "/var/run", *_OTHER_HOMES, *map(env.get, private))
        for folder in self._temps | self._homes | others:
            if not folder.is_relative_to(project):
                self.rules[folder] = Mode.HIDDEN
        self._show_toolchains(invocation.command)
        if sandbox.network:
            self._show(Path("/etc/resolv.conf"))  # often a link into /run
        self.rules[project] = Mode.READ
        self.rules[invocation.root] = self.rules[invocation.scratch] = Mode.WRITE
        self.rules |= {project / path: Mode.WRITE for path in sandbox.shared}
        self.rules |= {project / path: Mode.READ for path in sandbox.read_only}
        if (project / ".git").exists():
            self.rules[real(project / ".git")] = Mode.READ
        self._keep_builds(invocation.command, invocation.scratch)
        records = (folder / ".spine" for folder in (project, *project.parents))
        for secret in (*records, *self._secrets()):
            self.mask(secret)

    def mode(self, path: Path) -> Mode:
        return next(self.rules[each] for each in (path, *path.parents) if each in self.rules)

    def mask(self, path: Path) -> None:
        if os.path.exists(path):  # noqa: PTH110
            path = real(path)
            is_needed = path in (self.project, *self._homes) or self.rules.get(path) is Mode.WRITE
            if self.mode(path) >= Mode.READ and not is_needed:
                self.rules[path] = Mode.SECRET

    def private_home(self, scratch: Path) -> dict[str, str]:
        """For a backend that cannot mount: variables that lead to a new home and `/tmp`.

        Programs give up on a file that they may not read, but not on one that is missing.
        """
        given, home, temp = self._given, scratch / "home", scratch / "tmp"
        for folder in (home, temp):
            folder.mkdir(0o700)
        env = {variable: str(home / name) for name, variable in _BASE_FOLDERS.items()}
        env |= dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR"), str(temp))
        if shutil.which("java", path=given.get("PATH")):  # it reads neither variable
            options = f'"-Djava.io.tmpdir={temp}" "-Duser.home={home}"'
            env["JAVA_TOOL_OPTIONS"] = f"{options} {given.get('JAVA_TOOL_OPTIONS', '')}".strip()
        own = Path(given.get("HOME") or _account_home() or "/")
        for name in (*HOME_TOOLCHAINS, *HOME_SETTINGS):
            place = self._in_home(own, name)
            if os.path.exists(place) and self.mode(real(place)) >= Mode.READ:  # noqa: PTH110
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).symlink_to(place)
        # Build caches go by the paths of their sources, so those must not change from run to run.
        for variable, name in (("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")):
            if variable not in given and (home / name).exists():
                env[variable] = str(own / name)
        if (home / "go/pkg").exists() and not given.keys() & {"GOPATH", "GOMODCACHE"}:
            env["GOMODCACHE"] = str(own / "go/pkg/mod")
        return env | {"HOME": str(home)}

    def _show(self, path: Path) -> None:
        """To read. A hidden folder itself is never uncovered, whatever names it."""
        if not os.path.exists(path):  # noqa: PTH110
            return
        path = self._follow(path)
        if path not in self.rules and self.mode(path) is Mode.HIDDEN:
            self.rules[path] = Mode.READ

    def _follow(self, path: Path) -> Path:
        place, rest = Path("/"), list(path.parts[1:])
        hops = 0
        while rest:
            name = rest.pop(0)
            place = place.parent if name == ".." else place / name
            if place.is_symlink() and (hops := hops + 1) < _MAX_LINKS:
                self.links[place] = target = place.readlink()
                place, rest = place.parent, [*target.parts, *rest]
        return place

    def _show_toolchains(self, command: str) -> None:
        project, env = self.project, self._given
        usual = [
            self._in_home(home, name)
            for home in self._homes
            for name in (*HOME_TOOLCHAINS, *HOME_SETTINGS)
        ]
        named = {*paths_named_by_environment(env, self._homes)}
        found = {project, *paths_named_by_project(command, project, env)}
        for path in named | found:
            temp = max((folder for folder in self._temps if folder in path.parents), default=None)
            if temp is not None:
                self._show(temp / path.relative_to(temp).parts[0])  # with its sibling packages
        # A command can edit the project, so what the project names uncovers nothing but code.
        wanted = {
            *filter(os.path.exists, (*usual, *named, *found_by_searching_upward(project))),
            *(path for path in found if self.mode(path) is Mode.HIDDEN and is_package(path)),
        }
        if home := env.get("HOME"):
            self._follow(Path("/", home))
        for path in sorted(wanted):
            self._show(path)
        for folder in {real(path) for path in wanted} - self._homes - {*project.parents}:
            if self.rules.get(folder) is Mode.READ and not folder.is_relative_to(project):
                for name in _FOLDER_SECRETS:
                    # `.env` is also a usual name for an environment.
                    if name == ".spine" or os.path.isfile(folder / name):  # noqa: PTH113
                        self.mask(folder / name)

    def _in_home(self, home: Path, name: str) -> Path:
        for base, variable in _BASE_FOLDERS.items():
            moved = Path(self._given.get(variable, ""), name.removeprefix(f"{base}/"))
            if name.startswith(f"{base}/") and moved.is_absolute() and os.path.exists(moved):  # noqa: PTH110
                return moved
        return home / name

    def _keep_builds(self, command: str, scratch: Path) -> None:
        """Go and Gradle need lasting caches. Confined builds get their own, not the user's."""
        given = self._given
        gradle = Path(given.get("GRADLE_USER_HOME") or Path(given.get("HOME", "/"), ".gradle"))
        self.env["GOCACHE"] = str(scratch / "go-build")
        with contextlib.suppress(OSError):
            if shutil.which("go", path=given.get("PATH")):
                self.env["GOCACHE"] = str(self._lasting("sandbox-go-build"))
            if re.search(r"\bgradlew?\b", command) or any(self.project.glob("*.gradle*")):
                self.env["GRADLE_USER_HOME"] = str(self._lasting("sandbox-gradle"))
                if (gradle / "caches").is_dir():
                    self._show(gradle / "caches")
                    self.env["GRADLE_RO_DEP_CACHE"] = str(gradle / "caches")

    def _lasting(self, name: str) -> Path:
        folder = platformdirs.user_cache_path("spine-tui") / name
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self.rules[real(folder)] = Mode.WRITE
        return real(folder)

    def _secrets(self) -> Iterator[Path]:
        yield from (home / name for home in self._homes for name in _HOME_SECRETS)
        settings = [self._in_home(home, name) for home in self._homes for name in HOME_SETTINGS]
        if cargo_home := self._given.get("CARGO_HOME"):
            settings += Path(cargo_home).glob("config*")
            yield from Path(cargo_home).glob("credentials*")
        yield from filter(holds_a_credential, settings)
        yield from map(Path, _SYSTEM_SECRETS)
        yield from Path("/etc/ssh").glob("*_key")
        yield platformdirs.user_config_path("spine-tui")


def _folders(*names: str | None) -> set[Path]:
    return {real(name) for name in names if name and os.path.isdir(name)} - {Path("/")}  # noqa: PTH112


def _account_home() -> str | None:
    with contextlib.suppress(KeyError):  # containers run under ids that have no account
        return pwd.getpwuid(os.getuid()).pw_dir
    return None
