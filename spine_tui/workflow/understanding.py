"""The first step of any request: its brief."""

from contextlib import suppress

from spine_tui.context import packs
from spine_tui.context.model import Model
from spine_tui.events.artifacts import Specification
from spine_tui.events.brief import Briefed, Kind
from spine_tui.events.recorded import Noted
from spine_tui.events.steps import ModelCalledTools
from spine_tui.events.vocabulary import Phase, listed
from spine_tui.tools.specs import TOOLS
from spine_tui.workflow.agent.loop import GaveUpError
from spine_tui.workflow.agent.main_loop import NAME, main_loop, tools_for
from spine_tui.workflow.earlier import earlier_notes
from spine_tui.workflow.planning import briefing
from spine_tui.workflow.planning.baseline import report_problems
from spine_tui.workflow.planning.names import files_in, mentions_in
from spine_tui.workflow.planning.skill_choice import choose_skill
from spine_tui.workflow.run_context import RunContext


async def understand(run: RunContext) -> None:
    work, request = run.work, run.instructions
    if Phase.SPECIFY in work.artifacts:  # begun by a release that had no briefs
        is_repair = work.artifact(Phase.SPECIFY, Specification).must_pass
        await run.journal.record(Briefed(kind="repair" if is_repair else "change", by="code"))
        return
    if "@" in request and (missing := mentions_in(request, await run.sources())[1]):
        await run.journal.record(Noted(text=f"No file that can be shown is at {listed(missing)}."))
    if work.kind != "answer" and not run.conversation.turns:
        await report_problems(run)
    brief = await _given(run) if work.kind else briefing.by_code(request) or await _from_model(run)
    banned = (*dict.fromkeys([*await _still_forbidden(run, brief.kind), *brief.forbidden]),)
    more = {"heard": len(work.feedback), "forbidden": banned}
    await run.journal.record(brief.model_copy(update=more | await _skill_for(run, brief)))


async def _skill_for(run: RunContext, brief: Briefed) -> dict[str, str]:
    skills, model = run.settings.files.skills, run.models.at(Phase.IMPLEMENT)
    if not skills or brief.by == "code" or brief.job in ("chat", "run"):
        return {}
    await model.load()
    if model.profile.leads_with_tools:
        return {}
    skill = await choose_skill(model, run.instructions, skills.values())
    return {"skill": skill.name, "skill_text": skill.instructions} if skill else {}


async def _still_forbidden(run: RunContext, kind: Kind) -> list[str]:
    """A file stays ruled out in a conversation until a change's request names it again."""
    briefs = [turn.brief for turn in run.conversation.turns if turn.brief]
    banned = [*briefs[-1].forbidden] if briefs else []
    if kind == "answer" or not banned:
        return banned
    named = files_in(run.instructions, await run.sources())
    return [path for path in banned if path not in named and path not in run.instructions]


async def _given(run: RunContext) -> Briefed:
    kind, sources, banned = run.work.kind, await run.sources(), tuple[str, ...]()
    assert kind
    if kind != "answer" and files_in(run.instructions, sources):
        await (model := run.models.at(Phase.IMPLEMENT)).load()
        if not model.profile.leads_with_tools:
            banned = await briefing.forbidden_in(model, run.instructions, sources)
    return Briefed(kind=kind, forbidden=banned, by="user", refers_back=True)


async def _from_model(run: RunContext) -> Briefed:
    work, sources, model = run.work, await run.sources(), run.models.at(Phase.IMPLEMENT)
    await model.load()
    reply = None
    # Where another model or a specification comes first, this one's loop must not begin yet.
    goes_first = model is run.models.at("ask") and not work.work_type.critical
    if model.profile.leads_with_tools and goes_first:
        reply = await _first_turns(run, model)
    brief = briefing.stated(reply.text, sources) if reply else None
    earlier = run.conversation.last_request
    brief = brief or await briefing.asked(model, run.instructions, sources, earlier)
    if brief is None and reply and reply.calls:
        return Briefed(kind="change", job="fix", by="code")
    return brief or Briefed(kind="answer", by="code")


async def _first_turns(run: RunContext, model: Model) -> ModelCalledTools | None:
    """The model may read until it states its brief, ends, or wants to do more than read."""
    tools = await tools_for(run, NAME)
    notes = [*run.standing, *await earlier_notes(run.searches, run.task, run.work.id)]
    loop = await main_loop(run, model, tools, packs.earlier_notes(notes))

    def settles_it(reply: ModelCalledTools) -> bool:
        only_reads = all(c.name in TOOLS and TOOLS[c.name].only_reads for c in reply.calls)
        return not only_reads or briefing.stated(reply.text, tools.sources) is not None

    with suppress(GaveUpError):
        await loop.take_up()
        return await loop.until(settles_it)
    return None
