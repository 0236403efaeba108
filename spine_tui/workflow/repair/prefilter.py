"""Sifts many candidates by the failing tests alone, in scratch copies. The judge sees survivors."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import chain, takewhile
from pathlib import Path
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.checks.results import CheckResult
from spine_tui.checks.run import CheckUnusableError
from spine_tui.process.cores import usable_cores
from spine_tui.tools.commands import Trial
from spine_tui.tools.draft import Files
from spine_tui.workflow.judging.judge import Judge
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.scratch import make_copies, remove_copies

Outcome = Literal["fails", "helps", "passes"]
_MAX_COPIES = 4
_MAX_TESTS = 8
_QUICK_TEST_SECONDS = 1.0
_CANARY = b"\n)(this cannot be parsed\n"


class Prefilter:
    def __init__(self, run: RunContext, judge: Judge, trial: Trial, folders: list[Path]) -> None:
        self._run = run
        self._judge = judge
        self._trial = trial
        self._free = asyncio.Queue[Path]()
        self.width = len(folders)
        self._seconds = run.work.baseline.result.seconds if run.work.baseline else 0.0
        self._test_seconds = _QUICK_TEST_SECONDS
        self._broken: list[str] = []  # tests that an earlier survivor broke
        self._proven: dict[str, bool] = {}
        self.tally = Counter[str]()
        self.lines: list[str] = []
        self.spent = 0.0  # seconds in which tests ran
        self._running = 0
        for folder in folders:
            self._free.put_nowait(folder)

    async def covers(self, path: str) -> bool:
        """Whether the checks, run in a copy, fail as they do at home and run that copy's file."""
        if self.width and path not in self._proven:
            content = self._judge.content(path) or b""
            [plain], [spoilt] = await asyncio.gather(
                self._try([{path: content}], patient=True),
                self._try([{path: _CANARY + content}], patient=True),
            )
            wanted = {failure.test_id for failure in self._judge.unmet}
            same = plain and plain.failures and {f.test_id for f in plain.failures} <= wanted
            self._proven[path] = bool(same and _symptoms(plain) != _symptoms(spoilt))
            if plain and not any(failure.timed_out for failure in plain.failures):
                self._seconds = plain.seconds
                self._test_seconds = max(_QUICK_TEST_SECONDS, 3 * plain.seconds)
        return self._proven.get(path, False)

    async def sift(self, waiting: Sequence[tuple[Files, str]]) -> dict[int, Outcome]:
        """By position, for at least the first of these labelled candidates."""
        shares = [range(first, len(waiting), self.width) for first in range(self.width)]
        async with asyncio.TaskGroup() as tasks:
            series = {
                share: tasks.create_task(self._try([waiting[index][0] for index in share]))
                for share in filter(None, shares)
            }
        tried = (zip(share, task.result(), strict=False) for share, task in series.items())
        results = dict(chain.from_iterable(tried))
        return {i: self._outcome(results[i], waiting[i][1]) for i in sorted(results)}

    def _outcome(self, result: CheckResult | None, label: str) -> Outcome:
        outcome: Outcome = "fails" if result is None or result.failures else "passes"
        if outcome == "fails" and result and set(result.passed_ids) - set(self._broken):
            outcome = "helps"
        self.tally[outcome] += 1
        self.lines.append(f"{outcome:<7}{label}")
        return outcome

    def learn(self, broken: Sequence[str]) -> None:
        self._broken = [*dict.fromkeys([*broken[:1], *self._broken])][:_MAX_TESTS]

    async def _try(
        self, candidates: Sequence[Files], *, patient: bool = False
    ) -> Sequence[CheckResult | None]:
        unmet = sorted(self._judge.unmet, key=lambda failure: failure.timed_out)[:_MAX_TESTS]
        hangs = unmet and unmet[0].timed_out
        limit = (
            self._test_seconds
            if hangs or not patient
            else max(self._test_seconds, 3 * self._seconds)
        )
        together = {**self._judge.base, **candidates[0]}
        alike = takewhile(lambda files: files.keys() == candidates[0].keys(), candidates)
        versions = [{path: new or b"" for path, new in files.items()} for files in alike]
        folder = await self._free.get()
        self.spent -= 0 if self._running else time.monotonic()
        self._running += 1
        try:
            _put(folder, together)
            only = [*(failure.test_id for failure in unmet), *self._broken]
            return await self._trial(
                folder, versions, only, 3 * self._seconds + 2 * limit + 2, limit
            )
        except CheckUnusableError:
            return [None]
        finally:
            _put(folder, {path: self._run.ground.known(path) for path in together})
            self._free.put_nowait(folder)
            self._running -= 1
            self.spent += 0 if self._running else time.monotonic()


@asynccontextmanager
async def open_prefilter(run: RunContext, judge: Judge, subject: str) -> AsyncIterator[Prefilter]:
    """The whole search has one receipt, whose output lists what was tried."""
    assert run.check
    count = (
        min(_MAX_COPIES, usable_cores())
        if run.access.sandboxed or run.check.runner != "generic"
        else 0
    )
    async with run.commands.search(run.check, subject) as (trial, outcome):
        folders: list[Path] = []
        try:
            async with run.ground.lock:
                folders += await uninterrupted(
                    asyncio.to_thread(make_copies, run.project, run.work.id, count)
                )
            prefilter = Prefilter(run, judge, trial, folders)
            try:
                yield prefilter
            finally:
                counts = ", ".join(f"{n} {name}" for name, n in prefilter.tally.items())
                outcome.summary = f"sifted in a copy: {counts}" if counts else "tried in place"
                outcome.output = "\n".join([f"{prefilter.spent:.1f} s in tests", *prefilter.lines])
        finally:
            await uninterrupted(asyncio.to_thread(remove_copies, folders))


def _symptoms(result: CheckResult | None) -> set[tuple[str, str]]:
    return {(failure.test_id, failure.message) for failure in result.failures} if result else set()


def _put(folder: Path, files: Files) -> None:
    for path, content in files.items():
        file = folder / path
        if not file.parent.resolve().is_relative_to(folder):  # the code under test made a link
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        mode = file.stat().st_mode if file.is_file() else None
        file.unlink(missing_ok=True)
        if content is not None:
            file.write_bytes(content)
            if mode:
                file.chmod(mode)
