"""The events that the ledger stores. Work is the fold of these; front ends only present them.

They are stored data: a released field is never renamed or removed, and a new one has a default.
"""

import stat
from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import JsonValue

from spine_tui.checks.results import CheckResult
from spine_tui.events.artifacts import PhaseArtifact, SliceResult, Target
from spine_tui.events.proof import Proof
from spine_tui.events.vocabulary import Answer, Phase, Record, Scope, Status, WorkType
from spine_tui.ledger.envelope import Relation
from spine_tui.llm.provider import Message, Usage
from spine_tui.policy.effects import Disposition, Effect, Posture
from spine_tui.workspace.patch import FileVersions


class Recorded(Record):
    node_type: ClassVar[str]
    by_person: ClassVar[bool] = False
    template: ClassVar[str]  # of the headline, over the fields
    edges: ClassVar[tuple[tuple[Relation, str], ...]] = ()  # with the field that names the node

    event: str
    # The journal fills these in.
    work_id: str = ""
    id: str = ""
    seq: int = 0
    at: str = ""

    @property
    def headline(self) -> str:
        return self.template.format_map(vars(self))

    @property
    def links(self) -> Sequence[tuple[Relation, str | None]]:
        """Edges to the earlier nodes that the event itself names."""
        return [(relation, getattr(self, field)) for relation, field in self.edges]


class WorkStarted(Recorded):
    node_type = "WorkItem"
    by_person = True
    template = "{task}"
    event: Literal["work_started"] = "work_started"
    task: str
    work_type: WorkType
    exact_task: str | None = None  # a saved copy's name, when redaction changed the task
    follows: str | None = None  # the work that this one continues
    branch: str | None = None  # when it works in a worktree of its own
    apart: bool = False  # it leaves the checkout alone, so needs no turn there


class RunStarted(Recorded):
    """Work began or went on, under these conditions."""

    node_type = "Run"
    template = "running, {posture}"
    event: Literal["run_started"] = "run_started"
    model: str | None
    routed: bool = False  # the config chooses the model, phase by phase
    posture: Posture
    check: str | None = None
    exact_check: str | None = None
    attended: bool = False
    sandboxed: bool = False
    apart: bool = False
    budget: float = 0.0  # seconds; 0 when the work may go on while it makes progress
    folder: str = ""  # where in the project the user started
    origin: str = ""  # tells this project folder from a copy that came with a ledger


class PhaseStarted(Recorded):
    node_type = "Phase"
    template = "{phase} started"
    event: Literal["phase_started"] = "phase_started"
    phase: Phase


class PhaseFinished(Recorded):
    node_type = "DecisionTrace"
    template = "{phase}: {summary}"
    event: Literal["phase_finished"] = "phase_finished"
    phase: Phase
    artifact: PhaseArtifact
    summary: str
    passed: bool = True


class Permission(Record):
    """What a permission gate would allow."""

    command: str
    is_check: bool
    patterns: tuple[str, ...] = ()  # what "always" stores for a command that is not a check
    scopes: tuple[Scope, ...]  # the first is the default
    also: tuple[str, ...] = ()  # the linters that are approved with a check
    unconfined: bool = False  # it lets the model's code run where there is no sandbox to be had


class GateOpened(Recorded):
    node_type = "Gate"
    template = "{question}"
    event: Literal["gate_opened"] = "gate_opened"
    kind: Literal["permission", "critic", "objection", "keep", "review", "question"]
    phase: Phase | None
    question: str
    details: tuple[str, ...]
    answers: tuple[Answer, ...] = ("approve", "reject", "rework")
    diff: str = ""
    permission: Permission | None = None


class GateAnswered(Recorded):
    node_type = "ReviewAction"
    by_person = True
    edges = ((Relation.EVALUATES, "gate_id"),)
    event: Literal["gate_answered"] = "gate_answered"
    gate_id: str
    answer: Answer
    feedback: str = ""
    scope: Scope | None = None

    @property
    def headline(self) -> str:
        return f"{self.answer}: {self.feedback}" if self.feedback else self.answer


