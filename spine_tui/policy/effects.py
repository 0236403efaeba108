"""The closed vocabularies: what a call does, how much is delegated, and what is decided."""

from collections.abc import Iterable
from enum import StrEnum

from spine_tui.policy.errors import PolicyError, PostureError


class Effect(StrEnum):
    """What a call does to the world, strongest first."""

    DESTRUCTIVE = "destructive"
    SPAWN = "spawn"
    EXECUTE = "execute"
    NETWORK = "network"
    WRITE = "write"
    READ = "read"


class Posture(StrEnum):
    """How much may happen without a person."""

    INTERACTIVE = "interactive"
    AUTONOMOUS = "autonomous"
    DRY_RUN = "dry_run"
    LOCKED = "locked"

    @property
    def read_only(self) -> bool:
        return self in (Posture.DRY_RUN, Posture.LOCKED)


class Disposition(StrEnum):
    """The answer to a call; `escalate` means ask the person."""

    ALLOW = "allow"
    ESCALATE = "escalate"
    DENY = "deny"


_MOVES = {
    Posture.INTERACTIVE: tuple(Posture),
    Posture.AUTONOMOUS: (Posture.INTERACTIVE, Posture.LOCKED),
    Posture.DRY_RUN: (Posture.INTERACTIVE, Posture.LOCKED),
    Posture.LOCKED: (Posture.INTERACTIVE,),
}


def strongest_first(effects: Iterable[Effect]) -> tuple[Effect, ...]:
    present = set(effects)
    return tuple(effect for effect in Effect if effect in present)


def most_restrictive(effects: Iterable[Effect]) -> Effect:
    ordered = strongest_first(effects)
    if not ordered:
        raise PolicyError("most_restrictive needs at least one effect")
    return ordered[0]


def transition(current: Posture, target: Posture) -> Posture:
    """Return `target`, or raise PostureError if it cannot be reached in one step."""
    if target != current and target not in _MOVES[current]:
        raise PostureError(f"cannot move from {current} to {target}: go to interactive first")
    return Posture(target)
