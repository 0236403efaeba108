"""Picks the skill, if any, that a small model is given. It cannot find its way in a long list."""

import math
from collections import Counter
from collections.abc import Collection

from spine_tui.context.model import Model
from spine_tui.recall.index.terms import query_terms, terms_of
from spine_tui.settings.skills import Skill
from spine_tui.workflow.planning import scored_brief

_ASKED_ABOUT = 3


async def choose_skill(model: Model, request: str, skills: Collection[Skill]) -> Skill | None:
    """Code ranks them by the words that they share with the request; the model says yes or no."""
    for skill in _likeliest(request, skills):
        if skill.instructions in request:  # typed as a command
            return None
        if await scored_brief.guide_applies(model, f"{skill.name}: {skill.description}", request):
            return skill
    return None


def _likeliest(request: str, skills: Collection[Skill]) -> list[Skill]:
    wanted = {*query_terms(request)}
    shared = {s: wanted & {*terms_of(f"{s.name} {s.description}").split()} for s in skills}
    uses = Counter(term for terms in shared.values() for term in terms)
    scores = {s: sum(math.log(1 + len(skills) / uses[t]) for t in shared[s]) for s in skills}
    ranked = sorted(skills, key=lambda s: (s.instructions not in request, -scores[s]))
    # Of a few, all are asked about: the request may be in another language.
    return [s for s in ranked[:_ASKED_ABOUT] if scores[s] or len(skills) <= _ASKED_ABOUT]
