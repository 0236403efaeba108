"""A server that has a public host, which PREFIX_BASE_URL or a `base_url` may replace."""

import os

import httpx

from spine_tui.llm.http.endpoint import Endpoint, is_local
from spine_tui.llm.provider import CredentialsError, ModelError, ProviderConfig


class Host(Endpoint):
    def __init__(self, config: ProviderConfig, default_url: str) -> None:
        """The environment's key goes only to the environment's address, or the host's own."""
        name = config.prefix.upper()
        url_variable, key_variable = f"{name}_BASE_URL", f"{name}_API_KEY"
        self.address_setting = f"{url_variable} or the provider's base_url"
        self.key_setting = f"{key_variable} or the provider's api_key"
        named = os.environ.get(url_variable, "").strip()
        usual = _api_url(named, url_variable) if named else default_url
        url = _api_url(config.base_url, "The provider's base_url") if config.base_url else usual
        key = config.api_key or (os.environ.get(key_variable, "") if url == usual else "")
        if url == default_url and not key.strip():
            raise CredentialsError(
                f"{url} needs an API key. Set {self.key_setting}; for a server of your own, set "
                f"{self.address_setting}."
            )
        super().__init__(url, config.model, key)


def _api_url(address: str, setting: str) -> str:
    """A bare server means its `/v1`."""
    address = address.strip().strip("\"'")
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        url = httpx.URL()
    # The address is never quoted: a mistaken one may hold a key.
    if url.userinfo or url.query:
        raise ModelError(f"{setting} has a password or a query in it. Give a key as `api_key`.")
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
        raise ModelError(f"{setting} is not a URL. Write it like http://localhost:8080/v1.")
    if "://" not in address and not is_local(url.host):
        url = url.copy_with(scheme="https")
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    return str(url.copy_with(path=path or "/v1", fragment=None))
