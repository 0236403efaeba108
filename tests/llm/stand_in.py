"""A loopback HTTP server that plays Ollama or the model hub."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StandIn(ThreadingHTTPServer):
    """`routes` maps a path to a function of the request handler."""

    daemon_threads = True

    def __init__(self, raw=False):
        self.raw = raw
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.seen = []
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.body = sent if self.server.raw else json.loads(sent or "{}")
        self.server.seen.append(self)
        route = self.server.routes.get(self.path.partition("?")[0])
        if route:
            route(self)
        else:
            self.begin(404)

    do_HEAD = do_POST = do_GET

    def begin(self, status=200, headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()

    def lines(self, *objects, status=200):
        self.begin(status)
        for item in objects:
            self.wfile.write(json.dumps(item, ensure_ascii=False).encode() + b"\n")

    def hang(self):
        self.rfile.read(1)
        self.server.hung_up.set()

    def log_message(self, *_):
        pass
