"""What every model backend offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from spine_tui.errors import SpineError

DEFAULT_WINDOW = 8192
RIVALS = 5  # other tokens that a server is asked for at each place in a text
MAX_BRANCH_TOKENS = 36
MAX_EDIT_TOKENS = 48
_PRICED_PER = 1_000_000


class ModelError(SpineError):
    """The model is missing, unreachable or broken."""


class ContextOverflowError(ModelError):
    """The prompt and the room for its reply do not fit the window."""


class CrashError(ModelError):
    """Native code faulted, which other settings may avoid."""


class CredentialsError(ModelError):
    """The API key is missing, wrong, or out of rights or credit."""


def require_room(prompt_tokens: int, reply_tokens: int, window: int) -> None:
    if prompt_tokens + reply_tokens > window:
        raise ContextOverflowError(
            f"The prompt ({prompt_tokens} tokens) and its reply (up to {reply_tokens}) do not fit "
            f"the model's window of {window}. Narrow the task, or use a larger window."
        )


@dataclass(frozen=True)
class Abilities:
    schema: bool
    prefill: bool = False
    logits: bool = False
    native_tools: bool = False
    exact_token_counts: bool = False
    odds: bool = False  # of the tokens that it writes
    images: bool = False
    rereads_slowly: bool = False  # each concurrent request reads the prompt anew, at a high cost


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so it may be broken
    reasoning: str = ""  # what the server wants back with this call; only its provider reads it


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[ToolCall, ...] = ()  # an assistant's; each needs a "tool" message after it
    call_id: str = ""  # the call that a "tool" message answers


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str = field(repr=False)
    tokens: int  # an estimate

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    prefill: str = ""  # the reply's first characters, written for the model
    stop: tuple[str, ...] = ()
    schema: Mapping[str, Any] | None = None  # not together with `prefill`
    thinking_budget: int = 0  # tokens on top of `max_tokens`; unused with `prefill` or `schema`
    # Without `native_tools`, which a server's refusal can turn off during this very request, they
    # are described in the system message and calls come back as `<tool_call>` text.
    tools: tuple[Tool, ...] = ()
    must_call: bool = False  # the reply has to be a call to one of `tools`, natively or as JSON
    private: bool = False  # it holds a secret, so its state must stay off the disk
    rivals: int = 0  # with the `odds` ability, each token comes with this many of the likeliest
    images: Mapping[str, Image] = field(default_factory=dict, hash=False)  # that messages name


@dataclass(frozen=True)
class Usage:
    """`prompt` includes the `cached` tokens, so `prompt - cached` were evaluated."""

    prompt: int = 0
    cached: int = 0
    output: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt + other.prompt, self.cached + other.cached, self.output + other.output
        )


@dataclass(frozen=True)
class Tuning:
    """What a provider's entry may say about its server. None leaves it to be found out."""

    concurrency: int | None = None
    guided_decoding: bool | None = None
    native_tools: bool | None = None
    max_retries: int | None = None
    input_price: float | None = None  # dollars for a million tokens
    cached_price: float | None = None
    output_price: float | None = None

    def cost(self, usage: Usage) -> float:
        fresh = self.input_price or 0.0
        cached = fresh if self.cached_price is None else self.cached_price
        read = (usage.prompt - usage.cached) * fresh + usage.cached * cached
        return (read + usage.output * (self.output_price or 0.0)) / _PRICED_PER


@dataclass(frozen=True)
class ProviderConfig:
    """`--model PREFIX:MODEL`, and what the user has set for it."""

    prefix: str
    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    window: int | None = None
    tuning: Tuning = Tuning()


@dataclass(frozen=True)
class Progress:
    stage: Literal["building", "downloading", "converting", "quantising", "loading", "reading"]
    done: int = 0
    total: int = 0  # 0 when unknown


@dataclass(frozen=True)
class Delta:
    text: str
    thinking: bool = False


@dataclass(frozen=True)
class Odds:
    text: str  # the token that was written
    top: tuple[tuple[str, float], ...]  # the likeliest, with their log-probabilities


@dataclass(frozen=True)
class Step:
    """One token of a given text, as the model sees it."""

    offset: int
    odds: float
    rivals: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Reply:
    text: str  # what follows `Request.prefill`, without thinking or the stop string
    thinking: str
    finish: Literal["stop", "length", "repetition"]
    usage: Usage
    calls: tuple[ToolCall, ...] = ()  # native ones only, and none from a reply that was cut off
    cost: float = 0.0  # dollars


# A Usage update is the request's running total, so that a cancelled request is counted too.
Update = Progress | Delta | Usage | Odds


class Provider(Protocol):
    """Cancelling the calling task stops any call within a second; the provider stays usable."""

    name: str
    hosted: bool  # what it is sent leaves this machine

    # These are final once it has loaded.
    @property
    def abilities(self) -> Abilities: ...

    @property
    def window(self) -> int:
        """Tokens of prompt and reply together."""

    @property
    def concurrency(self) -> int:
        """How many requests it can serve at once."""

    async def load(self, on_progress: Callable[[Progress], None]) -> None:
        """Get ready, downloading the model if need be. Cheap when already loaded."""

    async def count_tokens(self, request: Request) -> int:
        """The prompt's size, with its tools and calls: exact, or else an overestimate."""

    async def generate(self, request: Request, on_update: Callable[[Update], None]) -> Reply: ...

    async def close(self) -> None: ...


def candidates_at_once(provider: Provider) -> int:
    """How many requests with the same prompt are worth sending together."""
    return 1 if provider.abilities.rereads_slowly else provider.concurrency


class Scorer(Protocol):
    """What a provider with the `logits` ability offers as well."""

    async def score(
        self,
        request: Request,
        openings: Sequence[str],
        choices: Sequence[str],
        on_update: Callable[[Update], None],
    ) -> list[list[float]]:
        """For each opening, the log-probability of each choice after `request.prefill` and it."""


class BranchDecoder(Protocol):
    """Takes `text` as the reply to `request`."""

    async def survey(
        self, request: Request, text: str, on_update: Callable[[Update], None]
    ) -> list[Step]: ...

    async def complete(
        self,
        request: Request,
        text: str,
        points: Sequence[tuple[int, str]],
        on_update: Callable[[Update], None],
    ) -> list[str]:
        """For each step's offset and a rival there: that rival, and the rest of its line."""


class EditSampler(Protocol):
    """What a provider with the `logits` ability offers as well."""

    async def sample_edits(
        self,
        request: Request,
        text: str,
        points: Sequence[tuple[int, str]],
        comment: str,
        on_update: Callable[[Update], None],
    ) -> list[str]:
        """Like `complete`, but sampled until it copies the text again, with no `comment`."""
