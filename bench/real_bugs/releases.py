"""A package's releases, fetched once from its registry."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bench.real_bugs.packages import Package
from bench.sources import CACHE, installed, unpack

HOME = CACHE / "real-bugs"
PIP = "pip==24.3.1"

Files = dict[str, bytes]


def _pip_sdists(*arguments: str) -> list:
    return [installed(PIP) / "python", "-I", Path(__file__).with_name("pip_sdists.py"), *arguments]


def output_of(command: list, folder: Path | str | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def versions_of(package: Package) -> list[str]:
    if package.language == "python":
        return json.loads(output_of(_pip_sdists(package.name)))
    return json.loads(output_of(["npm", "view", "--json", package.name, "versions"]))


def _folder(package: Package, version: str) -> Path:
    return HOME / "releases" / f"{package.name}-{version}"


def fetch(package: Package, versions: Iterable[str]) -> None:
    missing = sorted({version for version in versions if not _folder(package, version).is_dir()})
    if not missing:
        return
    if package.language == "python":
        command = _pip_sdists(package.name, *missing)
    else:
        command = ["npm", "pack", "--silent", *(f"{package.name}@{each}" for each in missing)]
    (HOME / "releases").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        output_of(command, scratch)
        for version in missing:
            unpack(Path(scratch, f"{package.name}-{version}.tgz"), _folder(package, version))


def folder_of(package: Package, version: str) -> Path:
    fetch(package, [version])
    return _folder(package, version)


def files_of(package: Package, version: str) -> Files:
    root = folder_of(package, version)
    files = filter(Path.is_file, sorted(root.rglob("*")))
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}
