"""One piece of work, as the fold of its events. Pure: no clock, no files."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import singledispatchmethod
from typing import Literal, TypeVar

from spine_tui.checks.results import CheckResult, Failure
from spine_tui.events import recorded as ev
from spine_tui.events import steps
from spine_tui.events.artifacts import (
    Critique,
    GapPlan,
    PhaseArtifact,
    Plan,
    Specification,
    Verification,
)
from spine_tui.events.brief import Briefed, Kind, KindChosen
from spine_tui.events.proof import Proof
from spine_tui.events.vocabulary import Phase, Scope, Status, WorkType
from spine_tui.llm.provider import Usage
from spine_tui.workspace.patch import FileVersions

A = TypeVar("A")
Trail = dict[str, list[ev.FileChanged]]  # for each path, its unbroken run of changes


@dataclass
class Work:
    id: str
    task: str = ""
    exact_task: str | None = None
    work_type: WorkType = WorkType.TASK
    started_at: str = ""
    follows: str | None = None
    branch: str | None = None
    apart: bool = False
    kind: Kind | None = None  # as the user gave it
    brief: Briefed | None = None
    run: ev.RunStarted | None = None
    status: Status = Status.PENDING
    reason: str = ""
    phase: Phase | None = None
    artifacts: dict[Phase, PhaseArtifact] = field(default_factory=dict)
    approved_phases: set[Phase] = field(default_factory=set)
    gate: ev.GateOpened | None = None
    decision: Literal["approve", "reject"] | None = None  # the person's word on the result
    feedback: list[str] = field(default_factory=list)
    grants: list[tuple[ev.Permission, Scope]] = field(default_factory=list)
    refusals: set[str] = field(default_factory=set)  # the model's commands that a person refused
    told: dict[str, str] = field(default_factory=dict)  # a person's answers to its questions
    objections: dict[Phase, list[Critique]] = field(default_factory=dict)  # by the phase revised
    baselines: dict[ev.Purpose, ev.CheckRan] = field(default_factory=dict)
    lint_baselines: dict[str, steps.LintRan] = field(default_factory=dict)  # by command
    test: steps.TestWritten | None = None
    talks: dict[str, list[steps.Talk]] = field(default_factory=dict)  # unfinished, by slice
    paused: set[str] = field(default_factory=set)  # those whose slice ended; a rework goes on
    main_talk: str = ""  # the loop that is part of the conversation
    transcript: list[steps.Talk] = field(default_factory=list)  # its steps, also once it has ended
    compactions: dict[str, steps.Compacted] = field(default_factory=dict)  # by loop
    said: str = ""  # the model's closing words
    output: str = ""  # of the user's own command
    reworked: ev.CandidateJudged | None = None  # the last accepted patch that got feedback
    amends: ev.CandidateJudged | None = None  # the accepted patch that feedback is to change
    slices: dict[str, steps.SliceFinished] = field(default_factory=dict)
    settled: tuple[FileVersions, ...] = ()  # what those slices made, together
    made: set[str] = field(default_factory=set)  # the slices whose work is in `settled`
    gaps: list[GapPlan] = field(default_factory=list)
    answer: steps.Answered | None = None
    last_reply: ev.ModelReplied | None = None
    best: ev.CandidateJudged | None = None
    whole: ev.CandidateJudged | None = None  # the best patch, before a person dropped hunks
    dropped: tuple[int, ...] = ()
    attempts: int = 0
    replies: int = 0
    edits: Trail = field(default_factory=dict)  # ours, in place now: what a rollback takes back
    changes: Trail = field(default_factory=dict)  # with commands' too: what an undo takes back
    taken_back: dict[str, ev.FileChanged] = field(default_factory=dict)  # for redo
    uncovered: tuple[str, ...] = ()
    wrote: bool = False  # or tried to: a plain `undo` does not reach past such work
    in_place: bool = False  # it has no working copy
    undone: bool = False
    tokens: Usage = field(default_factory=Usage)
    tokens_by_model: Counter[str] = field(default_factory=Counter)
    cost: float = 0.0
    seconds: float = 0.0
    seq: int = 0  # of the newest event
    latest: dict[str, str] = field(default_factory=dict)  # event name -> id of the newest

    @classmethod
    def of(cls, work_id: str, events: Iterable[ev.Recorded]) -> "Work":
        work = cls(work_id)
        for event in events:
            work.apply(event)
        return work

    def apply(self, event: ev.Recorded) -> None:
        self.latest[event.event], self.seq = event.id, event.seq
        self._on(event)

    def artifact(self, phase: Phase, kind: type[A]) -> A:
        artifact = self.artifacts[phase]
        assert isinstance(artifact, kind)
        return artifact

    @property
    def verdict(self) -> str | None:
        verification = self.artifacts.get(Phase.VERIFY)
        return verification.overall_status if isinstance(verification, Verification) else None

    @property
    def proof(self) -> Proof | None:
        verification = self.artifacts.get(Phase.VERIFY)
        return verification.proof if isinstance(verification, Verification) else None

    @property
    def first_check(self) -> CheckResult | None:
        """Before anything that the model wrote."""
        return self.baselines["baseline"].result if "baseline" in self.baselines else None

    @property
    def targets(self) -> list[Failure]:
        """The project's own failing tests that this work must make pass."""
        return [] if self.test else self.failures_to_fix

    @property
    def is_reproduced(self) -> bool:
        return self.test is not None and self.test.reproduces

    @property
    def is_a_shown_bug(self) -> bool:
        """A test fails because of it: the project's own, or the report's example."""
        return bool(self.targets) or self.is_reproduced

    @property
    def tests_a_change(self) -> bool:
        """What fails is the model's test of the request, and no sign of a bug."""
        return self.test is not None and not self.test.reproduces

    @property
    def baseline(self) -> ev.CheckRan | None:
        return self.baselines.get("new_test" if self.test else "baseline")

    @property
    def must_pass(self) -> tuple[str, ...]:
        if self.test:
            return self.test.must_pass
        return self.artifact(Phase.SPECIFY, Specification).must_pass

    @property
    def failures_to_fix(self) -> list[Failure]:
        must_pass = set(self.must_pass)
        failures = self.baseline.result.failures if self.baseline else ()
        return [failure for failure in failures if failure.test_id in must_pass]

    @property
    def tokens_spent(self) -> int:
        return self.tokens.prompt - self.tokens.cached + self.tokens.output

    @property
    def plan(self) -> Plan:
        return self.artifact(Phase.PLAN, Plan)

    def _forget_from(self, first: Phase) -> None:
        order = list(Phase)
        for phase in order[order.index(first) :]:
            self.artifacts.pop(phase, None)
            self.approved_phases.discard(phase)
        self.decision = self.gate = None
        self.talks, self.whole, self.dropped = {}, None, ()

    def _redo_from(self, first: Phase) -> None:
        self._forget_from(first)
        self.best, self.slices, self.settled, self.gaps = None, {}, (), []
        self.made = set()
        if self.amends:
            self.best, self.settled = self.amends, self.amends.files

    def _reopen(self, slice_ids: Iterable[str] = ()) -> None:
        """Implement again: those slices and the blocked ones, on top of what all have made."""
        self._forget_from(Phase.IMPLEMENT)
        self.slices = {
            name: ended
            for name, ended in self.slices.items()
            if name not in slice_ids and ended.result.status != "blocked"
        }

    def _rework(self, gate: ev.GateOpened) -> None:
        self.objections, talks, best = {}, self.talks, self.best
        approved, self.said = set[Phase](), ""
        if gate.phase == Phase.VERIFY and "approve" in gate.answers and self.verdict != "FAILED":
            approved = self.approved_phases & {Phase.CRITIC_PLAN, Phase.CRITIC_SPECIFY}
            self.reworked = best
            # A loop that goes on has the patch as its draft.
            has_draft = len(self.slices) == 1 and any(name in talks for name in self.slices)
            self.amends, talks = (self.amends, talks) if has_draft else (best, {})
        blocked = [ended.result.status == "blocked" for ended in self.slices.values()]
        if any(blocked) and not all(blocked):
            self._reopen()
            self.gaps = []
        elif gate.kind in ("critic", "objection") and gate.phase == Phase.CRITIC_PLAN:
            self._redo_from(Phase.PLAN)
        else:  # past the plan the files may have moved on, so the baseline is taken again
            self._redo_from(Phase.SPECIFY)
        self.talks, self.paused = talks, set(talks)
        self.approved_phases |= approved

    @singledispatchmethod
    def _on(self, event: ev.Recorded) -> None:
        """Most events are evidence only."""

    @_on.register
    def _(self, event: ev.WorkStarted) -> None:
        self.task, self.exact_task = event.task, event.exact_task
        self.work_type, self.started_at = event.work_type, event.at
        self.follows, self.branch, self.apart = event.follows, event.branch, event.apart
        self.kind = "answer" if event.work_type == WorkType.QUESTION else None

    @_on.register
    def _(self, event: KindChosen) -> None:
        self.kind, self.brief, self.amends, self.status = event.kind, None, None, Status.RUNNING
        self.reworked = None
        self._redo_from(Phase.SPECIFY)

    @_on.register
    def _(self, event: Briefed) -> None:
        self.brief = event

    @_on.register
    def _(self, event: ev.EffectFinished) -> None:
        if self.work_type == WorkType.COMMAND:
            self.output = event.output

    @_on.register
    def _(self, event: ev.RunStarted) -> None:
        if self.run and self.run.origin != event.origin:
            self.grants.clear()
        self.run, self.status, self.reason = event, Status.RUNNING, ""

    @_on.register
    def _(self, event: ev.PhaseStarted) -> None:
        self.phase = event.phase
        if event.phase == Phase.SPECIFY:
            self.baselines, self.lint_baselines, self.test = {}, {}, None
            self.in_place = False
        if event.phase == Phase.IMPLEMENT and not self.settled:
            self.best = None

    @_on.register
    def _(self, event: ev.PhaseFinished) -> None:
        self.artifacts[event.phase] = event.artifact

    @_on.register
    def _(self, event: ev.GateOpened) -> None:
        self.gate = event
        stuck = event.kind in ("review", "objection", "question")
        self.status = Status.NEEDS_REVIEW if stuck else Status.AWAITING_APPROVAL
        self.reason = " ".join(event.details[:1]) if stuck else event.question

    @_on.register
    def _(self, event: ev.GateAnswered) -> None:
        gate, self.gate = self.gate, None
        if gate is None:
            return
        self.status = Status.RUNNING
        if event.answer == "rework" and gate.kind == "question":
            self.told[gate.details[0]], self.said = event.feedback, ""
        elif event.answer == "rework":
            self.feedback += [event.feedback] if event.feedback else []
            self._rework(gate)
        elif (
            event.answer == "reject"
            and self.talks
            and gate.permission
            and not gate.permission.is_check
        ):
            self.refusals.add(gate.permission.command)
        elif event.answer == "approve" and gate.permission:
            self.grants.append((gate.permission, event.scope or gate.permission.scopes[0]))
        elif event.answer == "approve" and gate.kind in ("critic", "objection") and gate.phase:
            self.approved_phases.add(gate.phase)
        else:
            self.decision = event.answer

    @_on.register
    def _(self, event: ev.Restarted) -> None:
        self.amends, self.reworked, self.said = None, None, ""
        self._redo_from(Phase.SPECIFY)
        self.objections = {}

    @_on.register
    def _(self, event: ev.Reopened) -> None:
        self.decision, self.status = None, Status.RUNNING
        self.taken_back, self.undone = {}, False

    @_on.register
    def _(self, event: steps.Revised) -> None:
        self.objections.setdefault(event.phase, []).append(event.critique)
        talks = self.talks
        self._redo_from(event.phase)
        self.talks = talks

    @_on.register
    def _(self, event: steps.PlanEdited) -> None:
        self._redo_from(Phase.PLAN)
        self.artifacts[Phase.PLAN], self.status = event.plan, Status.RUNNING
        if event.approved:
            self.approved_phases.add(Phase.CRITIC_PLAN)

    @_on.register
    def _(self, event: steps.HunksChosen) -> None:
        if whole := self.whole or self.best:
            self.whole, self.dropped = whole, event.dropped
            self.best = whole.model_copy(update={"files": event.files, "diff": event.diff})
        self.artifacts.pop(Phase.VERIFY, None)
        self.talks = {}  # their drafts hold the dropped hunks
        self.gate, self.decision, self.status = None, None, Status.RUNNING

    @_on.register
    def _(self, event: steps.Steered) -> None:
        self.feedback.append(event.text)

    @_on.register
    def _(self, event: steps.TestWritten) -> None:
        self.test = event

    @_on.register
    def _(self, event: steps.TestDropped) -> None:
        self.test, self.best = None, None

    @_on.register
    def _(self, event: steps.LintRan) -> None:
        if event.purpose == "baseline":
            self.lint_baselines[event.command] = event

    @_on.register
    def _(self, event: steps.Talk) -> None:
        talk = self.talks.setdefault(event.talk, [])
        self.paused.discard(event.talk)
        if isinstance(event, steps.ModelTold) and event.opens:
            talk.insert(0, event)  # a loop of an earlier release gets its opening late
            self.compactions.pop(event.talk, None)
            if event.why == "request" or event.talk == self.main_talk:
                self.main_talk = event.talk * (event.why == "request")
                self.transcript = talk if self.main_talk else []
            return
        talk.append(event)
        parts = self.plan.feature_slices if Phase.PLAN in self.artifacts else ()
        is_ours = event.talk.removesuffix("/stronger") in (self.main_talk, *(p.id for p in parts))
        if isinstance(event, steps.ModelCalledTools) and is_ours:
            self.said = "" if event.calls else event.prose

    @_on.register
    def _(self, event: steps.Compacted) -> None:
        self.compactions[event.talk] = event

    @_on.register
    def _(self, event: steps.TalkEnded) -> None:
        self.talks.pop(event.talk, None)

    @_on.register
    def _(self, event: steps.SliceFinished) -> None:
        self.slices[event.result.slice_name], self.settled = event, event.files
        name = event.result.slice_name
        if event.built_on or event.result.status != "blocked":
            self.made.add(name)
        # A later slice builds on this one's files, so only a lone or blocked one can be taken up.
        lasting = () if name in self.made and event.of_several else (name, f"{name}/stronger")
        self.talks = {
            k: v for k, v in self.talks.items() if k in lasting or k.split("/")[0] != name
        }

    @_on.register
    def _(self, event: steps.GapsPlanned) -> None:
        self.gaps.append(event.artifact)
        self._reopen(event.artifact.re_verify_slices)

    @_on.register
    def _(self, event: steps.Answered) -> None:
        self.answer = event

    @_on.register
    def _(self, event: ev.ReceiptWritten) -> None:
        if event.disposition == "allow":
            self.grants = [
                (permission, scope)
                for permission, scope in self.grants
                if scope != "once" or permission.command != event.subject
            ]

    @_on.register
    def _(self, event: ev.FileChanged) -> None:
        if event.by == "undo":
            self.taken_back[event.path] = event
            return
        self.undone = False
        self.wrote |= event.by != "check"
        for trail in (self.changes, self.edits) if event.by == "edit" else (self.changes,):
            earlier = trail.get(event.path)
            # If someone else changed the file in between, their version is the one to return to.
            if earlier and event.before in (earlier[-1].after, earlier[-1].before):
                earlier.append(event)
            else:
                trail[event.path] = [event]

    @_on.register
    def _(self, event: ev.FilesRestored) -> None:
        if event.by == "redo":
            self.taken_back, self.undone = {}, False
            return
        for path in event.paths:
            ours = self.edits.get(path, [])
            rest = [change for change in self.changes.pop(path, []) if change not in ours]
            if rest and event.by == "rollback":
                self.changes[path] = rest
        self.edits = {}
        self.undone = event.by == "undo"
        if self.verdict in ("VERIFIED", "UNVERIFIED") and not self.status.final:
            del self.artifacts[Phase.VERIFY]  # what it verified is no longer in place

    @_on.register
    def _(self, event: ev.CheckRan) -> None:
        if event.purpose in ("baseline", "new_test"):
            self.baselines[event.purpose] = event

    @_on.register
    def _(self, event: ev.AttemptStarted) -> None:
        self.attempts, self.wrote = self.attempts + 1, True

    @_on.register
    def _(self, event: ev.Noted) -> None:
        self.in_place |= event.in_place
        self.uncovered += event.uncovered
        self.wrote |= bool(event.uncovered)

    @_on.register
    def _(self, event: ev.ModelReplied) -> None:
        self.replies += 1
        self.last_reply = event
        self.tokens += event.usage
        self.cost += event.cost
        self.tokens_by_model[event.model] += event.usage.prompt + event.usage.output

    @_on.register
    def _(self, event: ev.CandidateJudged) -> None:
        if event.best:
            self.best = event
        if event.verdict in ("passed", "unchecked") and not self.talks:
            self.said = ""  # those words were about another patch

    @_on.register
    def _(self, event: ev.StatusChanged) -> None:
        self.status, self.reason, self.gate = event.status, event.reason, None
        self.wrote |= self.work_type == WorkType.PATCH and event.status == Status.FAILED

    @_on.register
    def _(self, event: ev.Report) -> None:
        self.seconds = event.seconds
