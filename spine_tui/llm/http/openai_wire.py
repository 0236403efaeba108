"""The parts of an OpenAI-style server's answers that we read."""

from typing import Any

from pydantic import Field

from spine_tui.llm.http.wire import Count, TokenOdds, Wire, found_at


class ListedModel(Wire):
    id: str = ""
    owned_by: str = ""
    window: int | None = found_at(
        "max_model_len", "loaded_context_length", "context_length", "context_window"
    )
    supported_parameters: list[str] | None = None  # OpenRouter's
    inputs: list[str] | None = found_at("architecture.input_modalities")  # also


class ModelList(Wire):
    data: list[ListedModel] = []


class Props(Wire):
    """llama-server's account of itself."""

    total_slots: Count = 0
    window: int | None = found_at("default_generation_settings.n_ctx")
    tools: bool | None = found_at("chat_template_caps.supports_tools")
    tool_calls: bool | None = found_at("chat_template_caps.supports_tool_calls")
    vision: bool | None = found_at("modalities.vision")


class Rendered(Wire):
    prompt: str


class Tokens(Wire):
    tokens: list[int]


class CallFragment(Wire):
    index: int | None = None
    id: str = ""
    name: str | None = found_at("function.name")
    arguments: str | dict[str, Any] | None = found_at("function.arguments")
    extra_content: dict[str, Any] = {}  # Gemini's thought signature


class Said(Wire):
    content: str = ""
    reasoning_content: str = ""
    reasoning: str = ""
    reasoning_details: list[dict[str, Any]] = []  # OpenRouter's
    tool_calls: list[CallFragment] = []

    @property
    def thinking(self) -> str:
        return self.reasoning_content or self.reasoning


class Choice(Wire):
    odds: list[TokenOdds] = found_at("logprobs.content", default=[])
    said: Said = found_at("delta", "message", default=Said())
    text: str = ""  # from /completions
    finish_reason: str = ""


class Counts(Wire):
    prompt_tokens: Count = 0
    completion_tokens: Count = 0
    cached: Count | None = found_at(
        "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens"
    )
    reasoning: Count | None = found_at("completion_tokens_details.reasoning_tokens")
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # OpenRouter's


class Reading(Wire):
    total: Count = 0
    cache: Count = 0
    processed: Count = 0


class Timings(Wire):
    prompt_n: Count = 0  # without the cached tokens
    prompt_per_second: float = 0
    predicted_n: Count = 0
    predicted_per_second: float = 0


class Chunk(Wire):
    choices: list[Choice] = []
    usage: Counts | None = None
    prompt_progress: Reading | None = None  # llama-server's
    timings: Timings | None = None  # also
