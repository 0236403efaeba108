"""The one way to a model: count the request, stream the reply, record both with their cost."""

import json
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, cast

from pydantic import TypeAdapter

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.hosted import MaskedProvider, masked
from spine_tui.context.images import Images
from spine_tui.events.live import Asking, Notice, Streamed, Waiting
from spine_tui.events.log import Journal
from spine_tui.events.recorded import ModelReplied
from spine_tui.llm import debug
from spine_tui.llm.edit_ends import edit_of
from spine_tui.llm.http.branch_decoder import ServedBranchDecoder
from spine_tui.llm.line_ends import finished_lines
from spine_tui.llm.profile import PROFILES, Profile, note_tool_use, profile_of
from spine_tui.llm.provider import (
    BranchDecoder,
    Delta,
    EditSampler,
    Progress,
    Provider,
    Reply,
    Request,
    Scorer,
    Step,
    Update,
    Usage,
)

_NOT_PICKED = -3.0  # about one in twenty
_TOKENS_AROUND_A_PICK = 16
_PICKS = TypeAdapter(dict[str, str])


@dataclass
class _Call:
    """What is known of a call so far, so that an interrupted one is recorded too."""

    request: Request
    pieces: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    cost: float = 0.0
    finish: Literal["stop", "length", "repetition", "interrupted"] = "interrupted"


