"""A scrolling view of entries. Only those on the screen are drawn, however many there are."""

from collections.abc import Awaitable, Callable, Iterator
from itertools import islice
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.selection import Selection
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

from spine_tui.tui.story.entries import Entry
from spine_tui.tui.story.story import Story

Place = tuple[int, int]  # an entry, and a row within it
_FRAME_SECONDS = 1 / 15
_WHEEL_ROWS = 3
_KEPT_STRIPS = 600
_BLANK = Content()


class Transcript(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("home", "jump(False)", show=False),
        Binding("end", "jump(True)", show=False),
        Binding("enter", "unfold", "Open", id="open", tooltip="Open or close the chosen line"),
    ]
    KEYS = "↑↓ choose · enter opens · f6 copies · esc returns"

    class KeysChanged(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.story = Story()
        self.chosen: Entry | None = None
        self.load_earlier: Callable[[], Awaitable[bool]] | None = None  # False at the beginning
        self._top: Place | None = None  # None follows the end
        self._wanted = ""  # by a search
        self._seen = -1  # of the story's changes
        self._is_due = False
        self._rows: list[tuple[Place, Content]] | None = None
        self._strips: dict[int, tuple[Content, Strip]] = {}

    def on_mount(self) -> None:
        self.story.on_change = self._redraw_soon
        self.app.theme_changed_signal.subscribe(self, lambda _: self._restyle())

    def show(self, story: Story, *, from_top: bool = False) -> None:
        self.story, self.chosen, self.load_earlier = story, None, None
        story.on_change = self._redraw_soon
        self._go((0, 0) if from_top else None)

    def prepend(self, earlier: list[Entry]) -> None:
        self.story.entries[:0] = earlier
        self._go(self._top and (self._top[0] + len(earlier), self._top[1]))

    def follow(self) -> None:
        self._go(None)

    @property
    def is_scrolled(self) -> bool:
        return self._top is not None

    @property
    def text(self) -> str:
        return "\n".join(entry.text for entry in self.story.entries)

    def page(self, step: int) -> None:
        self.scroll_rows(step * max(1, self.size.height - 2))

    def scroll_rows(self, step: int) -> None:
        if not (rows := self._visible()):
            return
        top = rows[0][0]
        passed = [*islice(self._from(top, backwards=step < 0), abs(step) + 1)]
        self._go(passed[-1][0])
        if step < 0 and len(passed) <= -step and self.load_earlier:
            self.run_worker(self._load_earlier(), group="earlier")

    async def find(self, wanted: str, step: int) -> bool:
        """The next entry that holds it, or with a step of 0 the nearest, opened at the match."""
        self._wanted, entries = wanted.casefold(), self.story.entries
        self._restyle()
        at = entries.index(self.chosen) + step if self.chosen in entries else len(entries) - 1
        while wanted:
            for index in range(at, len(entries)) if step > 0 else range(at, -1, -1):
                if self._wanted in entries[index].text.casefold():
                    self._show_match(index)
                    return True
            count = len(entries)
            if step > 0 or not await self._load_earlier():
                return False
            at = len(entries) - count - 1
        return True

    def stop_finding(self) -> None:
        self._wanted, self.chosen = "", None
        self._restyle()

    def action_jump(self, to_end: bool) -> None:
        self.chosen = None
        self._go(None if to_end else (0, 0))
        if not to_end:
            self.scroll_rows(-1)

    def action_move(self, step: int) -> None:
        """To the next entry, once the rest of this one has been scrolled through."""
        rows, entries = self._visible(), self.story.entries
        shown = [*dict.fromkeys(entries[index] for (index, _), line in rows if line)][::step]
        if self.chosen not in shown:
            self.chosen = shown[0] if shown else None
        elif self.chosen is not shown[-1]:
            self.chosen = shown[shown.index(self.chosen) + 1]
        else:
            self.scroll_rows(step)
            rows = self._visible()[::step]
            self.chosen = next(entries[index] for (index, _), line in reversed(rows) if line)
        self._redraw()

    def action_unfold(self) -> None:
        if (entry := self.chosen) and entry.unfolded and (rows := self._visible()):
            entry.is_open = not entry.is_open
            index, top = self.story.entries.index(entry), rows[0][0]
            before = sum(place[0] < index for place, _ in rows)
            fits = before and before + len(self._lines(index)) <= self.size.height
            self._go(top if fits else (index, 0))

    def on_click(self, event: events.Click) -> None:
        at, rows = event.get_content_offset(self), self._visible()
        if at and at.y < len(rows) and not self.text_selection:
            self.chosen = self.story.entries[rows[at.y][0][0]]
            self.action_unfold()
            self._redraw()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_resize(self) -> None:
        self._strips.clear()
        self._go(self._top)

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.chosen = self.chosen if has_focus or self._wanted else None
        self._redraw()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        lines = (line.plain.rstrip() for _, line in self._visible())
        picked = selection.extract("\n".join(lines) + "\n" * self.size.height)
        return "\n".join(line.removeprefix("▎ ") for line in picked.split("\n")).rstrip(), "\n"

    def render_line(self, y: int) -> Strip:
        rows = self._visible()
        if y >= len(rows):
            return Strip.blank(self.size.width, self.visual_style.rich_style)
        (index, _), line = rows[y]
        if self.story.entries[index] is self.chosen and line is not _BLANK and not self._wanted:
            line = line.truncate(self.size.width, pad=True).stylize_before("on $primary 20%")
        if (selection := self.text_selection) and (span := selection.get_span(y)):
            line = line.stylize("on $primary 40%", span[0], None if span[1] < 0 else span[1])
        return self._strip(line).apply_offsets(0, y)

    def _strip(self, line: Content) -> Strip:
        if id(line) not in self._strips:
            if len(self._strips) > _KEPT_STRIPS:
                self._strips.clear()
            width, shown = self.size.width, line
            if self._wanted and (at := line.plain.lower().find(self._wanted)) >= 0:
                shown = line.stylize("reverse $text-warning", at, at + len(self._wanted))
            shown = shown.truncate(width, pad=True)
            strips = Visual.to_strips(
                self, shown, width, 1, self.visual_style, apply_selection=False
            )
            self._strips[id(line)] = line, strips[0]  # the line is held, so its id stays its own
        return self._strips[id(line)][1]

    async def _load_earlier(self) -> bool:
        load, self.load_earlier, story = self.load_earlier, None, self.story
        has_more = True
        try:
            has_more = load is not None and await load()
        finally:
            if has_more and story is self.story:
                self.load_earlier = load
        return has_more

    def _show_match(self, index: int) -> None:
        def first_row() -> int | None:
            rows = enumerate(self._lines(index))
            return next((row for row, line in rows if self._wanted in line.plain.casefold()), None)

        entry = self.chosen = self.story.entries[index]
        entry.is_open |= first_row() is None
        above = islice(self._from((index, first_row() or 0), backwards=True), 4)
        self._go([*above][-1][0] if self._lines(index) else (index, 0))

    def _lines(self, index: int) -> list[Content]:
        entries = self.story.entries
        own = entries[index].lines(max(10, self.size.width))
        # A command's output and a turn's cost hang on the entry before them.
        is_apart = index and (entries[index].apart or (entries[index - 1].apart and _is_step(own)))
        return [_BLANK, *own] if own and is_apart else own

    def _from(self, start: Place, *, backwards: bool = False) -> Iterator[tuple[Place, Content]]:
        first, row = start
        for index in range(first, -1, -1) if backwards else range(first, len(self.story.entries)):
            rows = [((index, at), line) for at, line in enumerate(self._lines(index))]
            if index == first:
                rows = rows[: row + 1] if backwards else rows[row:]
            yield from reversed(rows) if backwards else rows

    def _visible(self) -> list[tuple[Place, Content]]:
        if self._rows is None or self._seen != self.story.changes:
            height, self._seen = self.size.height, self.story.changes
            rows = [*islice(self._from(self._top), height + 1)] if self._top else []
            if len(rows) <= height:
                self._top = None if height else self._top
                end = len(self.story.entries) - 1, 10**9
                rows = [*islice(self._from(end, backwards=True), height)][::-1]
            self._rows = rows[:height]
        return self._rows

    def _go(self, top: Place | None) -> None:
        self._top, self._rows = top, None
        self._redraw()

    def _redraw_soon(self) -> None:
        """Once a frame, however many tokens arrive in it."""
        if not self._is_due:
            self._is_due = True
            self.set_timer(_FRAME_SECONDS, self._catch_up)

    def _catch_up(self) -> None:
        self._is_due = False
        self._redraw()

    def _restyle(self) -> None:
        self._strips.clear()
        self._redraw()

    def _redraw(self) -> None:
        self._visible()
        notes = ["↓ more below"] * self.is_scrolled + [self.KEYS] * self.has_focus
        if (subtitle := " · ".join(notes)) != (self.border_subtitle or ""):
            self.border_subtitle = subtitle
            self.post_message(self.KeysChanged())
        self.refresh()


def _is_step(lines: list[Content]) -> bool:
    return bool(lines) and not lines[0].plain.startswith(" ")
