"""What a typed line means: a message, a `!` command, or a `/` command."""

import difflib

from spine_tui.diagnosis.wording import has_detail, polarity
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.vocabulary import Scope, WorkType
from spine_tui.events.work import Work
from spine_tui.service.cases.cases import Cases
from spine_tui.service.cases.commands import carry_out
from spine_tui.service.custom_commands import is_custom
from spine_tui.service.history.conversations import conversations
from spine_tui.service.history.history import History
from spine_tui.service.session import Session
from spine_tui.service.tasks.continuing import is_bare
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.locks import Locks
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.tui.driver import Told
from spine_tui.tui.panes.history import Source
from spine_tui.tui.panes.layout import Panes
from spine_tui.tui.queueing import QueueRunner
from spine_tui.tui.slash import SLASH_COMMANDS, first_word
from spine_tui.tui.story import entries
from spine_tui.tui.text import GOOD, MUTED, clock_time, counted, plain

_RECALLED = 200
_TITLE_CHARACTERS = 60


class Commands:
    def __init__(self, session: Session, panes: Panes) -> None:
        self.session, self.panes = session, panes
        self.tasks, self.cases = Tasks(session), Cases(session)
        self.queue = QueueRunner(session, panes)
        self.case_id: str | None = None
        self.answering = False  # plain lines go to the case

    @property
    def offered(self) -> dict[str, str]:
        """Each command's usage, with what it does."""
        own = (
            c for c in self.session.settings.commands.values() if f"/{c.name}" not in SLASH_COMMANDS
        )
        built_in = {each.usage: each.summary for each in SLASH_COMMANDS.values()}
        return built_in | {f"/{c.name} {c.hint}".strip(): c.description for c in own}

    async def carry_out(
        self, line: str, gate: ev.GateOpened | None = None, *, is_feedback: bool = False
    ) -> None:
        name, rest = first_word(line)
        if line.startswith("!"):
            await self.tasks.send(line[1:], WorkType.COMMAND)
        elif name.lower() in SLASH_COMMANDS:
            await SLASH_COMMANDS[name.lower()].handler(self, rest)
        elif is_custom(self.session.settings, line):
            await self.tasks.send(line)
        elif name.startswith("/") and name[1:].isalpha():  # a path starts with a slash too
            nearest = difflib.get_close_matches(name.lower(), SLASH_COMMANDS, 1)
            hint = f"Did you mean {nearest[0]}?" if nearest else "/help lists them."
            raise SpineError(f"There is no command {name}. {hint}")
        elif self.answering:
            await self.to_case(line)
        elif self.steers(line):
            self.panes.conversation.story.end_echo()
            await self.tasks.steer(line)
        else:
            self.panes.conversation.story.echo(line)
            await (self._at_gate(gate, line, is_feedback) if gate else self.tasks.send(line))

    async def _at_gate(self, gate: ev.GateOpened, line: str, is_feedback: bool) -> None:
        is_answer = polarity(line) in ("yes", "no") and not has_detail(line)
        is_answer |= is_bare(line) and "approve" in gate.answers and gate.kind != "review"
        if is_feedback or gate.kind == "question":
            await self.tasks.give_feedback(gate.work_id, line)
        elif is_answer:
            self.tell("Words never settle a gate. Press y or n alone.", MUTED)
        else:
            await self.tasks.remark(gate.work_id, line)

    def steers(self, line: str) -> bool:
        return self.tasks.can_steer and not line.startswith(("/", "!"))

    async def answer_gate(self, gate: ev.GateOpened, approves: bool, scope: Scope | None) -> None:
        if gate.work_id == self.case_id:
            await self.to_case("yes" if approves else "no")
        else:
            decision = Decision("approve" if approves else "reject", "", scope, gate.id)
            await self.tasks.resume(gate.work_id, decision)

    async def note_case(self, case_id: str) -> None:
        """A case is known by its first event, so that one that was cancelled can go on."""
        self.case_id = case_id
        self.panes.read_from(Source(History(await self.cases.log())))

    async def to_case(self, line: str) -> None:
        done = await carry_out(self.cases, line, self.case_id)
        if view := done.view:
            await self.note_case(view.case_id)
            if done.loaded:
                self.panes.replay(await self.cases.events(view.case_id))
            if done.goes_on:
                self.answering = True  # also if this step is cancelled
                view = await self.cases.resume(view.case_id)
            self.answering = view.waiting or view.status == "paused"
        if "\n" in done.message:
            self.panes.open_evidence("/spine", plain(done.message))
        elif done.message:
            self.tell(done.message)

    async def greet(self, *, offers_last: bool) -> list[str]:
        """Recovers from a crash, and says what is waiting. Gives what was typed here before."""
        if offers_last and (case := await self.cases.unfinished_here()):
            self.tell(
                f"A case waits for you: {_quoted(case.title)}. /spine resume opens it.", MUTED
            )
        if not self.session.has_ledger:
            return []
        await Locks(self.session).recover()
        log = (await self.show_project()).log
        for last in (await conversations(log))[:1] if offers_last else ():
            latest = last.turns[-1]
            waits = (
                "Its work waits for you. " * (await log.open(latest.work_id)).work.status.waiting
            )
            size = f"{counted(len(last.turns), 'turn')}, {clock_time(latest.at)}"
            text = f"Last time: {_quoted(last.title)} ({size}).\n{waits}/continue goes back to it."
            self.tell(text, MUTED)
        started = await log.events(kinds=[ev.WorkStarted], last=_RECALLED)
        return [
            "!" * (event.work_type == WorkType.COMMAND) + event.task
            for event in started
            if isinstance(event, ev.WorkStarted) and event.work_type != WorkType.PATCH
        ]

    async def history(self) -> History:
        if not self.session.has_ledger:
            raise SpineError("There is no work in this project yet. Type a task to start some.")
        return History(await self.session.log(), self.session.project)

    async def show_project(self) -> History:
        history = History(await self.session.log(), self.session.project)
        self.panes.read_from(Source(history))
        return history

    async def work_in_view(self) -> Work:
        gate = self.panes.gates.latest
        if not (work_id := gate.work_id if gate else self.panes.gates.latest_task):
            raise SpineError("No work is waiting. /resume opens unfinished work.")
        return await (await self.history()).work(work_id)

    def tell(self, text: str, style: str = GOOD) -> None:
        self.show(entries.remark(text, style))

    def show(self, entry: entries.Entry) -> None:
        self.panes.screen.post_message(Told(entry))


def _quoted(title: str) -> str:
    words = " ".join(title.split()).rstrip(". ")
    return f"“{words[:_TITLE_CHARACTERS]}{'…' * (len(words) > _TITLE_CHARACTERS)}”"
