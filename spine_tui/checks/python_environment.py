"""Finds the interpreter that a Python package's tests are meant to run in. Never our own."""

import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from spine_tui.checks.project_files import read_start, toml_values
from spine_tui.checks.runner import Place
from spine_tui.process.toolchains import is_environment, project_environment
from spine_tui.workspace.project import home_of

_INSTALLERS = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm install",
    "Pipfile": "pipenv install --dev",
    "pixi.lock": "pixi install",
    "environment.yml": "conda env update",
}
_DECLARING = "pyproject.toml setup.cfg setup.py tox.ini Pipfile environment.yml *requirements*.txt"
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "sklearn": "scikit-learn",
    "attr": "attrs",
}


def environments(place: Place) -> list[Path]:
    """The package's own first, then the one that is active, then tox's."""
    own = [environment for folder in place.upward for environment in _kept_for(folder, place.root)]
    active = [Path(each) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (each := os.getenv(name))]
    tox = [each for up in place.upward for each in sorted(up.glob(".tox/py*"), reverse=True)]
    return [*filter(is_environment, [*own, *active, *tox])]


def is_the_projects(environment: Path) -> bool:
    return str(environment) not in (os.getenv("VIRTUAL_ENV"), os.getenv("CONDA_PREFIX"))


def _kept_for(folder: Path, root: Path) -> Iterator[Path]:
    if own := project_environment(folder):
        yield own
    home = home_of(root) / folder.relative_to(root)  # a worktree shares the checkout's
    if (folder / "uv.lock").is_file() and (named := os.getenv("UV_PROJECT_ENVIRONMENT")):
        yield home / named
    # Poetry names an environment after a hash of the project's path.
    mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(home)).digest())[:8].decode()
    cache = Path(os.getenv("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry"))
    settings = read_start(platformdirs.user_config_path("pypoetry") / "config.toml")
    moved = [
        os.getenv("POETRY_VIRTUALENVS_PATH"),
        *dict(toml_values(settings, "virtualenvs.path")).values(),
    ]
    for kept in (*(Path(str(each)).expanduser() for each in moved if each), cache / "virtualenvs"):
        yield from sorted(kept.glob(f"*-{mark}-py*"), reverse=True)
    if (folder / "Pipfile").is_file():
        marks = platformdirs.user_data_path("virtualenvs").glob("*/.project")
        yield from (file.parent for file in marks if read_start(file).strip() == str(home))
    for name in ("environment.yml", "environment.yaml"):
        if conda := re.search(r"^name: *['\"]?([\w.-]+)", read_start(folder / name), re.MULTILINE):
            known = read_start(Path.home() / ".conda/environments.txt").splitlines()
            yield from (Path(line) for line in known if Path(line).name == conda[1])


def has_pytest(environment: Path) -> bool:
    prefixes = [environment]
    settings = read_start(environment / "pyvenv.cfg")
    home = re.search(r"^home = (.+)", settings, re.MULTILINE)
    if home and "include-system-site-packages = true" in settings:
        prefixes.append(Path(home[1]).parent)
    return any(any(prefix.glob("lib/*/*-packages/pytest")) for prefix in prefixes)


def pytest_on_path(root: Path) -> str | None:
    for name in ("python", "python3"):
        if _imports_pytest(name, root):
            return f"{name} -m pytest"
    script = shutil.which("pytest")
    # A version manager's shim exists even when the chosen version lacks the program.
    return "pytest" if script and Path(script).parent.name != "shims" else None


def is_declared(module: str, place: Place) -> bool:
    """Whether the project names the distribution of this top-level module as a dependency."""
    files = (file for up in place.upward for name in _DECLARING.split() for file in up.glob(name))
    text = re.sub(r"(?m)^\s*name\s*=.*", "", "\n".join(map(read_start, files)))
    name = re.sub("[-_]", "[-_.]", _DISTRIBUTIONS.get(module, module))
    return bool(re.search(rf"""(?im)(^|["'\s])(py|python-)?{name}\s*([<>=~!;\["']|$)""", text))


def how_to_install(name: str, place: Place, python: str) -> str:
    """`python` is the interpreter, as it is typed in the package's folder."""
    if lock := place.nearest(*_INSTALLERS):
        advice = place.run_in(lock.parent, _INSTALLERS[lock.name])
    elif "[tool.poetry" in read_start(place.folder / "pyproject.toml"):
        advice = place.run_in(place.folder, "poetry install")
    elif ".tox/" in python or (
        "/" not in python and "[testenv" in read_start(place.folder / "tox.ini")
    ):
        advice = place.run_in(place.folder, "tox --notest")
    else:
        lists = sorted(place.folder.glob("*requirements*.txt"))
        listing = (file for file in lists if name.lower() in read_start(file).lower())
        is_package = name != "pytest" and not name.startswith("pytest-")
        is_package &= any((place.folder / n).is_file() for n in ("pyproject.toml", "setup.py"))
        is_required = is_package and name.lower() in str(_required(place.folder)).lower()
        wanted = next((f"-r {file.name}" for file in listing), "-e ." if is_required else name)
        advice = place.run_in(place.folder, f"{_pip_for(python, place.folder)} {wanted}")
    return f"{name} is not installed. {advice}."


def _pip_for(python: str, folder: Path) -> str:
    """uv makes environments with no pip in them."""
    scripts = (folder / shlex.split(python)[0]).parent
    settings = read_start(scripts.parent / "pyvenv.cfg") if "/" in python else ""
    if re.search(r"(?m)^uv *=", settings):
        return f"uv pip install --python {python}"
    is_bare = settings and not any(scripts.glob("pip*"))
    return f"{python} -m ensurepip && " * bool(is_bare) + f"{python} -m pip install"


def _required(folder: Path) -> object:
    listed = toml_values(read_start(folder / "pyproject.toml"), "project.dependencies")
    return listed, re.findall(r"(?s)install_requires.*?\]", read_start(folder / "setup.py"))


def _imports_pytest(name: str, root: Path) -> bool:
    """Ask an interpreter from outside the project, in a folder outside the project."""
    python = shutil.which(name)
    if python is None or Path(python).parent.resolve().is_relative_to(root.resolve()):
        return False
    env = dict(os.environ)
    if version := re.fullmatch(r"\w[\w.-]*", read_start(root / ".python-version").strip()):
        env.setdefault("PYENV_VERSION", version[0])
    question = "import importlib.util as u, sys; sys.exit(u.find_spec('pytest') is None)"
    try:
        answer = subprocess.run(
            [python, "-E", "-c", question],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return answer.returncode == 0
