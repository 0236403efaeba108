"""What every front end opens: one project, its settings, its ledger and one loaded model."""

import asyncio
import copy
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from spine_tui.errors import SpineError
from spine_tui.events.live import Listener, Notice
from spine_tui.events.log import Log
from spine_tui.ledger.store import Ledger
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.provider import ModelError, Provider
from spine_tui.llm.registry import installed_default
from spine_tui.lsp.pool import Pool
from spine_tui.masking.secrets import Secrets
from spine_tui.policy.effects import Posture, transition
from spine_tui.process.backends import Confinement, find_confinement
from spine_tui.service.options import Options
from spine_tui.service.search import Search
from spine_tui.settings.approvals import Approvals
from spine_tui.settings.resolve import LAST_MODEL, load_settings, notices
from spine_tui.settings.routing import Connection, entry_for
from spine_tui.settings.schema import LlmEntry, McpServer
from spine_tui.tools.access import Access
from spine_tui.tools.mcp_client import McpTools
from spine_tui.workspace.project import Project


class Session:
    def __init__(self, options: Options, listener: Listener, exits: AsyncExitStack) -> None:
        self.options = options
        self.listener = listener
        self.exits = exits  # closed with the session
        self.project = Project.find(options.folder)
        self.settings = load_settings(self.project)
        self.secrets = Secrets(self.settings.secrets)
        self.secrets.watch(self.project.root)
        if endpoint := self.settings.trace_endpoint:
            self.listener = _traced(listener, endpoint, exits)
        self.access = Access(
            posture=options.posture or self.settings.posture,
            rules=self.settings.rules,
            approvals=Approvals(self.project.root),
            confinement=Confinement(),
            key_variables=self.settings.key_variables,
        )
        self.search = Search(self.project, self.settings, self.secrets)
        exits.push_async_callback(self.search.aclose)
        self.mcp = McpTools(self.settings.mcp_servers, self.project.root)
        exits.push_async_callback(self.mcp.aclose)
        self.language_servers = Pool(enabled=self.settings.language_servers)
        exits.push_async_callback(self.language_servers.aclose)
        self._log: Log | None = None
        self._opening = asyncio.Lock()
        self._providers: dict[Connection, Provider] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, options: Options, listener: Listener) -> AsyncIterator["Session"]:
        """Writes nothing and loads nothing until it is needed."""
        async with AsyncExitStack() as exits:
            session = cls(options, listener, exits)
            session.access.confinement = await asyncio.to_thread(
                find_confinement, enabled=session.settings.sandbox
            )
            for text in notices(session.project, session.settings):
                listener(Notice(text=text))
            yield session

    @property
    def has_ledger(self) -> bool:
        return self.project.ledger_path.exists()

    async def log(self) -> Log:
        """The project's ledger, created on first use."""
        async with self._opening:
            if self._log is None:
                self.project.prepare()
                ledger = await self.exits.enter_async_context(Ledger.open(self.project.ledger_path))
                await asyncio.to_thread(self.secrets.known)  # the first look is the slow one
                self._log = Log(ledger, self.project.root.name, self.listener, self.secrets)
            return self._log

    async def unattended(self, listener: Listener) -> "Session":
        """For work that goes on beside a person's own: the same models, posture and ledger."""
        log, twin = await self.log(), copy.copy(self)
        twin.options = replace(
            self.options, attended=False, can_ask=False, posture=self.access.posture
        )
        twin.listener, twin._log = listener, Log(log.ledger, log.project_id, listener, self.secrets)
        return twin

    @property
    def model(self) -> str | None:
        configured = self.settings.model
        return self.options.model or (configured.model if configured else installed_default())

    def provider(self, spec: str | LlmEntry | None = None) -> Provider:
        """It stays loaded for the rest of the session."""
        spec = spec or self.options.model or self.settings.model or installed_default()
        if not spec:
            raise ModelError(
                f"No model is chosen or installed. Run `spine-tui models pull {REFERENCE_MODEL}`, "
                "start Ollama, or name one with --model. In the app, /model offers a choice."
            )
        connection = Connection.to(entry_for(self.settings, spec), self.settings)
        if connection not in self._providers:
            self._providers[connection] = connection.open()
            self.exits.push_async_callback(self._providers[connection].close)
        return self._providers[connection]

    def switch_to(self, entry: LlmEntry) -> None:
        """For the rest of the session, whatever was named at the start, and for later ones."""
        LAST_MODEL.write(entry)
        self.options = replace(self.options, model=None)
        entries = (entry, *self.settings.entries)
        self.settings = self.settings.model_copy(update={"model": entry, "entries": entries})

    def add_mcp_servers(self, servers: Mapping[str, McpServer]) -> None:
        """An editor's, before any work. Where a name is taken, the config's server stays."""
        self.mcp = McpTools({**servers, **self.settings.mcp_servers}, self.project.root)
        self.exits.push_async_callback(self.mcp.aclose)

    async def unload_models(self) -> None:
        """Each loads again when it is next used."""
        for provider in self._providers.values():
            await provider.close()

    def set_posture(self, posture: Posture) -> None:
        """Takes effect at the next call, also in the middle of a run."""
        self.access.posture = transition(self.access.posture, posture)


def _traced(listener: Listener, endpoint: str, exits: AsyncExitStack) -> Listener:
    try:
        from spine_tui.service.tracing import Tracing
    except ImportError as error:
        raise SpineError("Tracing needs the `server` extra: pip install '.[server]'.") from error
    tracing = Tracing(endpoint, listener)
    exits.push_async_callback(asyncio.to_thread, tracing.close)
    return tracing
