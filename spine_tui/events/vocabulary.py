"""The closed sets of words that describe work, and how a list of names is put."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class WorkType(StrEnum):
    TASK = "task"
    CRITICAL_TASK = "critical_task"
    REVIEWED_TASK = "reviewed_task"
    CRITICAL_REVIEWED_TASK = "critical_reviewed_task"
    # The user's own edit or command: no model, but the same receipts and the same undo.
    PATCH = "patch"
    COMMAND = "command"
    QUESTION = "question"  # read-only

    @property
    def reviewed(self) -> bool:
        return self in (WorkType.REVIEWED_TASK, WorkType.CRITICAL_REVIEWED_TASK)

    @property
    def critical(self) -> bool:
        return self in (WorkType.CRITICAL_TASK, WorkType.CRITICAL_REVIEWED_TASK)

    @property
    def uses_a_model(self) -> bool:
        return self not in (WorkType.PATCH, WorkType.COMMAND)

    @property
    def phases(self) -> tuple["Phase", ...]:
        if self in (WorkType.PATCH, WorkType.COMMAND, WorkType.QUESTION):
            return ()
        return tuple(phase for phase in Phase if self.critical or phase != Phase.CRITIC_SPECIFY)


class Phase(StrEnum):
    SPECIFY = "specify"
    CRITIC_SPECIFY = "critic_specify"
    PLAN = "plan"
    CRITIC_PLAN = "critic_plan"
    IMPLEMENT = "implement"
    VERIFY = "verify"


class Status(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    NEEDS_REVIEW = "needs_review"
    STALLED = "stalled"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REJECTED = "rejected"
    APPROVED = "approved"  # a person accepted a change that no check proved
    COMPLETED = "completed"
    ANSWERED = "answered"  # a question was, by the model: no check can prove that

    @property
    def waiting(self) -> bool:
        return self in (Status.AWAITING_APPROVAL, Status.NEEDS_REVIEW)

    @property
    def final(self) -> bool:
        return self in (Status.REJECTED, Status.APPROVED, Status.COMPLETED, Status.ANSWERED)


Answer = Literal["approve", "reject", "rework"]
Scope = Literal["once", "task", "always"]


def with_cases_folded(test_ids: Sequence[str]) -> list[str]:
    """Several cases of a parametrised test become one name, with their number."""
    cases: dict[str, list[str]] = {}
    for name in test_ids:
        is_case = "::" in name and name.endswith("]")
        path, _, rest = name.partition("::")
        cases.setdefault(f"{path}::{rest.partition('[')[0]}" if is_case else name, []).append(name)
    return [f"{name} ({len(ids)} cases)" if ids[1:] else ids[0] for name, ids in cases.items()]


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
