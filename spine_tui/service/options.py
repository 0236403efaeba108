"""What the user said when starting. Light, so that the first frame need not wait for the rest."""

from dataclasses import dataclass
from pathlib import Path

from spine_tui.policy.effects import Posture


@dataclass(frozen=True)
class Options:
    """Each overrides the settings."""

    folder: Path | None = None
    model: str | None = None
    posture: Posture | None = None
    check: str | None = None
    budget: float | None = None
    attended: bool = False  # a person is watching, so a verified change waits to be kept
    can_ask: bool = False  # a person is at least there to permit a command
