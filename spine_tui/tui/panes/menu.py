"""What stands right above the prompt: the completion menu, and messages that wait their turn."""

from collections.abc import Sequence

from textual.widgets import Static

from spine_tui.tui.panes.prompt import Prompt
from spine_tui.tui.text import ACTIVE, ALERT, MUTED, lines, one_line, plain, row

_ROWS = 6
_QUEUED_ROWS = 3


class Menu(Static):
    def show(self, prompt: Prompt) -> None:
        chosen, width = prompt.choice or 0, self.screen.size.width - 4
        first = max(0, chosen - _ROWS + 1)
        names, shown = prompt.menu[first : first + _ROWS], []
        cells = min(width * 2 // 3, max((len(name) for name in names), default=0) + 2)
        for index, name in enumerate(names, first):
            left = one_line(name, ACTIVE).truncate(cells, ellipsis=True, pad=True)
            left += one_line(prompt.offers[name[0]].get(name[1:], ""), MUTED)
            is_last = index == first + _ROWS - 1 and prompt.menu[index + 1 :]
            line = row(left, plain("tab" if index == chosen else "↓" * bool(is_last), MUTED), width)
            shown.append(line.stylize_before("on $primary 25%") if index == chosen else line)
        self.update(lines(*shown))
        self.display = bool(shown)


class Queued(Static):
    def show(self, messages: Sequence[str]) -> None:
        mark, width = plain("queued · ↑ edits", ALERT), self.screen.size.width - 4
        rows = (row(plain("› ", ACTIVE) + one_line(text), mark, width) for text in messages)
        self.update(lines(*[*rows][-_QUEUED_ROWS:]))
        self.display = bool(messages)
