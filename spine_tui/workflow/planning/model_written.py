"""What a capable model writes for a task that is too large for code to plan. Code checks it all."""

import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import BaseModel, Field

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece
from spine_tui.context.structured import TRIES, ask_for, form_of, read_record
from spine_tui.events.artifacts import Critique, Plan, Slice, Specification
from spine_tui.events.vocabulary import Phase
from spine_tui.workflow.agent.loop import GaveUpError
from spine_tui.workflow.agent.main_loop import tools_for
from spine_tui.workflow.agent.research import reading_loop
from spine_tui.workflow.gates import artifact_problem
from spine_tui.workflow.run_context import RunContext

_HITS = 8
_OUTLINED_FILES = 5
_MAX_SLICES = 12


class _Specification(BaseModel):
    summary: str = Field(description="what is wanted, in a sentence or two")
    requirements: list[str] = Field(description="what must be true afterwards, each checkable")
    constraints: list[str] = Field(default=[], description="rules that the user gave")
    scope_exclusions: list[str] = Field(default=[], description="what will not be done")
    known_risks: list[str] = Field(default=[], description="what could go wrong")
    hard_boundaries: list[str] = Field(
        default=[], description="globs that the user forbade writing"
    )


class _Slice(BaseModel):
    id: str
    title: str
    target_files: list[str]
    execution_requirements: list[str]
    dependencies: list[str] = []
    acceptance_criteria: list[str]
    reference_symbols: list[str] = []
    provides: list[str] = []


class _Plan(BaseModel):
    architecture_overview: str = Field(description="the approach, in a sentence or two")
    feature_slices: list[_Slice] = Field(
        description="as few as will do, each with id (s1, s2), title, target_files (every file it "
        "changes or creates), execution_requirements, dependencies (ids), acceptance_criteria, "
        "reference_symbols (existing names it uses) and provides (names it adds)"
    )
    risks: list[str] = Field(default=[], description="what could go wrong")


class _Critique(BaseModel):
    reason: str = Field(description="your reasoning, briefly")
    suggestions: list[str] = Field(default=[], description="each thing that must change")
    cited_exclusions: list[str] = Field(default=[], description="the exclusions it breaks, quoted")
    blocker_category: Literal["", "out_of_scope", "spec_contradiction"] = Field(
        default="", description='"out_of_scope", "spec_contradiction" or ""'
    )
    status: Literal["PASSED", "NEEDS_REVISION", "NEEDS_REVIEW"] = Field(
        description="PASSED unless it would fail; NEEDS_REVISION; NEEDS_REVIEW for a person"
    )


async def specification(run: RunContext, known: Specification) -> Specification | None:
    """The model may add to what code knows, and take nothing away."""
    role = "You write a short specification of a change to a project."
    pieces = [*await _project(run), *_objections(run, Phase.SPECIFY)]
    written = await ask_for(run.model, _Specification, role, pieces)
    if written is None:
        return None
    named = [*known.scope_inclusions, "any"]
    limits = [g for g in written.hard_boundaries if not any(fnmatchcase(p, g) for p in named)]
    return known.model_copy(
        update={
            "summary": written.summary or known.summary,
            "requirements": (*known.requirements, *written.requirements),
            "constraints": tuple(written.constraints),
            "scope_exclusions": (*known.scope_exclusions, *written.scope_exclusions),
            "known_risks": (*known.known_risks, *written.known_risks),
            "hard_boundaries": (*known.hard_boundaries, *limits),
            "by_model": True,
        }
    )


async def plan(run: RunContext, testing_strategy: str) -> Plan | None:
    def as_plan(written: _Plan) -> Plan:
        for part in written.feature_slices:
            part.target_files = [os.path.normpath(path) for path in part.target_files]
        return Plan(
            architecture_overview=written.architecture_overview,
            testing_strategy=testing_strategy,
            risks=tuple(written.risks),
            feature_slices=tuple(Slice(**part.model_dump()) for part in written.feature_slices),
            author="model",
        )

    def problem(written: _Plan) -> str | None:
        if len(written.feature_slices) > _MAX_SLICES:
            return f"Use at most {_MAX_SLICES} slices."
        return artifact_problem(as_plan(written))

    role = "You plan a change to a project as slices, each of which one person could do alone."
    pieces = [*await _likely_files(run), _specified(run), *_objections(run, Phase.PLAN)]
    role += f" Read the code that you need with tools. Then reply with {form_of(_Plan)}"
    loop = await reading_loop(
        run.model, await tools_for(run, "plan"), "plan", role, run.with_earlier("Task: "), pieces
    )
    with suppress(GaveUpError):
        for _ in range(TRIES):
            written = read_record(_Plan, await loop.until_done())
            if not isinstance(written, str) and not problem(written):
                await loop.end("it wrote the plan")
                return as_plan(written)
            wrong = written if isinstance(written, str) else problem(written)
            await loop.tell(f"Your last reply was refused. {wrong}", "verdict")
        await loop.end("it wrote no usable plan")
    return None


async def critique(run: RunContext, subject: Phase) -> Critique | None:
    pieces = [Piece("the task", (f"Task: {run.instructions}",)), _specified(run)]
    if subject == Phase.PLAN:
        shown = run.work.plan.model_dump_json(include={"feature_slices"}, exclude_defaults=True)
        pieces.append(Piece("the plan", (f"Plan: {shown}",)))
    role = f"You review a {'plan' if subject == Phase.PLAN else 'specification'} against its task."
    written = await ask_for(run.model, _Critique, role, pieces)
    return Critique(**written.model_dump(), by_model=True) if written else None


async def _likely_files(run: RunContext) -> list[Piece]:
    locator = await run.locator()
    sources, hits = locator.sources, await run.searches.code(run.task, _HITS)
    paths = [*locator.intent.mentioned_files, *locator.intent.files, *(hit.path for hit in hits)]
    files = [packs.file_piece(sources, path) for path in [*dict.fromkeys(paths)][:_OUTLINED_FILES]]
    return [Piece(piece.name, piece.forms, Need.RELATED) for piece in files]


async def _project(run: RunContext) -> list[Piece]:
    sources = await run.sources()
    return [
        *packs.house_rules(sources),
        packs.layout_piece(sources, run.check.command if run.check else ""),
        *await _likely_files(run),
        Piece("the task", (run.with_earlier("Task: "),)),
    ]


def _specified(run: RunContext) -> Piece:
    fields = {"summary", "requirements", "constraints", "scope_exclusions"}
    written = run.work.artifact(Phase.SPECIFY, Specification).model_dump_json(include=fields)
    return Piece("the specification", (f"Specification: {written}",))


def _objections(run: RunContext, phase: Phase) -> Sequence[Piece]:
    latest = run.work.objections.get(phase, [])[-1:]
    texts = (
        " ".join(["Your last version was sent back.", c.reason, *c.suggestions]) for c in latest
    )
    return [Piece("the critic's objections", (text,)) for text in texts]
