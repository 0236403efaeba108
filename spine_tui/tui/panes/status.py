"""The status line: the model, the posture, the sandbox, the context gauge and the current wait."""

import time
from pathlib import PurePath
from typing import TYPE_CHECKING

from textual.content import Content
from textual.widget import Widget

from spine_tui.events.live import Asking, Event, Streamed, Waiting
from spine_tui.events.wording import waiting_for
from spine_tui.policy.effects import Posture
from spine_tui.tui.text import ACTIVE, ALERT, MUTED, duration, one_line, plain, row

if TYPE_CHECKING:
    from spine_tui.process.backends import Confinement

_GAUGE_CELLS = 6
_NEARLY_FULL = 0.75
_MAX_MODEL_NAME, _MAX_RUNNING = 20, 36
_IN_TOKENS = ("reading", "writing", "thinking")


class StatusLine(Widget):
    def __init__(self) -> None:
        super().__init__()
        self._setup: list[tuple[Content, bool]] = []  # each part, and whether it must show
        self._gaps: list[str] = []
        self._asking: Asking | None = None
        self._activity = ""
        self._stage = ""
        self._since = self._began = 0.0  # of this stage, and of all the work
        self._first = self._done = self._total = 0  # of this stage, in tokens or bytes

    def on_mount(self) -> None:
        self.set_interval(0.25, lambda: self._activity and self.refresh())

    def show_setup(self, model: str | None, posture: Posture, confinement: "Confinement") -> None:
        name = PurePath(model).stem if model and model.endswith(".gguf") else model
        shown = one_line(name or "no model", "" if name else ALERT)
        is_unusual = posture != Posture.INTERACTIVE
        self._setup = [
            (shown.truncate(_MAX_MODEL_NAME, ellipsis=True), True),
            (plain(posture, ALERT if is_unusual else MUTED), is_unusual),
            (_sandbox(confinement), not confinement.backend),
        ]
        self._gaps = [gap.brief for gap in confinement.gaps]
        self.refresh()

    def show_text(self, text: str) -> None:
        self._setup, self._gaps = [(one_line(text), True)], []
        self.refresh()

    def forget_request(self) -> None:
        self._asking = None
        self.refresh()

    def present(self, event: Event) -> None:
        if isinstance(event, Asking):
            self._asking = event
        elif isinstance(event, Waiting):
            words = "trying edits" if event.stage == "searching" else waiting_for(event)
            if event.stage == "running":
                words = one_line(words).truncate(_MAX_RUNNING, ellipsis=True).plain
            self.busy(words, event.stage)
            if event.total != self._total or event.done < self._done:  # another prompt or file
                self._first, self._since = event.done, time.monotonic()
            self._done, self._total = event.done, event.total
        elif isinstance(event, Streamed):
            self.busy("thinking" if event.thinking else "writing")
            self._done += 1

    @property
    def is_busy(self) -> bool:
        return bool(self._activity)

    def busy(self, activity: str, stage: str = "") -> None:
        """An empty activity means idle."""
        if not self._activity:
            self._began = time.monotonic()
        if (stage or activity) != self._stage:
            self._stage, self._since = stage or activity, time.monotonic()
            self._first = self._done = self._total = 0
            self.refresh()
        self._activity = activity

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began if self._activity else 0.0

    def _pace(self) -> list[str]:
        seconds = time.monotonic() - self._since
        rate = (self._done - self._first) / seconds if seconds >= 1 else 0
        pace = [f"{rate:.0f} tok/s"] if rate and self._stage in _IN_TOKENS else []
        return pace + [duration(self.elapsed)] * (self.elapsed >= 1)

    def render(self) -> Content:
        left = Content(" · ").join(part for part, _ in self._setup)
        right = []
        if self._activity:
            right.append(one_line(" · ".join([f"● {self._activity}", *self._pace()]), ACTIVE))
        # While something is going on, the gauge and the sandbox's gaps give way on a narrow screen.
        room = self.content_size.width - left.cell_length - sum(p.cell_length + 2 for p in right)
        if room < 0:
            left = Content(" · ").join(part for part, must_show in self._setup if must_show)
        if self._asking and (gauge := _gauge(self._asking)).cell_length < room:
            right.append(gauge)
            room -= gauge.cell_length + 2
        left += _gaps(self._gaps, room)
        return row(left, Content("  ").join(right), self.content_size.width)


def _sandbox(confinement: "Confinement") -> Content:
    if confinement.backend:
        return plain(f"{confinement.backend.name} sandbox", MUTED)
    return plain("no sandbox" if confinement.is_missing else "sandbox off", ALERT)


def _gaps(gaps: list[str], room: int) -> Content:
    """As many as fit, worst first."""
    for count in range(len(gaps), 0, -1):
        text = f": {', '.join(gaps[:count] + ['…'] * (count < len(gaps)))}"
        if len(text) < room:
            return plain(text, ALERT)
    return Content()


def _gauge(asking: Asking) -> Content:
    share = min(1.0, asking.tokens / asking.window)
    filled = max(1, round(share * _GAUGE_CELLS))
    count = f"{'' if asking.exact else '~'}{asking.tokens}/{asking.window // 1024}k"
    style = ALERT if share > _NEARLY_FULL or asking.dropped else MUTED
    return plain(f"ctx {'█' * filled}{'░' * (_GAUGE_CELLS - filled)} {count}", style)
