"""Beliefs, the choice of a question and the critic's rules, with no model."""

import pytest

from spine_tui.diagnosis import critic, grid
from spine_tui.diagnosis.case import Candidate, Case
from spine_tui.diagnosis.wording import polarity
from spine_tui.events import cases as ev

CAUSES = ("Worn rollers", "Damp paper", "Bent tray", "Old driver")


@pytest.fixture
def case():
    opened = ev.CaseOpened(symptom="The printer jams.", tried="")
    return Case.of([opened, ev.CausesProposed(first=1, causes=CAUSES)])


def tell(case, question, chances, answer):
    number = case.next_question
    case.apply(ev.AnswersPredicted(question=question, chances=tuple(enumerate(chances, 1))))
    case.apply(ev.QuestionAsked(question=number, kind="closed", text=question))
    case.apply(ev.QuestionAnswered(question=number, text=answer, asked_id=""))


def beliefs(case):
    return {standing.cause.text: standing.belief for standing in grid.standings(case)}


def test_the_question_that_splits_the_causes_evenly_is_worth_most(case):
    def worth(*chances, cost=1.0):
        return grid.worth(case, Candidate("closed", "?", "", dict(enumerate(chances, 1)), 1, cost))

    assert worth(1, 1, 0, 0) > worth(1, 0, 0, 0) > worth(1, 1, 1, 1)
    assert worth(1, 1, 0, 0, cost=2) == pytest.approx(worth(1, 1, 0, 0) / 2)


def test_one_wrong_cell_cannot_kill_the_true_cause(case):
    tell(case, "Is it loud?", [1, 0, 1, 1], "yes")
    assert all(standing.state == "open" for standing in grid.standings(case))
    tell(case, "Is it humid?", [0, 1, 0, 0], "yes")
    tell(case, "Does the paper curl?", [0, 1, 0, 0], "yes")
    assert grid.standings(case)[0].cause.text == "Damp paper"


def test_not_knowing_moves_no_belief(case):
    before = beliefs(case)
    tell(case, "Is it humid?", [0, 1, 0, 0], "I don’t know")
    assert beliefs(case) == before


def test_a_cause_is_ruled_out_only_with_evidence_to_cite(case):
    for question in ("Is it humid?", "Does the paper curl?"):
        tell(case, question, [0, 1, 0, 0], "yes")
    gone = [standing for standing in grid.standings(case) if standing.state == "ruled_out"]
    assert [standing.contradicted_by for standing in gone] == [(1, 2)] * 3


def test_a_survivor_must_explain_every_answer(case):
    for question in ("Is it humid?", "Does the paper curl?", "Is it worse after rain?"):
        tell(case, question, [0, 1, 0, 0], "yes")
    assert critic.survivor(case, last_chance=False).cause.text == "Damp paper"
    tell(case, "Is it loud?", [0.5, 0, 0.5, 0.5], "yes")
    assert critic.survivor(case, last_chance=False) is None
    assert critic.objection(case, grid.standings(case)[0]) == "it does not explain Q4"


def test_repeats_are_turned_away(case):
    tell(case, "Is the paper damp?", [0, 1, 0, 0], "no")
    assert critic.is_repeat(case, Candidate("closed", "Is your paper damp?"))
    proposed = ["damp paper", "The printer jams", "Static charge", "static charges"]
    assert critic.new_causes(case, proposed) == ("Static charge",)


@pytest.mark.parametrize(
    ("answer", "meaning"),
    [("YES", "yes"), ("No.", "no"), ("not sure", "unknown"), ("Nothing changed", "text")],
)
def test_answers_as_people_type_them(answer, meaning):
    assert polarity(answer) == meaning
