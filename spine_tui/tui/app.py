"""The app only wires things together: keys in, a screen, a theme and a clean way out."""

import asyncio
import signal
from pathlib import Path
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.theme import Theme

from spine_tui.service.session import Options
from spine_tui.tui import themes
from spine_tui.tui.desk import Desk


class SpineApp(App[None]):
    TITLE = "spine-tui"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]  # noqa: RUF012
    ESCAPE_TO_MINIMIZE = False  # Esc has an order of its own
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+q", "quit", "Quit", priority=True, id="quit", tooltip="Work can be resumed"),
    ]

    def __init__(self, options: Options, *, task: str = "", casebook: Path | None = None) -> None:
        super().__init__()
        self.desk = Desk(options, task, casebook)
        for theme in themes.bundled_themes():
            self.register_theme(theme)
        chosen = themes.chosen_theme()
        self.theme = chosen if chosen in self.available_themes else themes.DEFAULT

    def get_default_screen(self) -> Desk:
        return self.desk

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        if not self.is_headless:
            for ending in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(ending, self.exit)

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != themes.chosen_theme():
            themes.remember_theme(theme.name)

    def run_to_end(self) -> int:
        self.run()
        return self.return_code or 0
