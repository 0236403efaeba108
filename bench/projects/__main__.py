"""Real projects with one line broken: does spine-tui know how each is tested, with no settings?

    python -m bench.projects [NAME...]

A scripted model gives the right patch, and then a wrong one. Each project is a file in `data/`.
Fetching needs Debian's apt, pip and npm. The exit code is 1 if any trial is not as it should be.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock

from bench.projects import trial
from bench.projects.checkout import Checkout
from bench.projects.project import HOME, Project, load
from bench.projects.summary import is_as_it_should_be, summary, verdict


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.projects", None, __doc__.splitlines()[0])
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"default: {', '.join(load())}")
    add("--right-only", action="store_true", help="leave out the wrong patch")
    add("--model", metavar="SPEC", help="a real model in place of the script")
    add("--budget", type=float, default=300.0, metavar="SECONDS", help="default: 300")
    add("--logs", type=Path, default=HOME / "_logs", metavar="FOLDER", help="for each run's output")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--prepare", action="store_true", help="fetch and set up, and run no trial")
    only("--summary", action="store_true", help="print the table of the trials in --logs")
    return parser


def _measure(project: Project, patches: list[trial.Patch], args: argparse.Namespace) -> None:
    with FileLock(HOME / f"{project.name}.lock"):
        checkout = Checkout(project)
        checkout.prepare()
        if args.prepare:
            _say(f"{project.name}: ready in {project.folder}; its tests: {project.test}")
            return
        for patch in patches:
            result = trial.run(checkout, patch, args.model, args.budget, args.logs)
            _saved(args.logs, project.name, patch).write_text(json.dumps(asdict(result), indent=1))
            _say(f"{project.name}, {patch} patch: {verdict(result)}, {result.seconds} s")
            if not is_as_it_should_be(result):
                _say(f"  {result.reason}\n  named: {result.named}; strays: {result.strays[:5]}")


def _saved(logs: Path, name: str, patch: trial.Patch) -> Path:
    return logs / f"{name}-{patch}.json"


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main() -> int:
    parser, projects = _parser(), load()
    args = parser.parse_args()
    if unknown := set(args.names) - set(projects):
        parser.error(f"no project {', '.join(sorted(unknown))} among: {', '.join(projects)}")
    names = [*dict.fromkeys(args.names or projects)]
    patches = ["model"] if args.model else ["right"] if args.right_only else ["right", "wrong"]
    for folder in (HOME, args.logs):
        folder.mkdir(parents=True, exist_ok=True)
    failed = False
    for name in () if args.summary else names:
        for patch in () if args.prepare else patches:
            _saved(args.logs, name, patch).unlink(missing_ok=True)
        try:
            _measure(projects[name], patches, args)
        except (RuntimeError, OSError, subprocess.SubprocessError) as error:
            _say(f"{name}: {error}")
            failed = True
    if args.prepare:
        return int(failed)
    files = [_saved(args.logs, name, patch) for name in names for patch in patches]
    results = [trial.Result(**json.loads(file.read_text())) for file in files if file.exists()]
    print(summary(projects, results))
    if missing := [file.stem for file in files if not file.exists()]:
        print(f"No result: {', '.join(missing)}.")
    _say(f"Each run's events are in {args.logs}")
    return int(bool(missing) or not all(map(is_as_it_should_be, results)))


if __name__ == "__main__":
    sys.exit(main())