class Restarted(Recorded):
    node_type = "ReviewAction"
    by_person = True
    template = "restarted from the first phase"
    event: Literal["restarted"] = "restarted"


class Reopened(Recorded):
    """Rejected work comes back to the gate where it was rejected."""

    node_type = "ReviewAction"
    by_person = True
    template = "the rejection was taken back"
    event: Literal["reopened"] = "reopened"


class Rewound(Recorded):
    """The conversation goes on from before this work, and leaves out all that followed it."""

    node_type = "Restore"
    by_person = True
    template = "the conversation was rewound to before this"
    event: Literal["rewound"] = "rewound"


class Cell(Record):
    mark: Literal["supports", "contradicts", "neutral"] = "neutral"
    evidence: str = ""


class GridRow(Record):
    label: str
    belief: float
    cells: tuple[Cell, ...]
    target: Target | None = None
    state: Literal["open", "ruled_out", "confirmed"] = "open"


class GridUpdated(Recorded):
    """Suspects, likeliest first, against the evidence for each. Supersedes the last grid."""

    node_type = "Grid"
    event: Literal["grid_updated"] = "grid_updated"
    columns: tuple[str, ...]
    rows: tuple[GridRow, ...]

    @property
    def headline(self) -> str:
        return f"suspect: {self.rows[0].label}" if self.rows else "no suspect found"


class ReceiptWritten(Recorded):
    """A call, before it runs. `receipt` is the manifest's; the other fields may tighten it."""

    node_type = "Receipt"
    template = "{disposition} {effect}: {subject}"
    event: Literal["receipt_written"] = "receipt_written"
    receipt: dict[str, JsonValue]
    hash: str
    subject: str  # the path or command
    effect: Effect
    disposition: Disposition
    reason: str


class EffectFinished(Recorded):
    node_type = "Outcome"
    template = "{summary}"
    edges = ((Relation.DERIVED_FROM, "receipt_id"),)
    event: Literal["effect_finished"] = "effect_finished"
    receipt_id: str
    ok: bool
    summary: str
    output: str = ""


class FileChanged(Recorded):
    """Written before an edit lands, so that a crash can be undone. None means no such file."""

    node_type = "FileChange"
    event: Literal["file_changed"] = "file_changed"
    path: str
    before: str | None  # SHA-256, and the name of its saved copy
    after: str | None
    by: Literal["edit", "command", "check", "undo"]
    mode: int | None = None  # before: its permissions, with the type of a link or a folder
    after_mode: int | None = None  # where that differs
    new_folder: str | None = None  # the topmost folder made for a new file

    @property
    def is_folder(self) -> bool:
        modes = (self.mode, self.after_mode)
        return all(stat.S_ISDIR(mode) for mode in modes if mode) and any(modes)

    @property
    def headline(self) -> str:
        verb = "create" if self.before is None else "delete" if self.after is None else "change"
        return f"{verb} {self.path} ({self.by})"


class FilesRestored(Recorded):
    node_type = "Restore"
    event: Literal["files_restored"] = "files_restored"
    by: Literal["rollback", "undo", "redo"]
    paths: tuple[str, ...]
    left: tuple[str, ...] = ()  # changed by someone else meanwhile, so not touched

    @property
    def headline(self) -> str:
        done = f"{self.by}: {', '.join(self.paths) or 'no file needed it'}"
        return f"{done}; left alone: {', '.join(self.left)}" if self.left else done


Purpose = Literal["baseline", "new_test", "candidate", "old_tests", "unpatched", "verify"]


