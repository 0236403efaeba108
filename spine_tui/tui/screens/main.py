"""The main screen: it passes events down to the panes, and the user's intent up to the service."""

import asyncio
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Static

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.brief import KindChosen
from spine_tui.events.cases import CaseOpened
from spine_tui.events.live import Asking
from spine_tui.events.steps import HunksChosen, PlanEdited
from spine_tui.service.cases.casebooks import Casebook, open_casebook
from spine_tui.service.mentions import mentionable
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.tui.commands import Commands, works_any_time
from spine_tui.tui.driver import Driver, Happened, JobEnded
from spine_tui.tui.panes import evidence
from spine_tui.tui.panes.diff import render_diff
from spine_tui.tui.panes.gate import Gate
from spine_tui.tui.panes.history import HistoryPane, Source
from spine_tui.tui.panes.layout import Panes
from spine_tui.tui.panes.prompt import Prompt
from spine_tui.tui.panes.status import StatusLine
from spine_tui.tui.panes.stepper import Stepper
from spine_tui.tui.screens.help import help_text, welcome
from spine_tui.tui.screens.picker import shown
from spine_tui.tui.screens.queue import QueueScreen
from spine_tui.tui.screens.review import ReviewScreen
from spine_tui.tui.text import ACTIVE, MUTED, home_relative, one_line, plain
from spine_tui.visible import visible

_TYPING_PAUSE = 1.0


def _key(key: str, action: str, description: str, tooltip: str, *, show: bool = True) -> Binding:
    name = description.lower().replace(" ", "_")
    return Binding(key, action, description, show, priority=True, id=name, tooltip=tooltip)


