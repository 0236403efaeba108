"""What the phases of one run share."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from spine_tui.checks.discover import Check
from spine_tui.checks.results import Failure
from spine_tui.context.model import Model
from spine_tui.context.models import Models
from spine_tui.events.log import Journal
from spine_tui.events.vocabulary import Phase
from spine_tui.events.work import Work
from spine_tui.settings.resolve import Settings
from spine_tui.tools.access import Access
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.draft import Ground
from spine_tui.tools.files import FileTools
from spine_tui.tools.mcp_client import McpTools
from spine_tui.workflow.earlier import Earlier, Searches
from spine_tui.workflow.locate.coverage_scores import suspicion
from spine_tui.workflow.locate.suspects import Locator, Suspect
from spine_tui.workspace.project import Project

_HITS = 20


@dataclass
class RunContext:
    project: Project
    journal: Journal
    access: Access
    settings: Settings
    models: Models
    task: str  # as typed, where the ledger's copy may be redacted
    check: Check | None
    check_is_users: bool
    budget: float
    searches: Searches
    mcp: McpTools
    can_ask: bool  # a person is there to permit a command
    standing: Sequence[str] = ()  # the user's context for queued work
    earlier: Earlier | None = None  # the work that this one follows
    started: float = field(default_factory=time.monotonic)
    _locator: tuple[str, Locator] | None = None

    def __post_init__(self) -> None:
        self.files = FileTools(self.project, self.journal, self.access)
        self.commands = CommandTools(self.project, self.journal, self.access)
        self.ground = Ground(self.files)

    @property
    def work(self) -> Work:
        return self.journal.work

    @property
    def model(self) -> Model:
        return self.models.at(self.work.phase or Phase.SPECIFY)

    @property
    def instructions(self) -> str:
        return "\n".join([self.task, *self.work.feedback])

    @property
    def seconds_left(self) -> float:
        # Fetching a model is set-up, not work on the task.
        return self.budget + self.models.seconds_fetching - (time.monotonic() - self.started)

    @property
    def tokens_spent(self) -> int:
        tokens = self.work.tokens
        return tokens.prompt - tokens.cached + tokens.output

    async def locator(self) -> Locator:
        """Made anew when the user steers, since that may name or forbid a file."""
        said = self.instructions
        if self._locator is None or self._locator[0] != said:
            sources = self._locator[1].sources if self._locator else await self.files.survey()
            command = self.check.command if self.check else ""
            before = self.earlier.targets if self.earlier else ()
            self._locator = said, await asyncio.to_thread(Locator, sources, said, command, before)
        return self._locator[1]

    async def suspects(self, failures: Sequence[Failure]) -> list[Suspect]:
        """The index is consulted only where the task's names and the failing tests leave doubt."""
        locator = await self.locator()
        locator.suspicion = suspicion(self.work.baseline.result) if self.work.baseline else {}
        query = await asyncio.to_thread(locator.open_question, failures)
        hits = await self.searches.code(query, _HITS) if query else []
        return await asyncio.to_thread(locator.rank, failures, hits)

    def failures_to_fix(self) -> list[Failure]:
        must_pass = set(self.work.must_pass)
        failures = self.work.baseline.result.failures if self.work.baseline else ()
        return [failure for failure in failures if failure.test_id in must_pass]
