"""A session's language servers. Each starts when first wanted, and is waited for only so long."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from spine_tui.cancellation import uninterrupted
from spine_tui.errors import SpineError
from spine_tui.lsp.servers import Server
from spine_tui.process.sandbox import Backend, Invocation, Sandbox
from spine_tui.process.shell import environment_with
from spine_tui.process.toolchains import project_environment
from spine_tui.workspace.project import home_of
from spine_tui.workspace.scan import stamp_of

if TYPE_CHECKING:
    from spine_tui.lsp.client import Client

T = TypeVar("T")
START_SECONDS, ANSWER_SECONDS = 5.0, 10.0


class NoAnswerError(SpineError):
    pass


class LateError(NoAnswerError):
    """The answer may still come."""


class Running:
    """One server. While it owes an answer, it is asked nothing more and nobody waits for it."""

    def __init__(self, server: Server, root: Path) -> None:
        self._server, self._root = server, root
        self._exits = AsyncExitStack()
        self._client: Client | None = None
        self._job: asyncio.Future[object] | None = None
        self._turn = asyncio.Lock()
        self._stamps: dict[str, object] | None = None
        self.command: Sequence[str] = ()

    @property
    def is_idle(self) -> bool:
        is_late = self._job and not self._job.done() and not self._turn.locked()
        return not (self._client is None or self._client.has_exited or is_late)

    async def start(
        self, command: Sequence[str], backend: Backend, hidden: Collection[str]
    ) -> None:
        client = await asyncio.to_thread(self._new_client)  # its types take a second to import
        folder = tempfile.TemporaryDirectory(prefix="spine-lsp-", ignore_cleanup_errors=True)
        scratch = Path(self._exits.enter_context(folder)).resolve()
        env = environment_with({"CARGO_TARGET_DIR": str(scratch / "target")}, hidden)
        sandbox = Sandbox(backend, read_only=(".",))
        invocation = Invocation(" ".join(command), self._root, env, scratch)
        wrapper = await uninterrupted(asyncio.to_thread(backend.wrap, sandbox, invocation))
        for descriptor in wrapper.descriptors:
            self._exits.callback(os.close, descriptor)
        self._exits.callback(wrapper.finish)
        self._exits.push_async_callback(client.close)
        self._client, self.command = client, command
        async with self._turn:
            await self._within(START_SECONDS, client.start(command, wrapper, env))

    def _new_client(self) -> "Client":
        from spine_tui.lsp.client import Client

        environment = project_environment(home_of(self._root))
        settings = (
            {"python": {"pythonPath": str(environment / "bin/python")}} if environment else {}
        )
        return Client(self._server, self._root, settings)

    async def ask(self, paths: Iterable[str], question: Callable[["Client"], Awaitable[T]]) -> T:
        """`paths` are its language's files in the checkout."""
        async with self._turn:
            if self._client is None or (self._job and not self._job.done()):
                raise LateError("it is still busy")
            stamps = await asyncio.to_thread(self._stamp, paths)
            old, self._stamps = self._stamps or stamps, stamps
            if changes := {
                path: "Changed"
                if path in old and path in stamps
                else "Deleted"
                if path in old
                else "Created"
                for path in old.keys() | stamps.keys()
                if old.get(path) != stamps.get(path)
            }:
                self._client.changed_on_disk(changes)
            return await self._within(ANSWER_SECONDS, question(self._client))

    def _stamp(self, paths: Iterable[str]) -> dict[str, object]:
        return {path: stamp for path in paths if (stamp := stamp_of(f"{self._root}/{path}"))}

    async def _within(self, seconds: float, work: Awaitable[T]) -> T:
        job = self._job = asyncio.ensure_future(work)  # type: ignore[assignment]
        job.add_done_callback(lambda done: done.cancelled() or done.exception())
        if not (await asyncio.wait([job], timeout=seconds))[0]:
            raise LateError(f"it did not answer in {seconds:g} s")
        try:
            return job.result()
        except Exception as error:  # a server may send anything
            raise NoAnswerError(str(error) or repr(error)) from None

    async def close(self) -> None:
        if self._job:
            self._job.cancel()
        self._client = None
        await uninterrupted(self._exits.aclose())


class Pool:
    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled and os.environ.get("SPINE_LANGUAGE_SERVERS", "").lower() != "off"
        self.running: dict[tuple[Path, Server], Running] = {}
        self.starting = asyncio.Lock()

    async def drop_finished(self) -> None:
        """Those of worktrees that are gone."""
        for key in [key for key in self.running if not key[0].exists()]:
            await self.running.pop(key).close()

    async def aclose(self) -> None:
        while self.running:
            await self.running.popitem()[1].close()
