"""How suspect each line is, by which tests run it. Pure."""

import math
import re

from spine_tui.checks.results import CheckResult

Line = tuple[str, int]
_LAST_STEP = 0.25  # what a test ran just before it failed counts for more than its earlier steps
_SHOULD_HAVE_RAISED = 3.0  # and far more when that step is the very one that went wrong
_NOT_RAISED = re.compile(r"not raised|did not raise", re.IGNORECASE)


def suspicion(result: CheckResult) -> dict[Line, float]:
    """Ochiai's measure, scaled so that the worst line has 1. Empty without coverage."""
    silent = all(_NOT_RAISED.search(failure.message) for failure in result.failures)
    last_step = _SHOULD_HAVE_RAISED if silent else _LAST_STEP
    scores = {
        (run.path, run.line): (run.failed + last_step * run.last)
        / math.sqrt(run.failed + run.passed)
        for run in result.lines
    }
    worst = max(scores.values(), default=1)
    return {line: score / worst for line, score in scores.items()}
