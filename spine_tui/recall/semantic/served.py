"""Asks an embedding or reranking server, from a search process, which has no event loop."""

import asyncio
from typing import Any

from httpx import InvalidURL

from spine_tui.llm.http.endpoint import Endpoint, RefusedError
from spine_tui.llm.provider import ModelError
from spine_tui.recall.options import RecallError


class NoSuchRouteError(RecallError):
    pass


def post(url: str, api_key: str | None, path: str, body: dict[str, Any], seconds: float) -> Any:
    try:
        if not url.lower().startswith(("http://", "https://")):
            raise InvalidURL(url)
        server = Endpoint(url.rstrip("/"), body["model"], api_key, seconds)
        return asyncio.run(server.fetch(f"/{path.lstrip('/')}", body))
    except InvalidURL:
        raise RecallError(f"'{url}' is not a server address. Give an http(s) URL.") from None
    except ModelError as error:
        absent = isinstance(error, RefusedError) and error.status in (404, 405)
        raise (NoSuchRouteError if absent else RecallError)(str(error)) from error
