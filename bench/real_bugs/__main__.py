"""Real upstream bugs: spine-tui against two peers, with the same model and time limit.

    python -m bench.real_bugs --quick --results FILE

A later call with the same FILE goes on where the last one stopped. See docs/real-bugs.md.
"""

import argparse
import asyncio
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.plot import plot
from bench.real_bugs import environments, releases, results, scoring, tasks
from bench.real_bugs.arms import llama_build, mini_swe_agent, resampled, spine
from bench.real_bugs.summary import seconds_to_right_fixes, summary
from bench.real_bugs.trial import Arm, measure
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.provider import ModelError
from spine_tui.llm.registry import pull_model

ARMS: Mapping[str, Arm] = {
    "spine-tui": spine.run,
    "resampled": resampled.run,
    "mini-swe-agent": mini_swe_agent.run,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.real_bugs", None, __doc__.splitlines()[0])
    add = parser.add_argument
    add("--half", choices=tasks.HALVES, default="tuning")
    add("--quick", action="store_true", help=f"the tuning half's first {tasks.QUICK} tasks")
    add("--tasks", nargs="+", metavar="ID", help="only these tasks of the half")
    add("--mode", nargs="+", choices=tasks.MODES, default=tasks.MODES[:1])
    add("--arms", nargs="+", choices=[*ARMS], default=[*ARMS])
    add("--seconds", type=float, default=300.0, help="for each trial (default: 300)")
    add("--model", default=REFERENCE_MODEL, help="a catalog name or a .gguf file")
    add("--results", type=Path, metavar="FILE", help="JSON lines; its trials are not run again")
    add("--plot", type=Path, metavar="PNG", help="right fixes against seconds (the bench extra)")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--prepare", action="store_true", help="fetch and set up, and run no trial")
    only("--summary", action="store_true", help="print the tables, and run no trial")
    return parser


def _chosen(args: argparse.Namespace, parser: argparse.ArgumentParser) -> dict[str, tasks.Task]:
    if args.quick and args.half != "tuning":
        parser.error("--quick is a part of the tuning half")
    half = tasks.split(tasks.load())[args.half][: tasks.QUICK if args.quick else None]
    chosen = {task.id: task for task in half}
    if unknown := set(args.tasks or ()) - set(chosen):
        parser.error(f"no task {', '.join(sorted(unknown))} among: {', '.join(chosen)}")
    return {name: task for name, task in chosen.items() if name in (args.tasks or chosen)}


def _prepare(keys: Sequence[results.Key], chosen: Mapping[str, tasks.Task], model: str) -> Path:
    """Whatever can fail for want of a program or the network fails now, not hours into a run."""
    with_peer = any(key.arm == "mini-swe-agent" for key in keys)
    own = [chosen[name] for name in dict.fromkeys(key.task for key in keys)]
    programs = ["bwrap", "git", *["cmake", "c++"] * with_peer]
    programs += ["node", "npm"] * any(task.package.language == "javascript" for task in own)
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"Not on PATH: {', '.join(missing)}. See docs/real-bugs.md.")
    for task in own:
        task.files(new_tests=True)
        environments.libraries_of(task.package)
    if with_peer:
        mini_swe_agent.program()
        llama_build.program()
    try:
        gguf = asyncio.run(pull_model(model, lambda _: None))
    except ModelError as error:
        sys.exit(str(error))
    return gguf or sys.exit("--model takes a catalog name or a .gguf file.")


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    if not (args.results or args.prepare):
        parser.error("give --results FILE, or --prepare")
    if not 0 < args.seconds < float("inf"):
        parser.error("--seconds must be a positive number")
    chosen = _chosen(args, parser)
    plan = [
        results.Key(task, mode, arm, Path(args.model).name, args.seconds)
        for task in chosen
        for mode in dict.fromkeys(args.mode)
        for arm in dict.fromkeys(args.arms)
    ]
    if args.prepare:
        _prepare(plan, chosen, args.model)
        print("Ready:", *chosen)
        return
    if not args.summary and (pending := [*results.pending(plan, args.results)]):
        args.results.parent.mkdir(parents=True, exist_ok=True)
        gguf, labels = _prepare(pending, chosen, args.model), scoring.read_labels()
        for number, key in enumerate(pending, 1):
            logs = releases.HOME / "logs" / f"{key.task}.{key.mode}.{key.arm}"
            row = measure(key, chosen[key.task], ARMS[key.arm], gguf, logs)
            results.append(args.results, row)
            outcome = f"{scoring.verdict(row, labels)} ({row['status']}), {row['seconds']} s"
            print(f"{number}/{len(pending)}", *key[:3], outcome, flush=True)
    rows, labels = results.comparable(plan, args.results), scoring.read_labels()
    print(summary(rows, labels))
    if args.plot and rows:
        plot(seconds_to_right_fixes(rows, labels), args.seconds, "right fixes", args.plot)


if __name__ == "__main__":
    main()
