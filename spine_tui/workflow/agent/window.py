"""Keeps one tool loop's prompt inside the model's window."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from spine_tui.context.budget import Piece, Prompt, fit, in_full
from spine_tui.context.model import Model
from spine_tui.events.log import Journal
from spine_tui.events.steps import Compacted, Talk
from spine_tui.llm.provider import ContextOverflowError, Message, Reply, Request
from spine_tui.workflow.agent import transcript
from spine_tui.workflow.conversation import Conversation

CHARACTERS_PER_TOKEN = 3
_DENSE = 0.2
_ENOUGH, _AIM = 0.7, 0.5  # of the steps' room: once output is dropped, and what to free down to


class Window:
    def __init__(
        self,
        model: Model,
        journal: Journal,
        talk: str,
        conversation: Conversation,
        essentials: Callable[[], transcript.Essentials],
        reminder: str,
    ) -> None:
        self._model, self._journal, self._talk = model, journal, talk
        self._conversation, self._earlier = conversation, conversation.steps
        self._essentials, self._reminder = essentials, reminder

    @property
    def _cut(self) -> Compacted | None:
        return self._journal.work.compactions.get(self._talk) or self._conversation.compacted

    def text(self, history: Sequence[Talk]) -> str:
        """All that the model can still see."""
        return transcript.text_of(transcript.visible([*self._earlier, *history], self._cut))

    async def opening(self, request: Request, pieces: Sequence[Piece]) -> str:
        """The pieces as one message, which leaves room for the work where it can."""
        provider, prompt = self._model.provider, Prompt(request, tuple(pieces))
        prompt = replace(prompt, aim=provider.window)
        modest = replace(request, max_tokens=max(request.max_tokens, provider.window // 2))
        try:
            fitted = await fit(
                replace(prompt, request=replace(modest, thinking_budget=0)), provider
            )
        except ContextOverflowError:
            fitted = await fit(prompt, provider)
        return fitted.request.messages[-1].content

    async def ask(self, request: Request, history: Sequence[Talk]) -> Reply:
        steps = [*self._earlier, *history]
        await self._make_room(request, steps)
        # Our count may be too low, one round alone may be too large, and so may a dense diff.
        last_round = transcript.end_of_summary(steps, self._fresh_cut, float("inf"))
        for end, share in ((last_round, 1), (len(steps), 1), (len(steps), _DENSE)):
            try:
                return await self._model.ask(self._prompt(request, steps, self._cut))
            except ContextOverflowError:
                if end:
                    cut = self._summed_up(request, steps, self._fresh_cut, end, share)
                    await self._journal.record(cut)
        return await self._model.ask(self._prompt(request, steps, self._cut))

    @property
    def _fresh_cut(self) -> Compacted:
        return (self._cut or Compacted(talk=self._talk)).model_copy(update={"talk": self._talk})

    def _room(self, request: Request) -> int:
        return self._model.provider.window - request.max_tokens - request.thinking_budget

    async def _make_room(self, request: Request, steps: list[Talk]) -> None:
        room, cut = self._room(request), self._fresh_cut

        async def size() -> int:
            return await self._model.provider.count_tokens(
                in_full(self._prompt(request, steps, cut))
            )

        if (tokens := await size()) <= room:
            return
        bare = replace(request, messages=(*request.messages, Message("user", "")))
        free = room - await self._model.provider.count_tokens(bare)

        def excess(tokens: int) -> int:
            return int((tokens - room + (1 - _AIM) * free) * CHARACTERS_PER_TOKEN)

        cut = transcript.without_old_output(steps, cut, excess(tokens))
        if (tokens := await size()) > room - (1 - _ENOUGH) * free:
            end = transcript.end_of_summary(steps, cut, excess(tokens))
            cut = self._summed_up(request, steps, cut, end) if end else cut
        if cut != self._fresh_cut:
            await self._journal.record(cut)

    def _summed_up(
        self, request: Request, steps: list[Talk], cut: Compacted, end: int, share: float = 1
    ) -> Compacted:
        room, gists = (
            int(self._room(request) * CHARACTERS_PER_TOKEN * share),
            self._conversation.gists,
        )
        return transcript.summed_up(steps, cut, end, gists, self._essentials(), room)

    def _prompt(self, request: Request, steps: list[Talk], cut: Compacted | None) -> Prompt:
        (_, first), *later = transcript.turns(transcript.visible(steps, cut), self._reminder)
        talk = "" if request.schema else self._talk
        return Prompt(request, (first,), self._model.provider.window, tuple(later), talk)
