"""How a diagnosis reads in the conversation."""

from spine_tui.events import cases
from spine_tui.events.recorded import Recorded
from spine_tui.tui.story import entries
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.text import ACTIVE, ALERT, GOOD, MUTED, counted, lines, one_line, plain


def case_entry(event: Recorded) -> Entry | None:
    match event:
        case cases.CaseOpened():
            said = entries.from_user(f"/spine {event.symptom}")
            if event.tried:  # the Grid has a column for it, and the first question is Q2
                tried = plain(f"Q1 Already tried: {event.tried}", MUTED)
                said = entries.stacked(said, entries.paragraph(tried, "·", MUTED))
                said.apart = True
            return said
        case cases.CaseEscalated():
            return entries.paragraph(plain("The fixes keep failing, so causes are weighed.", MUTED))
        case cases.CausesProposed() if event.causes:
            numbered = enumerate(event.causes, event.first)
            causes = (plain(f"C{number} ", MUTED) + plain(text) for number, text in numbered)
            heading = "Possible causes" if event.first == 1 else "Also possible"
            return entries.paragraph(lines(plain(heading, MUTED), *causes), "○", MUTED)
        case cases.QuestionAsked() if event.kind != "tried":
            command = [plain(f"$ {event.command}", MUTED)] if event.command else []
            return entries.paragraph(lines(plain(event.headline, "bold"), *command), "?", ACTIVE)
        case cases.QuestionAnswered() if not event.supersedes:
            return entries.from_user(event.text)
        case cases.ProbeAnswered() if not event.ran:
            return entries.step("○", MUTED, one_line(f"Not run: {event.text}", MUTED))
        case cases.ProbeAnswered():
            first, *rest = event.text.split("\n")
            size = counted(len(rest) + 1, "line") * bool(rest)
            return entries.step("✓", GOOD, one_line(first), size, entries.literal(event.text))
        case cases.CaseClosed():
            glyph, style = ("✓", GOOD) if event.status == "confirmed" else ("○", ALERT)
            return entries.paragraph(plain(event.headline, style), glyph, style)
        case (
            cases.QuestionAnswered()
            | cases.CauseAdded()
            | cases.CauseRuledOut()
            | cases.CellCorrected()
        ):
            return entries.from_user(event.headline)
    return None
