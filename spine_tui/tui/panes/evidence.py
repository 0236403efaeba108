"""What lies behind a row or a cell. It takes the conversation's place until Esc."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from textual import message
from textual.content import Content

from spine_tui.events import recorded as ev
from spine_tui.events.live import Asking
from spine_tui.service.history.details import details
from spine_tui.service.history.history import History, Receipt
from spine_tui.tui.panes.transcript import Transcript
from spine_tui.tui.story import entries
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.story.story import Story
from spine_tui.tui.text import ALERT, BAD, GOOD, MUTED, lines, one_line, plain

_RULINGS = {"allow": "allowed", "escalate": "you were asked", "deny": "refused"}
_MARKS = {"supports": "points here", "contradicts": "points away", "neutral": "says nothing"}


@dataclass
class EvidenceWanted(message.Message):
    title: str
    fetch: Callable[[History], Awaitable[Sequence[Entry]]]


class Evidence(Transcript):
    KEYS = "f6 copies · esc returns"

    def open(self, title: str, body: Sequence[Entry]) -> None:
        self.border_title, story = one_line(title), Story()
        story.entries += body
        self.show(story, from_top=True)

    def action_move(self, step: int) -> None:
        if any(entry.unfolded for entry in self.story.entries):
            super().action_move(step)
        else:
            self.scroll_rows(step)


def of_event(event: ev.Recorded) -> EvidenceWanted:
    async def fetch(history: History) -> list[Entry]:
        return [entries.literal(await details(history.log, event))]

    return EvidenceWanted(f"#{event.seq} {event.headline}", fetch)


def of_receipt(replay: Receipt) -> Entry:
    written, outcome = replay.written, replay.outcome
    facts = {
        "effect": f"{written.effect}, by {str(written.receipt.get('tool')).partition(':')[0]}",
        "ruling": f"{_RULINGS[written.disposition]}: {written.reason}",
        "posture": str(written.receipt.get("posture")),
        "outcome": outcome.summary if outcome else "it did not run",
        "receipt": f"#{written.seq}, {written.hash[:16]}",
    }
    verdict = plain("✓ the rules give the same decision and hash again", GOOD)
    if replay.differences:
        verdict = plain("✗ " + "; ".join(replay.differences), BAD)
    shown = lines(
        plain(written.subject, "bold"),
        *(plain(f"{name:<9}", MUTED) + plain(value) for name, value in facts.items()),
        plain(f"{'replay':<9}", MUTED) + verdict,
        *_section("output", outcome.output if outcome else ""),
    )
    return entries.paragraph(shown)


def of_cell(grid: ev.GridUpdated, row: ev.GridRow, chosen: int) -> Content:
    label = row.target.label if row.target else row.label
    shown = [plain(f"{label}: {row.belief:.0%} likely", "bold")]
    pairs = list(zip(grid.columns, row.cells, strict=False))
    for index in sorted(range(len(pairs)), key=lambda index: index != chosen):
        column, cell = pairs[index]
        if index == chosen or cell.mark != "neutral":
            heading = f"{column}: {_MARKS[cell.mark]}"
            shown += _section(heading, cell.evidence or "no evidence either way")
    return lines(*shown)


def of_request(asking: Asking) -> list[Entry]:
    count = f"{'' if asking.exact else 'At most '}{asking.tokens:,} of {asking.window:,} tokens."
    cuts = [plain(cut, ALERT) for cut in asking.dropped] or [plain("Nothing was dropped.", MUTED)]
    said: list[tuple[str, str]] = [(message.role, message.content) for message in asking.messages]
    said.append(("the prefilled start of the reply", asking.prefill))
    parts = (lines(*_section(role, text)[1:]) for role, text in said if text)
    return [*map(entries.paragraph, (lines(plain(count), *cuts), *parts))]


def _section(heading: str, text: str) -> list[Content]:
    return [Content(), plain(heading, f"bold {MUTED}"), plain(text)] if text else []
