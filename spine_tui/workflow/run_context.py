"""What the phases of one run share. A phase hands each of its parts only what that part needs."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from spine_tui.checks.discover import Check
from spine_tui.checks.results import Failure
from spine_tui.context.model import Model
from spine_tui.context.models import Models
from spine_tui.events.brief import Briefed
from spine_tui.events.log import Journal
from spine_tui.events.recorded import Noted
from spine_tui.events.vocabulary import Phase
from spine_tui.events.work import Work
from spine_tui.languages.sources import Sources
from spine_tui.lsp.pool import Pool
from spine_tui.settings.resolve import Settings
from spine_tui.tools.analyser import Analyser
from spine_tui.tools.files import FileTools
from spine_tui.tools.mcp_client import McpTools
from spine_tui.tools.tree import Copy, InPlace, Tree
from spine_tui.workflow.conversation import Conversation
from spine_tui.workflow.earlier import Searches
from spine_tui.workflow.judging.checking import Checker, Learned
from spine_tui.workflow.locate.coverage_scores import suspicion
from spine_tui.workflow.locate.suspects import Locator, Suspect
from spine_tui.workflow.planning import briefing
from spine_tui.workflow.planning.names import mentions_in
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
    language_servers: Pool
    can_ask: bool  # a person is there to permit a command
    open_ended: bool = False  # the budget starts again whenever the work gets further
    standing: Sequence[str] = ()  # the user's context for queued work
    conversation: Conversation = field(default_factory=Conversation)
    started: float = field(default_factory=time.monotonic)
    _sources: Sources | None = None
    _locator: tuple[object, Locator] | None = None
    _learned: Learned = field(default_factory=Learned)

    def __post_init__(self) -> None:
        self.analyser = Analyser(self.files, self.language_servers)
        self.copy = Copy(self.files)
        self.checkout = InPlace(self.files, self.copy.mirror)
        self._progress: tuple[object, float] = None, 0.0  # how far the work had got, and when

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

    @property
    def brief(self) -> Briefed:
        assert self.work.brief
        return self.work.brief

    def with_earlier(self, label: str = "", *, in_full: bool = False) -> str:
        """The instructions, after the turns before them, for a prompt that has no transcript."""
        in_full = in_full or self.brief.refers_back or self.model.profile.leads_with_tools
        told = self.conversation.told(in_full=in_full)
        return f"{told}\n" * bool(told) + label + self.instructions

    def seconds_left(self) -> float:
        # Fetching a model and waiting for tests are not the model's work.
        waited = self.models.seconds_fetching + self.files.testing.seconds
        spent, work = time.monotonic() - self.started - waited, self.work
        reached = len(work.artifacts), len(work.slices), len(work.feedback), work.best
        # A tool loop has a watchdog of its own, and a slow model's one reply may take minutes.
        if self.open_ended and (work.talks or reached != self._progress[0]):
            self._progress = reached, spent
        return self.budget - (spent - self._progress[1])

    @property
    def out_of_time(self) -> str:
        if self.open_ended:
            return f"Nothing got better for {self.budget:g} s."
        return f"The time budget of {self.budget:g} s ran out."

    def checker(self, tree: Tree) -> Checker:
        return Checker(tree, self.check, self.seconds_left, self._learned)

    async def sync_copy(self) -> None:
        if not (self.work.in_place or self.files.access.posture.read_only):
            try:
                await self.copy.sync()
            except CopyError as error:
                await self.work_in_place(error.reason)

    async def work_in_place(self, reason: str) -> None:
        text = f"Patches are tried in your own files and rolled back, as {reason}."
        await self.journal.record(Noted(text=text, in_place=True))

    async def sources(self) -> Sources:
        if self._sources is None:
            self._sources = sources = await self.files.survey()
            await asyncio.to_thread(lambda: sources.paths)
        return self._sources

    async def mentioned(self) -> list[str]:
        return (await asyncio.to_thread(mentions_in, self.instructions, await self.sources()))[0]

    async def locator(self) -> Locator:
        """Made anew when the user steers, since that may name or forbid a file."""
        sources, said, feedback = await self.sources(), self.instructions, self.work.feedback
        test = self.work.test if self.work.is_reproduced else None
        if self._locator is None or self._locator[0] != (said, self.brief.id, test):
            if test:  # its failure leads from lines that only the patch has
                snapshots = self.files.project.snapshots
                sources = sources.with_patch(Patch.load([test.versions], snapshots))
            is_stale = self.brief.kind != "answer" and self.brief.heard < len(feedback)
            if is_stale and (
                new := await briefing.updated(self.model, self.brief, feedback, sources)
            ):
                await self.journal.record(new)
            brief, before = self.brief, self.conversation.targets * self.brief.refers_back
            locator = await asyncio.to_thread(
                Locator, sources, said, brief, self.check, before, self.conversation.topic
            )
            self._locator = (said, brief.id, test), locator
        return self._locator[1]

    async def suspects(self, failures: Sequence[Failure]) -> list[Suspect]:
        """The index is consulted only where the task's names and the failing tests leave doubt."""
        locator = await self.locator()
        locator.suspicion = suspicion(self.work.baseline.result) if self.work.baseline else {}
        query = await asyncio.to_thread(locator.open_question, failures)
        hits = await self.searches.code(query, _HITS) if query else []
        return await asyncio.to_thread(locator.rank, failures, hits)
