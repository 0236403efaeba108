"""A GGUF model on this machine, run by llama.cpp in a child process."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import Any

from spine_tui.llm.catalog import HubModel
from spine_tui.llm.child import Child, Event
from spine_tui.llm.extra import require_llama_extra
from spine_tui.llm.provider import Abilities, Delta, Progress, Reply, Request, Step, Update, Usage
from spine_tui.llm.pulling import pull_hub_model
from spine_tui.llm.replies import Ended, as_sent, collect_reply
from spine_tui.llm.thinking import OPEN
from spine_tui.llm.written_tools import written_out


class LocalProvider:
    abilities = Abilities(
        schema=True, begun_replies=True, logits=True, native_tools=False, exact_token_counts=True
    )
    concurrency = 1

    def __init__(self, model: Path | HubModel, window: int) -> None:
        self.name = str(model) if isinstance(model, Path) else model.name
        self.window = window
        self.parameters: int | None = None
        self._model = model
        self._child: Child | None = None
        self._turn = asyncio.Lock()  # there is one cache, so calls queue up

    async def load(self, on_progress: Callable[[Progress], None]) -> None:
        async with self._turn:
            await self._ready(on_progress)

    async def count_tokens(self, request: Request) -> int:
        async with self._turn:
            child = await self._ready(lambda _: None)
            (count,) = [e async for e in child.call("count", request=_encode(as_sent(request)))]
            return int(count["tokens"])

    async def generate(self, request: Request, on_update: Callable[[Update], None]) -> Reply:
        async with self._turn:
            child = await self._ready(on_update)
            return await collect_reply(lambda sent: _stream(child, sent), request, on_update)

    async def score(
        self,
        request: Request,
        openings: Sequence[str],
        choices: Sequence[str],
        on_update: Callable[[Update], None],
    ) -> list[list[float]]:
        rows = []
        arguments = {"request": _encode(request), "openings": [*openings], "choices": [*choices]}
        async with self._turn:
            child = await self._ready(on_update)
            async with aclosing(child.call("score", **arguments)) as events:
                async for event in events:
                    if event["kind"] == "scores":
                        rows.append(event["scores"])
                    elif event["kind"] == "read":
                        on_update(Usage(event["prompt"], event["cached"]))
                    else:
                        on_update(Progress("reading", event["done"], event["total"]))
        return rows

    async def survey(
        self, request: Request, text: str, on_update: Callable[[Update], None]
    ) -> list[Step]:
        events = await self._branch("survey", on_update, request=_encode(request), text=text)
        return [Step(e["offset"], e["odds"], tuple(map(tuple, e["rivals"]))) for e in events]

    async def complete(
        self,
        request: Request,
        text: str,
        forks: Sequence[tuple[int, str]],
        on_update: Callable[[Update], None],
    ) -> list[str]:
        events = await self._branch(
            "complete", on_update, request=_encode(request), text=text, forks=[*forks]
        )
        return [event["text"] for event in sorted(events, key=lambda event: event["number"])]

    async def _branch(
        self, operation: str, on_update: Callable[[Update], None], **arguments: Any
    ) -> list[Event]:
        results = []
        async with self._turn:
            child = await self._ready(on_update)
            async with aclosing(child.call(operation, **arguments)) as events:
                async for event in events:
                    if event["kind"] == "usage":
                        on_update(Usage(event["prompt"], event["cached"], event["output"]))
                    elif event["kind"] == "progress":
                        on_update(Progress("reading", event["done"], event["total"]))
                    else:
                        results.append(event)
        return results

    async def close(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.end()

    async def _ready(self, on_progress: Callable[[Progress], None]) -> Child:
        if self._child and self._child.alive:
            return self._child
        await self.close()
        require_llama_extra()
        if isinstance(self._model, HubModel):
            await pull_hub_model(self._model, on_progress)
        path = self._model if isinstance(self._model, Path) else self._model.path
        on_progress(Progress("loading"))
        child = self._child = await Child.start()
        try:
            async with aclosing(child.call("load", path=str(path), window=self.window)) as events:
                async for event in events:
                    if event["kind"] == "loaded":
                        self.window, self.parameters = event["window"], event["parameters"]
                    else:
                        on_progress(Progress("loading", event["done"], event["total"]))
        except BaseException:  # also when cancelled: ending the process is what stops a load
            await self.close()
            raise
        return child


async def _stream(child: Child, request: Request) -> AsyncGenerator[Update | Ended, None]:
    usage = Usage()
    async with aclosing(child.call("generate", request=_encode(request))) as events:
        async for event in events:
            match event["kind"]:
                case "progress":
                    yield Progress("reading", event["done"], event["total"])
                case "read":
                    usage = Usage(event["prompt"], event["cached"])
                    yield usage
                case "thinking":
                    yield Delta(OPEN)
                case "token":
                    usage = replace(usage, output=usage.output + 1)
                    yield usage
                    yield Delta(event["text"])
                case "finish":
                    yield Ended(event["reason"])


def _encode(request: Request) -> dict[str, Any]:
    request = written_out(request)
    return {
        **vars(request),
        "messages": [{"role": m.role, "content": m.content} for m in request.messages],
        "schema": None if request.schema is None else dict(request.schema),
    }
