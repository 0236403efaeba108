"""The events of a diagnosis. Causes (C1, C2) and questions (Q1, Q2) are numbered within a case.

They are stored data: a released field is never renamed or removed, and a new one has a default.
"""

from typing import Annotated, Literal

from pydantic import Field

from spine_tui.events.recorded import Recorded
from spine_tui.ledger.envelope import Relation

Mark = Literal["supports", "contradicts", "neutral"]
# closed: yes or no. open: a description. probe: a command. fix: did it work? tried: from the start.
Kind = Literal["closed", "open", "probe", "fix", "tried"]
ByCause = tuple[tuple[int, Annotated[float, Field(ge=0, le=1)]], ...]


class Opening(Recorded):
    node_type = "Case"
    template = "{symptom}"
    symptom: str
    tried: str = ""  # fixes that failed; they become Q1


class CaseOpened(Opening):
    by_person = True
    event: Literal["case_opened"] = "case_opened"
    origin: str = ""  # tells the folder that it was opened in, where alone it may run probes


class CaseEscalated(Opening):
    """A task that kept failing opened it."""

    event: Literal["case_escalated"] = "case_escalated"


class CausesProposed(Recorded):
    """They take the next free numbers. Recorded when empty too, so that no step is repeated."""

    node_type = "Cause"
    edges = ((Relation.DERIVED_FROM, "source_id"),)
    event: Literal["causes_proposed"] = "causes_proposed"
    first: int
    causes: tuple[str, ...]
    prompted_by: int | None = None  # a question, whose answer suggested them
    upstream_of: int | None = None  # a cause, which they would explain
    source_id: str | None = None

    @property
    def headline(self) -> str:
        listed = "; ".join(f"C{n} {text}" for n, text in enumerate(self.causes, self.first))
        origin = f" from Q{self.prompted_by}" if self.prompted_by else ""
        origin = f" behind C{self.upstream_of}" if self.upstream_of else origin
        return f"possible causes{origin}: {listed}" if listed else f"no new cause{origin}"


class CauseAdded(Recorded):
    """With the number of a cause that was ruled out, it reopens that cause."""

    node_type = "Cause"
    by_person = True
    template = "you added C{cause} {text}"
    edges = ((Relation.SUPERSEDES, "supersedes"),)
    event: Literal["cause_added"] = "cause_added"
    cause: int
    text: str
    supersedes: str | None = None


class CauseRuledOut(Recorded):
    node_type = "ReviewAction"
    by_person = True
    edges = ((Relation.SUPERSEDES, "supersedes"),)
    event: Literal["cause_ruled_out"] = "cause_ruled_out"
    cause: int
    reason: str = ""
    supersedes: str | None = None

    @property
    def headline(self) -> str:
        return f"you ruled out C{self.cause}" + (f": {self.reason}" if self.reason else "")


class AnswersPredicted(Recorded):
    """A question that could be asked, with the chance of a yes under each cause."""

    node_type = "Prediction"
    event: Literal["answers_predicted"] = "answers_predicted"
    question: str  # empty when the model had nothing new to ask
    chances: ByCause = ()
    about: int | None = None  # the cause that it was written to test
    command: str = ""

    @property
    def headline(self) -> str:
        if not self.question:
            return f"no new question about C{self.about}"
        chances = ", ".join(f"C{cause} {chance:.0%}" for cause, chance in self.chances)
        return f"could ask: {self.question}" + (f" Yes if {chances}" if chances else "")


class QuestionAsked(Recorded):
    node_type = "Question"
    template = "Q{question} {text}"
    edges = ((Relation.DECIDED_BY, "grid_id"),)
    event: Literal["question_asked"] = "question_asked"
    question: int
    kind: Kind
    text: str
    command: str = ""  # of a probe
    cause: int | None = None  # that a fix is for
    bits: float = 0.0  # the information expected of it
    tokens: int = 0  # read and written since the question before
    grid_id: str | None = None


class QuestionAnswered(Recorded):
    node_type = "Evidence"
    by_person = True
    edges = ((Relation.REFERENCES, "asked_id"), (Relation.SUPERSEDES, "supersedes"))
    event: Literal["question_answered"] = "question_answered"
    question: int
    text: str
    asked_id: str | None = None
    supersedes: str | None = None  # the answer that this corrects

    @property
    def headline(self) -> str:
        return f"Q{self.question} {'corrected' if self.supersedes else 'answered'}: {self.text}"


class ProbeAnswered(Recorded):
    node_type = "Evidence"
    edges = ((Relation.REFERENCES, "asked_id"), (Relation.DERIVED_FROM, "outcome_id"))
    event: Literal["probe_answered"] = "probe_answered"
    question: int
    text: str  # the output, or why it did not run
    ran: bool
    asked_id: str | None = None
    outcome_id: str | None = None

    @property
    def headline(self) -> str:
        return f"Q{self.question} {'showed' if self.ran else 'did not run'}: {self.text}"


class EvidenceWeighed(Recorded):
    """How well an answer fits each cause: a half says nothing either way."""

    node_type = "Prediction"
    edges = ((Relation.EVALUATES, "answer_id"),)
    event: Literal["evidence_weighed"] = "evidence_weighed"
    question: int
    weights: ByCause
    answer_id: str | None = None

    @property
    def headline(self) -> str:
        weights = ", ".join(f"C{cause} {weight:.0%}" for cause, weight in self.weights)
        return f"Q{self.question} fits {weights}"


class CellCorrected(Recorded):
    node_type = "ReviewAction"
    by_person = True
    edges = ((Relation.SUPERSEDES, "supersedes"), (Relation.EVALUATES, "grid_id"))
    event: Literal["cell_corrected"] = "cell_corrected"
    cause: int
    question: int
    mark: Mark
    supersedes: str | None = None  # an earlier correction of the same cell
    grid_id: str | None = None

    @property
    def headline(self) -> str:
        verb = "says nothing about" if self.mark == "neutral" else self.mark
        return f"you said that Q{self.question} {verb} C{self.cause}"


class CaseClosed(Recorded):
    """A correction reopens it."""

    node_type = "DecisionTrace"
    template = "{status}: {reason}"
    edges = ((Relation.DECIDED_BY, "grid_id"), (Relation.SUPERSEDES, "supersedes"))
    event: Literal["case_closed"] = "case_closed"
    status: Literal["confirmed", "unresolved"]
    reason: str
    grid_id: str | None = None
    supersedes: str | None = None
