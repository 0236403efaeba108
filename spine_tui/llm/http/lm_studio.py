"""The window that LM Studio loaded a model with, which its OpenAI-style pages do not tell."""

from spine_tui.llm.http.endpoint import STALLS_TO_LOAD, Endpoint
from spine_tui.llm.http.wire import Wire, found_at

_SMALLEST_DEFAULT = 4096  # of the windows that its versions load a model with


class _Instance(Wire):
    id: str = ""
    window: int | None = found_at("config.context_length")


class _Model(Wire):
    key: str = ""
    loaded_instances: list[_Instance] = []


class _Models(Wire):
    models: list[_Model] = []


async def loaded_window(server: Endpoint) -> int | None:
    """None from any other server."""
    if (window := await _window(server)) == 0:
        # It loads a model on its first request, and only then is there a window to ask for.
        hello = [{"role": "user", "content": "Hello"}]
        body = {"model": server.model, "messages": hello, "max_tokens": 1}
        await server.described("/chat/completions", Wire, body, STALLS_TO_LOAD)
        return await _window(server) or _SMALLEST_DEFAULT
    return window


async def _window(server: Endpoint) -> int | None:
    """0 for a model that is there but not loaded."""
    models = (await server.described("/../api/v1/models", _Models)).models
    named = [i for model in models for i in model.loaded_instances if i.id == server.model]
    keyed = [model for model in models if model.key == server.model]
    instances = named or [instance for model in keyed for instance in model.loaded_instances]
    windows = (instance.window for instance in instances if instance.window)
    return min(windows, default=0) if named or keyed else None
