"""The only way out of a closed network: an HTTP proxy on a Unix socket, for the listed hosts.

It does not open TLS. A name is resolved once, and the connection goes to that very address.
"""

import ipaddress
import os
import select
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from urllib.parse import urlsplit

from sprint.settings import hosts
from sprint.settings.hosts import Host
from sprint.system.debug import ignoring, log
from sprint.workspace.running.starter import relay

_CONNECT_TIMEOUT = 30
_MAX_CONNECTIONS = 256
_MAX_REMEMBERED = 200


class Refused(Exception):
    """Its text is the entry that the list lacks."""


class Proxy(ThreadingUnixStreamServer):
    daemon_threads, request_queue_size = True, _MAX_CONNECTIONS

    def __init__(self, address: str, listed: Sequence[Host]) -> None:
        super().__init__(address, _Handler)
        self.listed = listed
        self.reached: dict[str, None] = {}  # this and the next are entries, in their order
        self.refused: dict[str, None] = {}
        self.connections: set[socket.socket] = set()  # to the servers
        self.last_change = time.monotonic()  # when a connection ended, or a new host was refused
        self._room = threading.Semaphore(_MAX_CONNECTIONS)

    def verify_request(self, request: object, client_address: object) -> bool:
        return self._room.acquire(blocking=False)

    def process_request_thread(self, request: socket.socket, client_address: object) -> None:  # type: ignore[override]
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()

    def handle_error(self, request: object, client_address: object) -> None:
        log("the proxy lost a connection")

    @contextmanager
    def connected(self, host: Host) -> Iterator[socket.socket]:
        try:
            server = _connect(self._addresses(host), host)
        except Refused as missing:
            if _remember(self.refused, str(missing)):
                self.last_change = time.monotonic()
            raise
        _remember(self.reached, str(host))
        self.connections.add(server)
        try:
            with server:
                yield server
        finally:
            self.connections.discard(server)
            self.last_change = time.monotonic()

    def _addresses(self, host: Host) -> list[str]:
        """Those that may be used. One that is not public must be listed itself."""
        if not hosts.allow(self.listed, host):
            raise Refused(host)
        answers = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
        found = [str(answer[4][0]) for answer in answers]
        if host.is_loopback and hosts.name_exactly(self.listed, host):
            return found
        listed = [x for x in found if hosts.name_exactly(self.listed, Host(x, host.port))]
        if usable := [*filter(_is_public, found), *listed]:
            return usable
        raise Refused(Host(found[0], host.port))


@contextmanager
def serving(path: Path, listed: Sequence[Host]) -> Iterator[Proxy]:
    path.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_PATH)
    try:
        proxy = Proxy(f"/proc/self/fd/{folder}/{path.name}", listed)  # at most 107 bytes
    finally:
        os.close(folder)
    wake, woken = socket.socketpair()
    thread = threading.Thread(target=_accept, args=(proxy, woken), daemon=True)
    with proxy, woken:
        thread.start()
        try:
            yield proxy
        finally:
            wake.close()
            thread.join()
            path.unlink(missing_ok=True)
            for server in proxy.connections.copy():
                with ignoring("it has closed already", OSError):
                    server.shutdown(socket.SHUT_RDWR)


def _accept(proxy: Proxy, woken: socket.socket) -> None:
    """In place of `serve_forever`, which takes half a second to notice that it should end."""
    waiting = select.poll()
    waiting.register(proxy, select.POLLIN)
    waiting.register(woken, select.POLLIN)
    while woken.fileno() not in dict(waiting.poll()):
        proxy.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    rbufsize = 0  # so that no byte after the request's head is left in a buffer

    def do_CONNECT(self) -> None:
        self._pass_on(f"https://{self.path}", b"", b"HTTP/1.1 200 OK\r\n\r\n")

    def do_GET(self) -> None:
        """Plain HTTP. A connection serves one request, since the next may be for another host."""
        url = urlsplit(self.path)
        path = (url.path or "/") + (url.query and f"?{url.query}")
        lines = [f"{self.command} {path} {self.request_version}"]
        lines += (f"{name}: {value}" for name, value in self.headers.items() if _is_kept(name))
        lines.append(f"Connection: {'Upgrade' if 'Upgrade' in self.headers else 'close'}")
        self._pass_on(self.path, "\r\n".join([*lines, "", ""]).encode("latin-1"), b"")

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def _pass_on(self, url: str, to_server: bytes, to_client: bytes) -> None:
        self.close_connection = True
        try:
            with self.server.connected(hosts.of_url(url)) as server:
                server.sendall(to_server)
                self.connection.sendall(to_client)
                relay(self.connection, server)
        except Refused as missing:
            self.send_error(HTTPStatus.FORBIDDEN, f"sandbox.network does not list {missing}")
        except (ValueError, OSError):
            self.send_error(HTTPStatus.BAD_GATEWAY)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _connect(addresses: list[str], host: Host) -> socket.socket:
    for address in addresses:
        with ignoring("the next address may answer", OSError):
            server = socket.create_connection((address, host.port or 0), _CONNECT_TIMEOUT)
            server.settimeout(None)
            return server
    raise ConnectionError(host)


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_global and not address.is_multicast


def _is_kept(header: str) -> bool:
    return not header.lower().startswith(("proxy-", "connection", "keep-alive"))


def _remember(entries: dict[str, None], entry: str) -> bool:
    """Add the entry if it is new and there is room. Returns whether it was added."""
    if entry in entries or len(entries) >= _MAX_REMEMBERED:
        return False
    entries[entry] = None
    return True
