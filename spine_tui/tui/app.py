"""The app only wires things together: keys in, a screen, a theme and a clean way out."""

import asyncio
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme
from textual.widgets import Static

from spine_tui.errors import SpineError
from spine_tui.service.options import Options
from spine_tui.tui import themes
from spine_tui.tui.hangup import TerminalDriver, discard_failed_writes, end_with_the_terminal
from spine_tui.tui.panes.prompt import Prompt
from spine_tui.tui.slash import SLASH_COMMANDS

if TYPE_CHECKING:
    from spine_tui.tui.screens.main import MainScreen

_MAIN_SCREEN = "spine_tui.tui.screens.main"


class Opening(Screen[None]):
    """Takes typing while the rest of the program is imported."""

    def __init__(self) -> None:
        super().__init__()
        self.prompt, self.sent = Prompt(), False

    def compose(self) -> ComposeResult:
        waiting = Static("Starting…", id="starting")
        waiting.border_title = "Conversation"
        yield from (waiting, self.prompt)

    def on_prompt_submitted(self) -> None:
        self.sent = True


class SpineApp(App[None]):
    TITLE = "spine-tui"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]  # noqa: RUF012
    ESCAPE_TO_MINIMIZE = False  # Esc has an order of its own
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+q", "quit", "Quit", priority=True, id="quit", tooltip="Work can be resumed"),
    ]
    main: "MainScreen"

    def __init__(self, options: Options, *, task: str = "", casebook: Path | None = None) -> None:
        super().__init__(TerminalDriver)
        self._main_arguments = options, task, casebook
        usable, self._theme_problems = themes.load_themes()
        for theme in usable:
            self.register_theme(theme)
        chosen = themes.CHOSEN.read()
        self.theme = chosen if chosen in self.available_themes else themes.DEFAULT

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"muted": "auto 60%"}

    def get_default_screen(self) -> Screen[None]:
        return self._make_main() if _MAIN_SCREEN in sys.modules else Opening()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        builtin = {command.title: command for command in super().get_system_commands(screen)}
        if screen is getattr(self, "main", None) and not screen.has_class("-viewing"):
            for each in SLASH_COMMANDS.values():
                if each.summary not in builtin:
                    pick = partial(self.main.pick, each.usage)
                    yield SystemCommand(each.summary, each.usage, pick)
        yield from builtin.values()

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        for problem in self._theme_problems:
            self.notify(problem, severity="warning", markup=False, timeout=20)
        if isinstance(self.screen, Opening):
            self.call_after_refresh(self.run_worker, self._import_main(self.screen))
        if not self.is_headless:
            self._watching = asyncio.create_task(end_with_the_terminal(self.exit))

    def _make_main(self) -> "MainScreen":
        from spine_tui.tui.screens.main import MainScreen

        self.main = MainScreen(*self._main_arguments)
        return self.main

    async def _import_main(self, opening: Opening) -> None:
        await asyncio.to_thread(import_module, _MAIN_SCREEN)
        self.call_later(self._show_main, opening)

    async def _show_main(self, opening: Opening) -> None:
        """Keys queue up behind this call, so none is lost between the two screens."""
        main = self._make_main()
        await self.push_screen(main)
        if not self._main_arguments[2]:
            main.set_focus(main.prompt)
        main.prompt.add(opening.prompt.text)
        if opening.sent:
            main.call_after_refresh(main.on_prompt_submitted, Prompt.Submitted(opening.prompt.text))

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != themes.CHOSEN.read():
            with suppress(SpineError):
                themes.CHOSEN.write(theme.name)

    def run_to_end(self) -> int:
        discard_failed_writes()
        self.run()
        return self.return_code or 0
