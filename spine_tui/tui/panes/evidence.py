"""What lies behind a row or a cell. It takes the conversation's place until Esc."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import message
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from spine_tui.events import recorded as ev
from spine_tui.events.live import Asking
from spine_tui.llm.provider import Message
from spine_tui.service.history.details import details
from spine_tui.service.history.history import History, Receipt
from spine_tui.tui.panes.diff import render_diff
from spine_tui.tui.text import ALERT, BAD, GOOD, MUTED, lines, one_line, plain


@dataclass
class EvidenceWanted(message.Message):
    event: ev.Recorded


class Evidence(VerticalScroll):
    BORDER_SUBTITLE = "f6 copies · esc returns"

    def __init__(self) -> None:
        self._body, self.text = Static(), ""
        super().__init__(self._body)

    def show(self, title: str, body: Content) -> None:
        self.border_title = one_line(title)
        self._body.update(body)
        self.text = body.plain
        self.scroll_home(animate=False)


async def of_event(event: ev.Recorded, history: History) -> Content:
    if isinstance(event, ev.ReceiptWritten):
        return of_receipt(await history.replay(event))
    if isinstance(event, ev.ModelReplied):
        sent = _sent(event.messages, event.dropped)
        return lines(plain(event.headline), *sent, *_section("reply", event.text))
    if isinstance(event, ev.CandidateJudged) and event.diff:
        return lines(plain(event.headline), Content(), render_diff(event.diff))
    return plain(await details(history.log, event))


def of_receipt(replay: Receipt) -> Content:
    written, outcome = replay.written, replay.outcome
    facts = {
        "tool": str(written.receipt.get("tool")),
        "effect": written.effect,
        "disposition": f"{written.disposition}: {written.reason}",
        "rationale": str(written.receipt.get("rationale")),
        "posture": str(written.receipt.get("posture")),
        "outcome": outcome.summary if outcome else "it did not run",
    }
    verdict = plain("✓ the same decision and hash", GOOD)
    if replay.differences:
        verdict = plain("✗ " + "; ".join(replay.differences), BAD)
    return lines(
        plain(written.subject, "bold"),
        plain(written.hash, MUTED),
        *(plain(f"{name:<12}", MUTED) + plain(value) for name, value in facts.items()),
        plain(f"{'replay':<12}", MUTED) + verdict,
        *_section("output", outcome.output if outcome else ""),
    )


def of_cell(grid: ev.GridUpdated, row: ev.GridRow, chosen: int) -> Content:
    shown = [plain(f"{row.target.label if row.target else row.label}: {row.belief:.0%}", "bold")]
    pairs = list(zip(grid.columns, row.cells, strict=False))
    for index in sorted(range(len(pairs)), key=lambda index: index != chosen):
        column, cell = pairs[index]
        if index == chosen or cell.mark != "neutral":
            shown += _section(f"{column}: {cell.mark}", cell.evidence or "no evidence either way")
    return lines(*shown)


def of_request(asking: Asking) -> Content:
    count = f"{'' if asking.exact else 'At most '}{asking.tokens:,} of {asking.window:,} tokens."
    begun = _section("the reply, begun for the model", asking.begin)
    return lines(plain(count), *_sent(asking.messages, asking.dropped), *begun)


def _sent(messages: Sequence[Message], dropped: Sequence[str]) -> list[Content]:
    cuts = [plain(cut, ALERT) for cut in dropped] or [plain("Nothing was dropped.", MUTED)]
    return [*cuts, *(line for m in messages for line in _section(m.role, m.content))]


def _section(heading: str, text: str) -> list[Content]:
    return [Content(), plain(heading, f"bold {MUTED}"), plain(text)] if text else []
