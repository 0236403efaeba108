"""The rules that every step is held to, whatever the model says. Pure."""

from collections.abc import Iterable

from spine_tui.diagnosis.case import Candidate, Case
from spine_tui.diagnosis.grid import Standing, still_open, weight
from spine_tui.diagnosis.wording import keywords, same_meaning

MIN_CAUSES = 3
MAX_CAUSES = 40
MAX_QUESTIONS = 12
MAX_FIXES = 3
_UNKNOWNS_IN_A_ROW = 3
_ANSWERS_BEFORE_A_FIX = 3
_NEW_WORDS = 2
_SURE = 0.5
_LEAD = 2.0  # times the belief in the runner-up


def new_causes(case: Case, proposed: Iterable[str]) -> tuple[str, ...]:
    """Without repeats, and without the symptom passed off as its own cause."""
    known = [case.symptom, *(cause.text for cause in case.causes.values())]
    kept: list[str] = []
    for text in proposed:
        if keywords(text) and not any(same_meaning(text, other) for other in (*known, *kept)):
            kept.append(text)
    return tuple(kept[: max(0, MAX_CAUSES - len(case.causes))])


def restates(upstream: str, cause: str) -> bool:
    return len(keywords(upstream) - keywords(cause)) < _NEW_WORDS


def is_repeat(case: Case, candidate: Candidate) -> bool:
    if candidate.command:
        return any(item.command == candidate.command for item in case.evidence.values())
    return any(same_meaning(item.question, candidate.text) for item in case.evidence.values())


def questions_left(case: Case) -> int:
    return MAX_QUESTIONS - len(case.asked("closed", "open", "probe"))


def objection(case: Case, standing: Standing) -> str | None:
    """Why no fix may be proposed for this cause yet."""
    if len(case.causes) < MIN_CAUSES:
        return f"fewer than {MIN_CAUSES} causes were considered"
    if standing.contradicted_by:
        return f"it does not explain Q{standing.contradicted_by[0]}"
    if not standing.supported_by:
        return "no answer supports it"
    if any(item.cause == standing.cause.number for item in case.asked("fix")):
        return "its fix was not confirmed"
    return None


def survivor(case: Case, *, last_chance: bool) -> Standing | None:
    """The cause to try a fix for. While there is more to ask, it must have earned its lead."""
    ranked = still_open(case)
    if last_chance:
        return next((standing for standing in ranked if not objection(case, standing)), None)
    heard = [item for item in case.asked("closed", "open", "probe") if item.polarity != "unknown"]
    if not ranked or objection(case, ranked[0]) or len(heard) < _ANSWERS_BEFORE_A_FIX:
        return None
    if case.answered[-1].kind == "fix":  # the next in line is no better founded than it was
        return None
    leader, rival = ranked[0], max((standing.belief for standing in ranked[1:]), default=0.0)
    # An answer always fits the cause that it suggested, so that one proves nothing.
    corroborated = set(leader.supported_by) - {leader.cause.prompted_by}
    checked = all(weight(case, leader.cause, item) for item in case.asked("closed"))
    ahead = leader.belief >= max(_SURE, _LEAD * rival)
    return leader if corroborated and checked and ahead else None


def is_stumped(case: Case) -> bool:
    """Whether the last few questions all went unanswered."""
    last = case.answered[-_UNKNOWNS_IN_A_ROW:]
    return sum(item.polarity == "unknown" for item in last) == _UNKNOWNS_IN_A_ROW
