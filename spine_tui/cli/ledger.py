"""Checking and reading the record, and keeping the project's facts."""

from argparse import ArgumentTypeError
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spine_tui.cli.command import Args, Command, command, count, flag, open_session, option
from spine_tui.cli.recall import open_search
from spine_tui.cli.terminal import answer, tell

if TYPE_CHECKING:
    from spine_tui.events.recorded import Recorded
    from spine_tui.service.history.history import History
    from spine_tui.service.history.knowledge import Knowledge

_MAX_PROBLEMS_SHOWN = 50
_NODE = "a number or id from `ledger list`, a work id, or a receipt's hash"
_CASEBOOK = "a casebook, instead of this project"
_file = option("file", nargs="?", metavar="FILE", help=_CASEBOOK)
_types = option("--type", action="append", default=[], help="such as Receipt or Check")
_fact = option("fact", metavar="FACT", help="its number in `ledger facts`")
_because = option("--because", action="append", default=[], metavar="NODE", help="what it rests on")
GROUP = Command("ledger", "verify, read and query the record", ["why cart.py:8", "verify"])


def _days(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 5):
        raise ArgumentTypeError(f"{text!r} is not a whole number of days")
    return int(text)


@command("ledger verify", "check for damage; exits 1 on any")
@_file
async def verify(args: Args) -> int:
    from spine_tui.ledger.anchor import anchor_path
    from spine_tui.ledger.envelope import LedgerError
    from spine_tui.ledger.verify import Audit, verify
    from spine_tui.service.cases.casebook_folder import locate
    from spine_tui.workspace.project import Project

    path = locate(args.file) if args.file else Project.find().ledger_path
    absent = not (args.file or path.exists() or anchor_path(path).exists())
    try:
        audit = Audit() if absent else await verify(path)
    except LedgerError as error:
        audit = Audit(problems=[str(error)])
    lines = [*audit.problems[:_MAX_PROBLEMS_SHOWN]]
    if (more := len(audit.problems) - _MAX_PROBLEMS_SHOWN) > 0:
        lines.append(f"and {more} more; --json lists them all")
    counts = f"{audit.chained} rows chained, {audit.broken} broken"
    lines.append(f"failed: {counts}" if audit.problems else f"ok: {counts}, head {audit.head}")
    if absent:
        lines = [f"There is no ledger at {path} yet, so there is nothing to check."]
    answer(args, {"path": str(path), "ok": not audit.problems, **asdict(audit)}, "\n".join(lines))
    return int(bool(audit.problems))


@command("ledger list", "list what was recorded, newest first")
@option("--text", default="", metavar="WORDS", help="only with all these words")
@option("--work", metavar="ID", help="only this task or case")
@option("--before", type=count, metavar="NUMBER", help="go on from an earlier page")
@option("-n", "--limit", type=count, default=50, metavar="N", help="default: 50")
@_types
@_file
async def list_nodes(args: Args) -> None:
    from spine_tui.events.nodes import summary

    async with _history(args.file) as history:
        page = await history.page(
            text=args.text, types=args.type, work_id=args.work, before=args.before, size=args.limit
        )
    for event in page.items:
        when = event.at[:16].replace("T", " ")
        columns = f"{f'#{event.seq}':>6}  {when}Z  {event.work_id:<9}  {event.node_type:<13}"
        answer(args, _fields(event), f"{columns}  {summary(event)}")
    if page.older:
        _remark(args, f"There are more: add --before {page.older}")
    elif not page.items:
        _remark(args, "Nothing recorded matches.")


@command("ledger show", "print one node in full")
@option("node", metavar="NODE", help=_NODE)
@_file
async def show(args: Args) -> None:
    async with _history(args.file) as history:
        event = await history.find(args.node)
        edges = [edge.model_dump(mode="json") for edge in await history.log.ledger.edges(event.id)]
        answer(args, _fields(event) | {"edges": edges}, await history.details(event.id))


@command("ledger why", "the task, evidence and approval behind a line of code or a node")
@option("node", metavar="PATH:LINE or NODE", help=f"a place in a file, or {_NODE}")
@_file
async def why(args: Args) -> None:
    async with _history(args.file) as history:
        found = await history.why(args.node)
    single = {"task": found.task, "outcome": found.outcome, "superseded_by": found.superseded_by}
    reasons = {
        **{name: event and _fields(event) for name, event in single.items()},
        "evidence": [{"asked": it.question, **_fields(it.answer)} for it in found.evidence],
        "approvals": [{"asked": it.question, **_fields(it.answer)} for it in found.approvals],
        "links": [
            {"depth": link.depth, "relation": link.relation, **_fields(link.event)}
            for link in found.links
        ],
        "doubt": found.doubt,
    }
    answer(args, _fields(found.event) | {"why": reasons}, found.text)


