"""What runs have shown about a place: values from the failing test, and a fix that nearly held."""

from collections.abc import Mapping
from contextlib import suppress

from spine_tui.checks.discover import Check
from spine_tui.checks.limits import later_limits
from spine_tui.checks.run import CheckUnusableError
from spine_tui.context.budget import Need, Piece
from spine_tui.context.packs import clip
from spine_tui.context.prompts import Ask
from spine_tui.tools.checks import CheckTools
from spine_tui.tools.tree import Copy
from spine_tui.workflow.judging.judge import Verdict
from spine_tui.workflow.repair.values import described, logpoints_in
from spine_tui.workflow.slice_context import SliceContext
from spine_tui.workspace.patch import Patch

_MAX_CHANGED_LINES = 4
_MAX_FAILURE = 240  # characters


async def values(
    context: SliceContext, check: Check | None, ask: Ask, weights: Mapping[int, float]
) -> list[Piece]:
    """Empty where the test's runner has no logpoints."""
    points, baseline = logpoints_in(ask.excerpt, weights), context.work.baseline
    failure = next((each for each in ask.failures if each.is_test and not each.timed_out), None)
    if not (points and check and baseline and failure and isinstance(context.tree, Copy)):
        return []
    limits, text = later_limits(baseline.result, baseline.test_timeout), ""
    with suppress(CheckUnusableError):
        async with context.tree.holding(context.judge.base):
            logged = await CheckTools(context.tree).values(check, failure.test_id, points, limits)
        text = described(ask.excerpt, points, logged)
    told = f"Values while the test failed:\n{text}"
    return [Piece("the values", (told, ""), Need.GIVEN)] * bool(text)


def near_miss(verdict: Verdict | None, path: str) -> list[Piece]:
    changed = _changed_lines(verdict, path)
    if not (verdict and verdict.finding and changed):
        return []
    broken, diff = verdict.finding.new[0], "\n".join(f"{sign} {code}" for sign, code in changed)
    problem = clip(broken.detail or broken.message, _MAX_FAILURE)
    told = f"This change nearly fixed it:\n{diff}\nBut it broke another test:\n{problem}"
    return [Piece("the near miss", (told, ""), Need.GIVEN)]


def lines_replaced(verdict: Verdict | None, path: str) -> set[str]:
    """Changing them mended the failure, so the fix is likely to be there."""
    return {code for sign, code in _changed_lines(verdict, path) if sign == "-"}


def _changed_lines(verdict: Verdict | None, path: str) -> list[tuple[str, str]]:
    """Of a small change; a large one says little."""
    if not (verdict and path in verdict.patch):
        return []
    hunks = Patch({path: verdict.patch[path]}).diff.partition("\n@@")[2].split("\n")
    changed = [(line[0], line[1:].strip()) for line in hunks if line.startswith(("+", "-"))]
    return changed if len(changed) <= _MAX_CHANGED_LINES else []
