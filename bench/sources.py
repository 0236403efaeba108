"""The source distributions and programs that the benchmarks use, fetched once with pip or npm."""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

CACHE = user_cache_path("spine-tui") / "bench"
RELEASES = {
    "scrapy": "scrapy==2.12.0",
    "mkdocs": "mkdocs==1.6.1",
    "fastify": "fastify@5.2.1",
    "ajv": "ajv@8.17.1",
    "toolz": "toolz==1.0.0",
    "inflection": "inflection==0.5.1",
    "cachetools": "cachetools==5.5.0",
    "semver": "semver==3.0.2",
    "schedule": "schedule==1.2.2",
    "isodate": "isodate==0.7.2",
    "django": "django==5.2.7",
}


def source_of(project: str) -> Path:
    release = RELEASES[project]
    folder = CACHE / release
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            subprocess.run(_fetch(release), cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            unpack(next(Path(scratch).iterdir()), folder)
    return folder


def unpack(archive: Path, folder: Path) -> None:
    """The archive's one top folder becomes `folder`, whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        with tarfile.open(archive) as packed:
            packed.extractall(scratch, filter="data")
        next(filter(Path.is_dir, Path(scratch).iterdir())).rename(folder)


def installed(requirement: str) -> Path:
    """The `bin` folder of a virtual environment that is for this requirement alone."""
    home = CACHE / requirement
    if not (home / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        pip = [home / "bin/python", "-m", "pip"]
        subprocess.run([*pip, "install", "--quiet", requirement], check=True)
        (home / "installed").touch()
    return home / "bin"


def _fetch(release: str) -> list[str]:
    if "@" in release:
        return ["npm", "pack", "--silent", release]
    only_source = ["--no-deps", "--no-binary", release.partition("=")[0]]
    return [sys.executable, "-m", "pip", "download", "--quiet", *only_source, release]
