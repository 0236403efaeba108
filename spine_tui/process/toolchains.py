"""Where the compilers, interpreters and packages that a confined command needs are kept."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

HOME_TOOLCHAINS = """
    .asdf .bun .cabal/packages .cabal/store .cache/Cypress .cache/huggingface/hub
    .cache/ms-playwright .cache/node .cache/puppeteer .cache/pypoetry/virtualenvs .cache/torch
    .cargo/bin .cargo/env .cargo/git .cargo/registry .conda/envs .config/git/attributes
    .config/git/ignore .config/nvm .deno .dotnet .fnm .gem/ruby .ghcup .gitignore .gitignore_global
    .goenv .gradle/caches .gradle/jdks .gradle/wrapper .ivy2/cache .jdks .linuxbrew .local/bin
    .local/lib .local/pipx .local/share/fnm .local/share/gem/ruby .local/share/hatch
    .local/share/mamba .local/share/mise .local/share/pipx .local/share/pnpm .local/share/uv/python
    .local/share/uv/tools .local/share/virtualenvs .m2/repository .m2/wrapper .mamba/envs
    .nix-profile .nodenv .npm-global .nuget/packages .nvm .opam .pixi/bin .pixi/envs
    .pub-cache/hosted .pyenv .python-version .rbenv .rustup .rvm .rye .sdkman .stack/programs
    .stack/snapshots .tool-versions .virtualenvs .volta .yarn Library/Caches/ms-playwright
    Library/Caches/pypoetry/virtualenvs Library/Java Library/Python Library/pnpm anaconda3 go/bin
    go/pkg mambaforge micromamba miniconda3 miniforge3 nltk_data
    """.split()  # noqa: SIM905

# Builds depend on these settings, but some people keep a token among them.
HOME_SETTINGS = """
    .cargo/config .cargo/config.toml .config/git/config .config/go/env .config/mise/config.toml
    .gitconfig .m2/settings.xml .m2/toolchains.xml
    """.split()  # noqa: SIM905

ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".pixi/envs/default", ".conda")

_PATH_VARIABLES = """
    ASDF_DATA_DIR CARGO_HOME CONDA_PREFIX CURL_CA_BUNDLE GOMODCACHE GOROOT JAVA_HOME
    LD_LIBRARY_PATH NODE_EXTRA_CA_CERTS NODE_PATH NVM_DIR PATH PYENV_ROOT PYTHONPATH
    REQUESTS_CA_BUNDLE RUSTUP_HOME SPINE_SANDBOX_READ SSL_CERT_FILE UV_PYTHON_INSTALL_DIR
    VIRTUAL_ENV
    """.split()  # noqa: SIM905
_MANIFESTS = "Cargo.toml go.mod go.work package.json pyproject.toml setup.cfg setup.py".split()  # noqa: SIM905

_ABSOLUTE_PATH = re.compile(r"""^/.*$|(?<=['"])/[^'"\n]+|(?<=^home = )/.*$""", re.MULTILINE)
_RELATIVE_PATH = re.compile(r"""(?<![\w/.])\.\./[^\s'"]+""")
_CREDENTIAL = re.compile(
    r"://(?!git@)[^/\s]+@|token|passw|passphrase|smtppass|secret|extraheader|api.?key|<server>",
    re.IGNORECASE,
)
_MAX_POINTER_BYTES = 100_000


def project_environment(root: Path) -> Path | None:
    return next(filter(is_environment, (root / name for name in ENVIRONMENT_FOLDERS)), None)


def is_environment(folder: Path) -> bool:
    return os.access(folder / "bin" / "python", os.X_OK)


def holds_a_credential(settings: Path) -> bool:
    return bool(_CREDENTIAL.search(re.sub(r"(?s)<!--.*?-->", "", _text(settings))))


def paths_named_by_environment(env: Mapping[str, str], homes: Iterable[Path]) -> Iterator[Path]:
    def entries(*names: str) -> list[Path]:
        found = (entry for name in names for entry in env.get(name, "").split(os.pathsep))
        return [Path(os.path.normpath(entry)) for entry in found if entry.startswith("/")]

    yield from map(Path, (sys.prefix, sys.base_prefix))
    yield Path(__file__).parents[1]  # checks load our hooks
    yield from (path / part for path in entries("GOPATH") for part in ("bin", "pkg"))
    for path in entries(*_PATH_VARIABLES):
        yield from (path, _installation(real(path)) or path)
    for folder in entries("PATH"):
        if any(folder.is_relative_to(home) for home in homes):
            for program in _links_in(folder):
                yield from (program, _installation(real(program).parent) or program)


def paths_named_by_project(command: str, root: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Linked folders, environments, their interpreters and editable installs. Not trustworthy."""
    programs = [root / word for word in re.findall(r"""[^\s'"=;&|()]*/bin/[\w.-]+""", command)]
    environments = {
        *(root / name for name in ENVIRONMENT_FOLDERS),
        *(program.parent.parent for program in programs),
        *(Path(entry).parent for entry in env.get("PATH", "").split(os.pathsep)),
        *(Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)),
    }
    packages = root / "node_modules"
    yield real(packages)
    for folder in (packages, *packages.glob("@*")):
        yield from map(real, _links_in(folder))
    yield from _neighbours(root, {root})
    # A worktree's .git is a file that names the repository.
    if own := _text(root / ".git").removeprefix("gitdir: ").strip():
        yield real(root / own / _text(root / own / "commondir").strip())
    for environment in environments:
        yield real(environment)
        yield from (_installation(path) or path for path in _paths_in([environment / "pyvenv.cfg"]))
        with contextlib.suppress(OSError):
            for site in environment.glob("lib/python*/site-packages"):
                yield from _paths_in([*site.glob("*.pth"), *site.glob("__editable__*.py")])


def found_by_searching_upward(root: Path) -> Iterator[Path]:
    """What tools look for in the folders around a project, and the repository that holds it."""
    for folder in root.parents:
        settings = (folder / name for name in (*_MANIFESTS, "pytest.ini", "tox.ini"))
        yield from (file for file in settings if not holds_a_credential(file))
        yield folder / "node_modules"
    yield from [folder for folder in root.parents if os.path.exists(folder / ".git")][:1]  # noqa: PTH110


def is_package(folder: Path) -> bool:
    """Code, an environment or a repository, as against a folder of someone's documents."""
    marks = (*_MANIFESTS, "pyvenv.cfg", "bin/python3", "__init__.py", "objects/pack")
    source = folder.name in ("src", "lib") and is_package(folder.parent)
    return source or any(os.path.exists(folder / name) for name in marks)  # noqa: PTH110


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _installation(folder: Path) -> Path | None:
    """A `bin` needs the `lib` beside it. The folder around any other may hold anything."""
    beside = (folder.parent / name for name in ("lib", "libexec", "pkg", "package.json"))
    is_whole = folder.name == "bin" and folder.parent.name != ".local"
    return folder.parent if is_whole and any(map(os.path.exists, beside)) else None


def _neighbours(package: Path, seen: set[Path]) -> Iterator[Path]:
    """Dependencies that a manifest names by a relative path, and theirs."""
    for name in _MANIFESTS:
        for path in _RELATIVE_PATH.findall(_text(package / name)):
            if (folder := real(package / path)) not in seen:
                seen.add(folder)
                yield folder
                yield from _neighbours(folder, seen)


def _links_in(folder: Path) -> list[Path]:
    try:
        return [Path(entry) for entry in os.scandir(folder) if entry.is_symlink()]
    except OSError:
        return []


def _paths_in(files: Iterable[Path]) -> Iterator[Path]:
    for file in files:
        yield from map(real, _ABSOLUTE_PATH.findall(_text(file)))


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return os.fsdecode(stream.read(_MAX_POINTER_BYTES).replace(b"\0", b""))
    return ""
