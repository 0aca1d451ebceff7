"""A webhook on loopback, for notifications to reach."""

import json
import os
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from threading import Thread
from unittest.mock import patch

SECRET = "hook-quokka-secret"


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        self.status = 200
        self.tries = 0
        self.meanwhile = lambda: None  # runs while the sender waits for its answer
        self.accepted = SimpleQueue()

    def messages(self):
        """The texts that it has accepted since this was last called."""
        return [self.accepted.get()["message"] for _ in range(self.accepted.qsize())]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.tries += 1
        self.server.meanwhile()
        if self.server.status == 200:
            self.server.accepted.put(sent)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with Receiver() as receiver, patch.dict(os.environ, no_proxy="127.0.0.1"):
        thread = Thread(target=receiver.serve_forever, args=[0.01])
        thread.start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
            thread.join()
