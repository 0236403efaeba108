"""Keeps a reply that is sent again from being shown twice."""

from collections.abc import Callable
from dataclasses import dataclass, field

from spine_tui.llm.provider import Delta, Update


@dataclass
class _Text:
    shown: list[str] = field(default_factory=list)
    to_repeat: str | None = ""  # None once this try has taken another course


class ShownOnce:
    """A new try goes on where the old one broke off. One that differs is only in the Reply."""

    def __init__(self, on_update: Callable[[Update], None]) -> None:
        self._on_update = on_update
        self._by_thinking = {True: _Text(), False: _Text()}

    def start_again(self) -> None:
        for text in self._by_thinking.values():
            text.to_repeat = "".join(text.shown)

    def __call__(self, update: Update) -> None:
        if not isinstance(update, Delta):
            self._on_update(update)
            return
        text = self._by_thinking[update.thinking]
        old = text.to_repeat
        if old is None or not (old.startswith(update.text) or update.text.startswith(old)):
            text.to_repeat = None
            return
        text.to_repeat = old[len(update.text) :]
        if new := update.text[len(old) :]:
            text.shown.append(new)
            self._on_update(Delta(new, update.thinking))
