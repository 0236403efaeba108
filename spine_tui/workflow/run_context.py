"""What the phases of one run share. A phase hands each of its parts only what that part needs."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from spine_tui.checks.discover import Check
from spine_tui.checks.results import CheckResult, Failure
from spine_tui.context.model import Model
from spine_tui.context.models import Models
from spine_tui.events.log import Journal
from spine_tui.events.recorded import Noted
from spine_tui.events.vocabulary import Phase
from spine_tui.events.work import Work
from spine_tui.settings.resolve import Settings
from spine_tui.tools.files import FileTools
from spine_tui.tools.mcp_client import McpTools
from spine_tui.tools.tree import Copy, InPlace, Tree
from spine_tui.workflow.earlier import Earlier, Searches
from spine_tui.workflow.judging.checking import Checker
from spine_tui.workflow.locate.coverage_scores import suspicion
from spine_tui.workflow.locate.suspects import Locator, Suspect
from spine_tui.workspace.patch import Patch
from spine_tui.workspace.scan import CopyError

_HITS = 20


@dataclass
class RunContext:
    files: FileTools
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
    _with_old_tests: dict[Patch, CheckResult] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.copy = Copy(self.files)
        self.checkout = InPlace(self.files, self.copy.mirror)

    @property
    def journal(self) -> Journal:
        return self.files.journal

    @property
    def work(self) -> Work:
        return self.journal.work

    @property
    def tree(self) -> Tree:
        return self.checkout if self.work.in_place else self.copy

    @property
    def model(self) -> Model:
        return self.models.at(self.work.phase or Phase.SPECIFY)

    @property
    def instructions(self) -> str:
        return "\n".join([self.task, *self.work.feedback])

    def with_earlier(self, label: str = "") -> str:
        """The instructions, after what a follow-up must know of the work before it."""
        return (f"{self.earlier.told}\n" if self.earlier else "") + label + self.instructions

    def seconds_left(self) -> float:
        # Fetching a model is set-up, not work on the task.
        return self.budget + self.models.seconds_fetching - (time.monotonic() - self.started)

    def checker(self, tree: Tree) -> Checker:
        return Checker(tree, self.check, self.seconds_left, self._with_old_tests)

    async def sync_copy(self) -> None:
        if not (self.work.in_place or self.files.access.posture.read_only):
            try:
                await self.copy.sync()
            except CopyError as error:
                await self.work_in_place(error.reason)

    async def work_in_place(self, reason: str) -> None:
        text = f"Patches are tried in your own files and rolled back, as {reason}."
        await self.journal.record(Noted(text=text, in_place=True))

    async def locator(self) -> Locator:
        """Made anew when the user steers, since that may name or forbid a file."""
        said = self.instructions
        if self._locator is None or self._locator[0] != said:
            sources = self._locator[1].sources if self._locator else await self.files.survey()
            before = self.earlier.targets if self.earlier else ()
            locator = await asyncio.to_thread(Locator, sources, said, self.check, before)
            self._locator = said, locator
        return self._locator[1]

    async def suspects(self, failures: Sequence[Failure]) -> list[Suspect]:
        """The index is consulted only where the task's names and the failing tests leave doubt."""
        locator = await self.locator()
        locator.suspicion = suspicion(self.work.baseline.result) if self.work.baseline else {}
        query = await asyncio.to_thread(locator.open_question, failures)
        hits = await self.searches.code(query, _HITS) if query else []
        return await asyncio.to_thread(locator.rank, failures, hits)
