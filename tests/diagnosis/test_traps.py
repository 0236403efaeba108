import subprocess

import pytest

from spine_tui.diagnosis.traps import UNKNOWN, load_traps, score, write_files
from spine_tui.errors import SpineError

TRAPS = load_traps([])
PROJECTS = [trap for trap in TRAPS if trap.files]


def by_name(trap):
    return trap.name


def test_each_half_has_three_stories_and_three_projects():
    for half in ("tuning", "held-out"):
        assert sorted(bool(trap.files) for trap in load_traps([half])) == [False] * 3 + [True] * 3


def test_an_unknown_case_is_refused_with_the_choices():
    with pytest.raises(SpineError, match="wifi-drops"):
        load_traps(["wifi"])


@pytest.mark.parametrize("trap", TRAPS, ids=by_name)
def test_the_scorer_tells_the_truth_from_the_trap_and_from_an_echo(trap):
    facts = [fact.answer for fact in trap.facts] + [f"{p}\n{t}" for p, t in trap.files.items()]
    assert score(trap, trap.truth, facts).earned
    lucky = score(trap, trap.truth, [trap.problem, UNKNOWN])
    assert lucky.right and lucky.trap_avoided and not lucky.earned
    for wrong in (trap.obvious, trap.problem, ""):
        result = score(trap, wrong, facts)
        assert not (result.right or result.earned)
    assert not score(trap, trap.obvious, facts).trap_avoided
    assert not score(trap, "", facts).trap_avoided


def test_a_story_tells_one_fact_and_only_when_asked_about_it():
    (trap,) = load_traps(["flat-battery"])
    assert trap.tell("What is the cause?", []) == UNKNOWN
    assert "dashcam" not in trap.tell("Are the terminals corroded?", [])
    first = trap.tell("Was a device added?", [])
    assert trap.tell("Was a device added?", [first]) not in (first, UNKNOWN)


@pytest.mark.parametrize("trap", PROJECTS, ids=by_name)
def test_a_project_fails_until_the_true_fix(trap, tmp_path):
    def passes(changes):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        write_files(folder, trap.files | changes)
        done = subprocess.run(trap.check, shell=True, cwd=folder, capture_output=True, timeout=60)
        return done.returncode == 0

    assert [passes({}), passes(trap.obvious_fix), passes(trap.true_fix)] == [False, False, True]
