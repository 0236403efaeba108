"""A model behind OpenRouter."""

from typing import Any

from spine_tui.llm.provider import Provider, ProviderConfig, Request
from spine_tui.llm.providers.openai import OpenAiProvider, OpenAiServer


def connect(config: ProviderConfig) -> Provider:
    return OpenRouterProvider(config, OpenAiServer(config, "https://openrouter.ai/api/v1"))


class OpenRouterProvider(OpenAiProvider):
    names_a_host = True
    optional_fields = (*OpenAiProvider.optional_fields, "reasoning", "transforms")

    def _body(self, request: Request, limit: int) -> dict[str, Any]:
        # With no `transforms`, it may drop the middle of a prompt.
        own = {"transforms": [], "reasoning": {"enabled": request.thinking_budget > 0}}
        return super()._body(request, limit) | own
