"""A casebook, read-only: a summary first, and then its story a step at a time."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from spine_tui.errors import SpineError
from spine_tui.service.cases.casebooks import open_casebook
from spine_tui.tui.panes.history import Source
from spine_tui.tui.panes.stepper import Stepper
from spine_tui.tui.screens.reading import ReadingScreen
from spine_tui.tui.story.story import Story
from spine_tui.tui.story.summary import summary
from spine_tui.visible import visible


class CasebookScreen(ReadingScreen):
    AUTO_FOCUS = "Stepper"

    def __init__(self, path: Path, make_main: Callable[[str], Screen[None]]) -> None:
        super().__init__()
        self.stepper = Stepper()
        self._path, self._make_main, self._exits = path, make_main, AsyncExitStack()

    @property
    def home(self) -> Widget:
        return self.stepper

    def compose(self) -> ComposeResult:
        yield from (self.panes, self.finder, self.stepper, self.status)

    async def on_mount(self) -> None:
        try:
            casebook = await self._exits.enter_async_context(open_casebook(self._path))
        except SpineError as error:
            self.app.exit(return_code=1, message=Text(f"error: {visible(str(error))}"))
            return
        self.status.show_text(f"{self._path.name} · read-only")
        self.panes.read_from(Source(casebook.history))
        self.stepper.load(await casebook.events())

    async def on_unmount(self) -> None:
        await self._exits.aclose()

    def on_stepper_moved(self, moved: Stepper.Moved) -> None:
        assert self.panes.source
        self.panes.replay(moved.events, with_hints=False)
        self.panes.read_from(Source(self.panes.source.history, moved.events[-1].seq + 1))
        if moved.is_summary:
            story = Story()
            story.entries += summary(moved.events)
            story.result = self.panes.conversation.story.result
            self.panes.conversation.show(story, from_top=True)

    def action_take_up(self) -> None:
        self.app.push_screen(self._make_main(f"/open {self._path.absolute()}"))
