"""Stands between an agent and llama-server, and counts what the model does.

The server reports only on finished requests, and on a CPU the one that the time limit cuts off can
be most of a trial. So each request is streamed from the server, with its running counts.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx

from spine_tui.llm.provider import Usage

_STREAMED = {"stream": True, "return_progress": True, "timings_per_token": True}


@dataclass
class Exchange:
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None
    tokens: Usage = field(default_factory=Usage)

    @property
    def seconds(self) -> float:
        return (self.ended or time.monotonic()) - self.began


@contextmanager
def metered(server: str, exchanges: list[Exchange]) -> Iterator[str]:
    """Gives the address to use in place of `server`. Replies are plain text, and not streamed."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            exchanges.append(exchange := Exchange())
            with suppress(httpx.TransportError, ConnectionError):  # the trial is over
                try:
                    status, body = _ask(server + self.path, request, exchange)
                finally:
                    exchange.ended = time.monotonic()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{relay.server_port}"
        finally:
            relay.shutdown()


def _ask(url: str, request: dict[str, Any], exchange: Exchange) -> tuple[int, dict[str, Any]]:
    text, finish = "", None
    with httpx.stream("POST", url, json=request | _STREAMED, timeout=None, trust_env=False) as got:
        if not got.is_success:
            return got.status_code, json.loads(got.read())
        for line in got.iter_lines():
            if not line.startswith("data: {"):
                continue
            chunk = json.loads(line.removeprefix("data: "))
            if "error" in chunk:
                return 500, chunk
            exchange.tokens = _tokens_in(chunk) or exchange.tokens
            for choice in chunk["choices"]:
                text += choice["delta"].get("content") or ""
                finish = choice.get("finish_reason") or finish
    choice = {"index": 0, "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": exchange.tokens.prompt, "completion_tokens": exchange.tokens.output}
    return 200, {"choices": [choice | {"finish_reason": finish}], "usage": usage}


def _tokens_in(chunk: dict[str, Any]) -> Usage | None:
    if progress := chunk.get("prompt_progress"):
        return Usage(progress["processed"], progress["cache"])
    if counts := chunk.get("timings"):
        cached = counts["cache_n"]
        return Usage(cached + counts["prompt_n"], cached, counts["predicted_n"])
    return None
