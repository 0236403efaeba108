"""Scores each way of ranking on the frozen queries. Exits 1 if the default misses its target.

Name projects to score only those. `--rerank MODEL` adds a local cross-encoder.
"""

import argparse
import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path
from statistics import mean

from bench.sources import source_of
from spine_tui.recall.code import Recall
from spine_tui.recall.index.store import index_folder
from spine_tui.recall.index.terms import query_terms
from spine_tui.recall.options import ModelChoice, Options
from spine_tui.recall.ranking import ranked
from spine_tui.recall.searcher import Searcher
from spine_tui.workspace.project import Project

QUERIES = Path(__file__).with_name("recall_queries")
DEPTH = 50
DEFAULT = "hybrid (default)"
TARGET_HIT_AT_5, TARGET_MRR = 0.78, 0.60


def rankers(project: Project, rerank: str | None) -> dict[str, Callable[[str], list]]:
    def product(options: Options) -> Callable[[str], list]:
        searcher = Searcher(index_folder(project), options)
        if options.reranker:
            searcher.fetch_reranker()

        def search(query: str) -> list:
            hits, notes = searcher.search(query, DEPTH)
            if notes:
                sys.exit(f"Not a fair run: {notes}")
            return hits

        return search

    parts = Searcher(index_folder(project), Options())
    lexical = parts.lexical()

    def bm25(query: str) -> list:
        source, rest = (lexical.matching(query_terms(query), DEPTH, aside=a) for a in (False, True))
        return ranked(source | rest)

    def vectors(query: str) -> list:
        found = parts.similarities(query)
        chunks = lexical.with_keys(found.best(DEPTH, aside=False) + found.best(DEPTH, aside=True))
        return ranked({chunk: found.of(chunk.key) for chunk in chunks})

    chosen = {
        "BM25 alone": bm25,
        "vectors alone": vectors,
        "BM25, code-aware": product(Options(embedder=None)),
        DEFAULT: product(Options()),
    }
    return chosen | ({"reranked": product(Options(reranker=ModelChoice(rerank)))} if rerank else {})


def measure(case: dict, found: list) -> dict[str, float]:
    files, symbols = set(case["expected_files"]), set(case["expected_symbols"])
    found = found[:DEPTH]
    ranks = (n for n, hit in enumerate(found, 1) if hit.path in files or hit.symbol in symbols)
    rank = next(ranks, float("inf"))
    measures = {
        **{f"hit@{depth}": rank <= depth for depth in (5, 10, 20)},
        "MRR": 1 / rank,
        "miss@50": rank > DEPTH,
        "set@20": len(files & {hit.path for hit in found[:20]}) / len(files),
    }
    if symbols:
        measures["symbol@5"] = any(h.path in files and h.symbol in symbols for h in found[:5])
    return measures


def average(rows: list[dict[str, float]], name: str) -> float:
    return mean(row[name] for row in rows if name in row)


async def build_index(project: Project) -> None:
    async with aclosing(Recall(project, Options())) as recall:
        await recall.refresh()
        await recall.fill_vectors()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=sorted(p.stem for p in QUERIES.iterdir()))
    parser.add_argument("--rerank", metavar="MODEL")
    parser.add_argument("--half", choices=["tuning", "held-out"], help="score only this half")
    args = parser.parse_args()
    results = defaultdict(lambda: defaultdict(list))
    for name in args.projects:
        project = Project(source_of(name))
        asyncio.run(build_index(project))
        lines = (QUERIES / f"{name}.jsonl").read_text().splitlines()
        cases = [json.loads(line) for line in lines if not line.startswith("#")]
        for ranker, search in rankers(project, args.rerank).items():
            for case in (case for case in cases if args.half in (None, case["half"])):
                row = measure(case, search(case["query"]))
                for group in ("all", case["half"], name):
                    results[group][ranker].append(row)
    columns = ["hit@5", "MRR", "hit@10", "hit@20", "miss@50", "set@20", "symbol@5"]
    for group, by_ranker in results.items():
        title = f"{group} ({len(by_ranker[DEFAULT])} queries)"
        print(f"\n{title:<24}" + "".join(f"{column:>9}" for column in columns))
        for ranker, rows in by_ranker.items():
            print(f"{ranker:<24}" + "".join(f"{average(rows, c):9.3f}" for c in columns))
    rows = results["all"][DEFAULT]
    return int(average(rows, "hit@5") < TARGET_HIT_AT_5 or average(rows, "MRR") < TARGET_MRR)


if __name__ == "__main__":
    sys.exit(main())
