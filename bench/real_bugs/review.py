"""Shows each passing patch that has no label, beside upstream's.

python -m bench.real_bugs.review FILE [--half reported]
"""

import argparse
from pathlib import Path

from bench.real_bugs import patches, results, scoring, tasks


def comparison(task: tasks.Task, row: results.Row) -> str:
    """The arm is not named, so that it cannot sway the label."""
    saved = patches.saved_at(task.id, row["patch"])
    proposed = saved.read_text() if saved.exists() else "It is on the machine that ran the trial."
    upstream = patches.diff({task.path: task.fixed()}, task.files(new_tests=True))
    parts = (
        f"===== {task.id}\n{task.report}",
        f"== Upstream's patch\n{upstream}",
        f"== The patch to label\n{proposed}",
        f'== For {scoring.LABELS.name}\n"{scoring.label_key(row)}" = {{ right = , why = "" }}\n',
    )
    return "\n\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path, metavar="FILE")
    parser.add_argument("--half", choices=tasks.HALVES, default="tuning")
    args = parser.parse_args()
    if not args.results.is_file():
        parser.error(f"there is no file {args.results}")
    half = {task.id: task for task in tasks.split(tasks.load())[args.half]}
    labels = scoring.read_labels()
    rows = {
        scoring.label_key(row): row
        for row in results.read(args.results)
        if row["task"] in half and scoring.verdict(row, labels) == "unlabelled"
    }
    for _, row in sorted(rows.items()):
        print(comparison(half[row["task"]], row))
    print(f"Unlabelled in the {args.half} half: {len(rows)}")


if __name__ == "__main__":
    main()
