"""A server that has a public host, which PREFIX_BASE_URL or a `base_url` may replace."""

import os

from spine_tui.llm.http.addresses import api_url
from spine_tui.llm.http.endpoint import Endpoint
from spine_tui.llm.provider import CredentialsError, ProviderConfig


class Host(Endpoint):
    def __init__(self, config: ProviderConfig, default_url: str) -> None:
        """The environment's key goes only to the environment's address, or the host's own."""
        name = config.prefix.upper()
        url_variable, key_variable = f"{name}_BASE_URL", f"{name}_API_KEY"
        self.address_setting = f"{url_variable} or the provider's base_url"
        self.key_setting = f"{key_variable} or the provider's api_key"
        named = os.environ.get(url_variable, "").strip()
        usual = api_url(named, url_variable) if named else default_url
        url = api_url(config.base_url, "The provider's base_url") if config.base_url else usual
        key = config.api_key or (os.environ.get(key_variable, "") if url == usual else "")
        if url == default_url and not key.strip():
            raise CredentialsError(
                f"{url} needs an API key. Set {self.key_setting}; for a server of your own, set "
                f"{self.address_setting}."
            )
        super().__init__(url, config.model, key)
