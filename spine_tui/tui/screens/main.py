"""The main screen: the panes, the gate, the prompt and the status line, and where keys go."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.cases import CaseOpened
from spine_tui.events.live import Asking
from spine_tui.service.options import Options
from spine_tui.tui import memory
from spine_tui.tui.driver import Drafted, Driver, Happened, Job, JobEnded, Told
from spine_tui.tui.editor import edit_text
from spine_tui.tui.panes import evidence
from spine_tui.tui.panes.gate import Gate
from spine_tui.tui.panes.menu import Menu, Queued
from spine_tui.tui.panes.prompt import Prompt
from spine_tui.tui.panes.stepper import Stepper
from spine_tui.tui.screens.help import help_page, welcome
from spine_tui.tui.screens.picker import shown
from spine_tui.tui.screens.reading import ReadingScreen, key
from spine_tui.tui.slash import SLASH_COMMANDS, works_any_time
from spine_tui.tui.story import entries
from spine_tui.tui.text import home_relative, plain

if TYPE_CHECKING:
    from spine_tui.tui.app import SpineApp
    from spine_tui.tui.commands.context import Commands

_TYPING_PAUSE = 1.0
_LONG_WORK = 20  # seconds, after which a person may have looked away


class MainScreen(ReadingScreen):
    AUTO_FOCUS = "Prompt"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("ctrl+t", "command('/posture')", "Posture", "How much may happen without asking"),
        key("ctrl+f", "search", "Search", "Search the code and the ledger"),
        key("ctrl+o", "show_request", "Sent", "What the model was last sent, and what was not"),
        key("f8", "command('/undo')", "Undo", "Put the last task's files back"),
        key("f9", "command('/redo')", "Redo", "Reverse the last undo or rejection"),
    ]

    def __init__(self, options: Options, task: str) -> None:
        super().__init__()
        self.gate, self.prompt = Gate(), Prompt()
        self.driver = Driver(options, self, self.panes)
        self._menu, self._queued_view = Menu(), Queued()
        self._queued: list[str] = []
        self._first_task = task
        self._request: Asking | None = None
        self._naming = self._gate_wants_focus = self._is_feedback = False
        self._announced = ""  # the last gate that was

    @property
    def home(self) -> Widget:
        return self.gate if self.gate.asking and not self.prompt.text else self.prompt

    def compose(self) -> ComposeResult:
        yield from (self.panes, self.gate, self._queued_view, self._menu, self.finder)
        yield from (self.prompt, self.status)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._offer_gate)
        self._show_hints()
        if self._first_task == "/continue":
            self.driver.preview_last_conversation()
        self.driver.start(self._begin)

    async def _begin(self, commands: "Commands") -> None:
        session, story = commands.session, self.panes.conversation.story
        if not self._first_task:
            story.entries[:0] = welcome(home_relative(session.project.root))
            self.panes.conversation.follow()
        self._show_setup()
        self._remap_keys(session.settings.keys)
        self.prompt.earlier[:0] = await commands.greet(offers_last=not self._first_task)
        if session.model is None and not session.settings.phases:
            while time.monotonic() - self.prompt.typed_at < _TYPING_PAUSE:
                await asyncio.sleep(_TYPING_PAUSE / 4)
            await commands.carry_out("/model")
            self._show_setup()
        if (session.project.root / ".git").exists():
            session.search.start(download=False)
        if self._first_task:
            self.status.busy("working")
            await commands.carry_out(self._first_task)

    def _remap_keys(self, keys: Mapping[str, str]) -> None:
        from spine_tui.tui.screens.queue import QueueScreen
        from spine_tui.tui.screens.review import ReviewScreen

        kinds = (
            ReadingScreen,
            MainScreen,
            type(self.app),
            Prompt,
            Stepper,
            ReviewScreen,
            QueueScreen,
        )
        known = [b.id for kind in kinds for b in kind.BINDINGS if isinstance(b, Binding) and b.id]
        for name in keys.keys() - known:
            text = f"`keys` in your config has no action {name}. There are: {', '.join(known)}."
            self.panes.conversation.error(SpineError(text))
        self.app.set_keymap({name: key.lower().replace(" ", "") for name, key in keys.items()})

    def _show_setup(self) -> None:
        if commands := self.driver.commands:
            session = commands.session
            self.status.show_setup(
                session.model, session.access.posture, session.access.confinement
            )
            offered = commands.offered.items()
            self.prompt.offers["/"] = {usage.split()[0][1:]: about for usage, about in offered}
            self.on_text_area_changed()  # for what was typed while the project opened
            self.prompt.update_menu()

    def _show_hints(self) -> None:
        gate, commands = self.gate.asking, self.driver.commands
        title, hint, keys = "", "", "/ commands · @ files · f1 help"
        if self.status.is_busy:
            keys = "esc stops"
        elif commands and commands.answering:
            title, keys = "Your answer", "esc sets the case aside"
        elif self._is_feedback:
            hint = "What should be done differently?"
        elif gate:
            retries = "approve" not in gate.answers
            hint = "Or type " + '"continue", ' * retries + "a question, or what to change"
            hint, keys = "Your answer" if gate.kind == "question" else hint, ""
        elif left := self.panes.gates.latest:
            hint = f"Left for later: {left.question} Enter asks again."
        self.prompt.border_title, self.prompt.border_subtitle = title, keys
        self.prompt.placeholder = plain(hint)

    def on_text_area_changed(self) -> None:
        if self.prompt.word.startswith("@") and not self._naming and self.driver.commands:
            self._naming = True
            self._learn_names(self.driver.commands.session.project.root)

    @work(group="names")
    async def _learn_names(self, root: Path) -> None:
        from spine_tui.service.mentions import mentionable

        self.prompt.offers["@"] = await asyncio.to_thread(mentionable, root)
        self.prompt.update_menu()

    def on_prompt_menu_changed(self) -> None:
        self._menu.show(self.prompt)

    def on_key(self, event: events.Key) -> None:
        """Typing that a pane has no use for belongs in the prompt."""
        is_text = event.is_printable and event.key not in self.active_bindings
        if is_text and event.character and self.focused is not self.finder:
            event.stop()
            self._type(event.character)

    def on_paste(self, event: events.Paste) -> None:
        self._type(event.text)

    def _type(self, text: str) -> None:
        self.minimize()
        self.prompt.add(text)
        self.set_focus(self.prompt)
        self._gate_wants_focus = True

    async def on_unmount(self) -> None:
        await self.driver.close()

    def on_happened(self, message: Happened) -> None:
        event, commands = message.event, self.driver.commands
        self.panes.conversation.story.is_live = True
        self.panes.present(event)
        self.status.present(event)
        if isinstance(event, Asking):
            self._request = event
        elif isinstance(event, ev.Report):
            self._naming = False  # the files may have changed
        elif isinstance(event, ev.RunStarted) and commands:
            self.run_worker(commands.show_project(), group="history")
        elif isinstance(event, CaseOpened) and commands:
            self.run_worker(commands.note_case(event.work_id), group="history")

    def on_panes_replayed(self) -> None:
        self._request = None
        self.status.forget_request()

    def on_told(self, message: Told) -> None:
        self.panes.conversation.story.add(message.entry)
        self.panes.conversation.follow()

    def on_drafted(self, message: Drafted) -> None:
        self.prompt.insert(message.text + "\n" * bool(self.prompt.text), (0, 0))
        self.prompt.move_cursor(self.prompt.document.end)

    def on_job_ended(self, message: JobEnded) -> None:
        self._show_setup()  # the model or the posture may have changed
        if message.error:
            self.panes.conversation.error(message.error)
            # A command's bare name is not worth having back, and would spoil the next message.
            if not self.prompt.text and message.draft.lower() not in SLASH_COMMANDS:
                self.prompt.add(message.draft)
        if not self.driver.busy:
            self.panes.conversation.story.end_echo()
            was_long = self.status.elapsed > _LONG_WORK
            self.status.busy("")
            self.call_after_refresh(memory.settle)
            self._show_gate()
            if message.error:
                self.on_prompt_queued_wanted()
            elif self._queued and not self.gate.asking:
                self._carry_out(self._queued.pop(0), typed=True)
                self._show_queued()
            elif was_long and not (self.gate.asking or self.app.app_focus):
                cast("SpineApp", self.app).announce("The work has ended.")
        self._show_hints()

    def _start(self, job: Job, draft: str = "") -> None:
        self.panes.step_back()
        self.panes.conversation.follow()
        self.status.busy("working")
        self.driver.start(job, draft)
        self._show_gate()

    def _show_gate(self) -> None:
        due = None if self.status.is_busy else self.panes.gates.due
        if due is None:
            if self.gate.has_focus or self.focused is None:
                self.set_focus(self.prompt)
            self.gate.close()
            self._is_feedback = False
        elif due is not self.gate.asking:
            self.gate.open(due)
            self.panes.show_work(due.work_id)
            self._gate_wants_focus, self.gate.waiting_note = True, "…"
            if due.id != self._announced:
                self._announced = due.id
                cast("SpineApp", self.app).announce(due.question)
        self.set_class(due is not None, "-gated")
        self._show_hints()

    def _offer_gate(self) -> None:
        """The gate takes the keys only from an empty prompt that has been still for a while."""
        gate = self.gate
        if not gate.asking or gate.has_focus:
            return
        if not self.prompt.has_focus:
            gate.waiting_note = "Press esc to come back and answer."
        elif self._is_feedback or gate.asking.kind == "question":
            gate.waiting_note = "Type it below, and press enter. Esc goes back."
        elif self.prompt.text or not self._gate_wants_focus:
            gate.waiting_note = "Enter sends your words. Shift+tab answers, and keeps them."
        elif time.monotonic() - self.prompt.typed_at > _TYPING_PAUSE:
            self._gate_wants_focus = False
            gate.take_focus()

    def action_next(self, step: int) -> None:
        if self.gate.asking and self.prompt.has_focus and step < 0:
            self.gate.focus()
        else:
            super().action_next(step)

    def on_gate_answered(self, answered: Gate.Answered) -> None:
        gate, approves, scope = answered.gate, answered.approves, answered.scope
        self._start(lambda commands: commands.answer_gate(gate, approves, scope))

    def on_gate_typed(self, typed: Gate.Typed) -> None:
        self._type(typed.text)

    def on_gate_wanted(self, wanted: Gate.Wanted) -> None:
        gate = wanted.gate
        if wanted.what == "later":
            self.panes.gates.leave()
            self._show_gate()
            if self._queued and not self.gate.asking:
                self.on_prompt_queued_wanted()
        elif wanted.what == "feedback":
            self._is_feedback = True
            self.set_focus(self.prompt)
            self._show_hints()
        elif wanted.what == "edit":
            self.action_command("/plan")
        elif gate.kind in ("keep", "review") and "approve" in gate.answers:
            self.action_command("/review")
        else:
            self.panes.open_evidence("Diff", [entries.diff(gate.diff, whole=True)])

    def on_prompt_submitted(self, submitted: Prompt.Submitted) -> None:
        if text := submitted.text.strip():
            self.prompt.load_text(self.prompt.text.removeprefix(submitted.text))
            self.action_command(text, typed=True)
        elif not self.status.is_busy:
            self.panes.gates.take_up()
            self._show_gate()

    def action_command(self, text: str, *, typed: bool = False) -> None:
        commands, draft = self.driver.commands, text * typed
        if text.lower() == "/help":
            self.action_help()
        elif works_any_time(text) or (commands and commands.steers(text) and not self._queued):
            self.driver.start_aside(lambda commands: commands.carry_out(text), draft)
        elif not self.status.is_busy:
            self._carry_out(text, typed=typed)
        elif typed:
            self._queued.append(text)
            self._show_queued()
        else:
            self.notify("Still working. Esc stops it.", markup=False)

    def _carry_out(self, text: str, *, typed: bool) -> None:
        gate, is_feedback = self.gate.asking, self._is_feedback
        self._start(lambda c: c.carry_out(text, gate, is_feedback=is_feedback), text * typed)

    def _show_queued(self) -> None:
        self._queued_view.show(self._queued)
        self.prompt.has_queued = bool(self._queued)

    def on_prompt_queued_wanted(self) -> None:
        if self._queued:
            self.on_drafted(Drafted("\n".join(self._queued)))
            self._queued = []
            self._show_queued()

    def pick(self, usage: str) -> None:
        """From the palette: a command that needs more than its name goes to the prompt."""
        name, _, rest = usage.partition(" ")
        if rest and not rest.startswith("["):
            self.prompt.insert(f"{name} ", (0, 0))
            self.prompt.focus()
        else:
            self.action_command(name)

    def action_escape(self) -> None:
        if self.prompt.close_menu() or self.step_back():
            return
        if self._is_feedback:
            self._is_feedback, self._gate_wants_focus = False, True
        elif gate := self.gate.asking:
            self.on_gate_wanted(Gate.Wanted(gate, "later"))
        elif self.driver.busy and self.status.is_busy:
            self._stop()
        elif (commands := self.driver.commands) and commands.answering:
            commands.answering = False
            self.panes.conversation.tell("Set aside. /spine show goes on with it.")
        self._show_hints()

    def interrupt(self) -> bool:
        """Ctrl+C stops the work, or else clears the draft. False when there is neither."""
        if self.status.is_busy:
            self._stop()
        elif self.prompt.text:
            self.prompt.clear()
        else:
            return False
        return True

    def _stop(self) -> None:
        self.on_prompt_queued_wanted()
        self.status.busy("stopping")
        self.driver.cancel()

    def action_help(self) -> None:
        offered = self.driver.commands.offered if self.driver.commands else {}
        self.panes.open_evidence("Help", help_page(self.active_bindings.values(), offered))

    def action_edit_draft(self) -> None:
        try:
            written = edit_text(self.app, "message.md", self.prompt.text.encode(errors="replace"))
        except SpineError as error:
            self.panes.conversation.error(error)
            return
        self.prompt.clear()
        self.prompt.add(written.decode("utf-8-sig", errors="replace").rstrip())

    def action_show_request(self) -> None:
        nothing = plain("Nothing has been sent to a model yet.")
        body = evidence.of_request(self._request) if self._request else nothing
        self.panes.open_evidence("Last request", body)

    def action_search(self) -> None:
        from spine_tui.tui.screens.search import SearchScreen

        async def search(commands: "Commands") -> None:
            if path := await shown(self.app, SearchScreen(commands.session.search)):
                self.prompt.add(f"@{path} ")

        self.driver.start_aside(search)
