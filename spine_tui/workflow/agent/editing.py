"""The strategies in which a model finds its own way with tools."""

from contextlib import aclosing

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece
from spine_tui.context.model import Model
from spine_tui.events.artifacts import Specification, Target
from spine_tui.events.vocabulary import Phase
from spine_tui.tools.edit_tools import EditTools
from spine_tui.tools.read_tools import ReadTools
from spine_tui.workflow.agent.answering import research
from spine_tui.workflow.agent.loop import GaveUpError, Loop
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workflow.agent.watchdog import Limits
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.slice_context import Candidates, SliceContext

ROLE = (
    "You change a project's code with tools. Read before you edit, and make small edits. When the "
    "work is done, say so in a sentence: the tests are then run for you."
)
_HITS = 5
_MAX_SHOWN_FILES = 10


def tool_loop(context: SliceContext) -> Candidates:
    return _work(context, context.run.model, context.part.id)


async def stronger_model(context: SliceContext) -> Candidates:
    stronger = context.run.models.stronger()
    assert stronger
    model, cap = stronger
    spent = context.run.work.tokens_by_model.get(model.provider.name, 0)
    async with aclosing(
        _work(context, model, f"{context.part.id}/stronger", cap - spent)
    ) as candidates:
        async for candidate in candidates:
            yield candidate


async def _work(
    context: SliceContext, model: Model, name: str, cap: float = float("inf")
) -> Candidates:
    run, judge, locator = context.run, context.judge, await context.run.locator()
    read_tools = ReadTools(run.files, run.ground, locator.sources)
    read_tools.draft.update(judge.base)
    objection = Scope(run.work, locator).objection
    edit_tools = EditTools(read_tools, run.files, run.commands, run.ground, judge.base, objection)

    async def helper(task: str) -> str:
        helping = run.models.at(Phase.IMPLEMENT, "researcher")
        return await research(run, helping, task, name=f"{name}/helper", draft=read_tools.draft)

    loop = Loop(
        run,
        model,
        Toolbox(run, read_tools, edit_tools, helper, await run.mcp.tools(run.journal)),
        name=name,
        role=ROLE,
        opening=await _opening(context),
        goal=context.part.title,
        limits=Limits.for_slices(len(run.work.plan.feature_slices)),
        token_cap=cap,
    )
    if context.afresh:
        await loop.end("it starts again")
    await loop.take_up()
    while True:
        try:
            await loop.until_done()
        except GaveUpError as error:
            context.gave_up = str(error) if model.capable or not context.suspects else ""
            if read_tools.draft != judge.base:  # it may have done the work and not said so
                yield _candidate(context, read_tools)
            return
        if read_tools.draft == judge.base:
            await loop.tell("You have changed no file yet. Call a tool.", "nudge")
            continue
        yield _candidate(context, read_tools)
        await loop.tell(_located_error(context), "verdict")


def _candidate(context: SliceContext, read_tools: ReadTools) -> Candidate:
    changed = [
        path for path, new in read_tools.draft.items() if context.judge.base.get(path, 0) != new
    ]
    return Candidate(Target(path=changed[0] if changed else "."), files=dict(read_tools.draft))


def _located_error(context: SliceContext) -> str:
    """One at a time."""
    finding = context.judge.latest
    if finding is None or finding.clean:
        return f"That was refused: {context.verdict.reason if context.verdict else ''}"
    failure = (finding.new or finding.unmet)[0]
    where = "".join(f" at {frame.path}:{frame.line}" for frame in failure.frames[-1:])
    return f"Not done: {failure.test_id} fails{where}.\n{failure.detail or failure.message}"


async def _opening(context: SliceContext) -> list[Piece]:
    run, part, locator = context.run, context.part, await context.run.locator()
    sources, plan = locator.sources, run.work.plan
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    shown = dict.fromkeys([*locator.intent.mentioned_files, *part.reference_only_files])
    async with run.ground.lock:
        hits = [] if context.suspects else await run.searches.code(part.title, _HITS)
    lines = [context.instructions, *(f"Constraint: {rule}" for rule in specification.constraints)]
    if len(plan.feature_slices) > 1:
        states = {p.id: " (done)" * (p.id in run.work.slices) for p in plan.feature_slices}
        states[part.id] = " (yours)"
        lines.append("Plan: " + "; ".join(f"{p.title}{states[p.id]}" for p in plan.feature_slices))
    places = [suspect.target.label for suspect in context.likeliest()] or part.target_files
    lines.append(f"Start at: {listed(list(places))}")
    if plan.author != "code":
        lines.append(f"Done when: {'; '.join(part.acceptance_criteria)}")
    return [
        *packs.house_rules(sources),
        packs.layout_piece(sources, run.check.command if run.check else ""),
        *packs.earlier_notes(context.notes),
        *(packs.file_piece(sources, path) for path in [*shown][:_MAX_SHOWN_FILES]),
        packs.hits_piece(hits),
        Piece("the task", ("\n".join(lines),)),
        *(
            packs.output_piece(
                f.test_id, f"{f.test_id} fails:", f.detail or f.message, Need.EVIDENCE
            )
            for f in context.judge.unmet[:1]
        ),
    ]
