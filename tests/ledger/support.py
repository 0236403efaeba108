"""Rows and work to fill a ledger with, and ways to damage one."""

import asyncio
import json
import sqlite3
from contextlib import closing, contextmanager

from spine_tui.checks.results import CheckResult
from spine_tui.cli.main import run
from spine_tui.events import recorded as ev
from spine_tui.events.artifacts import Target
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.ledger.envelope import Node
from spine_tui.policy.effects import Disposition, Effect, Posture
from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.files import fingerprint

BEFORE = b"def total(price, coupon):\n    return price - coupon\n"
AFTER = b"def total(price, coupon):\n    return max(0, price - coupon)\n"
LONG_OUTPUT = "collected 3 items é\n" * 500
AT = "2026-01-02T03:04:05.000+00:00"


def node(key, summary="a note", **fields):
    return Node(
        id=f"node:note:{key}",
        type="Note",
        project_id="shop",
        summary=summary,
        created_at=AT,
        updated_at=AT,
        **fields,
    )


def receipt(subject, effect=Effect.EXECUTE, disposition=Disposition.ALLOW):
    return ev.ReceiptWritten(
        receipt={"tool": "bash"},
        hash=fingerprint(subject.encode()),
        subject=subject,
        effect=effect,
        disposition=disposition,
        reason="a rule",
    )


async def record_task(log, task="Cap the coupon", before=BEFORE, after=AFTER, origin=""):
    """A task that was allowed a command, changed cart.py, passed its check and was kept."""
    journal = log.new()
    record = journal.record
    await record(ev.WorkStarted(task=task, work_type=WorkType.REVIEWED_TASK))
    await record(ev.RunStarted(model="m", posture=Posture.AUTONOMOUS, origin=origin))
    wanted = ev.Permission(command="pytest", is_check=True, scopes=("task",))
    gate = await record(
        ev.GateOpened(
            kind="permission", phase=None, question="Run pytest?", details=(), permission=wanted
        )
    )
    await record(ev.GateAnswered(gate_id=gate.id, answer="approve"))
    diff = unified_diff("cart.py", before, after)
    files = (ev.FileVersions(path="cart.py", before=fingerprint(before), after=fingerprint(after)),)
    await record(
        ev.CandidateJudged(
            target=Target(path="cart.py"),
            verdict="passed",
            reason="the checks pass",
            diff=diff,
            files=files,
            best=True,
        )
    )
    await record(receipt("cart.py", Effect.WRITE))
    await record(
        ev.FileChanged(
            path="cart.py", before=fingerprint(before), after=fingerprint(after), by="edit"
        )
    )
    written = await record(receipt("pytest"))
    await record(ev.EffectFinished(receipt_id=written.id, ok=True, summary="0", output=LONG_OUTPUT))
    result = CheckResult("pytest", 0, 0.1, (), ("test_big_coupon",), True, LONG_OUTPUT)
    await record(ev.CheckRan(purpose="verify", result=result, test_timeout=5))
    gate = await record(
        ev.GateOpened(kind="keep", phase=Phase.VERIFY, question="Keep it?", details=(), diff=diff)
    )
    await record(ev.GateAnswered(gate_id=gate.id, answer="approve"))
    await record(ev.StatusChanged(status=Status.COMPLETED, reason="The checks pass."))
    return journal


@contextmanager
def sql(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        yield db


def tamper(path, *statements):
    """As a careful forger would: the guards are taken off, and put back afterwards."""
    with sql(path) as db:
        guards = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for name, _ in guards:
            db.execute(f"DROP TRIGGER {name}")
        for statement in (*statements, *(definition for _, definition in guards)):
            db.execute(statement)


async def command(capsys, *arguments):
    """Runs `spine-tui ledger ...`; gives the exit code and all that it printed."""
    capsys.readouterr()
    code = await asyncio.to_thread(run, ["ledger", *map(str, arguments)])
    return code, "".join(capsys.readouterr())


def objects(output):
    return [json.loads(line) for line in output.splitlines()]
