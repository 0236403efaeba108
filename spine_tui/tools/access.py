"""Which effects are allowed right now, and how one is refused."""

from dataclasses import dataclass

from spine_tui.errors import SpineError
from spine_tui.events.recorded import Permission
from spine_tui.policy.effects import Posture
from spine_tui.policy.rules import Rules
from spine_tui.process.backends import Confinement
from spine_tui.settings.approvals import Approvals


@dataclass
class Access:
    posture: Posture  # a person may change it in the middle of a run
    rules: Rules
    approvals: Approvals
    confinement: Confinement
    key_variables: frozenset[str]

    @property
    def sandboxed(self) -> bool:
        return self.confinement.backend is not None


class DeniedError(SpineError):
    pass


class ConflictError(SpineError):
    """Someone else changed a file that we were about to write."""

    def __init__(self, message: str, diff: str = "") -> None:
        super().__init__(message)
        self.diff = diff


class BudgetError(SpineError):
    """The work parks, and can go on with a fresh budget."""


class QuestionError(SpineError):
    """The work parks until a person answers."""


class PermissionNeededError(SpineError):
    """Nothing ran. The work parks at a gate, and makes the call again once it is approved."""

    def __init__(self, permission: Permission, reason: str, *, confined: bool) -> None:
        super().__init__(reason)
        self.permission = permission
        self.confined = confined  # whether it would run in the sandbox
