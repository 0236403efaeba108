"""Carries out the state machine's steps until the work ends or waits for a person."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from spine_tui.cancellation import uninterrupted
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.artifacts import Implementation, SliceResult, Specification
from spine_tui.events.steps import GapsPlanned, SliceFinished
from spine_tui.events.vocabulary import Phase, Status, listed
from spine_tui.tools.access import (
    BudgetError,
    ConflictError,
    DeniedError,
    PermissionNeededError,
    QuestionError,
)
from spine_tui.tools.commands import CommandTools, describe_exit
from spine_tui.tools.files import FileTools
from spine_tui.tools.restore import roll_back
from spine_tui.workflow import gates
from spine_tui.workflow.agent.answering import answer
from spine_tui.workflow.artifact_files import write_artifact
from spine_tui.workflow.images import keep_images
from spine_tui.workflow.implement import implement
from spine_tui.workflow.judging.verify import land, verify
from spine_tui.workflow.planning import critics, phases
from spine_tui.workflow.report import files_changed, report
from spine_tui.workflow.run_context import RunContext
from spine_tui.workflow.transitions import Action, keeps_edits, next_step
from spine_tui.workflow.understanding import understand
from spine_tui.workspace.files import digest_of, read_entry
from spine_tui.workspace.worktree import commit, committable

T = TypeVar("T")
COMMAND_SECONDS = 120
_WATCHED_COMMAND_SECONDS = 24 * 3600  # whoever typed it can stop it
_GRACE_SECONDS = 20

_PHASES: dict[Phase, Callable[[RunContext], Awaitable[ev.PhaseFinished]]] = {
    Phase.SPECIFY: phases.specify,
    Phase.CRITIC_SPECIFY: critics.critic_specify,
    Phase.PLAN: phases.plan,
    Phase.CRITIC_PLAN: critics.critic_plan,
    Phase.IMPLEMENT: implement,
    Phase.VERIFY: verify,
}


async def advance(run: RunContext) -> ev.Report:
    """Always ends with a report, also when it is cancelled."""
    work = run.work
    try:
        await keep_images(run)
        await _take_steps(run)
    except PermissionNeededError as ask:
        await halt(run.files, gates.permission(work, ask.permission, str(ask), ask.confined))
    except QuestionError as question:
        await halt(run.files, gates.question(work, str(question)))
    except BudgetError as spent:
        await halt(run.files, gates.blocked(work.phase, str(spent)))
    except (SpineError, OSError) as error:
        mendable = isinstance(error, ConflictError | DeniedError) and work.work_type.phases
        diff = error.diff if isinstance(error, ConflictError) else ""
        gate = gates.blocked(
            work.phase, str(error), diff=diff or (work.best.diff if work.best else "")
        )
        failed = ev.StatusChanged(status=Status.FAILED, reason=str(error))
        await halt(run.files, gate if mendable else failed)
    except asyncio.CancelledError:
        if work.status == Status.RUNNING:
            await uninterrupted(_cancel(run))
        await run.journal.record(report(work, time.monotonic() - run.started))
        raise
    finally:
        await uninterrupted(asyncio.to_thread(run.copy.mirror.release))
    return await run.journal.record(report(work, time.monotonic() - run.started))


async def _cancel(run: RunContext) -> None:
    """Giving up on feedback must not cost the patch that it was about."""
    work, summary = run.work, "You stopped it."
    earlier = work.reworked
    is_implementing = work.phase == Phase.IMPLEMENT and Phase.PLAN in work.artifacts
    if not (earlier and is_implementing) or len(parts := work.plan.feature_slices) > 1:
        await halt(run.files, ev.StatusChanged(status=Status.CANCELLED, reason="You cancelled it."))
        return
    if work.best is not earlier:
        await run.journal.record(earlier)
    stopped = SliceResult(slice_name=parts[0].id, status="blocked")
    await run.journal.record(SliceFinished(result=stopped, files=work.settled))
    artifact = Implementation(summary=summary, slices=(stopped,))
    await run.journal.record(
        ev.PhaseFinished(phase=Phase.IMPLEMENT, artifact=artifact, summary=summary, passed=False)
    )
    await _take_steps(run)


async def halt(files: FileTools, ending: ev.GateOpened | ev.StatusChanged) -> None:
    """Stop short, leaving no unjudged edit behind."""
    work = files.journal.work
    if work.edits and not (work.verdict != "FAILED" and keeps_edits(work)):
        try:
            await roll_back(files)
        except SpineError as error:
            raise SpineError(
                f"{error} {', '.join(work.edits)} may still hold a candidate; the original is "
                f"saved, and `spine-tui undo {work.id}` restores it."
            ) from error
    await files.journal.record(ending)


def _keep(run: RunContext, ending: ev.StatusChanged) -> ev.StatusChanged:
    work, root = run.work, run.files.project.root
    landed = (trail[-1] for trail in work.edits.values() if not trail[-1].is_folder)
    if any(digest_of(read_entry(root, change.path)) != change.after for change in landed):
        reason = "You edited the change after the checks ran, so it is unverified."
        ending = ev.StatusChanged(status=Status.APPROVED, reason=reason)
    if work.branch:
        title, changed = work.artifact(Phase.SPECIFY, Specification).title, files_changed(work)
        paths = committable(root, changed)
        if ignored := [path for path in changed if path not in paths and (root / path).exists()]:
            reason = f"Git ignores {listed(ignored)}, so the branch lacks that change."
            ending = ev.StatusChanged(status=Status.APPROVED, reason=f"{reason} It is unverified.")
        commit(run.files.project, paths, run.journal.storable(f"{title}\n\n{ending.reason}"))
    return ending


async def _run_phase(run: RunContext, phase: Phase) -> ev.PhaseFinished:
    """Implement ends itself with its best patch, and a proof is never cut short."""
    if phase in (Phase.IMPLEMENT, Phase.VERIFY):
        return await _PHASES[phase](run)
    return await _within_budget(run, _PHASES[phase](run), phase)


async def _within_budget(run: RunContext, step: Awaitable[T], name: str) -> T:
    if run.open_ended:
        return await step
    task, began = asyncio.ensure_future(step), time.monotonic()
    try:
        # The time left grows while a model is being fetched, so it is looked at again and again.
        while run.seconds_left() > 0 or time.monotonic() - began < _GRACE_SECONDS:
            if (await asyncio.wait([task], timeout=1))[0]:
                return task.result()
        raise BudgetError(f"The time budget of {run.budget:g} s ran out during {name}.")
    finally:
        task.cancel()
        await uninterrupted(asyncio.wait([task]))


async def _take_steps(run: RunContext) -> None:
    work, record = run.work, run.journal.record
    while step := next_step(work, run.files.access.posture):
        match step:
            case Phase() as phase:
                if phase not in (Phase.SPECIFY, Phase.VERIFY):
                    await run.models.at(phase).load()
                await record(ev.PhaseStarted(phase=phase))
                if phase in (Phase.SPECIFY, Phase.IMPLEMENT, Phase.VERIFY):
                    await run.sync_copy()
                finished = await record(await _run_phase(run, phase))
                write_artifact(run.files.project, work.id, phase, finished.artifact)
            case GapsPlanned():
                planned = await record(step)
                write_artifact(run.files.project, work.id, "gap_plan", planned.artifact)
            case Action.BRIEF | Action.ANSWER:
                act = understand if step is Action.BRIEF else answer
                await _within_budget(run, act(run), f"the {step.name.lower()}")
            case Action.RUN_COMMAND:
                limit = _WATCHED_COMMAND_SECONDS if run.open_ended else COMMAND_SECONDS
                result = await CommandTools(run.checkout).run(run.task, timeout=limit)
                status = Status.COMPLETED if result.exit_code == 0 else Status.FAILED
                await record(ev.StatusChanged(status=status, reason=describe_exit(result)))
            case Action.ROLL_BACK:
                await roll_back(run.files)
            case Action.LAND_BEST:
                if not (await land(run) and work.edits):
                    raise SpineError("The patch changes nothing here.")
            case ev.StatusChanged(status=Status.COMPLETED | Status.APPROVED):
                await record(await asyncio.to_thread(_keep, run, step))
            case _:
                await record(step)
