"""The review screen: the waiting change by file and hunk, each to keep or drop."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, OptionList, Static

from spine_tui.errors import SpineError
from spine_tui.service.tasks.hunks import Hunk
from spine_tui.tui.editor import open_in_editor
from spine_tui.tui.story.diff import diff_lines, side_by_side, size_of
from spine_tui.tui.text import BAD, GOOD, MUTED, lines, one_line, plain


class ReviewScreen(Screen[frozenset[int] | None]):
    """Ends with the hunks to drop, if that has changed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_hunk", "Keep/drop", id="keep_hunk"),
        Binding(
            "enter", "apply", "Apply", priority=True, id="apply", tooltip="Runs the checks again"
        ),
        Binding("s", "sides", "Side by side", id="sides"),
        Binding("e", "edit", "Editor", id="edit"),
        Binding("c", "copy_hunk", "Copy", id="copy_hunk"),
        Binding("escape", "dismiss", "Back", id="back"),
    ]

    def __init__(self, hunks: list[Hunk], root: Path) -> None:
        super().__init__()
        self._hunks, self._root = hunks, root
        self._at_first = frozenset(hunk.number for hunk in hunks if not hunk.kept)
        self._dropped = self._at_first
        self._side_by_side = False
        self._list = OptionList(*map(self._label, hunks), markup=False)
        self._diff = Static()

    def compose(self) -> ComposeResult:
        self._list.border_title = "Review"
        yield from (self._list, VerticalScroll(self._diff, id="preview"))
        yield Footer(compact=True, show_command_palette=False)

    @property
    def _hunk(self) -> Hunk:
        return self._hunks[self._list.highlighted or 0]

    def on_option_list_option_highlighted(self) -> None:
        self._show()

    def on_resize(self) -> None:
        self._show()

    def action_toggle_hunk(self) -> None:
        self._dropped ^= {self._hunk.number}
        self._list.replace_option_prompt_at_index(self._hunk.number, self._label(self._hunk))

    def action_apply(self) -> None:
        self.dismiss(None if self._dropped == self._at_first else self._dropped)

    def action_sides(self) -> None:
        self._side_by_side = not self._side_by_side
        self._show()

    def action_edit(self) -> None:
        try:
            open_in_editor(self.app, self._root / self._hunk.path, self._hunk.line)
        except SpineError as error:
            self.notify(str(error), severity="error", markup=False)

    def action_copy_hunk(self) -> None:
        self.app.copy_to_clipboard(self._hunk.diff)
        self.notify("Copied.")

    def _show(self) -> None:
        diff, width = self._hunk.diff, max(20, self.size.width - 5)
        self._diff.update(lines(*(side_by_side if self._side_by_side else diff_lines)(diff, width)))

    def _label(self, hunk: Hunk) -> Content:
        state = plain("✗ drop ", BAD) if hunk.number in self._dropped else plain("✓ keep ", GOOD)
        return state + one_line(hunk.path) + plain(f":{hunk.line}  {size_of(hunk.diff)}", MUTED)
