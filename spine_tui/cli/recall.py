"""`spine-tui index` and `recall`."""

import argparse
import asyncio
import json
import sys
from contextlib import aclosing
from dataclasses import asdict
from typing import cast

from spine_tui.cli.models import progress_display
from spine_tui.recall.results import Coverage, Hit, OnProgress, Refreshed
from spine_tui.service.search import Search
from spine_tui.settings.resolve import load_settings
from spine_tui.visible import visible
from spine_tui.workspace.project import Project

_TOP_UP_CHUNKS = 200  # about a second of embedding; more is left to `index`
_PREVIEW_CHARACTERS = 100


def index(args: argparse.Namespace) -> int:
    return asyncio.run(_index(args.wipe, args.json))


def recall(args: argparse.Namespace) -> int:
    return asyncio.run(_recall(" ".join(args.query), args.k, args.json))


async def _index(wipe: bool, as_json: bool) -> int:
    async with _open() as search:
        if wipe:
            await search.wipe()
        with progress_display(as_json) as display:
            show = cast(OnProgress, display)  # it shows any stage
            done = await search.refresh(show)
            coverage = await search.fill_vectors(show)
            await search.fetch_reranker()
        _tell(*search.notes)
    if as_json:
        vectors = coverage.done if coverage else 0
        print(json.dumps({"event": "indexed", **asdict(done), "vectors": vectors}))
    else:
        print(_summary(done, coverage))
    return 0


async def _recall(query: str, k: int | None, as_json: bool) -> int:
    async with _open() as search:
        await search.refresh()
        await search.top_up_vectors(_TOP_UP_CHUNKS)
        hits = await search.code(query, k, refresh=False)
        _tell(*search.notes)
    for hit in hits:
        print(_as_json(hit) if as_json else _as_line(hit))
    if not hits:
        _tell("Nothing matches." if query.strip() else "The query is empty. Say what to look for.")
    return 0


def _open() -> aclosing[Search]:
    project = Project.find()
    settings = load_settings(project)
    if settings.withheld:
        _tell(
            f"Ignoring {', '.join(settings.withheld)} in {project.config_path} until you have "
            "read it and run `spine-tui trust`."
        )
    return aclosing(Search(project, settings))


def _tell(*notes: str) -> None:
    for note in notes:
        print(visible(note), file=sys.stderr)


def _summary(done: Refreshed, coverage: Coverage | None) -> str:
    vectors = f"{coverage.done:,} vectors" if coverage else "no vectors"
    lines = [
        f"Indexed {done.files:,} files as {done.chunks:,} chunks, with {vectors} "
        f"({done.changed:,} files changed, {done.removed:,} removed)."
    ]
    if done.skipped:
        lines.append(f"Skipped: {', '.join(f'{n:,} {why}' for why, n in done.skipped.items())}.")
    return "\n".join(lines)


def _as_json(hit: Hit) -> str:
    where = {"path": hit.path, "symbol": hit.symbol, "line": hit.line}
    return json.dumps({**where, "score": round(hit.score, 6), "end_line": hit.end_line})


def _as_line(hit: Hit) -> str:
    opening = hit.text.strip().partition("\n")[0][:_PREVIEW_CHARACTERS]
    return visible(f"{hit.path}:{hit.line}  {hit.symbol or opening}")
