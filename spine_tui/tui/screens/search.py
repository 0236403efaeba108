"""The search screen: the project's code, or its ledger, as the user types."""

import asyncio
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Input, OptionList, Static

from spine_tui.errors import SpineError
from spine_tui.languages.language import language_of
from spine_tui.recall.memory import Remembered
from spine_tui.recall.results import Hit
from spine_tui.service.search import Search
from spine_tui.tui.story.code import coloured
from spine_tui.tui.text import MUTED, lines, one_line, plain

_HITS = 20
_TYPING_PAUSE = 0.08


class SearchScreen(Screen[str | None]):
    """Ends with the path of the chosen hit."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back", id="back", tooltip="Return to the conversation"),
        Binding("enter", "mention", "Mention", priority=True, id="mention", tooltip="As @file"),
        Binding(
            "tab", "switch", "Code/ledger", priority=True, id="switch", tooltip="What to search"
        ),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self, search: Search) -> None:
        super().__init__()
        self._search = search
        self._in_ledger = False
        self._found: list[Hit] | list[Remembered] = []
        self._query = Input(placeholder="Describe the behaviour, or name it")
        self._list = OptionList(markup=False)
        self._list.can_focus = False
        self._preview, self._notes = Static(), Static(id="notes")

    def compose(self) -> ComposeResult:
        yield from (self._query, self._list, VerticalScroll(self._preview, id="preview"))
        yield from (self._notes, Footer(compact=True))

    def on_mount(self) -> None:
        self._query.border_title = "Search the code"
        self._query.cursor_blink = False
        self._refresh_index()

    def on_input_changed(self) -> None:
        self._look()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if event.option_index < len(self._found):
            self._preview.update(_preview(self._found[event.option_index]))

    def action_move(self, step: int) -> None:
        if self._found:
            self._list.highlighted = ((self._list.highlighted or 0) + step) % len(self._found)

    def action_switch(self) -> None:
        self._in_ledger = not self._in_ledger
        self._query.border_title = f"Search the {'ledger' if self._in_ledger else 'code'}"
        self._look()

    def action_mention(self) -> None:
        hit = self._found[self._list.highlighted or 0] if self._found else None
        if isinstance(hit, Hit):
            self.dismiss(hit.path)

    @work(group="index")
    async def _refresh_index(self) -> None:
        try:
            await self._search.refresh(
                lambda at: self._notes.update(plain(f"{at.stage}: {at.done:,} of {at.total:,}"))
            )
            self._search.start()
            self._look()
        except SpineError as error:
            self._notes.update(plain(str(error)))

    @work(group="search", exclusive=True)
    async def _look(self) -> None:
        await asyncio.sleep(_TYPING_PAUSE)
        query, search = self._query.value, self._search
        try:
            if self._in_ledger:
                self._found = await search.ledger(query, k=_HITS)
            else:
                self._found = await search.code(query, _HITS, refresh=False)
        except SpineError as error:
            self._notes.update(plain(str(error)))
            return
        self._list.set_options([_label(hit) for hit in self._found])
        self._list.highlighted = 0 if self._found else None
        if not self._found:
            self._preview.update(plain("Nothing matches." if query.strip() else "", MUTED))
        self._notes.update(plain(" ".join(search.notes)))


def _label(hit: Hit | Remembered) -> Content:
    if isinstance(hit, Hit):
        return one_line(hit.symbol, "bold") + plain(f" {hit.path}:{hit.line}", MUTED)
    return plain(f"#{hit.position} ", MUTED) + one_line(hit.node.summary)


def _preview(hit: Hit | Remembered) -> Content:
    if isinstance(hit, Remembered):
        neighbours = (plain(f"{n.relation}: {n.node.summary}", MUTED) for n in hit.neighbours)
        return lines(plain(f"{hit.node.type}: {hit.node.summary}"), *neighbours)
    language = language_of(hit.path)
    return coloured(hit.text, language.fence if language else "")
