"""Whether a patch passes upstream's tests and, apart from that, whether it is right."""

import tomllib
from collections.abc import Mapping
from typing import Any

from bench.real_bugs import checks, folders, patches
from bench.real_bugs.tasks import HERE, Task

LABELS = HERE / "labels.toml"

Labels = Mapping[str, Mapping[str, Any]]


def score(task: Task, patch: patches.Patch) -> dict[str, Any]:
    """In a fresh folder, so that nothing but the patch comes from the trial."""
    files = task.files(new_tests=True)
    own = patches.hash_of(patch, files)
    with folders.laid_out(task.package, patches.applied(patch, files)) as folder:
        run = checks.run(task.check(files), folder)
    return {
        # The count catches code that skips tests or ends the run early.
        "passing": run.passed and run.passes >= task.passes,
        "identical": own == patches.hash_of({task.path: task.fixed()}, files),
        "patch": own,
    }


def read_labels() -> Labels:
    return tomllib.loads(LABELS.read_text())


def label_key(row: Mapping[str, Any]) -> str:
    return f"{row['task']}/{row['patch']}"


def verdict(row: Mapping[str, Any], labels: Labels) -> str:
    if not row["passing"]:
        return "failing"
    if row["identical"]:
        return "right"
    if label_key(row) not in labels:
        return "unlabelled"
    return "right" if labels[label_key(row)]["right"] else "wrong"