class MainScreen(Screen[None]):
    AUTO_FOCUS = "Prompt"
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("escape", "escape", "Cancel", "Close what is open, reject a gate or cancel the work"),
        _key("f1", "command('/help')", "Help", "Keys and commands"),
        _key("f2", "pane('Grid')", "Grid", "Go to the Grid", show=False),
        _key("f3", "pane('Receipts')", "Receipts", "Go to the Receipts", show=False),
        _key("f4", "pane('Ledger')", "Ledger", "Go to the Ledger", show=False),
        _key("f5", "maximise", "Maximise", "Give the focused pane the screen", show=False),
        _key("f6", "copy", "Copy", "Copy the evidence, or the last diff or answer", show=False),
        _key("ctrl+t", "command('/posture')", "Posture", "How much may happen without asking"),
        _key("ctrl+f", "search", "Search", "Search the code and the ledger"),
        _key("ctrl+o", "show_request", "Sent", "What the model was last sent, and what was not"),
        _key("f8", "command('/undo')", "Undo", "Put the last task's files back"),
        _key("f9", "command('/redo')", "Redo", "Reverse the last undo", show=False),
    ]

    def __init__(self, options: Options, task: str, casebook: Path | None) -> None:
        super().__init__()
        self.panes, self.gate = Panes(), Gate()
        self.prompt, self.status = Prompt(), StatusLine()
        self.driver = Driver(options, self, self.panes)
        self.stepper, self._hints = Stepper(), Static(id="hints")
        self._naming = False
        self._first_task = task
        self._casebook = casebook
        self._opened: Casebook | None = None
        self._asked: ev.GateOpened | None = None
        self._request: Asking | None = None
        self._gate_wants_focus = False

    def compose(self) -> ComposeResult:
        yield from (self.panes, self.gate, self._hints, self.prompt, self.stepper, self.status)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._offer_gate)
        if self._casebook:
            self.call_after_refresh(self._open_casebook, self._casebook)
        else:
            self.call_after_refresh(self.driver.start, self._begin)

    async def _begin(self, commands: Commands) -> None:
        session = commands.session
        if not self.panes.conversation.entries.children:
            self.panes.conversation.add(welcome(home_relative(session.project.root)), "-welcome")
        self._show_setup(session)
        self._remap_keys(session.settings.keys)
        self.on_text_area_changed()  # for what was typed while the project opened
        self.prompt.earlier[:0] = await commands.greet()
        if session.model is None and not session.settings.phases:
            while time.monotonic() - self.prompt.typed_at < _TYPING_PAUSE:
                await asyncio.sleep(_TYPING_PAUSE / 4)
            await commands.carry_out("/model")
            self._show_setup(session)
        if (session.project.root / ".git").exists():
            session.search.start(download=False)
        if self._first_task:
            await commands.carry_out(self._first_task)

    def _remap_keys(self, keys: Mapping[str, str]) -> None:
        kinds = (MainScreen, type(self.app), Stepper, ReviewScreen, QueueScreen)
        known = [b.id for kind in kinds for b in kind.BINDINGS if isinstance(b, Binding) and b.id]
        for name in keys.keys() - known:
            text = f"`keys` in your config has no action {name}. There are: {', '.join(known)}."
            self.panes.conversation.error(SpineError(text))
        self.app.set_keymap({name: key.lower().replace(" ", "") for name, key in keys.items()})

    def on_text_area_changed(self) -> None:
        if self.prompt.word.startswith("@") and not self._naming and self.driver.commands:
            self._naming = True
            self._learn_names(self.driver.commands.session.project.root)
        found = self.prompt.completions
        first, *others = found if found and found != [self.prompt.word] else [""]
        self._hints.update(
            one_line(first and f"tab {first}", ACTIVE) + plain("  " + "  ".join(others), MUTED)
        )
        self._hints.set_class(bool(first), "-shown")

    @work(group="names")
    async def _learn_names(self, root: Path) -> None:
        self.prompt.names = [*await asyncio.to_thread(mentionable, root)]
        self.on_text_area_changed()

    def action_copy(self) -> None:
        panes = self.panes
        text = panes.evidence.text if panes.has_class("-evidence") else panes.conversation.result
        if text:
            self.app.copy_to_clipboard(text)
        self.notify("Copied." if text else "There is nothing to copy yet.")

    def _show_setup(self, session: Session) -> None:
        self.status.show_setup(session.model, session.access.posture, session.access.confinement)

    async def _open_casebook(self, path: Path) -> None:
        try:
            casebook = await self.driver.exits.enter_async_context(open_casebook(path))
        except SpineError as error:
            self.app.exit(return_code=1, message=Text(f"error: {visible(str(error))}"))
            return
        self._opened = casebook
        self.add_class("-viewing")
        self.status.show_text(f"{path.name} · read-only")
        self.panes.read_from(Source(casebook.history))
        self.stepper.load(await casebook.events())
        self.stepper.focus()

    def on_stepper_moved(self, moved: Stepper.Moved) -> None:
        assert self.panes.source
        self.panes.replay(moved.events)
        self.panes.read_from(Source(self.panes.source.history, moved.events[-1].seq + 1))

    def action_take_up(self) -> None:
        self.remove_class("-viewing")
        self.prompt.focus()
        if casebook := self._opened:
            self.driver.start(lambda commands: commands.take_up(casebook))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs_project = action == "search" or (action == "command" and parameters != ("/help",))
        return not (needs_project and self.has_class("-viewing"))

    async def on_unmount(self) -> None:
        await self.driver.close()

    def on_happened(self, message: Happened) -> None:
        event, commands = message.event, self.driver.commands
        if isinstance(event, ev.WorkStarted) and event.branch:
            return  # only queued; the queue's own screen follows it
        self.panes.present(event)
        self.status.present(event)
        if isinstance(event, Asking):
            self._request = event
        elif isinstance(event, ev.GateOpened):
            self._asked = event
        elif isinstance(event, ev.Report):
            self._naming = False  # the files may have changed
        elif isinstance(
            event, ev.GateAnswered | ev.StatusChanged | PlanEdited | HunksChosen | KindChosen
        ):
            if self._asked and self._asked.work_id == event.work_id:
                self._close_gate()
        elif isinstance(event, ev.RunStarted) and commands:
            self.run_worker(commands.show_project(), group="history")
        elif isinstance(event, CaseOpened) and commands:
            self.run_worker(commands.note_case(event.work_id), group="history")

    def on_job_ended(self, message: JobEnded) -> None:
        if not self.driver.busy:
            self.status.busy("")
        if commands := self.driver.commands:
            self._show_setup(commands.session)  # the model or the posture may have changed
        answering = commands and commands.answering
        self.prompt.border_title = "Your answer (esc sets the case aside)" if answering else ""
        if error := message.error:
            self.panes.conversation.error(error)
            if not self.prompt.text:
                self.prompt.add(message.draft)
        if self._asked and self._asked is not self.gate.asking and not self.driver.busy:
            self.gate.open(self._asked)
            self._gate_wants_focus, self.gate.waiting_note = True, "…"
            self.add_class("-gated")
            self.app.bell()

    def _offer_gate(self) -> None:
        """The gate takes the keys only from an empty prompt that has been still for a while."""
        if not self.gate.asking or self.gate.has_focus_within:
            return
        if not self.prompt.has_focus:
            self.gate.waiting_note = "Press esc to come back and answer."
        elif self.prompt.text or not self._gate_wants_focus:
            self.gate.waiting_note = "Your draft is kept. Press shift+tab to answer."
        elif time.monotonic() - self.prompt.typed_at > _TYPING_PAUSE:
            self._gate_wants_focus = False
            self.gate.take_focus()

    def _close_gate(self) -> None:
        if self.gate.has_focus_within or self.focused is None:
            self.prompt.focus()
        self.gate.close()
        self._asked, self._gate_wants_focus = None, False
        self.remove_class("-gated")

    def on_gate_answered(self, answered: Gate.Answered) -> None:
        self._close_gate()
        self.prompt.focus()
        self.status.busy("working")
        self.driver.start(lambda c: c.answer_gate(answered.work_id, answered.decision))

    def on_gate_typed(self, typed: Gate.Typed) -> None:
        self.prompt.add(typed.text)
        self.prompt.focus()
        self._gate_wants_focus = True

    def on_gate_wanted(self, wanted: Gate.Wanted) -> None:
        if wanted.what == "later":
            self._close_gate()
            self.panes.conversation.tell("Left for later. /resume asks again.")
        elif wanted.what == "full diff":
            self.panes.open_evidence("Diff", render_diff(wanted.gate.diff))
        else:
            self.action_command("/plan" if wanted.what == "edit" else "/review")

    def on_prompt_submitted(self, submitted: Prompt.Submitted) -> None:
        text = submitted.text.strip()
        if not text:
            return
        if self.gate.asking and not text.startswith("/"):
            self.notify("Answer the question first. Your draft is kept.", markup=False)
        elif self.action_command(text, typed=True):
            self.prompt.load_text(self.prompt.text.removeprefix(submitted.text))

    def action_command(self, text: str, *, typed: bool = False) -> bool:
        """False when it has to wait."""
        carry_out, commands = partial(Commands.carry_out, line=text), self.driver.commands
        if text.lower() == "/help":
            self.panes.open_evidence("Help", help_text(self.active_bindings.values()))
        elif works_any_time(text):
            self.driver.start_aside(carry_out)
        elif typed and commands and commands.steers(text):
            self.driver.start_aside(carry_out, draft=text)
        elif self.driver.busy and self.status.is_busy:
            self.notify("Still working. Esc cancels; your draft is kept.", markup=False)
            return False
        else:
            self.panes.step_back()
            self.status.busy("working")
            self.driver.start(carry_out, draft=text if typed else "")
        return True

    def pick(self, usage: str) -> None:
        """From the palette: a command that needs more than its name goes to the prompt."""
        name, _, rest = usage.partition(" ")
        if rest and not rest.startswith("["):
            self.prompt.insert(f"{name} ", (0, 0))
            self.prompt.focus()
        else:
            self.action_command(name)

    def action_escape(self) -> None:
        if self.panes.step_back():
            return
        if self.maximized:
            self.minimize()
        elif self.panes.has_focus_within:
            (self.gate if self.gate.asking else self.prompt).focus()
        elif self.gate.asking:
            self.gate.escape()
        elif self.driver.busy:
            self.status.busy("cancelling")
            self.driver.cancel()
        elif (commands := self.driver.commands) and commands.answering:
            commands.answering, self.prompt.border_title = False, ""
            self.panes.conversation.tell("Set aside. /spine show goes on with it.")

    def action_pane(self, name: str) -> None:
        self.minimize()
        self.panes.go_to(name)

    def action_maximise(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused and self.panes.has_focus_within:
            pane = self.focused.parent
            self.maximize(pane if isinstance(pane, HistoryPane) else self.focused, container=False)

    def action_show_request(self) -> None:
        nothing = plain("Nothing has been sent to a model yet.")
        body = evidence.of_request(self._request) if self._request else nothing
        self.panes.open_evidence("Last request", body)

    def action_search(self) -> None:
        from spine_tui.tui.screens.search import SearchScreen

        async def search(commands: Commands) -> None:
            if path := await shown(self.app, SearchScreen(commands.session.search)):
                self.prompt.add(f"@{path} ")

        self.driver.start_aside(search)
