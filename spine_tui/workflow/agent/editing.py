"""The strategies in which a model finds its own way with tools."""

from dataclasses import dataclass

from spine_tui.context import packs
from spine_tui.context.model import Model
from spine_tui.context.skill_list import skill_list
from spine_tui.events.artifacts import Specification, Target
from spine_tui.events.vocabulary import Phase, listed
from spine_tui.tools.access import QuestionError
from spine_tui.tools.checks import failed_at
from spine_tui.tools.specs import ToolContext
from spine_tui.workflow.agent.loop import GaveUpError, Loop
from spine_tui.workflow.agent.main_loop import NAME, Surroundings, main_loop, tools_for
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workflow.agent.watchdog import Limits
from spine_tui.workflow.judging.judge import Candidate, Verdict
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.slice_context import Candidates, SliceContext

ROLE = (
    "You change a project's code with tools. Read before you edit, and make small edits. When the "
    "work is done, say so in a sentence: the tests are then run for you."
)
_ADD_A_TEST = "If behaviour changes, add or update a test that fails without your change."
_NO_EDIT = "You have changed no file yet. Call a tool, or say why nothing should change."
_HITS = 5
_MAX_SHOWN_FILES = 10
_DETAIL_CHARACTERS, _DIFF_CHARACTERS = 600, 4000


@dataclass
class ToolLoop:
    run: Surroundings
    context: SliceContext

    def candidates(self) -> Candidates:
        return self._work(self.context.model, self.context.part.id, float("inf"))

    def with_stronger(self, model: Model, cap: int) -> Candidates:
        spent = self.context.work.tokens_by_model.get(model.provider.name, 0)
        return self._work(model, f"{self.context.part.id}/stronger", cap - spent)

    async def _work(self, model: Model, name: str, cap: float) -> Candidates:
        context, base = self.context, self.context.judge.base
        tools = await tools_for(self.run, name)
        tools.draft = tools.base = base
        tools.objection = Scope(context.work, await context.locator()).objection
        await model.load()
        loop = await self._loop(model, tools, name, cap)
        while True:
            try:
                words = await loop.until_done()
            except GaveUpError as error:
                is_news = model.profile.leads_with_tools or not context.suspects
                context.gave_up, words = str(error) * is_news, None
                if loop.findings:
                    context.consider(loop.findings)
            # One that gave up may have done the work and not said so.
            if patch := tools.draft.since(base):
                yield Candidate(Target(path=[*patch.files, "."][0]), patch=patch)
            if words is None:
                return
            if words.endswith(("?", "？")) and model.profile.leads_with_tools:
                raise QuestionError(words)
            if patch and context.verdict:
                await loop.tell(_located_error(context.verdict), "verdict")
            elif loop.was_told(_NO_EDIT) and loop.uses_tools and model.profile.leads_with_tools:
                context.gave_up, context.declined = "The model changed no file.", True
                return
            else:
                await loop.tell(_NO_EDIT, "nudge")

    async def _loop(self, model: Model, tools: ToolContext, name: str, cap: float) -> Loop:
        run, context, plan = self.run, self.context, self.context.work.plan
        notes, sources = packs.earlier_notes(context.notes), tools.sources
        is_whole = name == NAME and plan.author == "code" and len(plan.feature_slices) == 1
        if is_whole and (model.profile.leads_with_tools or run.work.main_talk in run.work.talks):
            loop = await main_loop(run, model, tools, notes)
            await loop.take_up("\n".join(self._situation()))
            return loop
        async with context.tree.lock:
            hits = [] if context.suspects else await run.searches.code(context.part.title, _HITS)
        paths = [*dict.fromkeys([*await run.mentioned(), *context.part.reference_only_files])]
        files = [packs.file_piece(sources, path) for path in paths[:_MAX_SHOWN_FILES]]
        layout = packs.layout_piece(sources, run.check.command if run.check else "")
        is_small = not model.profile.leads_with_tools
        skills = (
            packs.chosen_skill(run.work.brief) if is_small else skill_list(tools.skills.values())
        )
        loop = Loop(
            model,
            Toolbox(tools, run.mcp, await run.mcp.tools(run.journal)),
            name=name,
            role=ROLE,
            standing=[
                *packs.house_rules(sources, [*paths, *context.part.target_files]),
                *skills,
                layout,
            ],
            shown=[*notes, *files, packs.hits_piece(hits)],
            request=lambda: self._assignment(model),
            goal=context.part.title * is_small,
            limits=Limits.of(model.profile, one_edit=is_small and context.intent.moves_files),
            token_cap=cap,
            can_ask=run.can_ask,
        )
        if context.afresh or run.work.main_talk == name:
            await loop.end("it starts again")
        await loop.take_up("\n".join(self._situation()))
        return loop

    def _assignment(self, model: Model) -> str:
        context = self.context
        part, work, plan = context.part, context.work, context.work.plan
        rules = work.artifact(Phase.SPECIFY, Specification).constraints
        lines = [context.instructions, *(f"Constraint: {rule}" for rule in rules)]
        if len(parts := plan.feature_slices) > 1:
            states = {p.id: " (done)" * (p.id in work.slices) for p in parts}
            states[part.id] = " (yours)"
            lines.append("Plan: " + "; ".join(f"{p.title}{states[p.id]}" for p in parts))
        places = [suspect.target.label for suspect in context.likeliest()] or part.target_files
        lines += [f"Start at: {listed(list(places))}"] * (places != (".",))
        if model.profile.leads_with_tools and not work.must_pass:
            lines.append(_ADD_A_TEST)
        if plan.author != "code":
            lines.append(f"Done when: {'; '.join(part.acceptance_criteria)}")
        return "\n".join(lines)

    def _situation(self) -> list[str]:
        """What the checks have shown, and what is already made."""
        context, work, lines = self.context, self.context.work, list[str]()
        fixes = work.gaps[-1].fix_instructions if work.gaps and context.judge.base else ()
        lines += [fix.specific_change for fix in fixes if fix.slice_id == context.part.id]
        is_mending = bool(lines)
        for failure in () if is_mending else context.judge.unmet[:1]:
            detail = packs.clip(failure.detail or failure.message, _DETAIL_CHARACTERS)
            lines.append(f"{failure.test_id} fails:\n{detail}")
            lines += [f"Must pass: {listed(work.must_pass)}"] * (len(work.must_pass) > 1)
            places = [suspect.target.label for suspect in context.likeliest()[:3]]
            lines += [f"The tests point at: {listed(places)}"] * bool(places)
        if work.amends or is_mending:
            diff = packs.fenced(packs.clip(context.judge.base.diff, _DIFF_CHARACTERS), "")
            lines.append(f"This is already made. Amend it:\n{diff}")
        return lines


def _located_error(verdict: Verdict) -> str:
    """One at a time."""
    finding = verdict.finding
    if finding is None or finding.clean:
        return f"That was refused: {verdict.reason}"
    failure, *others = (*finding.new, *finding.unmet)
    more = f"\nAlso failing: {listed([f.test_id for f in others])}" * bool(others)
    return f"Not done: {failed_at(failure)}.\n{failure.detail or failure.message}{more}"