class Model:
    def __init__(
        self,
        choose: Callable[[], Provider],
        journal: Journal,
        *,
        profile: str | None = None,
        temperature: float | None = None,
        images: Images | None = None,
    ) -> None:
        self._images = images or Images(journal)
        self._profile = profile
        self._temperature = temperature  # the user's, for requests that would otherwise be greedy
        self._choose = choose
        self._journal = journal
        self._fetched_for = 0.0
        self._fetching_since: float | None = None
        debug.keep_secrets(journal.secrets)

    @cached_property
    def provider(self) -> Provider:
        chosen = self._chosen
        return MaskedProvider(chosen, self._journal.secrets) if chosen.hosted else chosen

    @cached_property
    def _chosen(self) -> Provider:
        return self._choose()

    @property
    def profile(self) -> Profile:
        """Final once it is loaded."""
        return PROFILES[self._profile] if self._profile else profile_of(self._chosen)

    def note_tool_use(self, *, worked: bool) -> None:
        """After a call that worked, or a loop that gave up: whichever comes first counts."""
        if not self._profile and note_tool_use(self._chosen, worked=worked):
            text = (
                f"{self.provider.name} made no tool call that worked, so it now gets one small "
                "job at a time. Set `profile:` in the config to decide this yourself."
            )
            self._journal.emit(Notice(text=text))

    @property
    def thinking_budget(self) -> int:
        return min(self.profile.thinking_tokens, self.provider.window // 4)

    @property
    def seconds_fetching(self) -> float:
        since = self._fetching_since
        return self._fetched_for + (0.0 if since is None else time.monotonic() - since)

    async def load(self) -> None:
        started = time.monotonic()

        def on_progress(progress: Progress) -> None:
            if progress.stage != "loading":
                self._fetching_since = started
            self._show(progress)

        try:
            await self.provider.load(on_progress)
        finally:
            self._fetched_for, self._fetching_since = self.seconds_fetching, None

    async def ask(self, prompt: Prompt) -> Reply:
        async with self._call(prompt) as call:
            request = call.request

            def on_update(update: Update) -> None:
                if not isinstance(update, Delta):
                    self._follow(call, update)
                    return
                text = update.text
                if not update.thinking:
                    text = text if call.pieces else request.prefill + text
                    call.pieces.append(text)
                self._journal.emit(Streamed(text=text, thinking=update.thinking, talk=prompt.talk))

            reply = await self.provider.generate(request, on_update)
            call.pieces, call.finish = [request.prefill, reply.text], reply.finish
            call.pieces += [f"\n{made.name}({made.arguments})" for made in reply.calls]
            call.usage, call.cost = reply.usage, reply.cost
            if request.images and not self.provider.abilities.images:
                await self._images.note_refusal(self.provider)
            return reply

    async def score(
        self, prompt: Prompt, openings: Sequence[str], choices: Sequence[str]
    ) -> list[list[float]]:
        """For each opening of the reply, the log-probability of each choice as its ending.

        A backend without logits picks one choice for each opening, under a schema.
        """
        await self.load()
        if not self.provider.abilities.logits:
            return await self._pick(prompt, openings, choices)
        longest = max(map(len, openings)) + max(map(len, choices))
        prompt = replace(prompt, request=replace(prompt.request, max_tokens=longest))
        async with self._call(prompt, "\n".join([*openings, *choices])) as call:
            rows = await cast(Scorer, self.provider).score(
                call.request, openings, choices, lambda update: self._follow(call, update)
            )
            call.finish = "stop"
            for opening, row in zip(openings, rows, strict=True):
                scored = (f"{c.strip()} {s:.1f}" for c, s in zip(choices, row, strict=True))
                call.pieces.append(f"{call.request.prefill}{opening} → {' | '.join(scored)}\n")
            return rows

    async def survey(self, prompt: Prompt, text: str) -> list[Step]:
        """What the model makes of each token, if `text` is taken as its reply."""
        if self._withholds(prompt, text):
            return []
        async with self._call(prompt, text) as call:
            steps = await self._decoder.survey(call.request, text, lambda u: self._follow(call, u))
            call.pieces, call.finish = [f"(it was shown this as its own reply)\n{text}"], "stop"
            return steps

    async def complete(
        self, prompt: Prompt, text: str, points: Sequence[tuple[int, str]]
    ) -> list[str]:
        if self._withholds(prompt, text):
            return [f"{forced}\n" for _, forced in points]
        async with self._call(prompt, text) as call:
            self._journal.emit(Waiting(stage="searching"))
            endings = await self._decoder.complete(
                call.request, text, points, lambda u: self._follow(call, u)
            )
            lines = (
                finished_lines(text[:at], ending)[0]
                for (at, _), ending in zip(points, endings, strict=True)
            )
            call.pieces, call.finish = ["\n".join(lines)], "stop"
            self._journal.emit(Streamed(text=call.pieces[0]))
            return endings

    async def sample_edits(
        self, prompt: Prompt, text: str, points: Sequence[tuple[int, str]], comment: str
    ) -> list[str]:
        """Needs the `logits` ability."""
        async with self._call(prompt, text) as call:
            self._journal.emit(Waiting(stage="searching"))
            endings = await cast(EditSampler, self.provider).sample_edits(
                call.request, text, points, comment, lambda u: self._follow(call, u)
            )
            edits = (edit_of(text, at, end) for (at, _), end in zip(points, endings, strict=True))
            call.pieces = ["\n".join(line for edit in edits for line in edit.lines)]
            call.finish = "stop"
            self._journal.emit(Streamed(text=call.pieces[0]))
            return endings

    def _withholds(self, prompt: Prompt, text: str) -> bool:
        """Token search sends a text a token at a time, and no mask could cover a secret's start."""
        whole = prompt.request.prefill + text
        return self.provider.hosted and self._journal.secrets.mask(whole) != whole

    @property
    def _decoder(self) -> BranchDecoder:
        provider = self.provider
        return (
            cast(BranchDecoder, provider)
            if provider.abilities.logits
            else ServedBranchDecoder(provider)
        )

    async def _pick(
        self, prompt: Prompt, openings: Sequence[str], choices: Sequence[str]
    ) -> list[list[float]]:
        names = [choice.strip() for choice in choices]
        lines = {str(n): prompt.request.prefill + text for n, text in enumerate(openings, 1)}
        form = "\n".join(f"{number}. {line} ..." for number, line in lines.items())
        task = f"End each line with one of {json.dumps(names)}. Reply in JSON, by number.\n{form}"
        schema = {
            "type": "object",
            "properties": {number: {"type": "string", "enum": names} for number in lines},
            "required": [*lines],
            "additionalProperties": False,
        }
        request = replace(
            prompt.request,
            prefill="",
            schema=schema if self.provider.abilities.schema else None,
            max_tokens=(_TOKENS_AROUND_A_PICK + max(map(len, names))) * len(lines),
        )
        pieces = (*prompt.pieces, Piece("the choices", (task,)))
        reply = await self.ask(replace(prompt, request=request, pieces=pieces))
        try:
            picks = _PICKS.validate_json(reply.text)
        except ValueError:
            picks = {}  # no pick leaves every choice equally likely
        return [[0.0 if picks.get(n) == name else _NOT_PICKED for name in names] for n in lines]

    @asynccontextmanager
    async def _call(self, prompt: Prompt, as_reply: str = "") -> AsyncIterator[_Call]:
        """`as_reply` is whatever else the model will read, in the place of its own reply."""
        secrets = self._journal.secrets
        secrets.look_again()
        fitted = await self._images.fit(prompt, self.provider)
        request = fitted.request
        if self._temperature and not request.temperature:
            request = replace(request, temperature=self._temperature)
        whole = replace(request, prefill=request.prefill + as_reply)
        request = replace(request, private=masked(whole, secrets) != whole)
        self._journal.emit(
            Asking(
                messages=request.messages,
                prefill=request.prefill,
                tokens=fitted.tokens,
                exact=self.provider.abilities.exact_token_counts,
                window=self.provider.window,
                dropped=fitted.dropped,
            )
        )
        started, call = time.monotonic(), _Call(request)
        self._show(Progress("reading"))
        try:
            yield call
        finally:
            await self._journal.record(
                ModelReplied(
                    messages=request.messages,
                    text="".join(call.pieces),
                    finish=call.finish,
                    temperature=request.temperature,
                    usage=call.usage,
                    seconds=round(time.monotonic() - started, 2),
                    window=self.provider.window,
                    dropped=fitted.dropped,
                    model=self.provider.name,
                    cost=call.cost,
                )
            )

    def _follow(self, call: _Call, update: Update) -> None:
        if isinstance(update, Usage):
            call.usage = update
        elif isinstance(update, Progress):
            self._show(update)

    def _show(self, progress: Progress) -> None:
        self._journal.emit(Waiting(subject=self.provider.name, **vars(progress)))
