"""The parts of Ollama's replies that we read."""

from typing import Any

from spine_tui.llm.http.wire import Count, TokenOdds, Wire, found_at


class Function(Wire):
    name: str = ""
    arguments: str | dict[str, Any] = {}


class Call(Wire):
    id: str = ""
    function: Function = Function()


class Said(Wire):
    content: str = ""
    thinking: str = ""
    tool_calls: list[Call] = []


class Chunk(Wire):
    message: Said = Said()
    response: str = ""  # this and `thinking` are from /api/generate
    thinking: str = ""
    logprobs: list[TokenOdds] = []
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: Count | None = None
    prompt_eval_cached_count: Count = 0  # of those
    eval_count: Count | None = None


class Rendered(Wire):
    prompt: str | None = found_at("_debug_info.rendered_template")
