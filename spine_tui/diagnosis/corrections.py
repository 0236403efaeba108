"""What a person may put right, checked against the case and turned into events. Pure."""

from spine_tui.diagnosis import grid
from spine_tui.diagnosis.case import Case, Cause, Evidence
from spine_tui.diagnosis.critic import MAX_CAUSES
from spine_tui.diagnosis.wording import keywords
from spine_tui.errors import SpineError
from spine_tui.events import cases as ev


def add_cause(case: Case, text: str) -> ev.CauseAdded:
    """Naming one that the person ruled out, by its words or its number, brings it back."""
    for cause in case.causes.values():
        if text.upper() == f"C{cause.number}" or (keywords(text) or text) == keywords(cause.text):
            if not isinstance(cause.word, ev.CauseRuledOut):
                raise SpineError(
                    f"That is already C{cause.number}. To raise it, correct a cell or an answer."
                )
            return ev.CauseAdded(cause=cause.number, text=cause.text, supersedes=cause.word.id)
    if len(case.causes) >= MAX_CAUSES:
        raise SpineError(f"A case holds at most {MAX_CAUSES} causes. Open a new one.")
    return ev.CauseAdded(cause=case.next_cause, text=text)


def rule_out(case: Case, number: int, reason: str) -> ev.CauseRuledOut:
    word = _cause(case, number).word
    return ev.CauseRuledOut(cause=number, reason=reason, supersedes=word.id if word else None)


def correct_cell(case: Case, cause: int, question: int, mark: ev.Mark) -> ev.CellCorrected:
    earlier = _answered(case, question).corrections.get(_cause(case, cause).number)
    replaced = earlier.id if earlier else None
    return ev.CellCorrected(
        cause=cause, question=question, mark=mark, supersedes=replaced, grid_id=case.grid_id
    )


def correct_answer(case: Case, question: int, text: str) -> ev.QuestionAnswered:
    item = _answered(case, question)
    return ev.QuestionAnswered(
        question=question, text=text, asked_id=item.asked_id, supersedes=item.answer_id
    )


def _cause(case: Case, number: int) -> Cause:
    if number not in case.causes:
        known = ", ".join(f"C{standing.cause.number}" for standing in grid.standings(case))
        raise SpineError(f"There is no cause C{number}. The case has {known or 'none yet'}.")
    return case.causes[number]


def _answered(case: Case, number: int) -> Evidence:
    answered = {item.number: item for item in case.answered}
    if number not in answered:
        known = ", ".join(f"Q{known}" for known in answered)
        raise SpineError(f"Q{number} has no answer to correct. Answered: {known or 'none yet'}.")
    return answered[number]
