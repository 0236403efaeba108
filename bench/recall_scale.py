"""Times recall on Django's source, on a tenth of it, and on a ledger of 100,000 rows.

Exits 1 if a target is missed. Embedding Django takes minutes, so its vectors here are random ones
of the real size, searched with the real embedder.
"""

import asyncio
import json
import shutil
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from contextlib import aclosing, closing, suppress
from pathlib import Path

import numpy as np
import psutil

from bench.sources import source_of
from spine_tui.languages.language import language_of
from spine_tui.ledger.envelope import GENESIS, Node, row_hash
from spine_tui.ledger.store import Ledger
from spine_tui.recall.index.chunks import chunks_of
from spine_tui.recall.index.indexer import indexed_files
from spine_tui.recall.index.store import Store, index_folder
from spine_tui.recall.options import Options
from spine_tui.recall.semantic.embedders import Embedder
from spine_tui.recall.semantic.vectors import VectorFile, to_blobs
from spine_tui.service.search import Search
from spine_tui.settings.resolve import load_settings
from spine_tui.workspace.listing import project_files
from spine_tui.workspace.project import Project

QUERIES = [
    json.loads(line)["query"]
    for line in (Path(__file__).parent / "recall_queries/scrapy.jsonl").read_text().splitlines()
    if not line.startswith("#")
]
LEDGER_ROWS = 100_000


class Watch:
    """The peak memory of this process and its children, and the event loop's longest stall."""

    def __init__(self) -> None:
        self.megabytes = self.stall = 0.0
        self._over = threading.Event()
        self._beating = asyncio.create_task(self._beat())
        threading.Thread(target=self._sample).start()

    def stop(self) -> None:
        self._over.set()
        self._beating.cancel()

    def _sample(self) -> None:
        me = psutil.Process()
        while not self._over.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                used = sum(process.memory_info().rss for process in (me, *me.children()))
                self.megabytes = max(self.megabytes, used / 2**20)

    async def _beat(self) -> None:
        while True:
            self.stall = max(self.stall, await timed(asyncio.sleep(0.01)) - 0.01)


async def timed(work) -> float:
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


def parse_seconds(root: Path) -> float:
    total = 0.0
    for path in filter(language_of, project_files(root)):
        content = (root / path).read_bytes()
        start = time.perf_counter()
        language_of(path).parse(content)
        total += time.perf_counter() - start
    return total


def store_random_vectors(project: Project) -> None:
    folder, choice = index_folder(project), Options().embedder
    width = len(Embedder(choice, download=True, patience=0).query("probe"))
    generator = np.random.default_rng(0)
    with VectorFile(folder, choice).writing() as db, db:
        for path in (p for p, record in indexed_files(Store(folder)).items() if record.chunks):
            keys = [chunk.key for chunk in chunks_of(path, (project.root / path).read_bytes())]
            blobs = to_blobs(generator.normal(size=(len(keys), width)) / width**0.5)
            rows = [(key, path, blob) for key, blob in zip(keys, blobs, strict=True)]
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)", rows)


async def query_milliseconds(search: Search) -> list[float]:
    await search.code("warm up", refresh=False)
    return sorted([1000 * await timed(search.code(query, refresh=False)) for query in QUERIES])


async def measure(root: Path) -> dict[str, float]:
    project = Project(root)
    figures = {"tree-sitter alone, s": parse_seconds(root)}
    async with aclosing(Search(project, load_settings(project))) as search:
        watch = Watch()
        figures["first index, s"] = await timed(search.refresh())
        figures["  as a multiple"] = figures["first index, s"] / figures["tree-sitter alone, s"]
        figures["  longest stall of the loop, ms"] = 1000 * watch.stall
        figures["  peak memory, MB"] = watch.megabytes
        figures["chunks"] = (await search.refresh()).chunks
        figures["lexical query, median ms"] = statistics.median(await query_milliseconds(search))
        store_random_vectors(project)
        times = await query_milliseconds(search)
        assert not search.notes, search.notes
        figures["hybrid query, median ms"] = statistics.median(times)
        figures["hybrid query, slowest ms"] = times[-1]
        figures["nothing changed, s"] = await timed(search.refresh())
        largest = max(root.rglob("*.py"), key=lambda path: path.stat().st_size)
        largest.write_text(largest.read_text() + "\n\ndef freshly_added_function(): ...\n")
        figures["largest file changed and found, s"] = await timed(search.code("freshly added"))
        assert (await search.code("freshly_added_function"))[0].symbol == "freshly_added_function"
        watch.stop()
        figures["peak memory with vectors, MB"] = watch.megabytes
    return figures


def copy_of_django(target: Path, every: int) -> Path:
    source = source_of("django")
    for path in sorted(project_files(source))[::every]:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / path, target / path)
    return target


def node(number: int) -> Node:
    summary, at = f"{QUERIES[number % len(QUERIES)]} ({number})", "2026-01-01T00:00:00Z"
    fields = {"type": "Note", "project_id": "p", "created_at": at, "updated_at": at}
    return Node(id=f"node:note:{number}", summary=summary, **fields)


async def measure_ledger(root: Path) -> None:
    root.mkdir()
    project = Project(root)
    project.prepare()
    async with Ledger.open(project.ledger_path):
        pass
    with closing(sqlite3.connect(project.ledger_path)) as db, db:  # one transaction, for speed
        previous = GENESIS
        for body in (node(number).model_dump_json() for number in range(LEDGER_ROWS)):
            row = body, previous, (previous := row_hash(body.encode(), previous))
            db.execute("INSERT INTO rows (body, prev_row_hash, row_hash) VALUES (?, ?, ?)", row)
    async with aclosing(Search(project, load_settings(project))) as search:
        first, *warm = [await timed(search.ledger(q)) for q in QUERIES]
        async with Ledger.open(project.ledger_path) as ledger:
            await ledger.append(node(LEDGER_ROWS))
        grown = await timed(search.ledger(QUERIES[0]))
    print(
        f"\nLedger of {LEDGER_ROWS:,} rows: first search {first:.1f} s, "
        f"then {1000 * statistics.median(warm):.0f} ms, after a new row {1000 * grown:.0f} ms"
    )


async def main(scratch: Path) -> int:
    tenth = await measure(copy_of_django(scratch / "tenth", 10))
    whole = await measure(copy_of_django(scratch / "whole", 1))
    print(f"{'':<36}{'a tenth':>10}{'Django':>10}")
    for name in whole:
        print(f"{name:<36}{tenth[name]:10.2f}{whole[name]:10.2f}")
    await measure_ledger(scratch / "ledger")
    growth = whole["chunks"] / tenth["chunks"]
    limits = {
        "  as a multiple": 3,
        "  longest stall of the loop, ms": 100,
        "hybrid query, median ms": 50,
        "largest file changed and found, s": 1,
        "peak memory with vectors, MB": min(1024, growth * tenth["peak memory with vectors, MB"]),
        "first index, s": 1.2 * growth * tenth["first index, s"],
    }
    missed = [name.strip() for name, limit in limits.items() if whole[name] > limit]
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nEvery target is met.")
    return int(bool(missed))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(asyncio.run(main(Path(folder))))
