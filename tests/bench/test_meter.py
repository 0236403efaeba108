"""Counting a peer's tokens, against a stand-in that streams as llama-server does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from bench.real_bugs.arms.meter import metered
from spine_tui.llm.provider import Usage


def _chunk(text=None, finish=None, **counts):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish}], **counts}


READING = _chunk(prompt_progress={"total": 100, "cache": 30, "processed": 70})
WRITING = _chunk("l", timings={"cache_n": 30, "prompt_n": 70, "predicted_n": 1})
DONE = _chunk("s", "stop", timings={"cache_n": 30, "prompt_n": 70, "predicted_n": 2})


def _through_the_meter(chunks):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for line in (f"data: {json.dumps(chunk)}\n\n" for chunk in chunks):
                self.wfile.write(f"{len(line):x}\r\n{line}\r\n".encode())
            if chunks[-1] is not READING:
                self.wfile.write(b"0\r\n\r\n")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        with metered(f"http://127.0.0.1:{server.server_port}", asked := []) as url:
            try:
                return httpx.post(url, json={}, trust_env=False), asked
            except httpx.RemoteProtocolError:
                return None, asked


def test_the_agent_gets_the_whole_reply_and_its_tokens_are_counted():
    reply, [exchange] = _through_the_meter([READING, WRITING, DONE])
    [choice] = reply.json()["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("ls", "stop")
    assert exchange.tokens == Usage(prompt=100, cached=30, output=2)


@pytest.mark.parametrize(
    ("chunks", "status"), [([READING], None), ([READING, {"error": {"message": "full"}}], 500)]
)
def test_a_request_that_is_cut_off_counts_as_far_as_it_got(chunks, status):
    reply, [exchange] = _through_the_meter(chunks)
    assert getattr(reply, "status_code", None) == status
    assert exchange.tokens == Usage(prompt=70, cached=30)
