"""One conversation with an editor: its turns, its gates, and the updates on their way there."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress

import acp
from acp import schema

from spine_tui.acp import gates
from spine_tui.acp.incoming import Block, message_of
from spine_tui.acp.presenter import Presenter, Update
from spine_tui.cancellation import uninterrupted
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.live import Notice
from spine_tui.events.vocabulary import WorkType
from spine_tui.policy.effects import Posture
from spine_tui.service.history.conversations import conversation_of, story_of
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.continuing import is_bare
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.settings.schema import McpServer

_MODES = {
    Posture.INTERACTIVE: "Asks before it runs a command",
    Posture.AUTONOMOUS: "Runs commands in the sandbox without asking",
    Posture.DRY_RUN: "Reads and plans, and changes nothing",
}
_COMMANDS = {
    "ask": ("Answer it, changing nothing", "QUESTION"),
    "undo": ("Undo the latest task, or the one named", "[ID] [--force]"),
    "redo": ("Redo a task", "[ID] [--force]"),
}


class Chat:
    """Its id is that of its first piece of work, so the ledger is all that a reload needs."""

    _session: Session

    def __init__(self, session_id: str, editor: acp.Client) -> None:
        self.id, self._editor = session_id, editor
        self._exits = AsyncExitStack()
        self._outbox: asyncio.Queue[Update] = asyncio.Queue()
        self._presenter = Presenter(self._outbox.put_nowait)
        self._turns: list[asyncio.Task[None]] = []
        self._one_at_a_time = asyncio.Lock()
        self._discussed: str | None = None  # the work whose gate the next message is about

    async def open(
        self, options: Options, servers: Mapping[str, McpServer], unusable: Sequence[str]
    ) -> None:
        present = self._presenter.present
        session = await self._exits.enter_async_context(Session.open(options, present))
        session.add_mcp_servers(servers)
        self._session, self._tasks = session, Tasks(session)
        self._tasks.begin_as(self.id)
        self._presenter.show_files_of(session.project, session.secrets)
        for name in unusable:
            present(Notice(text=f"Going on without the MCP server {name}: use stdio or HTTP."))

    async def aclose(self) -> None:
        """Waits for the turn, since it takes back its unjudged edit on the way out."""
        self.cancel()
        if self._turns:
            await asyncio.wait(self._turns)
        await self._exits.aclose()

    async def rest(self) -> None:
        if not self._turns:
            async with self._one_at_a_time:
                await self._session.unload_models()

    @property
    def modes(self) -> schema.SessionModeState:
        now = self._session.access.posture
        offered = _MODES if now in _MODES else {now: "Changes nothing, for the whole session"}
        modes = [schema.SessionMode(id=p, name=p, description=text) for p, text in offered.items()]
        return schema.SessionModeState(current_mode_id=now, available_modes=modes)

    def set_mode(self, mode_id: str) -> None:
        if mode_id not in (offered := [mode.id for mode in self.modes.available_modes]):
            raise SpineError(f"There is no mode {mode_id}. The modes are {', '.join(offered)}.")
        self._session.set_posture(Posture(mode_id))

    async def offer_commands(self) -> None:
        own = {name: (c.description, c.hint) for name, c in self._session.settings.commands.items()}
        commands = [
            schema.AvailableCommand.model_validate(
                {"name": name, "description": text, "input": {"hint": hint} if hint else None}
            )
            for name, (text, hint) in (own | _COMMANDS).items()
        ]
        await self._send(schema.AvailableCommandsUpdate(available_commands=commands))

    async def replay(self) -> bool:
        """Whether the ledger has this conversation."""
        if not self._session.has_ledger:
            return False
        log = await self._session.log()
        if not (turns := [turn.work_id for turn in (await conversation_of(log, self.id)).turns]):
            return False
        self._tasks.go_on_from(turns[-1])
        self._presenter.replay(await story_of(log, turns))
        if self._question_of(turns[-1]):
            self._presenter.say("This work waits for your answer. Say `continue` to be asked.")
        while not self._outbox.empty():
            await self._send(self._outbox.get_nowait())
            self._outbox.task_done()
        return True

    async def take_turn(self, blocks: list[Block], first: Callable[[], Awaitable[None]]) -> bool:
        """False when it was cancelled. Every update has been sent by then."""
        self._turns.append(turn := asyncio.create_task(self._turn(blocks, first)))
        try:
            await asyncio.wait([turn])
        finally:
            if not turn.done():
                turn.cancel()
                await uninterrupted(asyncio.wait([turn]))
            self._turns.remove(turn)
        if not turn.cancelled():
            turn.result()
        return not turn.cancelled()

    def cancel(self) -> None:
        for turn in self._turns:
            if not turn.cancelling():
                turn.cancel()

    async def _turn(self, blocks: list[Block], first: Callable[[], Awaitable[None]]) -> None:
        async with self._one_at_a_time:
            sender = asyncio.create_task(self._keep_sending())
            try:
                await first()
                await self._carry_out(message_of(blocks, self._session))
            except (SpineError, OSError) as error:
                self._presenter.say(str(error))
            finally:
                self._presenter.end_turn()
                try:
                    await uninterrupted(self._outbox.join())
                finally:
                    sender.cancel()

    async def _carry_out(self, message: str) -> None:
        tasks, discussed, self._discussed = self._tasks, self._discussed, None
        name, *words = message.split() or [""]
        if name in ("/undo", "/redo"):
            restore = tasks.undo if name == "/undo" else tasks.redo
            named = next((word for word in words if word != "--force"), None)
            await restore(named, force="--force" in words)
            return
        if message.startswith("!"):
            report = await tasks.send(message[1:], WorkType.COMMAND)
        elif name == "/ask":
            report = await tasks.send(message.removeprefix(name), WorkType.QUESTION)
        elif discussed and not is_bare(message):
            report = await tasks.remark(discussed, message)
        else:
            report = await tasks.send(message)
        while gate := self._question_of(report.work_id) or self._question_of(discussed):
            if not (chosen := await self._put(gate)):
                return
            report = await tasks.resume(gate.work_id, chosen)

    def _question_of(self, work_id: str | None) -> ev.GateOpened | None:
        """A gate with nothing to approve takes words, which the next message brings."""
        work = self._presenter.works.get(work_id or "")
        return work.gate if work and work.gate and "approve" in work.gate.answers else None

    async def _put(self, gate: ev.GateOpened) -> Decision | None:
        """None leaves the work waiting."""
        choices, call = gates.choices(gate), self._presenter.ask(gate)
        await self._outbox.join()
        options = [choice.option for choice in choices.values()]
        try:
            answer = await self._editor.request_permission(self.id, call, options)
        except (acp.RequestError, ValueError) as error:
            raise SpineError(
                f"The editor could not ask you ({error}), so the work waits."
            ) from None
        if not isinstance(answer.outcome, schema.AllowedOutcome):
            raise asyncio.CancelledError
        if not (chosen := choices.get(answer.outcome.option_id)):
            raise SpineError("The editor chose an answer that was not offered, so the work waits.")
        if chosen.decision is None:
            self._discussed = gate.work_id
            self._presenter.say("What should change?")
        return chosen.decision

    async def _keep_sending(self) -> None:
        while True:
            update = await self._outbox.get()
            try:
                await self._send(update)
            finally:
                self._outbox.task_done()

    async def _send(self, update: Update | schema.AvailableCommandsUpdate) -> None:
        with suppress(OSError):  # the editor has gone, and the work is being wound up
            await self._editor.session_update(self.id, update)
