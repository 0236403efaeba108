"""Runs the checks before any change, and finds out whether a working copy can be trusted."""

import re

from spine_tui.checks.discover import Check
from spine_tui.checks.results import CheckResult
from spine_tui.checks.run import CheckUnusableError
from spine_tui.events.recorded import Noted, Purpose
from spine_tui.languages.language import is_test_path
from spine_tui.tools.access import DeniedError
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.confinement import was_denied
from spine_tui.tools.tree import Tree
from spine_tui.workflow.judging.checking import broken, symptoms
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Patch

_SHARE = 0.4  # of the time budget
_MAX_SECONDS = 300
_MAX_BROKEN = 200
_NO_CHECK = (
    "No test command was found (looked for pytest, unittest, npm, cargo, go and make). "
    "Give one with --check, or as `check:` in the config."
)
# Without mounts the copy is at another path. From there `../sibling` leads nowhere, and a
# runner that is sent to the checkout objects to modules that come from the copy.
_MISPLACED = re.compile(
    "no such file|not found|cannot find|no module named|does not exist|failed to (load|read|get)"
    "|incorrectly imported|import ?(file|path) ?mismatch",
    re.IGNORECASE,
)


async def take_baseline(run: RunContext) -> str | None:
    """Returns why there is none, if so."""
    problem = _NO_CHECK
    try:
        if run.check:
            await _take(run, run.check)
            return None
    except CheckUnusableError as error:
        if run.check_is_users:
            raise
        problem = str(error)
    except DeniedError as error:
        problem = str(error)
    await run.journal.record(Noted(text=problem))
    return problem


async def _take(run: RunContext, check: Check) -> None:
    if run.work.in_place:
        await _check(run, check, run.checkout, "baseline")
        return
    mounted = run.files.access.confinement.mounts
    try:
        result = await _check(run, check, run.copy, "baseline")
    except CheckUnusableError:
        if mounted:
            raise
        result = None
    if result and not mounted and not await _runs_the_copy(run, check, result):
        await run.work_in_place("the checks do not run a copy's code")
        await _check(run, check, run.checkout, "baseline")
        return
    output = " ".join(f"{f.message} {f.detail}" for f in result.failures) if result else ""
    if not result or (not mounted and _MISPLACED.search(output)) or was_denied(output):
        at_home = await _check(run, check, run.checkout, "baseline")
        if not result or symptoms(result) != symptoms(at_home):
            await run.work_in_place("the checks do not run the same way in a copy")


async def _runs_the_copy(run: RunContext, check: Check, baseline: CheckResult) -> bool:
    """Breaks the suspect files on purpose, or else all the code. The checks must notice."""
    sources = (await run.locator()).sources
    code = [path for path in sources.code_paths if not is_test_path(path)]
    suspects = await run.suspects(baseline.failures) if baseline.failures else []
    suspect = {suspect.target.path for suspect in suspects}
    patch = Patch()
    for path in ([path for path in code if path in suspect] or code)[:_MAX_BROKEN]:
        patch |= broken(path, Entry(sources.content(path)))
    try:
        async with run.copy.holding(patch):
            spoilt = await _check(run, check, run.copy, "candidate") if patch else None
    except CheckUnusableError:
        return True
    return not spoilt or symptoms(spoilt) != symptoms(baseline)


async def _check(run: RunContext, check: Check, tree: Tree, purpose: Purpose) -> CheckResult:
    timeout = min(_MAX_SECONDS, max(2.0, run.seconds_left() * _SHARE))
    ran = await CommandTools(tree).check(
        check, purpose, timeout=timeout, test_timeout=max(1.0, timeout / 5)
    )
    return ran.result
