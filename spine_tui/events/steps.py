"""The stored events of larger work: revisions, slices, the tool loop and answers."""

from typing import Literal

from spine_tui.checks.results import Failure
from spine_tui.events.artifacts import Critique, GapPlan, Plan, SliceResult, Target
from spine_tui.events.brief import STATED
from spine_tui.events.recorded import Recorded
from spine_tui.events.vocabulary import Phase
from spine_tui.llm.provider import ToolCall
from spine_tui.workspace.patch import FileVersions

Why = Literal["verdict", "nudge", "steer", "request", "task", "context"]


class Revised(Recorded):
    """The critic sent a phase's artifact back."""

    node_type = "DecisionTrace"
    template = "{phase} again: {critique.reason}"
    event: Literal["revised"] = "revised"
    phase: Phase
    critique: Critique


class PlanEdited(Recorded):
    node_type = "ReviewAction"
    by_person = True
    event: Literal["plan_edited"] = "plan_edited"
    plan: Plan
    approved: bool = False

    @property
    def headline(self) -> str:
        return f"edited the plan: {', '.join(part.id for part in self.plan.feature_slices)}"


class HunksChosen(Recorded):
    node_type = "ReviewAction"
    by_person = True
    event: Literal["hunks_chosen"] = "hunks_chosen"
    dropped: tuple[int, ...]
    files: tuple[FileVersions, ...]  # what is left
    diff: str

    @property
    def headline(self) -> str:
        return f"hunks dropped: {len(self.dropped)}"


class Steered(Recorded):
    """Typed while the work ran."""

    node_type = "ReviewAction"
    by_person = True
    template = "{text}"
    event: Literal["steered"] = "steered"
    text: str
    quoted: bool = False  # it repeats what was asked and answered at a gate


class TestWritten(Recorded):
    """The model's own test, seen to fail for the right reason. It is part of the patch."""

    node_type = "DecisionTrace"
    template = "the model wrote a test in {path}, which fails as it should"
    event: Literal["test_written"] = "test_written"
    path: str
    saved: str
    diff: str
    must_pass: tuple[str, ...]
    before: str | None = None  # the file that it joins, as in `FileVersions`
    mode: int | None = None
    reproduces: bool = False  # it shows a reported bug, with values from the report

    @property
    def versions(self) -> FileVersions:
        mode = self.mode
        return FileVersions(
            path=self.path, before=self.before, after=self.saved, mode=mode, after_mode=mode
        )


class TestDropped(Recorded):
    node_type = "DecisionTrace"
    template = "dropped {path}: nothing passed it, and it may be the test that is wrong"
    event: Literal["test_dropped"] = "test_dropped"
    path: str


class LintRan(Recorded):
    node_type = "Lint"
    event: Literal["lint_ran"] = "lint_ran"
    purpose: Literal["baseline", "candidate", "verify"]
    command: str
    errors: tuple[Failure, ...]

    @property
    def headline(self) -> str:
        return f"{self.purpose} lint: {len(self.errors)} errors from {self.command}"


class Talk(Recorded):
    """One step of a tool loop. An unfinished loop goes on from these."""

    node_type = "ToolStep"
    talk: str  # a slice's id, or the name of a read-only errand


class ModelCalledTools(Talk):
    event: Literal["tools_called"] = "tools_called"
    text: str
    calls: tuple[ToolCall, ...]
    exact_calls: str | None = None  # a saved copy's name, when redaction changed them
    repaired: bool = False  # they were written as text, or needed mending

    @property
    def prose(self) -> str:
        return STATED.sub("", self.text).strip()

    @property
    def headline(self) -> str:
        calls = ", ".join(f"{call.name} {call.arguments[:80]}" for call in self.calls)
        return (calls or "no tool call") + (" (repaired)" if self.repaired else "")


class ToolAnswered(Talk):
    event: Literal["tool_answered"] = "tool_answered"
    call_id: str
    output: str
    ok: bool
    draft: tuple[FileVersions, ...] | None = None  # when the call changed it

    @property
    def headline(self) -> str:
        return self.output[:200]


class ModelTold(Talk):
    """What code put to the model: a conversation's request or a loop's own task, and the rest."""

    template = "{text}"
    event: Literal["model_told"] = "model_told"
    text: str
    why: Why
    heard: int = 0  # how many pieces of the user's feedback have been passed on

    @property
    def opens(self) -> bool:
        return self.why in ("request", "task")


class Compacted(Recorded):
    """From here on, the loop's prompt leaves out these old parts. Each is named by a step's id."""

    node_type = "ToolStep"
    template = "older parts of the conversation were shortened to fit the window"
    event: Literal["compacted"] = "compacted"
    talk: str
    dropped_through: str = ""  # tool output
    summed_through: str = ""
    summary: str = ""
    turns: tuple[str, ...] = ()  # a line for each earlier message, as the summary lists them


class TalkEnded(Recorded):
    node_type = "ToolStep"
    template = "the tool loop ended: {reason}"
    event: Literal["talk_ended"] = "talk_ended"
    talk: str
    reason: str


class SliceFinished(Recorded):
    node_type = "DecisionTrace"
    event: Literal["slice_finished"] = "slice_finished"
    result: SliceResult
    files: tuple[FileVersions, ...]  # of every slice so far
    of_several: bool = False
    built_on: bool = False  # though blocked, it broke nothing, and its best try is among the files

    @property
    def headline(self) -> str:
        return " ".join(
            [f"slice {self.result.slice_name}: {self.result.status}.", *self.result.issues]
        )


class GapsPlanned(Recorded):
    node_type = "DecisionTrace"
    event: Literal["gaps_planned"] = "gaps_planned"
    artifact: GapPlan

    @property
    def headline(self) -> str:
        return f"gap plan: {', '.join(self.artifact.re_verify_slices)} again"


class Answered(Recorded):
    node_type = "Answer"
    template = "{text}"
    event: Literal["answered"] = "answered"
    text: str
    citations: tuple[str, ...]  # path:line, each checked to exist
    places: tuple[Target, ...] = ()  # what a follow-up is likely to mean
    by_code: bool = False  # no model wrote it
