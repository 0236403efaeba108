"""The critic phases: structural checks first, then a model, whose verdict code holds to rules."""

import re
from collections.abc import Sequence
from itertools import pairwise

from spine_tui.diagnosis.wording import keywords
from spine_tui.events.artifacts import Critique, Specification
from spine_tui.events.recorded import PhaseFinished
from spine_tui.events.vocabulary import Phase
from spine_tui.policy.effects import Disposition, Posture
from spine_tui.policy.permissions import rule_on_file
from spine_tui.workflow.gates import crosses_boundary
from spine_tui.workflow.planning import model_written
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.patch import Patch

_SAME = 0.6
_OUT_OF_SCOPE = re.compile(r"(?i)\b(out(side)?[ -]of|outside|beyond)[ -](the )?scope|scope creep")


async def critic_specify(run: RunContext) -> PhaseFinished:
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    return await _judge(run, Phase.SPECIFY, [], specification.known_risks, specification.by_model)


async def critic_plan(run: RunContext) -> PhaseFinished:
    specification, plan = run.work.artifact(Phase.SPECIFY, Specification), run.work.plan
    sources = (await run.locator()).sources
    if amends := run.work.amends:  # feedback may be about something that the patch adds
        sources = sources.with_patch(Patch.load(amends.files, run.files.project.snapshots))
    provided = {_bare(name) for part in plan.feature_slices for name in part.provides}

    def exists(name: str) -> bool:
        needle = _bare(name).encode()
        return any(
            needle in sources.content(p) and _bare(name) in sources.words(p)
            for p in sources.code_paths
        )

    objections = []
    for part in plan.feature_slices:
        unknown = (n for n in part.reference_symbols if _bare(n) not in provided and not exists(n))
        objections += [f"{name} is not defined in the code." for name in unknown]
        for path in part.target_files:
            ruling = rule_on_file(path, root=sources.root, write=True, posture=Posture.INTERACTIVE)
            is_barred = run.brief.forbids(path) or crosses_boundary(path, specification)
            if is_barred or ruling.disposition is Disposition.DENY:
                objections.append(f"{path} must not be changed.")
    return await _judge(run, Phase.PLAN, objections, plan.risks, plan.author == "model")


async def _judge(
    run: RunContext, subject: Phase, objections: list[str], risks: tuple[str, ...], by_model: bool
) -> PhaseFinished:
    critique = Critique(
        reason="The structural checks raise no objection.", status="PASSED", suggestions=risks
    )
    if objections:
        # Where code or a person wrote the artifact, a retry would only repeat it.
        critique = Critique(
            reason=" ".join(objections),
            status="NEEDS_REVISION" if by_model else "NEEDS_REVIEW",
            suggestions=() if by_model else risks,
        )
    elif by_model:
        exclusions = run.work.artifact(Phase.SPECIFY, Specification).scope_exclusions
        verdict = await model_written.critique(run, subject)
        silent = Critique(
            reason="The critic gave no usable verdict.", status="NEEDS_REVIEW", by_model=True
        )
        critique = held_to_rules(verdict, exclusions) if verdict else silent
    earlier = run.work.objections.get(subject, [])
    if critique.status == "NEEDS_REVISION" and (
        why := reason_to_stop([*earlier, critique], run.settings.max_critic_retries)
    ):
        critique = critique.model_copy(
            update={"status": "NEEDS_REVIEW", "reason": f"{why} {critique.reason}"}
        )
    passed = critique.status == "PASSED"
    return PhaseFinished(
        phase=Phase.CRITIC_PLAN if subject == Phase.PLAN else Phase.CRITIC_SPECIFY,
        artifact=critique,
        summary="no objection" if passed else critique.reason,
        passed=passed,
    )


def held_to_rules(critique: Critique, exclusions: Sequence[str]) -> Critique:
    if critique.blocker_category == "spec_contradiction":
        return critique.model_copy(update={"status": "NEEDS_REVIEW"})
    real = {_squeezed(exclusion) for exclusion in exclusions}
    if critique.status == "PASSED" or real & set(map(_squeezed, critique.cited_exclusions)):
        return critique
    standing = [text for text in _objections(critique) if not _OUT_OF_SCOPE.search(text)]
    if standing and critique.blocker_category != "out_of_scope":
        return critique.model_copy(update={"suggestions": tuple(standing)})
    void = "Its objection about scope quotes no real exclusion, and is void."
    return Critique(reason=void, status="PASSED", by_model=True)


def reason_to_stop(rounds: Sequence[Critique], retries: int) -> str | None:
    returning = [_share_returning(old, new) for old, new in pairwise(rounds)][-2:]
    if len(returning) == 2 and min(returning) >= 0.5:
        return "The same objections keep returning."
    if returning == [0, 0]:
        return "The critic finds wholly new objections each time."
    return f"{retries} revisions did not satisfy the critic." if len(rounds) > retries else None


def _share_returning(old: Critique, new: Critique) -> float:
    now = [keywords(text) for text in _objections(new)]
    before = [keywords(text) for text in _objections(old)]
    back = sum(any(len(b & n) >= _SAME * len(b | n) for n in now) for b in before)
    return back / len(before)


def _objections(critique: Critique) -> tuple[str, ...]:
    return critique.suggestions or (critique.reason,)


def _squeezed(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _bare(name: str) -> str:
    return "".join(re.findall(r"\w+", name.partition("(")[0])[-1:])
