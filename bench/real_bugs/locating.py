"""How often the true place is among spine-tui's first suspects. No model runs.

    python -m bench.real_bugs.locating [--half reported] [--each]

Each task's failures and coverage are cached until `spine_tui/checks/` changes.
"""

import argparse
import asyncio
import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

import spine_tui.checks
from bench.real_bugs import folders, releases, tasks
from bench.real_bugs.truth import rank_of
from spine_tui.checks.discover import find_check
from spine_tui.checks.results import CheckResult
from spine_tui.checks.run import run_check
from spine_tui.events.brief import Briefed
from spine_tui.languages.sources import Sources
from spine_tui.process.backends import find_confinement
from spine_tui.process.sandbox import Sandbox
from spine_tui.recall.code import Recall
from spine_tui.recall.options import Options
from spine_tui.recall.results import Hit
from spine_tui.workflow.locate.coverage_scores import suspicion
from spine_tui.workflow.locate.suspects import Locator, Suspect
from spine_tui.workspace.project import Project

FIRST = (1, 3, 5)
_HITS = 20
_RESULT = TypeAdapter(CheckResult)


@cache
def _checks_version() -> str:
    files = sorted(filter(Path.is_file, Path(spine_tui.checks.__file__).parent.rglob("*")))
    text = b"".join(file.read_bytes() for file in files if file.suffix != ".pyc")
    return hashlib.sha256(text).hexdigest()[:12]


def baseline_of(task: tasks.Task) -> CheckResult:
    """With the failing test. The older tests pass, as `verify` proves, and so show nothing."""
    saved = releases.HOME / "baselines" / _checks_version() / f"{task.id}.json"
    if not saved.exists():
        files, backend = task.files(new_tests=True), find_confinement().backend
        with folders.laid_out(task.package, files) as folder:
            check, sandbox = find_check(folder, task.check(files)), backend and Sandbox(backend)
            run = run_check(
                check, folder, timeout=120, test_timeout=24, trace=True, sandbox=sandbox
            )
            result = asyncio.run(run)
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(_RESULT.dump_json(result))
    return _RESULT.validate_json(saved.read_bytes())


async def _search(folder: Path, query: str) -> list[Hit]:
    """By words alone, as in a project that has no vectors yet."""
    async with aclosing(Recall(Project(folder), Options(embedder=None))) as recall:
        await recall.refresh()
        return await recall.search(query, _HITS)


def suspects_of(task: tasks.Task, mode: str) -> list[Suspect]:
    new_tests = mode == "with-test"
    files, baseline = task.files(new_tests=new_tests), baseline_of(task) if new_tests else None
    command = task.check(files)
    with tempfile.TemporaryDirectory(prefix="real-bug-") as place:
        folder = Path(place).resolve()
        folders.write(files, folder)
        request, brief = task.request(command, new_tests=new_tests), Briefed(kind="repair")
        locator = Locator(Sources.of(folder), request, brief, find_check(folder, command))
        locator.suspicion = suspicion(baseline) if baseline else {}
        failures = locator.must_pass(baseline.failures if baseline else (), check_is_users=True)
        query = locator.open_question(failures)
        return locator.rank(failures, asyncio.run(_search(folder, query)) if query else [])


def table(ranks: Mapping[str, Sequence[int | None]]) -> str:
    rows = [["Mode", "Tasks", *(f"In the first {n}" for n in FIRST)], ["---"] * (2 + len(FIRST))]
    for mode, own in ranks.items():
        counts = (sum(rank is not None and rank <= n for rank in own) for n in FIRST)
        rows.append([mode, str(len(own)), *(f"{n} ({n / len(own):.0%})" for n in counts)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main(argv: Sequence[str] | None = None) -> None:
    name, about = "python -m bench.real_bugs.locating", __doc__.splitlines()[0]
    parser = argparse.ArgumentParser(name, None, about)
    parser.add_argument("--half", choices=tasks.HALVES, default="tuning")
    parser.add_argument("--mode", nargs="+", choices=tasks.MODES, default=tasks.MODES)
    parser.add_argument("--each", action="store_true", help="print each task's rank and suspects")
    args = parser.parse_args(argv)
    if args.each and args.half != "tuning":
        parser.error("--each is only for the tuning half")
    ranks: dict[str, list[int | None]] = {mode: [] for mode in args.mode}
    for task in tasks.split(tasks.load())[args.half]:
        for mode, own in ranks.items():
            targets = [suspect.target for suspect in suspects_of(task, mode)]
            own.append(rank_of(targets, task, task.files(new_tests=True)[task.path]))
            if args.each:
                labels = ", ".join(each.symbol or each.label for each in targets[: FIRST[-1]])
                print(task.id, mode, own[-1] or "-", labels, flush=True)
    print(table(ranks))


if __name__ == "__main__":
    main()
