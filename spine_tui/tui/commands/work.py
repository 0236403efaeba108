"""Commands that start work, steer it, take it back or commit it."""

import asyncio
from typing import get_args

from spine_tui.errors import SpineError
from spine_tui.events.brief import Kind
from spine_tui.events.vocabulary import WorkType
from spine_tui.service.queue.queue import Mode
from spine_tui.service.tasks import chores
from spine_tui.service.tasks.branches import Branches
from spine_tui.service.tasks.committing import draft_message
from spine_tui.service.tasks.decisions import PlanChange, plan_to_edit
from spine_tui.service.tasks.house_rules import draft_house_rules
from spine_tui.service.tasks.hunks import hunks_of
from spine_tui.tui.commands.context import Commands
from spine_tui.tui.commands.conversation import bring_up
from spine_tui.tui.driver import Drafted
from spine_tui.tui.editor import edit_text
from spine_tui.tui.screens.picker import shown
from spine_tui.tui.screens.queue import QueueScreen
from spine_tui.tui.screens.review import ReviewScreen
from spine_tui.tui.slash import first_word, slash
from spine_tui.tui.story import entries
from spine_tui.tui.text import MUTED

_RECENT = 30


@slash("/diff", "Show the changes that are not yet committed", any_time=True)
async def _diff(commands: Commands, _: str) -> None:
    if diff := await chores.changes(commands.session, commands.tasks.last):
        commands.panes.open_evidence("Changes", [entries.diff(diff, whole=True)])
    else:
        commands.tell("There are no changes.", MUTED)


@slash("/commit [MESSAGE]", "Commit the kept changes; with no message, draft one")
async def _commit(commands: Commands, message: str) -> None:
    await commands.history()
    if message:
        await Branches(commands.session, commands.tasks).commit(None, message)
        return
    draft = await draft_message(commands.session, commands.tasks.last)
    commands.tell("A message is drafted below. Edit it, and press enter to commit.", MUTED)
    commands.panes.post_message(Drafted(f"/commit {draft}"))


@slash("/undo [ID] [--force]", "Put the last task's files back")
async def _undo(commands: Commands, rest: str) -> None:
    await commands.history()
    await commands.tasks.undo(_named(rest), force="--force" in rest.split())


@slash("/redo [ID] [--force]", "Reverse the last undo or rejection")
async def _redo(commands: Commands, rest: str) -> None:
    await commands.history()
    await commands.tasks.redo(_named(rest), force="--force" in rest.split())


def _named(rest: str) -> str | None:
    return next((word for word in rest.split() if word != "--force"), None)


@slash("/ask QUESTION", "Answer it, changing nothing")
async def _ask(commands: Commands, text: str) -> None:
    await commands.tasks.send(text, WorkType.QUESTION)


@slash("/spine PROBLEM", "Diagnose it; /spine help says more")
async def _spine(commands: Commands, rest: str) -> None:
    await commands.to_case(f"/spine {rest}")


@slash("/init", "Draft an AGENTS.md, which the model reads before each task")
async def _init(commands: Commands, _: str) -> None:
    if diff := await draft_house_rules(commands.session, commands.tasks):
        commands.show(entries.diff(diff))


@slash("/queue [TASK]", "Work on a task in the background, or show the queue", any_time=True)
async def _queue(commands: Commands, rest: str) -> None:
    queue, (verb, text) = await commands.queue.open(), first_word(rest)
    await commands.show_project()
    if rest:
        mode: Mode = "ask" if verb.lower() == "ask" else "plan" if verb.lower() == "plan" else "run"
        work_id = await queue.add(rest if mode == "run" else text, mode)
        commands.tell(f"Queued as {work_id}. It starts from your last commit; /queue follows it.")
    else:
        commands.panes.app.push_screen(QueueScreen(queue, commands.queue.wake))
    commands.queue.wake()


@slash("/review", "Keep or drop each hunk of the waiting change")
async def _review(commands: Commands, _: str) -> None:
    work, project = await commands.work_in_view(), commands.session.project
    root = project.worktree(work.id).root if work.branch else project.root
    hunks = await asyncio.to_thread(hunks_of, work, project.snapshots)
    if (dropped := await shown(commands.panes.app, ReviewScreen(hunks, root))) is not None:
        await commands.tasks.choose_hunks(work.id, dropped)


@slash("/plan", "Edit the waiting plan")
async def _edit_plan(commands: Commands, _: str) -> None:
    work = await commands.work_in_view()
    text = plan_to_edit(work).model_dump_json(indent=2, exclude={"kind", "author"}).encode()
    if (written := edit_text(commands.panes.app, "plan.json", text)) != text:
        await commands.tasks.change_plan(work.id, PlanChange(written))


@slash("/drop SLICE", "Drop a part of the waiting plan")
async def _drop(commands: Commands, rest: str) -> None:
    if not rest:
        raise SpineError("Name the slice, as in /drop s2.")
    change = PlanChange(dropped=tuple(rest.replace(",", " ").split()))
    await commands.tasks.change_plan((await commands.work_in_view()).id, change)


@slash("/brief KIND", "Take the last request as an answer, repair or change")
async def _brief(commands: Commands, rest: str) -> None:
    kind = next((kind for kind in get_args(Kind) if kind == rest.lower()), None)
    if kind is None:
        raise SpineError("Say /brief answer, /brief repair or /brief change.")
    work_id = commands.panes.gates.latest_task or commands.tasks.last
    await commands.tasks.correct(work_id or (await commands.work_in_view()).id, kind)


@slash("/resume [ID]", "Resume unfinished work")
async def _resume(commands: Commands, rest: str) -> None:
    await commands.tasks.resume(await _unfinished(commands, rest))


@slash("/restart [ID]", "Start unfinished work over")
async def _restart(commands: Commands, rest: str) -> None:
    await commands.tasks.restart(await _unfinished(commands, rest))


async def _unfinished(commands: Commands, work_id: str) -> str:
    """By default the latest. Its story so far is shown."""
    history = await commands.history()
    works = [await history.work(work_id)] if work_id else await history.works(_RECENT)
    wanted = [w for w in works if work_id or (w.work_type.phases and not w.status.final)]
    if not wanted:
        raise SpineError("No recent work is unfinished. /open lists the conversations.")
    if wanted[-1].id != commands.panes.gates.latest_task:
        await bring_up(commands, wanted[-1].id)
    return wanted[-1].id
