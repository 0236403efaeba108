"""Gives a request the images that its messages name, and tells the user what became of them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace

from spine_tui.context.budget import Fitted, Prompt, fit, in_full
from spine_tui.errors import SpineError
from spine_tui.events.log import Journal
from spine_tui.events.recorded import Noted
from spine_tui.llm.images import prepared, tagged_in, without_images
from spine_tui.llm.provider import Image, Provider
from spine_tui.workspace.snapshots import Snapshots

_PER_WINDOW = 12  # an image takes no more than this part of it


@dataclass
class Images:
    journal: Journal
    saved: Snapshots | None = None
    _ready: dict[str, Image] = field(default_factory=dict)
    _said: set[str] = field(default_factory=set)

    async def fit(self, prompt: Prompt, provider: Provider) -> Fitted:
        if not (names := tagged_in(in_full(prompt).messages)):
            return await fit(prompt, provider)
        images = await self._shown(names, provider, is_prefilled=bool(prompt.request.prefill))
        fitted = await fit(
            replace(prompt, request=replace(prompt.request, images=images)), provider
        )
        return fitted if images else replace(fitted, request=without_images(fitted.request))

    async def _shown(
        self, names: list[str], provider: Provider, *, is_prefilled: bool
    ) -> dict[str, Image]:
        if not provider.abilities.images:
            await self.note_refusal(provider)
            return {}
        if is_prefilled:
            await self._say(f"{provider.name} is not shown images when it rewrites a function.")
            return {}
        most_tokens = provider.window // _PER_WINDOW
        for name in (name for name in names if name not in self._ready):
            with suppress(SpineError):  # an old one may have been pruned
                content = self.saved.load(name, "an image") if self.saved else b""
                self._ready[name] = await asyncio.to_thread(prepared, content, "It", most_tokens)
        images = {name: self._ready[name] for name in names if name in self._ready}
        if images and provider.hosted:
            await self._say(f"The image goes to {provider.name}. A secret in it cannot be masked.")
        return images

    async def note_refusal(self, provider: Provider) -> None:
        await self._say(
            f"{provider.name} cannot see images, so it goes by the words alone. To show it one, "
            "use a model that can, behind a server."
        )

    async def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            await self.journal.record(Noted(text=text))
