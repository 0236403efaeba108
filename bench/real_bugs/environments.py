"""What a task's tests need, installed once and copied into the task's folder."""

import hashlib
import shutil
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

from bench.real_bugs import releases
from bench.real_bugs.packages import Package
from bench.sources import installed

FOLDERS = (".venv", "node_modules")


def libraries_of(package: Package) -> Path:
    key = " ".join([sys.implementation.cache_tag, *package.needs])
    home = releases.HOME / "libraries" / hashlib.sha256(key.encode()).hexdigest()[:12]
    if not home.is_dir():
        home.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            made = Path(scratch, "node_modules")
            if package.language == "python":
                pip = [installed(releases.PIP) / "python", "-m", "pip"]
                command = [*pip, "install", "--target", made]
            else:
                command = ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", scratch]
            releases.output_of([*command, *package.needs], scratch)
            made.rename(home)
    return home


def install(package: Package, folder: Path) -> None:
    # The test runner may itself depend on the package, whose copy would hold the fix.
    leave_out = shutil.ignore_patterns(package.name, "bin" * (package.language == "python"))
    if package.language != "python":
        shutil.copytree(libraries_of(package), folder / "node_modules", True, leave_out)
        return
    home = folder / ".venv"
    venv.create(home, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    shutil.copytree(libraries_of(package), site, True, leave_out, dirs_exist_ok=True)
    (site / "project.pth").write_text(f"{folder}/src\n{folder}\n")  # as an editable install
    (home / "bin/pytest").write_text(f'#!/bin/sh\nexec "{home}/bin/python" -m pytest "$@"\n')
    (home / "bin/pytest").chmod(0o755)
