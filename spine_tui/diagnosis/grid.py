"""Causes by evidence: cells, beliefs, and what a question is expected to teach. Pure.

Beliefs are worked out afresh from the cells, so a correction undoes all that its cell did.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from spine_tui.diagnosis.case import Candidate, Case, Cause, Evidence
from spine_tui.events.cases import CauseRuledOut, Mark
from spine_tui.events.recorded import Cell, GridRow, GridUpdated

NEUTRAL = 0.5
_DOUBT = 0.15  # the least chance that any of the model's cells is wrong
_MARKED = 0.2  # the distance from neutral at which a cell takes sides
_CORRECTED: dict[Mark, float] = {"supports": 0.95, "neutral": NEUTRAL, "contradicts": 0.05}
_FAINT = 0.03
_CELLS_TO_RULE_OUT = 2
# The share of what is still unknown that a description is expected to settle.
_TELLING = 0.25
_TIRING = {"open": 1.0, "probe": 0.3}  # each one asked leaves less for the next to tell

State = Literal["open", "ruled_out", "confirmed"]


@dataclass(frozen=True)
class Standing:
    cause: Cause
    belief: float
    state: State
    supported_by: tuple[int, ...]
    contradicted_by: tuple[int, ...]


def soften(chance: float) -> float:
    return min(1 - _DOUBT, max(_DOUBT, chance))


def weight(case: Case, cause: Cause, item: Evidence) -> float | None:
    """How well this answer fits this cause. None while the model has yet to say."""
    if correction := item.corrections.get(cause.number):
        return _CORRECTED[correction.mark]
    if item.polarity == "unknown":
        return NEUTRAL
    if item.kind == "fix" and item.cause == cause.number and item.polarity != "text":
        return _CORRECTED["supports" if item.polarity == "yes" else "contradicts"]
    if item.kind == "closed" and item.polarity != "text":
        candidate = case.candidates.get(item.question)
        chance = candidate.chances.get(cause.number) if candidate else None
        if chance is None:
            return None
        return soften(chance if item.polarity == "yes" else 1 - chance)
    if not item.descriptive:
        return NEUTRAL
    weighed = item.weights.get(cause.number)
    return None if weighed is None else soften(weighed)


def standings(case: Case) -> list[Standing]:
    """Likeliest first. What the beliefs leave of 1 is the chance of a cause not yet listed."""
    answered = case.answered
    weights = {
        cause.number: {item.number: weight(case, cause, item) or NEUTRAL for item in answered}
        for cause in case.causes.values()
    }
    settled = {cause.number: _settled(cause, answered) for cause in case.causes.values()}
    odds = {
        number: math.prod(_ratio(case.evidence[question], w) for question, w in row.items())
        * (settled[number] != "ruled_out")
        for number, row in weights.items()
    }
    total = 1 + sum(odds.values())  # the unlisted cause starts level, and no answer moves it
    solved = "confirmed" in settled.values()
    found = []
    for number, row in weights.items():
        marks = {question: _mark(value) for question, value in row.items()}
        against = tuple(question for question, mark in marks.items() if mark == "contradicts")
        belief = float(settled[number] == "confirmed") if solved else odds[number] / total
        faded = odds[number] / total < _FAINT and len(against) >= _CELLS_TO_RULE_OUT
        state = settled[number] or ("ruled_out" if faded else "open")
        support = tuple(question for question, mark in marks.items() if mark == "supports")
        found.append(Standing(case.causes[number], belief, state, support, against))
    return sorted(found, key=lambda s: (s.state == "ruled_out", -s.belief, s.cause.number))


def still_open(case: Case) -> list[Standing]:
    return [standing for standing in standings(case) if standing.state == "open"]


def expected_bits(case: Case, candidate: Candidate) -> float:
    beliefs = {standing.cause.number: standing.belief for standing in standings(case)}
    unlisted = max(0.0, 1 - sum(beliefs.values()))
    if candidate.kind != "closed":
        at_stake = [*beliefs.values(), unlisted]
        if candidate.about in beliefs:
            at_stake = [beliefs[candidate.about], 1 - beliefs[candidate.about]]
        used = _TIRING[candidate.kind] * len(case.asked(candidate.kind))
        return _TELLING * _entropy(at_stake) / (1 + used)
    # The mutual information between the answer and the cause.
    rows = [(b, soften(candidate.chances.get(number, NEUTRAL))) for number, b in beliefs.items()]
    rows.append((unlisted, NEUTRAL))
    yes = sum(belief * chance for belief, chance in rows)
    return _entropy([yes, 1 - yes]) - sum(b * _entropy([chance, 1 - chance]) for b, chance in rows)


def worth(case: Case, candidate: Candidate) -> float:
    return expected_bits(case, candidate) / candidate.cost


def most_worth_of_yes_or_no() -> float:
    return 1 - _entropy([_DOUBT, 1 - _DOUBT])


def snapshot(case: Case) -> GridUpdated:
    answered = case.answered
    rows = tuple(
        GridRow(
            label=f"C{standing.cause.number} {standing.cause.text}",
            belief=round(standing.belief, 3),
            state=standing.state,
            cells=tuple(_cell(case, standing.cause, item) for item in answered),
        )
        for standing in standings(case)
    )
    return GridUpdated(columns=tuple(f"Q{item.number}" for item in answered), rows=rows)


def _settled(cause: Cause, answered: list[Evidence]) -> State | None:
    """Only a person settles a cause outright: by their word, or by trying its fix."""
    if isinstance(cause.word, CauseRuledOut):
        return "ruled_out"
    trials = [item for item in answered if item.kind == "fix" and item.cause == cause.number]
    if any(item.polarity == "yes" for item in trials):
        return "confirmed"
    failed = any(i.polarity == "no" and cause.number not in i.corrections for i in trials)
    return "ruled_out" if failed else None


def _ratio(item: Evidence, value: float) -> float:
    """Against a cause that says nothing: which gives a yes half the time, but a story seldom."""
    predicted = item.kind == "closed" and item.polarity != "text"
    return value / (NEUTRAL if predicted else 1 - value)


def _mark(value: float) -> Mark:
    if abs(value - NEUTRAL) < _MARKED:
        return "neutral"
    return "supports" if value > NEUTRAL else "contradicts"


def _cell(case: Case, cause: Cause, item: Evidence) -> Cell:
    value = weight(case, cause, item)
    if cause.number in item.corrections:
        judged = "You set this cell."
    else:
        judged = "Not weighed yet." if value is None else f"Fit with this cause: {value:.0%}."
    source = f"$ {item.command}" if item.source == "probe" else "You said:"
    text = f"Q{item.number} {item.question}\n{source}\n{item.answer}\n{judged}"
    return Cell(mark=_mark(value or NEUTRAL), evidence=text)


def _entropy(chances: Iterable[float]) -> float:
    return -sum(chance * math.log2(chance) for chance in chances if chance > 0)
