"""Runs, the queue's controls, standing context and checkpoints."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from spine_tui.events.artifacts import Plan
from spine_tui.events.vocabulary import Answer, Phase
from spine_tui.events.work import Work
from spine_tui.ledger.tables import Item
from spine_tui.server.errors import ApiError
from spine_tui.server.state import Body, Instruction, Json, Limit, Name, Offset, Served
from spine_tui.service.queue.checkpoints import Checkpoints
from spine_tui.service.queue.queue import Mode, status_of
from spine_tui.service.tasks.decisions import Decision, PlanChange
from spine_tui.workflow.report import report

router = APIRouter()
_MAX_CONTEXTS = 20


class NewRun(Body):
    instruction: Instruction
    mode: Mode = "run"


class Confirmation(Body):
    answer: Answer = "approve"
    feedback: Instruction | None = None
    plan: Plan | None = None


class Cancellation(Body):
    run_id: Name | None = None


class Context(Body):
    label: Name
    content: Annotated[str, Field(min_length=1, max_length=500_000)]


class NewCheckpoint(Body):
    label: Annotated[str, Field(max_length=200)] = ""


class Rollback(Body):
    checkpoint_id: Name
    dry_run: bool = False
    file_paths: list[Annotated[str, Field(max_length=4096)]] | None = None


def describe(item: Item, work: Work) -> Json:
    plan, verification = work.artifacts.get(Phase.PLAN), work.artifacts.get(Phase.VERIFY)
    parts = plan.feature_slices if isinstance(plan, Plan) else ()
    ended = {name: finished.result.status for name, finished in work.slices.items()}
    gate_fields = {"question", "details", "answers", "diff"}
    return {
        "runId": work.id,
        "instruction": work.task,
        "status": status_of(item, work),
        "phase": work.phase,
        "branch": work.branch,
        "steps": [
            {"index": index, "description": part.title, "status": ended.get(part.id, "pending")}
            for index, part in enumerate(parts)
        ],
        "plan": plan and plan.model_dump(mode="json"),
        "verificationResult": verification and verification.model_dump(mode="json"),
        "gate": work.gate and work.gate.model_dump(mode="json", include=gate_fields),
        "answer": work.answer and work.answer.model_dump(include={"text", "citations"}),
        "report": report(work).model_dump(mode="json", exclude={"event", "id", "seq", "at"}),
    }


@router.post("/run")
async def start_run(body: NewRun, server: Served) -> Json:
    return {"runId": await server.queue.add(body.instruction, body.mode)}


@router.get("/runs")
async def list_runs(server: Served, limit: Limit = 20, offset: Offset = 0) -> list[Json]:
    return [describe(*found) for found in await server.queue.listing(limit, offset)]


@router.get("/runs/{run_id}")
async def show_run(run_id: str, server: Served) -> Json:
    return describe(*await server.queue.find(run_id))


@router.delete("/runs/{run_id}")
async def delete_run(run_id: str, server: Served) -> Json:
    """Its branch and its record in the ledger stay."""
    item, work = await server.queue.find(run_id)
    if item.state in ("pending", "running"):
        raise ApiError(409, "CONFLICT", f"Run {work.id} is {item.state}. Cancel it first.")
    await server.queue.table.remove(work.id)
    await server.audit(f"deleted run {work.id}")
    return {"deleted": work.id}


@router.post("/runs/{run_id}/followup")
async def follow_up(run_id: str, body: NewRun, server: Served) -> Json:
    following = await server.queue.follow_up(run_id, body.instruction, body.mode)
    return {"runId": following, "queued": True}


@router.post("/runs/{run_id}/confirm")
async def confirm(run_id: str, server: Served, body: Confirmation | None = None) -> Json:
    body = body or Confirmation()
    if body.plan and body.answer == "approve":
        await server.queue.approve_edited(run_id, PlanChange(body.plan.model_dump_json().encode()))
    else:
        await server.queue.answer(run_id, Decision(body.answer, body.feedback or ""))
    await server.audit(f"{body.answer} for run {run_id}")
    return {"runId": run_id, "queued": True}


@router.post("/runs/{run_id}/resume")
async def resume(run_id: str, server: Served) -> Json:
    await server.queue.answer(run_id, None)
    return {"runId": run_id, "queued": True}


@router.get("/status")
async def status(server: Served) -> Json:
    queue = server.queue
    counts, running = await queue.table.counts(), await queue.running()
    return {"paused": await queue.is_paused(), "queue": counts, "running": running}


@router.post("/cancel")
async def cancel(server: Served, body: Cancellation | None = None) -> Json:
    """With no `runId`, whatever is running."""
    wanted = [body.run_id] if body and body.run_id else await server.queue.running()
    cancelled = [run_id for run_id in wanted if await server.queue.cancel(run_id)]
    await server.audit(f"cancelled {', '.join(cancelled) or 'nothing'}")
    return {"cancelled": cancelled}


@router.post("/agent/pause")
async def pause(server: Served) -> Json:
    await server.queue.pause(True)
    await server.audit("paused the queue")
    return {"paused": True}


@router.post("/agent/resume")
async def unpause(server: Served) -> Json:
    await server.queue.pause(False)
    await server.audit("resumed the queue")
    return {"paused": False}


@router.post("/inject")
async def inject(body: Context, server: Served) -> Json:
    contexts = server.queue.records("context")
    if len(await contexts.newest()) >= _MAX_CONTEXTS and not await contexts.get(body.label):
        raise ApiError(409, "CONFLICT", f"There are {_MAX_CONTEXTS} contexts already. Delete one.")
    await contexts.put(body.label, body.model_dump())
    await server.audit(f"set the context {body.label}")
    return {"label": body.label}


@router.get("/contexts")
async def list_contexts(server: Served) -> list[Json]:
    return [*await server.queue.records("context").newest()]


@router.delete("/contexts/{label:path}")
async def delete_context(label: str, server: Served) -> Json:
    if not await server.queue.records("context").delete(label):
        raise ApiError(404, "NOT_FOUND", "There is no such context.")
    await server.audit(f"deleted the context {label}")
    return {"deleted": label}


@router.get("/checkpoints")
async def list_checkpoints(server: Served) -> list[Json]:
    return await Checkpoints(server.queue).listing()


@router.post("/checkpoints")
async def create_checkpoint(server: Served, body: NewCheckpoint | None = None) -> Json:
    return await Checkpoints(server.queue).create(body.label if body else "")


@router.post("/checkpoints/rollback")
async def roll_back(body: Rollback, server: Served) -> Json:
    checkpoints = Checkpoints(server.queue)
    files = await checkpoints.roll_back(body.checkpoint_id, body.file_paths, dry_run=body.dry_run)
    return {"checkpointId": body.checkpoint_id, "dryRun": body.dry_run, "files": files}
