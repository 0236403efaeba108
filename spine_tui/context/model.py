"""The one way to a model: count the request, stream the reply, record both with their cost."""

import time
from collections.abc import Callable
from functools import cached_property

from spine_tui.context.budget import Prompt, fit
from spine_tui.events.live import Asking, Streamed, Waiting
from spine_tui.events.recorded import ModelReplied
from spine_tui.journal.log import Journal
from spine_tui.llm.provider import Delta, Progress, Provider, Reply, Update, Usage


class Model:
    def __init__(self, choose: Callable[[], Provider], journal: Journal) -> None:
        self._choose = choose
        self._journal = journal
        self.seconds_fetching = 0.0

    @cached_property
    def provider(self) -> Provider:
        return self._choose()

    async def load(self) -> None:
        started = time.monotonic()

        def on_progress(progress: Progress) -> None:
            if progress.stage != "loading" or self.seconds_fetching:
                self.seconds_fetching = time.monotonic() - started
            self._show(progress)

        await self.provider.load(on_progress)

    async def ask(self, prompt: Prompt) -> Reply:
        fitted = await fit(prompt, self.provider)
        request = fitted.request
        self._journal.emit(
            Asking(
                messages=request.messages,
                begin=request.begin,
                tokens=fitted.tokens,
                exact=self.provider.abilities.exact_token_counts,
                window=self.provider.window,
                dropped=fitted.dropped,
            )
        )
        started, usage, pieces = time.monotonic(), Usage(), list[str]()

        def on_update(update: Update) -> None:
            nonlocal usage
            if isinstance(update, Usage):
                usage = update
            elif isinstance(update, Delta):
                if not update.thinking:
                    opening = "" if pieces else request.begin
                    pieces.append(opening + update.text)
                text = update.text if update.thinking else pieces[-1]
                self._journal.emit(Streamed(text=text, thinking=update.thinking))
            else:
                self._show(update)

        reply = None
        self._show(Progress("reading"))
        try:
            reply = await self.provider.generate(request, on_update)
            return reply
        finally:
            await self._journal.record(
                ModelReplied(
                    messages=request.messages,
                    text=request.begin + reply.text if reply else "".join(pieces),
                    finish=reply.finish if reply else "interrupted",
                    temperature=request.temperature,
                    usage=reply.usage if reply else usage,
                    seconds=round(time.monotonic() - started, 2),
                    window=self.provider.window,
                    dropped=fitted.dropped,
                )
            )

    def _show(self, progress: Progress) -> None:
        self._journal.emit(
            Waiting(
                stage=progress.stage,
                subject=self.provider.name,
                done=progress.done,
                total=progress.total,
            )
        )
