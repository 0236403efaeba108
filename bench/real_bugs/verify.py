"""Proves the tasks on this machine, with the scoring that trials get. It prints no fix.

python -m bench.real_bugs.verify [ID ...]
"""

import sys
from collections.abc import Iterator

from bench.real_bugs import checks, folders, rule, scoring, tasks

TELLING = 25  # characters; a shorter line can be anywhere by chance


def faults_of(task: tasks.Task) -> Iterator[str]:
    if scoring.score(task, {})["passing"]:
        yield "passes with no fix"
    if not scoring.score(task, {task.path: task.fixed()})["passing"]:
        yield "fails with upstream's fix"
    files = task.files(new_tests=False)
    with folders.laid_out(task.package, files) as folder:
        if not checks.run(task.check(files), folder).passed:
            yield "fails its older tests"
    files = task.files(new_tests=True) | {"the report": task.report.encode()}
    hunks = rule.hunks_between(files[task.path], task.fixed())
    added = {line.strip() for hunk in hunks for line in hunk.new}
    telling = [line for line in added if len(line) >= TELLING and line not in files[task.path]]
    for name, content in files.items():
        if telling and all(line in content for line in telling):
            yield f"has its fix in {name}"


def main() -> None:
    known, sound = {task.id: task for task in tasks.load()}, True
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"No such task: {', '.join(sorted(unknown))}")
    for name in sys.argv[1:] or known:
        faults = [*faults_of(known[name])]
        print(name, "; ".join(faults) or "ok", flush=True)
        sound &= not faults
    sys.exit(not sound)


if __name__ == "__main__":
    main()
