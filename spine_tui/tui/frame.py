"""The empty frame, which is drawn and takes typing while the rest of the program is imported."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from spine_tui.visible import visible

WIDE = 100  # columns
EMPTY = {
    "Timeline": "The steps of each turn will appear here.",
    "Grid": "Likely places or causes will appear here, with the evidence for each.",
    "Receipts": "Changed files, commands and refusals will be listed here.",
    "Ledger": "Each piece of work and each decision will be recorded here.",
}
PANE_KEYS = "f2 Grid  f3 Receipts  f4 Ledger"


class _Box(Widget):
    def __init__(self, name: str, text: str, title: str = "") -> None:
        super().__init__(id=name)
        self.text, self.border_title = text, title

    def render(self) -> Content:
        return Content(self.text)


class Frame(Screen[None]):
    def __init__(self) -> None:
        super().__init__()
        self.typed: list[events.Key | events.Paste] = []
        self._draft = _Box("frame-draft", "")

    def compose(self) -> ComposeResult:
        if self.app.size.width < WIDE:
            yield _Box("frame-page", "")
            yield _Box("frame-line", "Timeline".ljust(self.app.size.width - 35) + PANE_KEYS)
        else:
            side = (_Box(f"frame-{title.lower()}", text, title) for title, text in EMPTY.items())
            yield Horizontal(_Box("frame-talk", "", "Conversation"), Vertical(*side))
        yield self._draft

    def on_key(self, event: events.Key) -> None:
        event.stop().prevent_default()
        self.typed.append(again := events.Key(event.key, event.character))
        again.time = event.time  # its speed tells a paste from typing
        self._echo(event.character or "" if event.is_printable else "")

    def on_paste(self, event: events.Paste) -> None:
        self.typed.append(events.Paste(event.text))
        self._echo(event.text)

    def _echo(self, text: str) -> None:
        self._draft.text += visible(text)
        self._draft.refresh()
