"""A GGUF model on this machine, run by llama.cpp in a child process."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spine_tui.llm.call_formats import words_before_calls, written_calls
from spine_tui.llm.calls import Reasoning
from spine_tui.llm.chat_template import Template, probe_fully
from spine_tui.llm.models.catalog import HubModel, hub_model, names_a_file
from spine_tui.llm.models.pulling import fetch_model
from spine_tui.llm.native import build, recovery
from spine_tui.llm.native.cache_settings import CacheSettings
from spine_tui.llm.native.requests import encode
from spine_tui.llm.provider import (
    DEFAULT_WINDOW,
    Abilities,
    CrashError,
    Delta,
    ModelError,
    Progress,
    Provider,
    ProviderConfig,
    Reply,
    Request,
    Step,
    Update,
)
from spine_tui.llm.replies import Ended, as_sent, collect_reply
from spine_tui.process.child import Child, Returned

_CHAT = "spine_tui.llm.native.chat:Chat"
_SECONDS_TO_KEEP = 3  # for writing the last state to disk, on closing
_ABILITIES = Abilities(schema=True, prefill=True, logits=True, exact_token_counts=True)


def connect(config: ProviderConfig) -> Provider:
    return LocalProvider(_located(config.model), config.window or DEFAULT_WINDOW)


async def pull(config: ProviderConfig, on_progress: Callable[[Progress], None]) -> Path:
    fetch = _fetch_and_build if build.can_run_models() else fetch_model  # a server may want it
    return await fetch(_located(config.model), on_progress)


async def _fetch_and_build(model: Path | HubModel, on_progress: Callable[[Progress], None]) -> Path:
    """Side by side. The download is shown while it lasts, and then the build."""
    if build.is_built():
        return await fetch_model(model, on_progress)
    if not build.can_run_models():
        raise ModelError(build.NEEDS_A_COMPILER)
    is_fetching = True

    def on_fetch(at: Progress) -> None:
        nonlocal is_fetching
        is_fetching = at.stage != "building"  # a conversion waits for the build
        on_progress(at)

    building = asyncio.create_task(
        build.ensure_built(lambda at: None if is_fetching else on_progress(at))
    )
    try:
        path = await fetch_model(model, on_fetch)
        is_fetching = False
        if not building.done():
            on_progress(Progress("building"))
        await building
        return path
    finally:
        building.cancel()
        await asyncio.gather(building, return_exceptions=True)


def _located(spec: str) -> Path | HubModel:
    if not names_a_file(spec):
        return hub_model(spec)
    # Not resolved: the parts of a split model are found by the name that the user sees.
    path = Path(os.path.expanduser(spec)).absolute()  # noqa: PTH111 - pathlib's can raise
    if not os.path.isfile(path):  # noqa: PTH113 - likewise
        raise ModelError(
            f"There is no model file at {path}. Check the path, or choose a model from "
            "`spine-tui models list`."
        )
    return path


class LocalProvider:
    concurrency = 1
    hosted = False

    def __init__(self, model: Path | HubModel, window: int) -> None:
        self.name = str(model) if isinstance(model, Path) else model.name
        self.window = window
        self._model = model
        self._template = Template(takes_tools=False)
        self.abilities = _ABILITIES
        self._child: Child | None = None
        self._turn = asyncio.Lock()  # there is one cache, so calls queue up

    async def load(self, on_progress: Callable[[Progress], None]) -> None:
        async with self._turn:
            await self._ready(on_progress)

    async def count_tokens(self, request: Request) -> int:
        return int(await self._call("count", as_sent(request), lambda _: None))

    async def generate(self, request: Request, on_update: Callable[[Update], None]) -> Reply:
        async with self._turn:
            stream = partial(self._stream, await self._ready(on_update))
            reply = await collect_reply(stream, request, on_update, markers=self._template.markers)
        whole = reply.finish == "stop" and self._template.takes_tools and request.tools
        calls = written_calls(reply.text, [tool.name for tool in request.tools]) if whole else []
        if not calls:
            return reply
        # For a template that leaves past calls out; a grammar's JSON is not the model's own form.
        replayed = self._template.call_markers and not request.must_call
        turn = {"thinking": reply.thinking, "written": reply.text if replayed else ""}
        kept = Reasoning(model=self.name, turn={k: v for k, v in turn.items() if v})
        calls[0] = replace(calls[0], reasoning=kept.stored())
        return replace(reply, text=words_before_calls(reply.text), calls=tuple(calls))

    async def score(
        self,
        request: Request,
        openings: Sequence[str],
        choices: Sequence[str],
        on_update: Callable[[Update], None],
    ) -> list[list[float]]:
        return list(await self._call("score", request, on_update, [*openings], [*choices]))

    async def survey(
        self, request: Request, text: str, on_update: Callable[[Update], None]
    ) -> list[Step]:
        return list(await self._call("survey", request, on_update, text))

    async def complete(
        self,
        request: Request,
        text: str,
        points: Sequence[tuple[int, str]],
        on_update: Callable[[Update], None],
    ) -> list[str]:
        return list(await self._call("complete", request, on_update, text, [*points]))

    async def sample_edits(
        self,
        request: Request,
        text: str,
        points: Sequence[tuple[int, str]],
        comment: str,
        on_update: Callable[[Update], None],
    ) -> list[str]:
        return list(await self._call("sample_edits", request, on_update, text, [*points], comment))

    async def _call(
        self, method: str, request: Request, on_update: Callable[[Update], None], *arguments: object
    ) -> Any:
        async with self._turn:
            child = await self._ready(on_update)
            return await child.call(method, self._sent(request), *arguments, on_event=on_update)

    async def close(self) -> None:
        child, self._child = self._child, None
        if not child:
            return
        try:
            if child.alive and not self._turn.locked():
                with suppress(TimeoutError, ModelError):
                    async with asyncio.timeout(_SECONDS_TO_KEEP):
                        await child.call("keep")
        finally:
            await child.close()

    async def _ready(self, on_progress: Callable[[Progress], None]) -> Child:
        if self._child and self._child.alive:
            return self._child
        await self.close()
        path = await _fetch_and_build(self._model, on_progress)
        *earlier, last = recovery.modes_to_try(path)
        for mode in earlier:
            with suppress(CrashError):
                return await self._start(path, mode, on_progress)
        return await self._start(path, last, on_progress)

    async def _start(
        self, path: Path, mode: recovery.Mode, on_progress: Callable[[Progress], None]
    ) -> Child:
        cache = CacheSettings.from_environment()
        on_progress(Progress("loading"))
        child = self._child = recovery.NativeChild(_CHAT, path, self.window, mode, cache)
        try:
            self.window = await child.call("window", on_event=on_progress)
            self._template = await probe_fully(partial(self._render, child), self.name)
        except BaseException:  # also when cancelled: ending the process is what stops a load
            await self.close()
            raise
        self.abilities = replace(self.abilities, native_tools=self._template.takes_tools)
        recovery.remember(path, mode)
        return child

    async def _render(self, child: Child, request: Request) -> str | None:
        try:
            return str(await child.call("render", encode(request, Template(), self.name)))
        except ModelError:
            if not child.alive:
                raise
            return None

    def _sent(self, request: Request) -> dict[str, Any]:
        return encode(request, self._template, self.name)

    def _has_listed_calls(self, written: str, request: Request) -> bool:
        """After its list of calls, Granite goes on to make up their results."""
        opening, closing = self._template.call_markers or ("", "")
        is_a_list = opening and not closing and written.lstrip().startswith(opening)
        return bool(is_a_list and written_calls(written, [tool.name for tool in request.tools]))

    async def _stream(self, child: Child, request: Request) -> AsyncGenerator[Update | Ended, None]:
        written = ""
        async with aclosing(child.stream("generate", self._sent(request))) as events:
            async for event in events:
                yield Ended(event.value) if isinstance(event, Returned) else event
                if isinstance(event, Delta):
                    written += event.text
                    if "]" in event.text and self._has_listed_calls(written, request):
                        yield Ended("stop")
