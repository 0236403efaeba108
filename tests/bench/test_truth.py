"""What counts as the true place."""

from bench.real_bugs.truth import rank_of
from spine_tui.events.artifacts import Target
from tests.bench.conftest import BUGGY


def test_only_a_place_that_holds_a_changed_line_is_true(task):
    wrong = [
        Target(path="calc.py"),
        Target(path="other.py", symbol="half"),
        Target(path="calc.py", start_line=1, end_line=1),
    ]
    assert rank_of(wrong, task, BUGGY) is None
    assert rank_of([*wrong, Target(path="calc.py", symbol="half")], task, BUGGY) == 4
