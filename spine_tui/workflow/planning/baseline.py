"""Runs the checks before any change, and finds out whether a working copy can be trusted."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from spine_tui.checks.compare import is_test
from spine_tui.checks.discover import Check
from spine_tui.checks.limits import first_limits
from spine_tui.checks.reading import BrokenEnvironmentError, CheckUnusableError
from spine_tui.checks.results import CheckResult, joined
from spine_tui.events.recorded import CheckRan, GateOpened, Noted, Purpose
from spine_tui.languages.language import is_test_path
from spine_tui.tools.access import ConflictError, DeniedError
from spine_tui.tools.checks import CheckTools
from spine_tui.tools.confinement import was_denied
from spine_tui.tools.tree import Tree
from spine_tui.workflow.judging.checking import broken, symptoms
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Patch

_MAX_BROKEN = 200
_NO_CHECK = "No test command was found. Give one with --check, or as `check:` in the config."
_GO_ON = "Then resume the work. If you resume it as it is, it goes on without those tests."
_REUSED = "No file has changed since the tests last ran, so only those that failed ran again."
# Without mounts the copy is at another path. From there `../sibling` leads nowhere, and a
# runner that is sent to the checkout objects to modules that come from the copy.
_MISPLACED = re.compile(
    "no such file|not found|cannot find|no module named|does not exist|failed to (load|read|get)"
    "|incorrectly imported|import ?(file|path) ?mismatch",
    re.IGNORECASE,
)


async def report_problems(run: RunContext) -> None:
    """Those that show without running anything, so that they come before any model's work."""
    for suite in run.check.at_start().suites if run.check else ():
        if suite.problem:
            await _note_once(run, str(BrokenEnvironmentError.of(suite, suite.problem)))


async def take_baseline(run: RunContext) -> str | None:
    """Returns why there is none, if so."""
    problem = _NO_CHECK
    try:
        if run.check:
            result = await _take(run, run.check.at_start((await run.locator()).intent.files))
            for problem in result.problems:
                await _note_once(run, problem)
            if result.problems and result.passed:
                await _wait_for_mending(run, " ".join(result.problems))
            return None
    except CheckUnusableError as error:
        if run.check_is_users:
            raise
        problem = str(error)
        if isinstance(error, BrokenEnvironmentError):
            await _wait_for_mending(run, problem)
    except DeniedError as error:
        problem = str(error)
    await _note_once(run, problem)
    return problem


async def _note_once(run: RunContext, text: str) -> None:
    if not any(note.text == run.journal.storable(text) for note in await run.journal.own(Noted)):
        await run.journal.record(Noted(text=text))


async def _wait_for_mending(run: RunContext, problem: str) -> None:
    """A repair with no tests to go by would only blame the model."""
    gates = await run.journal.own(GateOpened)
    was_told = any(_GO_ON in " ".join(gate.details) for gate in gates)
    if run.brief.kind == "repair" and not was_told:
        raise ConflictError(f"{problem} {_GO_ON}")


async def _take(run: RunContext, check: Check) -> CheckResult:
    if run.work.in_place:
        return await _baseline(run, check, run.checkout)
    mounted = run.files.access.confinement.mounts
    try:
        result = await _baseline(run, check, run.copy)
    except CheckUnusableError:
        if mounted or all(suite.problem for suite in check.suites):
            raise
        result = None
    if result and not mounted and not await _runs_the_copy(run, check, result):
        await run.work_in_place("the checks do not run a copy's code")
        return await _check(run, check, run.checkout, "baseline")
    output = " ".join(f"{f.message} {f.detail}" for f in result.failures) if result else ""
    if result and (mounted or not _MISPLACED.search(output)) and not was_denied(output):
        return result
    at_home = await _check(run, check, run.checkout, "baseline")
    if not result or symptoms(result) != symptoms(at_home):
        await run.work_in_place("the checks do not run the same way in a copy")
    return at_home


async def _baseline(run: RunContext, check: Check, tree: Tree) -> CheckResult:
    if not (result := await _remembered(run, check, tree)):
        return await _check(run, check, tree, "baseline")
    await run.journal.record(Noted(text=_REUSED))
    ran = CheckRan(purpose="baseline", result=result, test_timeout=run.settings.test_timeout)
    return (await run.journal.record(ran)).result


async def _remembered(run: RunContext, check: Check, tree: Tree) -> CheckResult | None:
    """A slow suite's last run on these very files. Only a pass is taken on trust."""
    if tree is run.checkout or run.files.access.posture.read_only or run.brief.kind == "answer":
        return None
    fingerprint = await asyncio.to_thread(CheckTools(tree).fingerprint)
    earlier = await run.journal.latest_anywhere(CheckRan, fingerprint)
    suites = earlier.result.by_suite() if earlier and earlier.fingerprint == fingerprint else {}
    if not all(s.label in suites and s.at_top() in suites[s.label].command for s in check.suites):
        return None
    result = joined(suites[suite.label] for suite in check.suites)
    if result.passed:  # then whoever asks for a repair knows something that the files do not show
        return None if run.brief.kind == "repair" or result.problems else result
    if not all(map(is_test, result.failures)):
        return None
    again = await _check(run, check, tree, "unpatched", [f.test_id for f in result.failures])
    if symptoms(again) != symptoms(result):
        return None
    return replace(result, lines=earlier.result.lines if earlier else ())


async def _runs_the_copy(run: RunContext, check: Check, baseline: CheckResult) -> bool:
    """Breaks the suspect files on purpose, or else all the code. The checks must notice."""
    sources = (await run.locator()).sources
    folders = [suite.folder for suite in check.suites]
    code = [path for path in sources.code_paths if not is_test_path(path)]
    code.sort(key=lambda path: not path.startswith((*folders,)))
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


async def _check(
    run: RunContext, check: Check, tree: Tree, purpose: Purpose, only: Sequence[str] = ()
) -> CheckResult:
    limits = first_limits(run.settings.test_timeout)
    return (await CheckTools(tree).check(check, purpose, limits, only)).result
