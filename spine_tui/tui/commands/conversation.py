"""Commands about the conversation: beginning one, coming back to one, and what it has cost."""

from pathlib import Path

from spine_tui.errors import SpineError
from spine_tui.events.cases import CaseOpened
from spine_tui.events.vocabulary import WorkType, listed
from spine_tui.llm.provider import Usage
from spine_tui.service.cases import casebooks
from spine_tui.service.cases.casebook_folder import SUFFIX, example_files
from spine_tui.service.cases.casebooks import Saved
from spine_tui.service.history.conversations import (
    Outline,
    conversation_of,
    conversations,
    last_reports,
    story_of,
)
from spine_tui.service.tasks import chores
from spine_tui.tui.commands.context import Commands
from spine_tui.tui.driver import Drafted
from spine_tui.tui.screens.help import section
from spine_tui.tui.screens.picker import Choice, pick
from spine_tui.tui.slash import slash
from spine_tui.tui.text import MUTED, clock_time, counted, duration, one_line, plain
from spine_tui.tui.turns import show_conversation

_REWINDABLE = 50


@slash("/clear", "Begin a new conversation, as /new does")
@slash("/new", "Begin a new conversation")
async def _new(commands: Commands, _: str) -> None:
    commands.tasks.go_on_from(None)
    commands.answering = False
    commands.panes.replay([])
    commands.tell("A new conversation begins. /open lists the earlier ones.", MUTED)


@slash("/continue", "Go back to the last conversation")
async def _continue(commands: Commands, _: str) -> None:
    if not (found := await conversations((await commands.history()).log)):
        raise SpineError("There is no conversation here yet.")
    await go_to(commands, found[0])


async def go_to(commands: Commands, outline: Outline) -> None:
    await show_conversation(commands.panes, (await commands.show_project()).log, outline)
    commands.tasks.go_on_from(outline.turns[-1].work_id if outline.turns else None)
    commands.answering = False


@slash("/open [WORDS]", "Find an earlier conversation, case or casebook")
async def _open(commands: Commands, words: str) -> None:
    if words.endswith(SUFFIX):
        await _take_up(commands, words)
        return
    session, saved = commands.session, await commands.cases.listing()
    rows: list[Choice[Outline | Saved | Path]] = []

    def add(
        when: str, kind: str, title: str, value: Outline | Saved | Path, more: str = ""
    ) -> None:
        rows.append(Choice(plain(f"{when:<7}{kind:<11}", MUTED) + one_line(title), value, more))

    for each in await conversations(await session.log()) if session.has_ledger else ():
        said, size = " ".join(turn.gist for turn in each.turns), counted(len(each.turns), "turn")
        add(clock_time(each.turns[-1].at), size, each.title, each, said)
    for book in saved:
        if book.case_id:
            add(clock_time(book.saved_at), "case", f"{book.title} ({book.status})", book)
        else:
            about = f"{book.name}: {book.problem or book.title}"
            add(clock_time(book.saved_at), "casebook", about, book.path)
    for path in example_files():
        add("", "example", path.name.removesuffix(SUFFIX), path)
    note = "A conversation goes on where it stopped. A casebook is taken up as new work."
    match await pick(commands.panes.app, "Open", note, rows, words):
        case Outline() as outline:
            await go_to(commands, outline)
        case Saved() as case:
            await commands.to_case(f'/spine resume "{case.name}"')
        case Path() as path:
            await _take_up(commands, path)


async def _take_up(commands: Commands, name: str | Path) -> None:
    async with casebooks.open_casebook(name) as casebook:
        path, is_case = casebook.path, isinstance((await casebook.events())[0], CaseOpened)
    if is_case:
        await commands.to_case(f'/spine load "{path.absolute()}"')
        return
    log = await commands.session.log()
    await go_to(commands, await conversation_of(log, (await casebooks.load(path, log)).work.id))
    commands.tell("Imported as new work. /resume starts it in this project.")


@slash("/rewind", "Take back a message and all after it, with their changes")
async def _rewind(commands: Commands, _: str) -> None:
    history = await commands.history()
    turns = (await conversation_of(history.log, commands.tasks.last)).turns[-_REWINDABLE:][::-1]
    if not turns:
        raise SpineError("This conversation has no message yet. /open lists the earlier ones.")
    reports, rows = await last_reports(history.log, [turn.work_id for turn in turns]), []
    for turn in turns:
        changed = reports[turn.work_id].files_changed if turn.work_id in reports else ()
        gist = one_line("!" * (turn.work_type == WorkType.COMMAND) + turn.gist)
        label = plain(f"{clock_time(turn.at):<7}", MUTED) + gist.truncate(
            44, ellipsis=True, pad=True
        )
        rows.append(Choice(label + one_line(listed(changed), MUTED).pad_left(1), turn))
    note = "That message and all after it are taken back, with their changes to your files."
    if chosen := await pick(commands.panes.app, "Rewind to before", note, rows):
        work = await history.work(chosen.work_id)
        before, paths = await chores.rewind(commands.session, work.id)
        await go_to(commands, await conversation_of(history.log, before))
        undone = f"Rewound, and undid the changes to {listed(paths)}. Any commit stays."
        commands.tell(undone if paths else "Rewound.")
        typed = "!" * (work.work_type == WorkType.COMMAND) + commands.tasks.exact_task(work)
        commands.panes.post_message(Drafted(typed))


@slash("/compact", "Shorten what the model is sent of this conversation")
async def _compact(commands: Commands, _: str) -> None:
    before, after = await chores.compact(commands.session, commands.tasks.last)
    commands.tell(f"Shortened from {before:,} characters to {after:,}.")


@slash("/cost", "Show this conversation's tokens and time", any_time=True)
async def _cost(commands: Commands, _: str) -> None:
    log = (await commands.history()).log
    ids = [turn.work_id for turn in (await conversation_of(log, commands.tasks.last)).turns]
    reports = (await last_reports(log, ids)).values()
    tokens, price = sum((r.tokens for r in reports), Usage()), sum(r.cost for r in reports)
    facts = {
        "turns": f"{len(ids):,}",
        "time": f"{duration(sum(r.seconds for r in reports))}, without waits for you",
        "tokens read": f"{tokens.prompt - tokens.cached:,}, and {tokens.cached:,} from the cache",
        "tokens written": f"{tokens.output:,}",
        **({"price": f"${price:.4f}"} if price else {}),
    }
    commands.show(section("This conversation", facts))


@slash("/save [NAME]", "Save this task or case as a casebook")
async def _save(commands: Commands, name: str) -> None:
    if commands.case_id and commands.panes.timeline.shows_a_case:
        commands.tell(f"Saved as {await commands.cases.save(commands.case_id, name)}")
        return
    history = await commands.history()
    tasks = [work.id for work in await history.works(_REWINDABLE) if work.work_type.phases]
    if not (work_id := commands.panes.gates.latest_task or "".join(tasks[-1:])):
        raise SpineError("There is no task to save yet.")
    commands.tell(f"Saved as {await casebooks.save(history.log, work_id, name)}")


async def bring_up(commands: Commands, work_id: str) -> None:
    """Shows that work, in its conversation if it has one."""
    log = (await commands.show_project()).log
    outline = await conversation_of(log, work_id)
    if outline.turns:
        await go_to(commands, outline)
    else:
        commands.panes.replay(await story_of(log, [work_id]))
