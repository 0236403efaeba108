"""Promotes a lasting decision to a Markdown page in the project."""

import os
import re
from itertools import count

from spine_tui.errors import SpineError
from spine_tui.events.knowledge import PagePromoted
from spine_tui.events.nodes import summary
from spine_tui.service.cases.casebook_folder import safe_name
from spine_tui.service.history.details import byline, mention, relation_words
from spine_tui.service.history.history import History
from spine_tui.service.history.knowledge import Knowledge
from spine_tui.service.history.provenance import Why, trace
from spine_tui.service.session import Session
from spine_tui.service.tasks.locks import Locks
from spine_tui.visible import visible
from spine_tui.workflow.patching import plain_work
from spine_tui.workspace.patch import Change, Patch

FOLDER = "wiki"
_TITLE_CHARACTERS = 80


async def promote(session: Session, reference: str, title: str = "") -> PagePromoted:
    """Writes a new page as work of its own, so it has a receipt and `undo` removes it."""
    log, root = await session.log(), session.project.root
    why = await trace(log, await History(log).find(reference))
    event = why.event
    if why.superseded_by:
        raise SpineError(
            f"#{event.seq} no longer holds: it was superseded by #{why.superseded_by.seq}. "
            "Promote a current one."
        )
    title = " ".join(title.split()) or summary(event)
    if len(title) > _TITLE_CHARACTERS:
        title = title[: _TITLE_CHARACTERS - 1] + "…"
    knowledge = Knowledge(log)
    title = knowledge.journal.storable(title)
    stem = safe_name(title).lower() or "decision"
    paths = (f"{FOLDER}/{stem}{f'-{n}' if n > 1 else ''}.md" for n in count(1))
    path = next(path for path in paths if not os.path.lexists(root / path))
    await _write(session, path, _page(title, why))
    return await knowledge.journal.record(PagePromoted(source_id=event.id, path=path))


async def _write(session: Session, path: str, page: str) -> None:
    locks = Locks(session)
    async with locks.in_checkout() as log:
        files = locks.files(log.new())
        # A write follows no link, and the folder may be one.
        real = os.path.relpath(os.path.realpath(files.project.root / path), files.project.root)
        async with plain_work(files, f"promote to {path}", "The page is made."):
            await files.land(Patch({real: Change.to(None, page.encode())}))


def _page(title: str, why: Why) -> str:
    event = why.event
    lines = [f"# {_literal(title)}", ""]
    if event.headline != title:
        lines += [*(_literal(line) for line in event.headline.split("\n")), ""]
    lines.append(f"Recorded {byline(event)}. To trace it: `spine-tui ledger why {event.id}`")
    rests_on = [
        f"{relation_words(link.relation, outgoing=True)} {mention(link.event)}"
        for link in why.links
    ]
    for heading, items in {"Provenance": rests_on, **why.sections}.items():
        if items:
            lines += ["", f"## {heading}", "", *(f"- {_literal(item)}" for item in items)]
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    """Escapes what Markdown would read as a link, an image, HTML or a heading."""
    text = re.sub(r"[\\`*\[\]<>&|~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", visible(text).strip())
    return re.sub(r"^(?:#(?!\d)|[-+=])", r"\\\g<0>", text)
