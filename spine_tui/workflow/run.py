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
from spine_tui.workflow.recollection import Searches
from spine_tui.workflow.suspects import Locator, Suspect
from spine_tui.workspace.checks.discover import Check
from spine_tui.workspace.checks.results import Failure
from spine_tui.workspace.project import Project

_HITS = 20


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
    searches: Searches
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

    async def suspects(self, failures: Sequence[Failure]) -> list[Suspect]:
        """The index is consulted only where the task's names and the failing tests leave doubt."""
        locator = await self.locator()
        query = await asyncio.to_thread(locator.open_question, failures)
        hits = await self.searches.code(query, _HITS) if query else []
        return await asyncio.to_thread(locator.rank, failures, hits)
