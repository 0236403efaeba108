"""Times reading a ledger of 1,000 rows against one of 100,000, and `verify` at three sizes.

    python -m bench.ledger_scale

Exits 1 if opening or paging takes over twice as long in the large ledger, or `verify` over twice as
long a row. The sizes take turns, so that a busy machine slows both alike.
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.nodes import links, new_node_id, now, to_node
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.events.work import Work
from spine_tui.ledger.envelope import Entry
from spine_tui.ledger.store import Ledger
from spine_tui.ledger.verify import verify
from spine_tui.policy.effects import Disposition, Effect
from spine_tui.service.history.history import History

SIZES = (1_000, 10_000, 100_000)
ROUNDS = 21
LIMIT = 2
WORDS = ("cart", "coupon", "total", "invoice", "parser", "timeout", "login", "cache", "export")


@dataclass
class Sample:
    path: Path
    rows: int
    oldest_work: str
    history: History


def task_entries(work_id, title, chance):
    """About 50 rows: ten calls with their outcomes, a third of them with a long output."""
    work, entries = Work(work_id), []

    def add(event):
        stamp = {"work_id": work_id, "id": new_node_id(event, work_id), "at": now()}
        event = event.model_copy(update=stamp)
        node, blobs = to_node(event, "bench")
        entries.append(Entry(node, links(event, work), blobs))
        work.apply(event)
        return event

    add(ev.WorkStarted(task=title, work_type=WorkType.TASK))
    for call in range(10):
        subject = f"pytest tests/test_{chance.choice(WORDS)}.py"
        written = add(
            ev.ReceiptWritten(
                receipt={"tool": "run_checks", "arguments": {"command": subject}},
                hash=chance.randbytes(32).hex(),
                subject=subject,
                effect=Effect.EXECUTE,
                disposition=Disposition.ALLOW,
                reason="the project's checks",
            )
        )
        output = chance.randbytes(1500 if call % 3 == 0 else 100).hex()
        add(ev.EffectFinished(receipt_id=written.id, ok=True, summary="3 passed", output=output))
        add(ev.Noted(text=" ".join(chance.choices(WORDS, k=6))))
    add(ev.StatusChanged(status=Status.COMPLETED, reason="The checks pass."))
    return entries


async def build(path, size):
    chance, rows, work_ids = random.Random(1), 0, []
    async with Ledger.open(path) as ledger:
        while rows < size:
            title = f"Fix the {chance.choice(WORDS)}" if work_ids else "Mend the totaliser"
            work_ids.append(chance.randbytes(4).hex())
            rows = await ledger.append_all(task_entries(work_ids[-1], title, chance))
    return rows, work_ids[0]


def history_of(ledger):
    return History(Log(ledger, "bench", lambda _: None))


async def open_and_page(sample):
    async with Ledger.open(sample.path) as ledger:
        await history_of(ledger).page()


READS = {
    "open the file, first page": open_and_page,
    "a page in the middle": lambda s: s.history.page(before=s.rows // 2),
    "the oldest page": lambda s: s.history.page(before=100),
    "receipts with outcomes": lambda s: s.history.receipts(before=s.rows // 2),
    "two types": lambda s: s.history.page(types=["Note", "Outcome"], before=s.rows // 2),
    "a type with no rows": lambda s: s.history.page(types=["Gate"]),
    "the oldest work": lambda s: s.history.page(work_id=s.oldest_work),
    "the last 10 works": lambda s: s.history.works(10),
    "open work by a prefix": lambda s: s.history.work(s.oldest_work[:6]),
}
# These depend on how common the words' trigrams are, so they are shown and not held to the limit.
TEXT_FILTERS = {
    "a common word": lambda s: s.history.page(text="coupon", before=s.rows // 2),
    "a word in the oldest row only": lambda s: s.history.page(text="totaliser"),
    "an absent word": lambda s: s.history.page(text="printer"),
    "a common word, a type with no rows": lambda s: s.history.page(text="cart", types=["Gate"]),
    "two absent letters": lambda s: s.history.page(text="zq"),
    "common words that never meet": lambda s: s.history.page(text="pytest passed"),
}


async def medians(read, samples, rounds):
    times = [[] for _ in samples]
    for _ in range(rounds):
        for sample, taken in zip(samples, times, strict=True):
            started = time.perf_counter()
            await read(sample)
            taken.append(time.perf_counter() - started)
    return [1000 * statistics.median(taken) for taken in times]


async def verify_sound(sample):
    if problems := (await verify(sample.path)).problems:
        sys.exit(f"the ledger is damaged: {problems}")


async def main():
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        samples = []
        for size in SIZES:
            path = folder / f"{size}.spine.sqlite"
            rows, oldest = await build(path, size)
            ledger = await stack.enter_async_context(Ledger.open(path))
            samples.append(Sample(path, rows, oldest, history_of(ledger)))
        ends, ratios = [samples[0], samples[-1]], []
        print(f"{'median, ms':<36}{ends[0].rows:>10,}{ends[1].rows:>10,}     ratio")
        for name, read in (READS | TEXT_FILTERS).items():
            small, large = await medians(read, ends, ROUNDS)
            ratios += [large / small] if name in READS else []
            remark = "" if name in READS else "  (text filter)"
            print(f"{name:<36}{small:>10.2f}{large:>10.2f}{large / small:>10.2f}{remark}")
        a_row = []
        for sample, taken in zip(samples, await medians(verify_sound, samples, 3), strict=True):
            a_row.append(1000 * taken / sample.rows)
            size = f"{sample.rows:,} rows, {sample.path.stat().st_size / 2**20:.0f} MB"
            print(f"verify {size}: {taken:.0f} ms, {a_row[-1]:.1f} µs a row")
        return max(*ratios, a_row[-1] / a_row[0]) <= LIMIT


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
