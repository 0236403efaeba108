"""Indexing and searching the project's code."""

from contextlib import aclosing
from dataclasses import asdict
from typing import TYPE_CHECKING

from spine_tui.cli.command import Args, command, count, flag, option
from spine_tui.cli.models import progress_display
from spine_tui.cli.terminal import answer, tell

if TYPE_CHECKING:
    from spine_tui.service.search import Search

_TOP_UP_CHUNKS = 200  # about a second of embedding; more is left to `index`
_PREVIEW_CHARACTERS = 100


@command("index", "bring the search index up to date", "--wipe")
@flag("--wipe", "build it again from nothing")
async def index(args: Args) -> None:
    async with open_search() as search:
        if args.wipe:
            await search.wipe()
        with progress_display(args.json) as show:
            done = await search.refresh(show)
            coverage = await search.fill_vectors(show)
            await search.fetch_reranker()
        tell(*search.notes)
    vectors = f"{coverage.done:,} vectors" if coverage else "no vectors"
    text = (
        f"Indexed {done.files:,} files as {done.chunks:,} chunks, with {vectors} "
        f"({done.changed:,} files changed, {done.removed:,} removed)."
    )
    if done.skipped:
        text += f"\nSkipped: {', '.join(f'{n:,} {why}' for why, n in done.skipped.items())}."
    fields = {"event": "indexed", **asdict(done), "vectors": coverage.done if coverage else 0}
    answer(args, fields, text)


@command("recall", "search the project's code", '-k 5 -- "where are retries backed off"')
@option("query", nargs="*", metavar="QUERY")
@option("-k", type=count, metavar="N", help="how many hits (default: 10)")
async def recall(args: Args) -> None:
    query = " ".join(args.query)
    async with open_search() as search:
        await search.refresh()
        await search.top_up_vectors(_TOP_UP_CHUNKS)
        hits = await search.code(query, args.k, refresh=False)
        tell(*search.notes)
    for hit in hits:
        where = {"path": hit.path, "symbol": hit.symbol, "line": hit.line}
        fields = {**where, "score": round(hit.score, 6), "end_line": hit.end_line}
        opening = hit.text.strip().partition("\n")[0][:_PREVIEW_CHARACTERS]
        answer(args, fields, f"{hit.path}:{hit.line}  {hit.symbol or opening}")
    if not hits:
        tell("Nothing matches." if query.strip() else "The query is empty. Say what to look for.")


def open_search() -> aclosing["Search"]:
    from spine_tui.service.search import Search
    from spine_tui.settings.resolve import load_settings, notices
    from spine_tui.workspace.project import Project

    project = Project.find()
    settings = load_settings(project)
    for text in notices(project, settings):
        tell(text)
    return aclosing(Search(project, settings))
