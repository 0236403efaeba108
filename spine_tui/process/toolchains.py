"""Where the compilers, interpreters and packages that a confined command needs are kept."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

HOME_TOOLCHAINS = """
    .asdf .bun .cabal .cache/Cypress .cache/huggingface/hub .cache/ms-playwright .cache/node
    .cache/puppeteer .cache/pypoetry/virtualenvs .cache/torch .cargo .conda/envs .config/git/config
    .config/git/ignore .config/go/env .config/mise .config/nvm .deno .dotnet .fnm .gem .ghcup
    .gitconfig .goenv .jdks .linuxbrew .local/bin .local/lib .local/pipx .local/share/fnm
    .local/share/hatch .local/share/mise .local/share/pipx .local/share/pnpm .local/share/uv/python
    .local/share/uv/tools .local/share/virtualenvs .m2/repository .mamba .nix-profile .nodenv
    .npm-global .nuget/packages .nvm .opam .pixi .pyenv .python-version .rbenv .rustup .rvm .rye
    .sdkman .tool-versions .virtualenvs .volta .yarn
    """.split()  # noqa: SIM905

ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".pixi/envs/default", ".conda")

_PATH_VARIABLES = """
    ASDF_DATA_DIR CARGO_HOME CONDA_PREFIX GOMODCACHE GOPATH GOROOT JAVA_HOME LD_LIBRARY_PATH
    NODE_PATH NVM_DIR PATH PYENV_ROOT PYTHONPATH RUSTUP_HOME SSL_CERT_FILE VIRTUAL_ENV
    """.split()  # noqa: SIM905

_ABSOLUTE_PATH = re.compile(r"""^/.*$|(?<=['"])/[^'"\n]+|(?<=^home = )/.*$""", re.MULTILINE)
_MAX_POINTER_BYTES = 100_000


def project_environment(root: Path) -> Path | None:
    return next(filter(is_environment, (root / name for name in ENVIRONMENT_FOLDERS)), None)


def is_environment(folder: Path) -> bool:
    return os.access(folder / "bin" / "python", os.X_OK)


def paths_named_by_environment(env: Mapping[str, str]) -> Iterator[Path]:
    entries = [entry for name in _PATH_VARIABLES for entry in env.get(name, "").split(os.pathsep)]
    for entry in (*entries, sys.prefix, sys.base_prefix):
        if not entry.startswith("/"):
            continue
        for path in {Path(os.path.normpath(entry)), _real(entry)}:
            # A `bin` needs the `lib` beside it, but ~/.local holds much else.
            whole = path.name == "bin" and path.parent.name != ".local"
            yield path.parent if whole else path


def paths_named_by_project(command: str, root: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Linked folders, environments, their interpreters and editable installs. Not trustworthy."""
    programs = [root / word for word in re.findall(r"""[^\s'"=;&|()]*/bin/[\w.-]+""", command)]
    environments = {
        *(root / name for name in ENVIRONMENT_FOLDERS),
        *(program.parent.parent for program in programs),
        *(Path(entry).parent for entry in env.get("PATH", "").split(os.pathsep)),
        *(Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)),
    }
    yield _real(root / "node_modules")
    yield from _paths_in([root / ".git"])  # a worktree's .git is a file that names the repository
    for environment in environments:
        yield _real(environment)
        yield from _paths_in([environment / "pyvenv.cfg"])
        with contextlib.suppress(OSError):
            for packages in environment.glob("lib/python*/site-packages"):
                yield from _paths_in([*packages.glob("*.pth"), *packages.glob("__editable__*.py")])


def _paths_in(files: Iterable[Path]) -> Iterator[Path]:
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            if file.is_file() and file.stat().st_size < _MAX_POINTER_BYTES:
                text = os.fsdecode(file.read_bytes()).removeprefix("gitdir: ")
                yield from map(_real, _ABSOLUTE_PATH.findall(text))


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
