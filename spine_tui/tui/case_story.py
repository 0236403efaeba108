"""How a diagnosis reads in the conversation and on the timeline."""

from textual.content import Content

from spine_tui.events import cases
from spine_tui.events.recorded import Recorded
from spine_tui.tui.text import ACTIVE, ALERT, GOOD, MUTED, lines, plain, typed

_STEPS = ("orient", "causes", "questions", "fix", "confirmed")


def case_entry(event: Recorded) -> Content | None:
    match event:
        case cases.CaseEscalated():
            return plain("▸ the task keeps failing, so a case is opened", MUTED)
        case cases.CausesProposed() if event.causes:
            numbered = enumerate(event.causes, event.first)
            return lines(*(plain(f"▸ C{number} {text}", MUTED) for number, text in numbered))
        case cases.QuestionAsked() if event.kind != "tried":
            command = [plain(f"$ {event.command}", MUTED)] if event.command else []
            return lines(Content(), plain(event.headline, "bold"), *command)
        case cases.QuestionAnswered() if not event.supersedes:
            return typed(event.text)
        case cases.ProbeAnswered() if not event.ran:
            return plain(f"▸ {event.headline}", MUTED)
        case cases.CaseClosed():
            glyph, style = ("✓", GOOD) if event.status == "confirmed" else ("○", ALERT)
            return lines(Content(), plain(f"{glyph} {event.headline}", style))
        case (
            cases.QuestionAnswered()
            | cases.CauseAdded()
            | cases.CauseRuledOut()
            | cases.CellCorrected()
        ):
            return typed(event.headline)
    return None


class CaseSteps:
    def __init__(self, work_id: str) -> None:
        self.work_id = work_id
        self._at, self._questions, self._unresolved = 1, 0, False

    def apply(self, event: Recorded) -> None:
        if isinstance(event, cases.QuestionAsked):
            self._at, self._unresolved = 3 if event.kind == "fix" else 2, False
            self._questions = event.question
        elif isinstance(event, cases.CaseClosed):
            self._unresolved = event.status == "unresolved"
            self._at = self._at if self._unresolved else len(_STEPS)

    @property
    def steps(self) -> list[tuple[str, str, str]]:
        """Each has a glyph, a name and a style."""
        names = [*_STEPS]
        names[2] += f" {self._questions}" if self._questions else ""
        steps = [("✓", name, GOOD) for name in names[: self._at]]
        for name in names[self._at : self._at + 1]:
            stuck = ("○", f"{name}: unresolved", ALERT)
            steps.append(stuck if self._unresolved else ("●", name, ACTIVE))
        return steps + [("○", name, MUTED) for name in names[self._at + 1 :]]
