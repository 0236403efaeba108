"""What a working copy of a large project costs, beside `cp -a` and `git status` on the same tree.

python -m bench.working_copy --files 50000
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from spine_tui.workspace import changes
from spine_tui.workspace.files import read_entry
from spine_tui.workspace.mirror import Mirror
from spine_tui.workspace.patch import Change, Patch
from tests.projects import Folder

_IGNORED = "\n".join([*(f"*.junk{n}" for n in range(40)), *(f"cache{n}/" for n in range(20))])
_REPEATS = 5


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def measure(folder: Path, count: int) -> dict[str, float]:
    os.environ["SPINE_COPIES_DIR"] = str(folder / "copies")
    choices = random.Random(0)
    paths = [f"p{n // 1000}/m{n // 20 % 50}/f{n}.py" for n in range(count)]
    project = Folder(folder / "project", {".gitignore": _IGNORED})
    for path in paths:
        project.write({path: choices.randbytes(choices.randrange(8000))})
    project.commit()
    os.sync()

    def in_a_new_run() -> None:
        mirror = Mirror(project.root)
        mirror.sync()
        mirror.release()

    def after_ten_saves() -> float:
        project.write({path: choices.randbytes(4000) for path in choices.sample(paths, 10)})
        return seconds(in_a_new_run)

    def median(job: Callable[[], float]) -> float:
        return statistics.median(job() for _ in range(_REPEATS))

    copy = ["cp", "-a", *project.root.glob("p*"), Folder(folder / "plain").root]
    times = {
        "first copy": seconds(in_a_new_run),
        "cp -a": seconds(lambda: subprocess.run(copy, check=True)),
        "later sync, after 10 saves": median(after_ten_saves),
        "git status": median(lambda: seconds(lambda: project.git("status", "--short"))),
    }
    mirror = Mirror(project.root)
    mirror.sync()
    patch = Patch({paths[0]: Change.to(read_entry(project.root, paths[0]), b"new")})

    def candidate() -> None:
        mirror.put(patch)
        changes.in_copy(mirror, patch)

    return times | {"each candidate": median(lambda: seconds(candidate))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=50_000)
    with tempfile.TemporaryDirectory(prefix="working-copy-") as folder:
        for name, taken in measure(Path(folder).resolve(), parser.parse_args().files).items():
            print(f"{name:<28}{taken:6.2f} s")


if __name__ == "__main__":
    main()
