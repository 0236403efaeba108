"""The strategies in which a model finds its own way with tools."""

from dataclasses import dataclass

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece
from spine_tui.context.model import Model
from spine_tui.events.artifacts import Specification, Target
from spine_tui.events.vocabulary import Phase
from spine_tui.tools.mcp_client import McpTools
from spine_tui.tools.specs import ToolContext
from spine_tui.workflow.agent.loop import GaveUpError, Loop
from spine_tui.workflow.agent.research import research
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workflow.agent.watchdog import Limits
from spine_tui.workflow.earlier import Searches
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judging.judge import Candidate, Verdict
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.slice_context import Candidates, SliceContext

ROLE = (
    "You change a project's code with tools. Read before you edit, and make small edits. When the "
    "work is done, say so in a sentence: the tests are then run for you."
)
_ADD_A_TEST = "If behaviour changes, add or update a test that fails without your change."
_HITS = 5
_MAX_SHOWN_FILES = 10


@dataclass
class ToolLoop:
    context: SliceContext
    searches: Searches
    mcp: McpTools
    researcher: Model
    check_command: str
    can_ask: bool

    def candidates(self) -> Candidates:
        return self._work(self.context.model, self.context.part.id, float("inf"))

    def with_stronger(self, model: Model, cap: int) -> Candidates:
        spent = self.context.work.tokens_by_model.get(model.provider.name, 0)
        return self._work(model, f"{self.context.part.id}/stronger", cap - spent)

    async def _work(self, model: Model, name: str, cap: float) -> Candidates:
        context, base, locator = self.context, self.context.judge.base, await self.context.locator()
        tools = ToolContext(context.tree, locator.sources, self.searches.code, base, base)
        tools.objection = Scope(context.work, locator).objection
        tools.research = lambda task: research(self.researcher, tools, task, f"{name}/helper")
        loop = Loop(
            model,
            Toolbox(tools, self.mcp, await self.mcp.tools(context.journal)),
            name=name,
            role=ROLE,
            opening=await self._opening(),
            goal=context.part.title,
            limits=Limits.for_slices(len(context.work.plan.feature_slices)),
            token_cap=cap,
            can_ask=self.can_ask,
        )
        if context.afresh:
            await loop.end("it starts again")
        await loop.take_up()
        while True:
            try:
                await loop.until_done()
                gave_up = False
            except GaveUpError as error:
                is_news = model.profile.leads_with_tools or not context.suspects
                context.gave_up, gave_up = str(error) * is_news, True
            # One that gave up may have done the work and not said so.
            if patch := tools.draft.since(base):
                yield Candidate(Target(path=[*patch.files, "."][0]), patch=patch)
            if gave_up:
                return
            if patch and context.verdict:
                await loop.tell(_located_error(context.verdict), "verdict")
            else:
                await loop.tell("You have changed no file yet. Call a tool.", "nudge")

    async def _opening(self) -> list[Piece]:
        context, locator = self.context, await self.context.locator()
        part, work, sources, plan = context.part, context.work, locator.sources, context.work.plan
        rules = work.artifact(Phase.SPECIFY, Specification).constraints
        shown = dict.fromkeys([*locator.intent.mentioned_files, *part.reference_only_files])
        async with context.tree.lock:
            hits = [] if context.suspects else await self.searches.code(part.title, _HITS)
        lines = [context.instructions, *(f"Constraint: {rule}" for rule in rules)]
        if len(parts := plan.feature_slices) > 1:
            states = {p.id: " (done)" * (p.id in work.slices) for p in parts} | {
                part.id: " (yours)"
            }
            lines.append("Plan: " + "; ".join(f"{p.title}{states[p.id]}" for p in parts))
        places = [suspect.target.label for suspect in context.likeliest()] or part.target_files
        lines.append(f"Start at: {listed(list(places))}")
        if context.model.profile.leads_with_tools and not work.must_pass:
            lines.append(_ADD_A_TEST)
        if plan.author != "code":
            lines.append(f"Done when: {'; '.join(part.acceptance_criteria)}")
        return [
            *packs.house_rules(sources),
            packs.layout_piece(sources, self.check_command),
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


def _located_error(verdict: Verdict) -> str:
    """One at a time."""
    finding = verdict.finding
    if finding is None or finding.clean:
        return f"That was refused: {verdict.reason}"
    failure = (finding.new or finding.unmet)[0]
    where = "".join(f" at {frame.path}:{frame.line}" for frame in failure.frames[-1:])
    return f"Not done: {failure.test_id} fails{where}.\n{failure.detail or failure.message}"
