"""Chooses the strongest way to confine commands that works on this machine."""

import functools
import os
import sys
from dataclasses import dataclass

from spine_tui.errors import SpineError
from spine_tui.process.bubblewrap import Bubblewrap
from spine_tui.process.landlock import Landlock
from spine_tui.process.sandbox import Backend, Gap, UnavailableError
from spine_tui.process.seatbelt import Seatbelt

BACKENDS = {backend.name.lower(): backend for backend in (Bubblewrap(), Landlock(), Seatbelt())}


@dataclass(frozen=True)
class Confinement:
    backend: Backend | None = None
    gaps: tuple[Gap, ...] = ()
    passed_over: tuple[UnavailableError, ...] = ()  # why each stronger one is not in force

    @property
    def is_missing(self) -> bool:
        """There is none, and not because the user turned it off."""
        return self.backend is None and bool(self.passed_over)

    @property
    def mounts(self) -> bool:
        return self.backend is not None and self.backend.mounts


def find_confinement(*, enabled: bool = True) -> Confinement:
    wanted = os.environ.get("SPINE_SANDBOX", "").lower()
    if wanted not in ("", "off", *BACKENDS):
        raise SpineError(f"SPINE_SANDBOX is {wanted!r}. Use off, or one of {', '.join(BACKENDS)}.")
    if not enabled or wanted == "off":
        return Confinement()
    usual = ("sandbox-exec",) if sys.platform == "darwin" else ("bubblewrap", "landlock")
    return first_working((wanted,) if wanted else usual)


@functools.cache
def first_working(names: tuple[str, ...]) -> Confinement:
    passed_over: list[UnavailableError] = []
    for name in names:
        try:
            return Confinement(BACKENDS[name], BACKENDS[name].probe(), tuple(passed_over))
        except UnavailableError as error:
            passed_over.append(error)
    return Confinement(passed_over=tuple(passed_over))