@command("ledger search", "find earlier decisions, with their neighbours")
@option("query", nargs="+", metavar="QUERY")
@option("-k", type=count, default=5, metavar="N", help="default: 5")
@option("--status", action="append", default=[], help="such as hypothesis")
@flag("--history", "include what was superseded")
@option("--file", metavar="FILE", help=_CASEBOOK)
@_types
async def search(args: Args) -> None:
    from spine_tui.recall.memory import Filters
    from spine_tui.service.cases.casebooks import open_casebook
    from spine_tui.service.history.details import relation_words
    from spine_tui.service.history.history import node_type
    from spine_tui.service.history.hits import ledger_hit
    from spine_tui.service.search import search_ledger_file

    query, types = " ".join(args.query), [node_type(name) for name in args.type]
    filters = Filters(types, [status.lower() for status in args.status], history=args.history)
    if args.file:
        async with open_casebook(args.file) as casebook:
            hits = await search_ledger_file(casebook.path, query, filters, args.k)
    else:
        async with open_search() as searcher:
            hits = await searcher.ledger(query, filters, args.k)
    for hit in hits:
        mark = "" if hit.current else " (superseded)"
        text = f"#{hit.position} {hit.node.type}{mark}: {hit.node.summary}"
        for near in hit.neighbours:
            words = relation_words(near.relation, outgoing=near.outgoing)
            text += f"\n    {words} {near.node.type}: {near.node.summary}"
        answer(args, ledger_hit(hit).model_dump(), text)
    if not hits:
        _remark(args, "Nothing recorded matches.")


@command("ledger export", "print every row as JSON Lines")
@flag("--artifacts", "include outputs and diffs")
@_file
async def export(args: Args) -> None:
    async with _history(args.file) as history:
        async for line in history.export(artifacts=args.artifacts):
            print(line)


@command("ledger archive", "move old work out, as casebooks", "--older-than 30 --dry-run")
@option("--older-than", type=_days, default=90, metavar="DAYS", help="default: 90")
@option("--to", type=Path, metavar="DIR", help="default: archive/PROJECT in the casebook folder")
@flag("--dry-run", "only list what would go")
async def archive(args: Args) -> None:
    from spine_tui.service.archiving import Archived, archive

    def show(saved: Archived) -> None:
        fields = {"event": "archived", **asdict(saved), "path": str(saved.path)}
        answer(args, fields | {"dry_run": args.dry_run}, f"{saved.work_id}  {saved.path}")

    async with open_session(args) as session:
        folder = args.to and args.to.absolute()
        count = await archive(session, args.older_than, folder, show, dry_run=args.dry_run)
    if count:
        _remark(args, f"{'Would archive' if args.dry_run else 'Archived'} {count}.")
    else:
        _remark(args, f"No work that can go has been idle for {args.older_than} days.")


@command("ledger facts", "list the project's current facts")
async def facts(args: Args) -> None:
    from spine_tui.service.history.knowledge import Knowledge

    async with _history() as history:
        found = await Knowledge(history.log).facts()
    for fact in found:
        answer(args, _fields(fact), f"#{fact.seq} {fact.text}")
    if not found:
        _remark(args, 'There are no facts yet. Keep one with `spine-tui ledger remember "..."`.')


@command("ledger remember", "keep a fact about the project")
@option("text", nargs="+", metavar="TEXT")
@_because
async def remember(args: Args) -> None:
    from spine_tui.service.history.knowledge import checked_fact

    text = checked_fact(" ".join(args.text))
    async with _knowledge(args, *args.because) as knowledge:
        fact = await knowledge.remember(text, args.because)
    answer(args, _fields(fact), f"remembered as #{fact.seq}: {fact.text}")


@command("ledger correct", "replace a fact; the old one stays in the history")
@_fact
@option("text", nargs="+", metavar="TEXT")
@_because
async def correct(args: Args) -> None:
    async with _knowledge(args, args.fact) as knowledge:
        fact = await knowledge.correct(args.fact, " ".join(args.text), args.because)
    answer(args, _fields(fact), f"corrected, now #{fact.seq}: {fact.text}")


@command("ledger retire", "withdraw a fact")
@_fact
@option("reason", nargs="*", metavar="REASON")
async def retire(args: Args) -> None:
    async with _knowledge(args, args.fact) as knowledge:
        retired = await knowledge.retire(args.fact, " ".join(args.reason))
    answer(args, _fields(retired), retired.headline)


@command("ledger promote", "write a fact or a decision as a page in wiki/")
@option("node", metavar="NODE", help=_NODE)
@option("--title", default="")
async def promote(args: Args) -> None:
    from spine_tui.service.history import wiki

    await _look_up(args.node)
    async with open_session(args) as session:
        page = await wiki.promote(session, args.node, args.title)
    answer(args, _fields(page), f"wrote {page.path}")


@asynccontextmanager
async def _history(file: str | None = None) -> AsyncIterator["History"]:
    from spine_tui.service.cases.casebooks import open_casebook
    from spine_tui.service.history.history import History
    from spine_tui.workspace.project import Project

    if file:
        async with open_casebook(file) as casebook:
            yield casebook.history
    else:
        async with History.of(Project.find()) as history:
            yield history


async def _look_up(*references: str) -> None:
    """Before anything is written, so that a wrong one creates no ledger."""
    async with _history() as history:
        for reference in references:
            await history.find(reference)


@asynccontextmanager
async def _knowledge(args: Args, *references: str) -> AsyncIterator["Knowledge"]:
    from spine_tui.service.history.knowledge import Knowledge

    await _look_up(*references)
    async with open_session(args) as session:
        yield Knowledge(await session.log())


def _fields(event: "Recorded") -> dict[str, Any]:
    from spine_tui.events.nodes import summary

    return {"type": event.node_type, "summary": summary(event), **event.model_dump(mode="json")}


def _remark(args: Args, text: str) -> None:
    if not args.json:
        tell(text)
