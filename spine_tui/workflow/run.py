"""What the phases of one run share."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from spine_tui.context.model import Model
from spine_tui.journal.log import Journal
from spine_tui.journal.work import Work
from spine_tui.tools.access import Access
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.files import FileTools
from spine_tui.workflow.suspects import Locator
from spine_tui.workspace.checks.discover import Check
from spine_tui.workspace.project import Project


@dataclass
class Run:
    project: Project
    journal: Journal
    access: Access
    model: Model
    task: str  # as typed, where the ledger's copy may be redacted
    check: Check | None
    check_is_users: bool
    budget: float
    facts: Sequence[str] = ()  # what is remembered about the project
    started: float = field(default_factory=time.monotonic)
    _locator: Locator | None = None

    def __post_init__(self) -> None:
        self.files = FileTools(self.project, self.journal, self.access)
        self.commands = CommandTools(self.project, self.journal, self.access)

    @property
    def work(self) -> Work:
        return self.journal.work

    @property
    def instructions(self) -> str:
        return "\n".join([self.task, *self.work.feedback])

    @property
    def seconds_left(self) -> float:
        # Fetching a model is set-up, not work on the task.
        return self.budget + self.model.seconds_fetching - (time.monotonic() - self.started)

    async def locator(self) -> Locator:
        if self._locator is None:
            sources = await self.files.survey()
            command = self.check.command if self.check else ""
            self._locator = await asyncio.to_thread(Locator, sources, self.instructions, command)
        return self._locator
