"""A webhook on loopback, which notes what it is sent."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.real_queue import eventually

SECRET = "T0PSECRETpath"


class Posted(NamedTuple):
    path: str
    headers: dict
    body: bytes
    time: float

    @property
    def json(self):
        return json.loads(self.body)


class Webhook:
    """`answers` are statuses with headers, for the first posts. Later ones get `status`.

    A status of None is silence.
    """

    def __init__(self):
        self.tried, self.taken, self.answers, self.status = [], [], [], 200
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._closed = threading.Event()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                posted = Posted(self.path, dict(self.headers), body, time.monotonic())
                status, headers = hook.answers.pop(0) if hook.answers else (hook.status, {})
                hook.tried.append(posted)
                if status is None:
                    hook._closed.wait()
                    return
                hook.may_answer.wait()
                if status == 200:
                    hook.taken.append(posted)
                self.send_response_only(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a killed queue hangs up
        self.url = f"http://127.0.0.1:{self._server.server_port}/{SECRET}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def messages(self, count):
        """The bodies of all that it has taken, once there are this many."""
        eventually(lambda: len(self.taken) >= count)
        return [each.json for each in self.taken]

    def close(self):
        self._closed.set()
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()
