"""A guest book on a fixed port, which reads its guests from PostgreSQL."""

import html
import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PSQL = ["psql", "-h", "127.0.0.1", "-p", os.environ["SPRINT_PORT_DB"], "-At", "guests", "-c"]


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        names = subprocess.check_output([*PSQL, "SELECT name FROM guests"], text=True).split()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        rows = "".join(f"<li>{html.escape(name)}</li>" for name in names)
        self.wfile.write(f"<h1>Guests</h1><ul>{rows}</ul>".encode())


ThreadingHTTPServer(("127.0.0.1", 8000), Page).serve_forever()
