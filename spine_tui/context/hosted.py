"""A provider away from this machine, as the rest of the program gets it: behind the masks."""

from collections.abc import Callable
from dataclasses import replace

from spine_tui.llm.provider import Abilities, Message, Progress, Provider, Reply, Request, Update
from spine_tui.masking.secrets import Secrets


class MaskedProvider:
    """Counting is masked too, since a server may do it."""

    hosted = True

    def __init__(self, provider: Provider, secrets: Secrets) -> None:
        self._provider, self._secrets = provider, secrets
        self.name = provider.name

    @property
    def abilities(self) -> Abilities:
        return self._provider.abilities

    @property
    def window(self) -> int:
        return self._provider.window

    @property
    def concurrency(self) -> int:
        return self._provider.concurrency

    async def load(self, on_progress: Callable[[Progress], None]) -> None:
        await self._provider.load(on_progress)

    async def count_tokens(self, request: Request) -> int:
        return await self._provider.count_tokens(masked(request, self._secrets))

    async def generate(self, request: Request, on_update: Callable[[Update], None]) -> Reply:
        return await self._provider.generate(masked(request, self._secrets), on_update)

    async def close(self) -> None:
        await self._provider.close()


def masked(request: Request, secrets: Secrets) -> Request:
    def said(message: Message) -> Message:
        # A call's reasoning goes back only to the model that wrote it, which may have signed it.
        calls = (
            replace(call, arguments=secrets.mask_json(call.arguments)) for call in message.calls
        )
        return replace(message, content=secrets.mask(message.content), calls=tuple(calls))

    tools = (
        replace(
            t, description=secrets.mask(t.description), parameters=secrets.mask_all(t.parameters)
        )
        for t in request.tools
    )
    return replace(
        request,
        messages=tuple(map(said, request.messages)),
        prefill=secrets.mask(request.prefill),
        tools=tuple(tools),
        schema=secrets.mask_all(request.schema),
    )
