"""Times the README's first command in a fresh clone, with downloads set aside.

    python -m bench.first_run [--commit REV]

Packages are downloaded beforehand, and this machine's models are lent to the run, so pull the
demo's model first. Nothing built is lent: llama.cpp is compiled anew.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from spine_tui.llm.models.catalog import models_dir

ROOT = Path(__file__).parents[1]
BUILD_TOOLS = ("hatchling", "scikit-build-core[pyproject]", "cmake", "ninja")


def first_command(clone: Path) -> str:
    return re.search(r"```sh\n(.*)", (clone / "README.md").read_text())[1]


def download(clone: Path, folder: Path) -> None:
    project = tomllib.loads((clone / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["llama"], *BUILD_TOOLS]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-cache-dir", "--dest", folder]
    subprocess.run([*pip, *wanted], check=True)


def measure(commit: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clone, packages = Path(scratch, "clone"), Path(scratch, "packages")
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
        download(clone, packages)
        env = {k: v for k, v in os.environ.items() if not k.startswith(("SPINE_", "PYTHONPATH"))}
        for kind in ("cache", "config", "data", "state"):
            env[f"XDG_{kind.upper()}_HOME"] = f"{scratch}/{kind}"
        env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(packages), "TMPDIR": scratch}
        env |= {"SPINE_MODELS_DIR": str(models_dir()), "SPINE_LOCAL_SERVERS": ""}
        print("$", command := first_command(clone), flush=True)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        started = time.monotonic()
        with subprocess.Popen(
            ["sh", "-c", command], cwd=clone, env=env, stderr=subprocess.STDOUT, **streams
        ) as process:
            for line in process.stdout:
                text = line.decode(errors="replace").rstrip()[:100]
                print(f"{time.monotonic() - started:5.0f} s  {text}", flush=True)
        if process.returncode:
            sys.exit(f"The demo was not fixed: exit code {process.returncode}.")
        print(f"The demo was fixed after {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--commit", default="HEAD")
    measure(parser.parse_args().commit)
