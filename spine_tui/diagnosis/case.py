"""One case, as the fold of its events. Pure: no clock, no files, no model."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from spine_tui.diagnosis.wording import Polarity, has_detail, outcome_of_fix, polarity
from spine_tui.events import cases as ev
from spine_tui.events.recorded import GridUpdated, Recorded


@dataclass
class Cause:
    number: int
    text: str
    source_id: str
    prompted_by: int | None = None
    upstream_of: int | None = None
    traced: bool = False  # the model was asked what lies behind it
    questioned: bool = False  # the model was asked how to test it
    word: ev.CauseAdded | ev.CauseRuledOut | None = None  # the person's last on it


@dataclass
class Evidence:
    number: int
    kind: ev.Kind
    question: str
    asked_id: str
    command: str = ""
    cause: int | None = None
    tokens: int = 0
    answer: str | None = None
    answer_id: str | None = None
    answered_at: int = 0  # its place in the ledger
    source: str = "you"
    polarity: Polarity = "unknown"
    mined: bool = False  # the model was asked what causes it suggests
    weights: dict[int, float] = field(default_factory=dict)
    corrections: dict[int, ev.CellCorrected] = field(default_factory=dict)

    @property
    def descriptive(self) -> bool:
        if self.answer is None or self.polarity == "unknown":
            return False
        return self.source == "probe" or has_detail(self.answer)


@dataclass
class Candidate:
    """A question that could be asked."""

    kind: ev.Kind
    text: str
    command: str = ""
    chances: dict[int, float] = field(default_factory=dict)  # of a yes, by cause
    about: int | None = None
    cost: float = 1.0  # one question to a person


@dataclass
class Case:
    id: str = ""
    symptom: str = ""
    opened_id: str = ""
    causes: dict[int, Cause] = field(default_factory=dict)
    evidence: dict[int, Evidence] = field(default_factory=dict)
    candidates: dict[str, Candidate] = field(default_factory=dict)
    listings: int = 0  # times that the model was asked for a list of causes
    listed_at: int = 0  # how much evidence there was the last time
    closed: ev.CaseClosed | None = None
    grid_id: str | None = None  # the grid as it was last recorded
    closed_id: str | None = None  # kept when it reopens, for the next closing to supersede

    @classmethod
    def of(cls, events: Iterable[Recorded]) -> "Case | None":
        """The last case among them, since a task may open several."""
        case = None
        for event in events:
            case = cls() if isinstance(event, ev.Opening) else case
            if case:
                case.apply(event)
        return case

    @property
    def pending(self) -> Evidence | None:
        return next((item for item in self.evidence.values() if item.answer is None), None)

    @property
    def answered(self) -> list[Evidence]:
        return [item for item in self.evidence.values() if item.answer is not None]

    def asked(self, *kinds: ev.Kind) -> list[Evidence]:
        return [item for item in self.evidence.values() if item.kind in kinds]

    @property
    def next_cause(self) -> int:
        return max(self.causes, default=0) + 1

    @property
    def next_question(self) -> int:
        return max(self.evidence, default=0) + 1

    def apply(self, event: Recorded) -> None:
        """A casebook may come from anyone, so an event that names nothing known is passed over."""
        match event:
            case ev.Opening():
                self.id, self.symptom, self.opened_id = event.work_id, event.symptom, event.id
                if event.tried:
                    self.evidence[1] = tried = Evidence(1, "tried", "What was tried?", event.id)
                    tried.answer, tried.polarity, tried.mined = event.tried, "text", True
            case ev.CausesProposed():
                self._add_causes(event)
            case ev.CauseAdded():
                added = Cause(event.cause, event.text, event.id)
                self.causes.setdefault(event.cause, added).word = event
                self._rethink()
            case ev.CauseRuledOut() if cause := self.causes.get(event.cause):
                cause.word = event
                self._rethink()
            case GridUpdated():
                self.grid_id = event.id
            case ev.CaseClosed():
                self.closed, self.closed_id = event, event.id
            case _:
                self._apply_to_evidence(event)

    def _add_causes(self, event: ev.CausesProposed) -> None:
        for n, text in enumerate(event.causes, event.first):
            self.causes[n] = Cause(n, text, event.id, event.prompted_by, event.upstream_of)
        if event.prompted_by in self.evidence:
            self.evidence[event.prompted_by].mined = True
        elif event.upstream_of in self.causes:
            self.causes[event.upstream_of].traced = True
        else:
            self.listings, self.listed_at = self.listings + 1, len(self.answered)

    def _apply_to_evidence(self, event: Recorded) -> None:
        match event:
            case ev.AnswersPredicted():
                if event.about in self.causes:
                    self.causes[event.about].questioned = True
                if event.question:
                    kind: ev.Kind = "probe" if event.command else "closed"
                    fresh = Candidate(kind, event.question, event.command, about=event.about)
                    self.candidates.setdefault(event.question, fresh).chances.update(event.chances)
            case ev.QuestionAsked(question=number):
                self._rethink()
                self.evidence[number] = Evidence(
                    number,
                    event.kind,
                    event.text,
                    event.id,
                    event.command,
                    event.cause,
                    event.tokens,
                )
            case ev.QuestionAnswered() if item := self.evidence.get(event.question):
                item.answer, item.answer_id, item.source = event.text, event.id, "you"
                read = outcome_of_fix if item.kind == "fix" else polarity
                item.polarity, item.mined, item.answered_at = read(event.text), False, event.seq
                item.weights, item.corrections = {}, {}  # they were about another answer
                self._rethink()
            case ev.ProbeAnswered() if item := self.evidence.get(event.question):
                item.answer, item.answer_id, item.source = event.text, event.id, "probe"
                item.polarity, item.answered_at = "text" if event.ran else "unknown", event.seq
            case ev.EvidenceWeighed() if item := self.evidence.get(event.question):
                item.weights.update(event.weights)
            case ev.CellCorrected() if item := self.evidence.get(event.question):
                item.corrections[event.cause] = event
                self._rethink()

    def _rethink(self) -> None:
        """After a correction the question in hand may no longer be the best one."""
        self.closed = None
        if pending := self.pending:
            del self.evidence[pending.number]
