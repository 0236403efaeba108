"""How suspect each line is, by which tests run it. Pure."""

import math

from spine_tui.workspace.checks.results import CheckResult

Line = tuple[str, int]
_LAST_STEP = 0.25  # what a test ran just before it failed counts for more than its earlier steps


def suspicion(result: CheckResult) -> dict[Line, float]:
    """Ochiai's measure, scaled so that the worst line has 1. Empty without coverage."""
    scores = {
        (run.path, run.line): (run.failed + _LAST_STEP * run.last)
        / math.sqrt(run.failed + run.passed)
        for run in result.lines
    }
    worst = max(scores.values(), default=1)
    return {line: score / worst for line, score in scores.items()}
