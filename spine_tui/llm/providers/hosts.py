"""Where each kind of served model is, and whose key goes there."""

import os
from dataclasses import dataclass

from spine_tui.llm.http.addresses import api_url
from spine_tui.llm.provider import CredentialsError


@dataclass(frozen=True)
class Host:
    name: str
    url: str

    @property
    def address_setting(self) -> str:
        return f"{self.name.upper()}_BASE_URL or the provider's base_url"

    @property
    def key_setting(self) -> str:
        return f"{self.name.upper()}_API_KEY or the provider's api_key"

    def address(self, base_url: str | None, api_key: str | None) -> tuple[str, str]:
        """The environment's key goes only to the environment's address, or the host's own."""
        variable = f"{self.name.upper()}_BASE_URL"
        named = os.environ.get(variable, "").strip()
        usual = api_url(named, variable) if named else self.url
        url = api_url(base_url, "The provider's base_url") if base_url else usual
        if not api_key and url == usual:
            api_key = os.environ.get(f"{self.name.upper()}_API_KEY")
        if url == self.url and not (api_key or "").strip():
            raise CredentialsError(
                f"{url} needs an API key. Set {self.key_setting}; for a server of your own, set "
                f"{self.address_setting}."
            )
        return url, api_key or ""


HOSTS = {
    "openai": Host("openai", "https://api.openai.com/v1"),
    "openrouter": Host("openrouter", "https://openrouter.ai/api/v1"),
    "anthropic": Host("anthropic", "https://api.anthropic.com/v1"),
}
