"""An HTTP server on loopback that answers as a test tells it to, and keeps what it was sent."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Web(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status, self.body, self.drips = 200, b"first", False
        self.requests = []  # the path and the body of each
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.drips = False
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, sent.decode()))
        with suppress(OSError):
            self.send_response(self.server.status)
            self.end_headers()
            while self.server.drips:
                self.wfile.write(b".")
                time.sleep(0.05)
            self.wfile.write(self.server.body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