class CheckRan(Recorded):
    node_type = "Check"
    event: Literal["check_ran"] = "check_ran"
    purpose: Purpose
    result: CheckResult
    test_timeout: float
    rewrote: tuple[str, ...] = ()  # the project's files that changed while it ran
    fingerprint: str = ""  # of the files that a slow suite ran on, so that it need not run again

    @property
    def headline(self) -> str:
        return f"{self.purpose} check: {describe_result(self.result)}"


def describe_result(result: CheckResult) -> str:
    if result.passed:
        return f"{result.passes} passed" if result.passes else "passed"
    if not result.names_tests:
        return "failed"
    return f"{len(result.failures)} failed, {result.passes} passed"


# Two strategies, as ledgers and `--json` spell them.
TOKEN_SEARCH, DEEP_SEARCH = "branching", "more branching"
_SHOWN_AS = {TOKEN_SEARCH: "token search", DEEP_SEARCH: "deeper token search"}


class AttemptStarted(Recorded):
    node_type = "DecisionTrace"
    event: Literal["attempt_started"] = "attempt_started"
    number: int
    strategy: str
    slice_id: str = ""  # when the plan has several

    @property
    def headline(self) -> str:
        where = f" at {self.slice_id}" if self.slice_id else ""
        return f"attempt {self.number}{where}: {_SHOWN_AS.get(self.strategy, self.strategy)}"


class ModelReplied(Recorded):
    node_type = "ModelCall"
    event: Literal["model_replied"] = "model_replied"
    messages: tuple[Message, ...]
    text: str  # with the beginning that was written for the model
    finish: Literal["stop", "length", "repetition", "interrupted"]
    temperature: float
    usage: Usage
    seconds: float
    window: int = 0
    dropped: tuple[str, ...] = ()  # what the budget shortened or left out
    model: str = ""
    cost: float = 0.0  # dollars

    @property
    def headline(self) -> str:
        read = self.usage.prompt - self.usage.cached
        return f"model read {read} and wrote {self.usage.output} tokens in {self.seconds:.1f} s"


class CandidateJudged(Recorded):
    node_type = "DecisionTrace"
    event: Literal["candidate_judged"] = "candidate_judged"
    target: Target
    # refused: never ran. failed: no better. partial: better, not enough. unchecked: no check.
    verdict: Literal["refused", "failed", "partial", "unchecked", "passed"]
    reason: str
    diff: str = ""
    files: tuple[FileVersions, ...] = ()
    best: bool = False  # the best so far; its files are saved
    rank: tuple[int, ...] = ()  # higher is better
    broken: tuple[str, ...] = ()  # of the best: every test that it breaks
    unmet: tuple[str, ...] = ()  # and those of the task that still fail

    @property
    def headline(self) -> str:
        if self.verdict == "unchecked":
            return f"{self.target.label}: {self.reason}, but no test proves the change yet"
        return f"{self.target.label}: {self.verdict}, {self.reason}"


class Noted(Recorded):
    node_type = "Note"
    template = "{text}"
    event: Literal["note"] = "note"
    text: str
    uncovered: tuple[str, ...] = ()  # what a command changed that undo cannot bring back
    in_place: bool = False  # from here on, candidates are tried in the checkout


class StatusChanged(Recorded):
    node_type = "DecisionTrace"
    template = "{status}: {reason}"
    event: Literal["status_changed"] = "status_changed"
    status: Status
    reason: str


class Report(Recorded):
    """Ends every run. Tokens and seconds are the work's totals, without waits for a person."""

    node_type = "Report"
    template = "report: {status}"
    event: Literal["report"] = "report"
    status: Status
    reason: str
    verified: bool
    files_changed: tuple[str, ...]
    tokens: Usage
    seconds: float
    cost: float = 0.0  # dollars
    branch: str | None = None
    slices: tuple[SliceResult, ...] = ()
    model_written_test: str | None = None  # the file that the proof rests on
    proof: Proof | None = None
    said: str = ""  # the model's closing words, which nothing has checked
    best_patch: str = ""  # a diff that was not applied
    next_actions: tuple[str, ...] = ()
