"""The strategies in which a model finds its own way with tools."""

from contextlib import aclosing

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece
from spine_tui.context.model import Model
from spine_tui.events.artifacts import Specification, Target
from spine_tui.events.vocabulary import Phase
from spine_tui.tools.changing import Changing
from spine_tui.tools.looking import Looking
from spine_tui.workflow.answering import research
from spine_tui.workflow.bench import Bench, Candidates
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judge import Candidate
from spine_tui.workflow.loop import GaveUpError, Loop
from spine_tui.workflow.scope import Scope
from spine_tui.workflow.toolbox import Toolbox
from spine_tui.workflow.watchdog import Limits

ROLE = (
    "You change a project's code with tools. Read before you edit, and make small edits. When the "
    "work is done, say so in a sentence: the tests are then run for you."
)
_HITS = 5
_MAX_SHOWN_FILES = 10


def tool_loop(bench: Bench) -> Candidates:
    return _work(bench, bench.run.model, bench.part.id)


async def stronger_model(bench: Bench) -> Candidates:
    stronger = bench.run.models.stronger()
    assert stronger
    model, cap = stronger
    spent = bench.run.work.tokens_by_model.get(model.provider.name, 0)
    async with aclosing(
        _work(bench, model, f"{bench.part.id}/stronger", cap - spent)
    ) as candidates:
        async for candidate in candidates:
            yield candidate


async def _work(bench: Bench, model: Model, name: str, cap: float = float("inf")) -> Candidates:
    run, judge, locator = bench.run, bench.judge, await bench.run.locator()
    looking = Looking(run.files, run.ground, locator.sources)
    looking.draft.update(judge.base)
    objection = Scope(run.work, locator).objection
    changing = Changing(looking, run.files, run.commands, run.ground, judge.base, objection)

    async def helper(task: str) -> str:
        helping = run.models.at(Phase.IMPLEMENT, "researcher")
        return await research(run, helping, task, name=f"{name}/helper", draft=looking.draft)

    loop = Loop(
        run,
        model,
        Toolbox(run, looking, changing, helper, await run.mcp.tools(run.journal)),
        name=name,
        role=ROLE,
        opening=await _opening(bench),
        goal=bench.part.title,
        limits=Limits.for_slices(len(run.work.plan.feature_slices)),
        token_cap=cap,
    )
    if bench.afresh:
        await loop.end("it starts again")
    await loop.take_up()
    while True:
        try:
            await loop.until_done()
        except GaveUpError as error:
            bench.gave_up = str(error) if model.capable or not bench.suspects else ""
            if looking.draft != judge.base:  # it may have done the work and not said so
                yield _candidate(bench, looking)
            return
        if looking.draft == judge.base:
            await loop.tell("You have changed no file yet. Call a tool.", "nudge")
            continue
        yield _candidate(bench, looking)
        await loop.tell(_located_error(bench), "verdict")


def _candidate(bench: Bench, looking: Looking) -> Candidate:
    changed = [path for path, new in looking.draft.items() if bench.judge.base.get(path, 0) != new]
    return Candidate(Target(path=changed[0] if changed else "."), files=dict(looking.draft))


def _located_error(bench: Bench) -> str:
    """One at a time."""
    finding = bench.judge.latest
    if finding is None or finding.clean:
        return f"That was refused: {bench.verdict.reason if bench.verdict else ''}"
    failure = (finding.new or finding.unmet)[0]
    where = "".join(f" at {frame.path}:{frame.line}" for frame in failure.frames[-1:])
    return f"Not done: {failure.test_id} fails{where}.\n{failure.detail or failure.message}"


async def _opening(bench: Bench) -> list[Piece]:
    run, part, locator = bench.run, bench.part, await bench.run.locator()
    sources, plan = locator.sources, run.work.plan
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    shown = dict.fromkeys([*locator.intent.mentioned_files, *part.reference_only_files])
    async with run.ground.lock:
        hits = [] if bench.suspects else await run.searches.code(part.title, _HITS)
    lines = [bench.instructions, *(f"Constraint: {rule}" for rule in specification.constraints)]
    if len(plan.feature_slices) > 1:
        states = {p.id: " (done)" * (p.id in run.work.slices) for p in plan.feature_slices}
        states[part.id] = " (yours)"
        lines.append("Plan: " + "; ".join(f"{p.title}{states[p.id]}" for p in plan.feature_slices))
    places = [suspect.target.label for suspect in bench.likeliest()] or part.target_files
    lines.append(f"Start at: {listed(list(places))}")
    if plan.author != "code":
        lines.append(f"Done when: {'; '.join(part.acceptance_criteria)}")
    return [
        *packs.house_rules(sources),
        packs.layout_piece(sources, run.check.command if run.check else ""),
        *packs.earlier_notes(bench.notes),
        *(packs.file_piece(sources, path) for path in [*shown][:_MAX_SHOWN_FILES]),
        packs.hits_piece(hits),
        Piece("the task", ("\n".join(lines),)),
        *(
            packs.output_piece(
                f.test_id, f"{f.test_id} fails:", f.detail or f.message, Need.EVIDENCE
            )
            for f in bench.judge.unmet[:1]
        ),
    ]
