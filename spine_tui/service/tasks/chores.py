"""What a person asks of the conversation itself: rewind it, shorten it, sum up what it changed."""

import asyncio
from collections.abc import Sequence

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.steps import Compacted
from spine_tui.events.vocabulary import Status
from spine_tui.events.work import Work
from spine_tui.service.history.conversations import conversation_of
from spine_tui.service.session import Session
from spine_tui.service.tasks.locks import Locks
from spine_tui.tools import restore
from spine_tui.workflow.agent import transcript
from spine_tui.workflow.conversation import Conversation
from spine_tui.workflow.report import files_changed
from spine_tui.workspace import worktree
from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.files import read_entry

_SUMMARY_ROOM = 24_000  # characters, of which the turns' lines get a sixth
_MAX_NEW_FILES = 50


async def rewind(session: Session, work_id: str) -> tuple[str | None, tuple[str, ...]]:
    """Undoes that turn and all after it, or none. Gives the turn before, and the files put back."""
    locks = Locks(session)
    async with locks.in_checkout() as log:
        ids = [turn.work_id for turn in (await conversation_of(log, work_id)).turns]
        if work_id not in ids:
            raise SpineError(f"Work {work_id} is in no conversation.")
        at = ids.index(work_id)
        journals, paths = [await log.open(each) for each in reversed(ids[at:])], list[str]()
        undone = []
        try:
            for journal in (each for each in journals if files_changed(each.work)):
                paths += (await restore.undo(locks.files(journal), force=False)).paths
                undone.append(journal)
        except SpineError:
            for journal in reversed(undone):
                await restore.redo(locks.files(journal), force=False)
            raise
        for journal in (each for each in journals if each.work.gate):
            await journal.record(ev.StatusChanged(status=Status.REJECTED, reason="Rewound."))
        await journals[-1].record(ev.Rewound())
        return ids[at - 1] if at else None, (*dict.fromkeys(paths),)


async def compact(session: Session, last_id: str | None) -> tuple[int, int]:
    """From here on the model gets a line for each turn. Gives the characters before and after."""
    if last_id is None:
        raise SpineError("There is no conversation to shorten yet.")
    async with Locks(session).at(last_id) as journal:
        if journal.work.gate:
            raise SpineError("Work is waiting, and needs its steps. Answer its gate first.")
        earlier = await Conversation.before(await session.log(), Work("", follows=last_id))
        steps, talk = earlier.steps, journal.work.main_talk
        cut = (earlier.compacted or Compacted(talk=talk)).model_copy(update={"talk": talk})
        size = len(transcript.text_of(transcript.visible(steps, cut)))
        if cut.summed_through != steps[-1].id:
            kept = transcript.Essentials((), "", "")
            cut = transcript.summed_up(steps, cut, len(steps), earlier.gists, kept, _SUMMARY_ROOM)
            await journal.record(cut)
        return size, len(cut.summary)


async def changes(session: Session, last_id: str | None) -> str:
    """What is not yet committed; without git, what the conversation has changed."""
    root = session.project.root
    try:
        return await asyncio.to_thread(uncommitted, session)
    except worktree.GitError:
        if not session.has_ledger:
            return ""
    log, first = await session.log(), dict[str, str | None]()
    for turn in (await conversation_of(log, last_id)).turns:
        work = (await log.open(turn.work_id)).work
        for path in files_changed(work):
            first.setdefault(path, work.changes[path][0].before)
    diffs = []
    for path, saved in first.items():
        before = session.project.snapshots.load(saved, path) if saved else None
        now = read_entry(root, path)
        diffs.append(unified_diff(path, before, now.content if now else None))
    return "".join(diffs)


def uncommitted(session: Session, paths: Sequence[str] = (".",)) -> str:
    root, plain = session.project.root, ("--no-color", "--no-ext-diff", "--no-textconv")
    prefixes = "--src-prefix=a/", "--dst-prefix=b/", "--relative"
    diff = worktree.git(
        root, "--no-optional-locks", "diff", *plain, *prefixes, "HEAD", "--", *paths
    )
    listing = worktree.git(root, "ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    names = [name for name in listing.split("\0") if name and not name.startswith(".spine/")]
    entries = ((name, read_entry(root, name)) for name in names[:_MAX_NEW_FILES])
    new = (unified_diff(name, None, entry.content) for name, entry in entries if entry)
    return f"{diff}\n" * bool(diff) + "".join(new)
