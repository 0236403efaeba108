"""The parts of an OpenAI-style server's answers that we read."""

from typing import Any

from pydantic import Field

from spine_tui.llm.wire import TokenOdds, Wire, found_at


class ListedModel(Wire):
    id: str = ""
    owned_by: str = ""
    window: int | None = found_at("max_model_len", "context_length", "context_window")
    parameters: int | None = found_at("meta.n_params")  # llama-server's
    supported_parameters: list[str] | None = None  # OpenRouter's


class ModelList(Wire):
    data: list[ListedModel] = []


class Props(Wire):
    """llama-server's account of itself."""

    total_slots: int = 0
    window: int | None = found_at("default_generation_settings.n_ctx")
    tools: bool | None = found_at("chat_template_caps.supports_tools")
    tool_calls: bool | None = found_at("chat_template_caps.supports_tool_calls")


class Rendered(Wire):
    prompt: str


class Tokens(Wire):
    tokens: list[int]


class CallFragment(Wire):
    index: int | None = None
    id: str = ""
    name: str | None = found_at("function.name")
    arguments: str | dict[str, Any] | None = found_at("function.arguments")


class Said(Wire):
    content: str = ""
    thinking: str = found_at("reasoning_content", "reasoning", default="")
    tool_calls: list[CallFragment] = []


class Choice(Wire):
    odds: list[TokenOdds] = found_at("logprobs.content", default=[])
    said: Said = found_at("delta", "message", default=Said())
    text: str = ""  # from /completions
    finish_reason: str = ""


class Counts(Wire):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached: int | None = found_at("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens")
    reasoning: int | None = found_at("completion_tokens_details.reasoning_tokens")
    cost: float | None = Field(default=None, allow_inf_nan=False)  # OpenRouter's


class Reading(Wire):
    total: int = 0
    cache: int = 0
    processed: int = 0


class Chunk(Wire):
    choices: list[Choice] = []
    usage: Counts | None = None
    prompt_progress: Reading | None = None  # llama-server's
