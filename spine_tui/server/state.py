"""What the routes share, and the forms of what they take."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from starlette.requests import HTTPConnection

from spine_tui.events.log import Journal
from spine_tui.events.recorded import Noted
from spine_tui.events.work import Work
from spine_tui.server.access import Guard
from spine_tui.service.queue.queue import Queue
from spine_tui.service.tasks.decisions import MAX_TASK_CHARACTERS

DAY = 24 * 3600
Json = dict[str, Any]


@dataclass
class Server:
    queue: Queue
    guard: Guard
    webhook_secret: str | None = None
    started: float = field(default_factory=time.monotonic)
    one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def audit(self, text: str) -> None:
        await Journal(self.queue.log, Work("audit")).record(Noted(text=f"API: {text}"))


async def _server(connection: HTTPConnection) -> Server:
    server: Server = connection.app.state.server
    return server


def _filled(text: str) -> str:
    if not text.strip().removeprefix("\ufeff").strip():
        raise ValueError("it is empty")
    return text


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


Served = Annotated[Server, Depends(_server)]
Instruction = Annotated[
    str, Field(min_length=1, max_length=MAX_TASK_CHARACTERS), AfterValidator(_filled)
]
ShortInstruction = Annotated[str, Field(min_length=1, max_length=10_000), AfterValidator(_filled)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Limit = Annotated[int, Query(ge=1, le=200)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
