"""The programs that a project needs. One that is not on PATH is installed into the cache."""

import os
import shutil
from pathlib import Path

from bench.projects import debian
from bench.projects.project import HOME, Project
from bench.real_bugs.releases import output_of
from bench.sources import installed

_PYPI = {"uv": "uv==0.8.22", "poetry": "poetry==2.1.4"}
_NPM = {"bun": "bun@1.2.23", "pnpm": "pnpm@9.15.9"}
_CONDA = {
    "cargo": "rust",
    "cmake": "cmake make compilers",
    "go": "go-nocgo",
    "gradle": "gradle=9.3.1 openjdk=17",
    "mvn": "maven=3.8 openjdk=17",
    "node": "nodejs=20",
    "python3": "python=3.11",
    "ruby": "ruby=3.1",
}


def environment_for(project: Project) -> dict[str, str]:
    """A developer's shell: the project's programs on PATH, and no environment activated."""
    dropped = ("SPINE_", "VIRTUAL_ENV", "CONDA_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
    path = [p for p in os.get_exec_path() if not Path(p).parent.joinpath("pyvenv.cfg").exists()]
    for tool in project.tools:
        if not shutil.which(tool, path=os.pathsep.join(path)):
            path.append(str(_install(tool, path)))
    if project.libraries:
        debian.add_libraries(project.libraries)
        (programs := debian.ROOT / "usr/bin").mkdir(exist_ok=True)
        (debian.ROOT / "usr/lib").mkdir(exist_ok=True)
        path.append(str(programs))
        if "ruby" in project.tools:
            environment["GEM_PATH"] = f"{debian.ROOT}/usr/share/rubygems-integration/all:"
    return environment | {"PATH": os.pathsep.join(path)}


def _install(tool: str, path: list[str]) -> Path:
    prefix = HOME / "_tools" / tool
    if (prefix / "bin" / tool).exists():
        return prefix / "bin"
    if tool in _PYPI:
        # Linked, as pipx does, so that the tool's own Python stays off PATH.
        program = installed(_PYPI[tool]) / tool
        (prefix / "bin").mkdir(parents=True, exist_ok=True)
        (prefix / "bin" / tool).symlink_to(program)
    elif tool in _NPM:
        npm = ["env", f"PATH={os.pathsep.join(path)}", "npm"]
        output_of([*npm, "install", "--global", "--prefix", prefix, _NPM[tool]])
    elif shutil.which("micromamba"):
        create = ["micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge"]
        output_of([*create, *_CONDA[tool].split()])
    else:
        raise RuntimeError(f"Put {tool} on PATH, or micromamba, which installs it.")
    return prefix / "bin"
