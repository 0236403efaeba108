"""What one confined command may reach, and what each way of confining it must provide."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spine_tui.errors import SpineError

# Folders in `node_modules` that bundlers and test runners write to.
PACKAGE_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")


@dataclass(frozen=True)
class Sandbox:
    backend: "Backend"
    network: bool = False
    copy: Path | None = None  # stands at the project's own path, so that absolute paths lead to it
    checkout: Path | None = None  # the project, when the command runs in a copy at another path
    shared: tuple[str, ...] = ()  # paths of the project itself that may be changed from a copy
    read_only: tuple[str, ...] = ()  # paths of the project itself that may only be read
    trusted: bool = False  # a person typed the command, or granted it the network


@dataclass(frozen=True)
class Invocation:
    command: str
    root: Path  # resolved
    env: Mapping[str, str]
    scratch: Path  # writable, and deleted afterwards


@dataclass(frozen=True)
class Wrapper:
    words: Sequence[str]  # to put before a program
    env: Mapping[str, str] = field(default_factory=dict)
    descriptors: Sequence[int] = ()  # to pass on, and then to close
    finish: Callable[[], str] = str  # once the command has ended; gives text to add to its output


class Gap(NamedTuple):
    """Something that a backend does not cover."""

    brief: str
    text: str


class UnavailableError(SpineError):
    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.remedy = remedy


class Backend(ABC):
    name: str
    mounts = False  # whether it can put a working copy at the project's own path

    @abstractmethod
    def probe(self) -> tuple[Gap, ...]:
        """Tries it. Gives what it leaves open here, worst first, or raises `UnavailableError`."""

    @abstractmethod
    def wrap(self, sandbox: Sandbox, invocation: Invocation) -> Wrapper:
        """It blocks."""


def failure_of(wrapper: Wrapper) -> str | None:
    """Why an empty command does not run in it."""
    try:
        probe = subprocess.run(
            [*wrapper.words, "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=10,
            pass_fds=wrapper.descriptors,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (probe.stderr.strip() or "it gave no reason") if probe.returncode else None
