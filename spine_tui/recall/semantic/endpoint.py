"""One JSON request to an embedding or reranking server."""

import json
from functools import cached_property
from typing import Any

import httpx

from spine_tui.recall.options import RecallError

_CONNECT_SECONDS = 3


class NoSuchRouteError(RecallError):
    pass


class Endpoint:
    def __init__(self, base_url: str, api_key: str | None) -> None:
        self.url = base_url.rstrip("/")
        if not self.url.lower().startswith(("http://", "https://")):
            raise RecallError(f"'{base_url}' is not a server address. Give an http(s) URL.")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise RecallError("The API key has characters that a key cannot have. Copy it again.")
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key.strip()}"

    def post(self, path: str, body: dict[str, Any], seconds: float) -> Any:
        url = f"{self.url}/{path.lstrip('/')}"
        timeout = httpx.Timeout(seconds, connect=_CONNECT_SECONDS)
        try:
            reply = self._client.post(url, content=json.dumps(body), timeout=timeout)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise RecallError(
                f"No answer from {url} ({str(error) or type(error).__name__}). "
                "Check base_url, and that the server is running."
            ) from error
        if not reply.is_success:
            kind = NoSuchRouteError if reply.status_code in (404, 405) else RecallError
            refused = reply.status_code in (401, 403)  # such a reply may quote the key
            raise kind(
                f"{url} answered HTTP {reply.status_code}. Check the API key."
                if refused
                else f"{url} answered HTTP {reply.status_code} ({reply.text[:200].strip()!r}). "
                "Check base_url and the model's name."
            )
        try:
            return reply.json()
        except ValueError:
            raise self.nonsense() from None

    def nonsense(self) -> RecallError:
        return RecallError(f"{self.url} gave an answer of the wrong form. Check base_url.")

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(headers=self._headers, trust_env=False)
