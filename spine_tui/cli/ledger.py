"""`spine-tui ledger`: checking and reading the record, and keeping the project's facts."""

import argparse
import asyncio
import json
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import aclosing, asynccontextmanager
from dataclasses import asdict
from functools import wraps
from typing import Any

from spine_tui.cli.output import print_notices, say
from spine_tui.events import recorded as ev
from spine_tui.events.nodes import summary
from spine_tui.ledger.anchor import anchor_path
from spine_tui.ledger.envelope import LedgerError
from spine_tui.ledger.verify import Audit
from spine_tui.ledger.verify import verify as verify_file
from spine_tui.recall.memory import Filters
from spine_tui.service.cases.casebook_folder import locate
from spine_tui.service.cases.casebooks import open_casebook
from spine_tui.service.history import wiki
from spine_tui.service.history.details import relation_words
from spine_tui.service.history.history import History, node_type
from spine_tui.service.history.hits import ledger_hit
from spine_tui.service.history.knowledge import Knowledge, checked_fact
from spine_tui.service.history.provenance import Answered
from spine_tui.service.options import Options
from spine_tui.service.search import Search, search_ledger_file
from spine_tui.service.session import Session
from spine_tui.settings.resolve import load_settings
from spine_tui.workspace.project import Project

_MAX_PROBLEMS_SHOWN = 50
Args = argparse.Namespace


def _command(body: Callable[[Args], Coroutine[Any, Any, int | None]]) -> Callable[[Args], int]:
    @wraps(body)
    def handler(args: Args) -> int:
        return asyncio.run(body(args)) or 0

    return handler


@_command
async def verify(args: Args) -> int:
    path = locate(args.file) if args.file else Project.find().ledger_path
    absent = not (args.file or path.exists() or anchor_path(path).exists())
    try:
        audit = Audit() if absent else await verify_file(path)
    except LedgerError as error:
        audit = Audit(problems=[str(error)])
    if args.json:
        print(json.dumps({"path": str(path), "ok": not audit.problems, **asdict(audit)}))
    elif absent:
        say(f"There is no ledger at {path} yet, so there is nothing to check.")
    else:
        for problem in audit.problems[:_MAX_PROBLEMS_SHOWN]:
            say(problem)
        if (more := len(audit.problems) - _MAX_PROBLEMS_SHOWN) > 0:
            say(f"and {more} more; --json lists them all")
        counts = f"{audit.chained} rows chained, {audit.broken} broken"
        say(f"failed: {counts}" if audit.problems else f"ok: {counts}, head {audit.head}")
    return 1 if audit.problems else 0


@_command
async def list_nodes(args: Args) -> None:
    async with _history(args.file) as history:
        page = await history.page(
            text=args.text, types=args.type, work_id=args.work, before=args.before, size=args.limit
        )
    for event in page.items:
        when = event.at[:16].replace("T", " ")
        columns = f"{f'#{event.seq}':>6}  {when}Z  {event.work_id:<9}  {event.node_type:<13}"
        _print(args, event, f"{columns}  {summary(event)}")
    if page.older:
        _remark(args, f"There are more: add --before {page.older}")
    elif not page.items:
        _remark(args, "Nothing recorded matches.")


@_command
async def show(args: Args) -> None:
    async with _history(args.file) as history:
        event = await history.find(args.node)
        edges = [edge.model_dump(mode="json") for edge in await history.log.ledger.edges(event.id)]
        _print(args, event, await history.details(event.id), edges=edges)


@_command
async def why(args: Args) -> None:
    def answered(items: tuple[Answered, ...]) -> list[dict[str, Any]]:
        return [{"asked": item.question, **_fields(item.answer)} for item in items]

    async with _history(args.file) as history:
        found = await history.why(args.node)
    single = {"task": found.task, "outcome": found.outcome, "superseded_by": found.superseded_by}
    _print(
        args,
        found.event,
        found.text,
        why={
            **{name: event and _fields(event) for name, event in single.items()},
            "evidence": answered(found.evidence),
            "approvals": answered(found.approvals),
            "links": [
                {"depth": link.depth, "relation": link.relation, **_fields(link.event)}
                for link in found.links
            ],
            "doubt": found.doubt,
        },
    )


@_command
async def search(args: Args) -> None:
    query, types = " ".join(args.query), [node_type(name) for name in args.type]
    filters = Filters(types, [status.lower() for status in args.status], history=args.history)
    if args.file:
        async with open_casebook(args.file) as casebook:
            hits = await search_ledger_file(casebook.path, query, filters, args.k)
    else:
        project = Project.find()
        async with aclosing(Search(project, load_settings(project))) as searcher:
            hits = await searcher.ledger(query, filters, args.k)
    for hit in hits:
        if args.json:
            print(json.dumps(ledger_hit(hit).model_dump()))
            continue
        mark = "" if hit.current else " (superseded)"
        say(f"#{hit.position} {hit.node.type}{mark}: {hit.node.summary}")
        for near in hit.neighbours:
            words = relation_words(near.relation, outgoing=near.outgoing)
            say(f"    {words} {near.node.type}: {near.node.summary}")
    if not hits:
        _remark(args, "Nothing recorded matches.")


@_command
async def export(args: Args) -> None:
    async with _history(args.file) as history:
        async for line in history.export(artifacts=args.artifacts):
            print(line)


@_command
async def facts(args: Args) -> None:
    async with _history(None) as history:
        found = await Knowledge(history.log).facts()
    for fact in found:
        _print(args, fact, f"#{fact.seq} {fact.text}")
    if not found:
        _remark(args, 'There are no facts yet. Keep one with `spine-tui ledger remember "..."`.')


@_command
async def remember(args: Args) -> None:
    text = checked_fact(" ".join(args.text))
    async with _session(*args.because) as session:
        fact = await Knowledge(await session.log()).remember(text, args.because)
    _print(args, fact, f"remembered as #{fact.seq}: {fact.text}")


@_command
async def correct(args: Args) -> None:
    async with _session(args.fact) as session:
        knowledge = Knowledge(await session.log())
        fact = await knowledge.correct(args.fact, " ".join(args.text), args.because)
    _print(args, fact, f"corrected, now #{fact.seq}: {fact.text}")


@_command
async def retire(args: Args) -> None:
    async with _session(args.fact) as session:
        retired = await Knowledge(await session.log()).retire(args.fact, " ".join(args.reason))
    _print(args, retired, retired.headline)


@_command
async def promote(args: Args) -> None:
    async with _session(args.node) as session:
        page = await wiki.promote(session, args.node, args.title)
    _print(args, page, f"wrote {page.path}")


@asynccontextmanager
async def _history(file: str | None) -> AsyncIterator[History]:
    if file:
        async with open_casebook(file) as casebook:
            yield casebook.history
    else:
        async with History.of(Project.find()) as history:
            yield history


@asynccontextmanager
async def _session(*references: str) -> AsyncIterator[Session]:
    """The references are looked up first, so that a wrong one creates no ledger."""
    async with _history(None) as history:
        for reference in references:
            await history.find(reference)
    async with Session.open(Options(), print_notices) as session:
        yield session


def _fields(event: ev.Recorded) -> dict[str, Any]:
    return {"type": event.node_type, "summary": summary(event), **event.model_dump(mode="json")}


def _print(args: Args, event: ev.Recorded, text: str, **more: object) -> None:
    say(json.dumps(_fields(event) | more) if args.json else text)


def _remark(args: Args, text: str) -> None:
    if not args.json:
        print(text, file=sys.stderr)
