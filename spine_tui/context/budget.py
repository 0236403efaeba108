"""Fits a prompt into a model's window by giving up its least needed parts."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum

from spine_tui.llm.provider import ContextOverflowError, Message, Provider, Request

AIM_TOKENS = 500  # on a CPU, reading is most of the wait
_MAX_CHARACTERS_PER_TOKEN = 16  # more than this is refused without being counted


class Need(IntEnum):
    """Lowest goes first. The first gives way to the aim; the others only to the window."""

    RELATED = 1
    OFFERED = 2  # the model may want it
    GIVEN = 3  # the user pointed at it
    EVIDENCE = 4


@dataclass(frozen=True)
class Piece:
    name: str
    forms: tuple[str, ...]  # fullest first; the last is sent whatever happens, and may be empty
    need: Need = Need.EVIDENCE


@dataclass(frozen=True)
class Prompt:
    """The pieces make one user message, in their order: put the stable ones first."""

    request: Request  # its messages go before that one
    pieces: tuple[Piece, ...]
    aim: int = AIM_TOKENS
    later: tuple[tuple[Message, Piece], ...] = ()  # turns after that one; the piece is the content
    talk: str = ""  # set when a person is meant to read the reply

    @property
    def parts(self) -> tuple[Piece, ...]:
        return (*self.pieces, *(piece for _, piece in self.later))


@dataclass(frozen=True)
class Fitted:
    request: Request
    tokens: int
    dropped: tuple[str, ...]


async def fit(prompt: Prompt, provider: Provider) -> Fitted:
    reply = prompt.request.max_tokens + prompt.request.thinking_budget
    room = provider.window - reply
    steps = _steps(prompt.parts)
    cheap = sum(prompt.parts[index].need <= Need.RELATED for index in steps)

    async def after(taken: int) -> Fitted:
        request, dropped = _render(prompt, Counter(steps[:taken]))
        size = sum(len(message.content) for message in request.messages) + len(request.prefill)
        hopeless = size > provider.window * _MAX_CHARACTERS_PER_TOKEN
        tokens = size // 4 if hopeless else await provider.count_tokens(request)
        return Fitted(request, tokens, dropped)

    async def is_within_aim(trial: Fitted) -> bool:
        """Without the prefill: a reply that goes on must find the same prompt in the cache."""
        if trial.tokens <= prompt.aim or not trial.request.prefill:
            return trial.tokens <= prompt.aim
        return await provider.count_tokens(replace(trial.request, prefill="")) <= prompt.aim

    # The fewest steps that are enough. Only a version that was counted is ever returned.
    best = await after(len(steps))
    if best.tokens > room:
        largest = max(prompt.parts, key=lambda piece: len(piece.forms[-1]))
        raise ContextOverflowError(
            f"The prompt needs about {best.tokens:,} tokens and its reply {reply:,}, but the "
            f"model's window is {provider.window:,}. The largest part is {largest.name}. "
            "Shorten it, or set a larger `window:` in the config."
        )
    low, high = 0, len(steps)
    while low < high:
        middle = (low + high) // 2
        trial = await after(middle)
        if trial.tokens <= room and (middle >= cheap or await is_within_aim(trial)):
            best, high = trial, middle
        else:
            low = middle + 1
    return best


def in_full(prompt: Prompt) -> Request:
    return _render(prompt, Counter())[0]


def _steps(pieces: tuple[Piece, ...]) -> list[int]:
    """Each step shortens the piece at that index by one form."""

    def order(step: tuple[int, int]) -> tuple[int, int, int]:
        index, depth = step
        return pieces[index].need, depth, -index  # every body goes before any signature does

    steps = [(i, depth) for i, piece in enumerate(pieces) for depth in range(1, len(piece.forms))]
    return [index for index, _ in sorted(steps, key=order)]


def _render(prompt: Prompt, depths: Counter[int]) -> tuple[Request, tuple[str, ...]]:
    texts = [piece.forms[depths[index]] for index, piece in enumerate(prompt.parts)]
    dropped = tuple(
        f"{piece.name}: {'shortened' if texts[index] else 'left out'}"
        for index, piece in enumerate(prompt.parts)
        if depths[index]
    )
    first = len(prompt.pieces)
    opening = Message("user", "\n\n".join(filter(None, texts[:first])))
    later = (replace(m, content=t) for (m, _), t in zip(prompt.later, texts[first:], strict=True))
    return replace(prompt.request, messages=(*prompt.request.messages, opening, *later)), dropped
