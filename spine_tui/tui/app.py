"""The app only wires things together: keys in, a screen, a theme and a clean way out."""

import asyncio
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme

from spine_tui.errors import SpineError
from spine_tui.service.options import Options
from spine_tui.tui import clipboard, memory, themes
from spine_tui.tui.frame import WIDE, Frame
from spine_tui.tui.hangup import TerminalDriver, discard_failed_writes, end_with_the_terminal
from spine_tui.visible import visible

if TYPE_CHECKING:
    from spine_tui.tui.screens.main import MainScreen

_MAIN_SCREEN = "spine_tui.tui.screens.main"


class SpineApp(App[None]):
    TITLE = "spine-tui"
    CSS_PATH = "frame.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    ESCAPE_TO_MINIMIZE = False  # Esc has an order of its own
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "ctrl+q", "quit", "Quit", priority=True, id="quit", tooltip="Quit. Work can be resumed"
        ),
    ]
    main: "MainScreen"

    def __init__(self, options: Options, *, task: str = "", casebook: Path | None = None) -> None:
        super().__init__(TerminalDriver)
        self._options, self._first_task, self._casebook = options, task, casebook
        usable, self._theme_problems = themes.load_themes()
        for theme in usable:
            self.register_theme(theme)
        chosen = themes.CHOSEN.read()
        self.theme = chosen if chosen in self.available_themes else themes.DEFAULT

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"muted": "auto 60%"}

    def get_default_screen(self) -> Screen[None]:
        return Frame()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        builtin = {command.title: command for command in super().get_system_commands(screen)}
        if screen is getattr(self, "main", None) and (commands := self.main.driver.commands):
            for usage, summary in commands.offered.items():
                if summary not in builtin:
                    yield SystemCommand(
                        _literal(summary or usage), _literal(usage), partial(self.main.pick, usage)
                    )
        yield from builtin.values()

    async def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        for problem in self._theme_problems:
            self.notify(problem, severity="warning", markup=False, timeout=20)
        frame = self.screen
        assert isinstance(frame, Frame)
        if _MAIN_SCREEN in sys.modules:
            await self._leave_frame(frame)
        else:
            self.call_after_refresh(self.run_worker, self._import_the_rest(frame))
        if not self.is_headless:
            self._watching = asyncio.create_task(end_with_the_terminal(self.exit))

    def make_main(self, task: str) -> "MainScreen":
        from spine_tui.tui.screens.main import MainScreen

        self.main = MainScreen(self._options, task)
        return self.main

    def _first_screen(self) -> Screen[None]:
        if self._casebook:
            from spine_tui.tui.screens.casebook import CasebookScreen

            return CasebookScreen(self._casebook, self.make_main)
        return self.make_main(self._first_task)

    async def _import_the_rest(self, frame: Frame) -> None:
        await asyncio.to_thread(import_module, _MAIN_SCREEN)
        self.call_later(self._leave_frame, frame)

    async def _leave_frame(self, frame: Frame) -> None:
        """Keys queue up behind this call, so none is lost between the two screens."""
        await self.push_screen(self._first_screen())
        if not self._casebook:
            self.main.set_focus(self.main.prompt)
            for event in frame.typed:
                self.main.prompt.post_message(event)

    def announce(self, text: str) -> None:
        """The bell, and a desktop notification from a terminal that knows OSC 9."""
        self.bell()
        if isinstance(self._driver, TerminalDriver):
            self._driver.write(f"\x1b]9;spine-tui: {' '.join(visible(text).split())}\x1b\\")

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        if not self.is_headless:
            self.run_worker(partial(clipboard.copy, text), group="copy", thread=True)

    def action_help_quit(self) -> None:
        if not (self.screen is getattr(self, "main", None) and self.main.interrupt()):
            super().action_help_quit()

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != themes.CHOSEN.read():
            with suppress(SpineError):
                themes.CHOSEN.write(theme.name)

    @property
    def has_a_task(self) -> bool:
        """In its conversation."""
        return hasattr(self, "main") and self.main.panes.gates.latest_task is not None

    def run_to_end(self) -> int:
        discard_failed_writes()
        memory.manage()
        self.run()
        return self.return_code or 0


def _literal(text: str) -> str:
    """The palette reads markup, and a command may be the user's own."""
    return visible(text).replace("[", "\\[")
