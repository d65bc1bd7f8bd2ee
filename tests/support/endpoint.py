"""A pretend OpenAI-style server on loopback, whose answers a test writes."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def event(**fields):
    return f"data: {json.dumps(fields)}\n\n"


def text(words, finish_reason=None):
    return event(choices=[{"text": words, "finish_reason": finish_reason}])


def whole(request):
    """A token in each chunk, and then the counts."""
    tokens = request["max_tokens"]
    yield from [text("a")] * (tokens - 1)
    yield text("a", "length")
    yield event(choices=[], usage={"completion_tokens": tokens})
    yield "data: [DONE]\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.begin(200, "application/json")
        self.wfile.write(json.dumps({"data": [{"id": name} for name in self.server.models]}).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "authorization": self.headers["Authorization"]})
        answer = self.server.answer(request)
        status, pieces = answer if isinstance(answer, tuple) else (200, answer)
        with suppress(ConnectionError):
            self.begin(status, "text/event-stream")
            for piece in pieces:
                self.wfile.write(piece.encode())

    def begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Location", "/elsewhere")  # Only a redirect's status gives this a meaning.
        self.end_headers()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512


@contextmanager
def serving(answer=whole, models=("toy",)):
    """`answer(request)` gives a stream's pieces, or (status, pieces). The server keeps the `requests` that it had."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answer, server.models, server.requests = answer, models, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
