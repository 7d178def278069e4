"""The checks that use the network.

They run as a separate process, which can be killed at its time limit even if a server or a resolver
hangs. The process reads a JSON object on stdin and prints what it found.
"""

import email
import email.policy
import hashlib
import http.client
import imaplib
import json
import ssl
import sys
import time
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import unquote, urlsplit

MAX_PAGE = 10_000_000
ABSENT = "absent"

_NEWEST = 5  # only this many of the newest matching mails have their arrival time checked


def page(url: str) -> str:
    """A fingerprint of the page."""
    request = urllib.request.Request(url, headers={"User-Agent": "sprint"})
    try:
        with urllib.request.urlopen(request) as response:
            body = response.read(MAX_PAGE + 1)
            if response.length and len(body) <= MAX_PAGE:
                raise ValueError("the page was cut short")
    except urllib.error.HTTPError as error:
        if error.code in (404, 410):
            return ABSENT
        raise
    if len(body) > MAX_PAGE:
        raise ValueError(f"the page is larger than {MAX_PAGE // 10**6} MB")
    return hashlib.sha256(body).hexdigest()


def mail(account: str, password: str, query: str, since: float) -> str:
    """The sender and subject of a matching mail that has arrived since then. It stays unread."""
    address = urlsplit(account)
    host = address.hostname or ""
    if address.scheme == "imaps":
        tls = ssl.create_default_context()
        server: imaplib.IMAP4 = imaplib.IMAP4_SSL(host, address.port or 993, ssl_context=tls)
    else:
        server = imaplib.IMAP4(host, address.port or 143)
    server.login(_quoted(unquote(address.username or "")), password)
    _answer(server.select(_quoted(unquote(address.path[1:]) or "INBOX"), readonly=True))
    for uid in _search(server, query)[-_NEWEST:]:
        wanted = "(INTERNALDATE BODY.PEEK[HEADER.FIELDS (FROM SUBJECT)]<0.4000>)"
        (label, header), *rest = _answer(server.uid("FETCH", uid, wanted))
        arrived = imaplib.Internaldate2tuple(label + b"".join(rest[:1]))
        if arrived and time.mktime(arrived) >= int(since):
            found = email.message_from_bytes(header, policy=email.policy.default)
            return f"From: {found['From']}\nSubject: {found['Subject']}"
    return ""


def _search(server: imaplib.IMAP4, query: str) -> list[str]:
    if b"X-GM-EXT-1" in _answer(server.capability())[0].split():
        server.literal = query.encode()  # type: ignore[assignment]
        found = server.uid("SEARCH", "CHARSET", "UTF-8", "X-GM-RAW")
    else:
        found = server.uid("SEARCH", "CHARSET", "UTF-8", query.encode())  # type: ignore[arg-type]
    return sorted((_answer(found)[0] or b"").decode().split(), key=int)


def _answer(reply: tuple[str, list[Any]]) -> list[Any]:
    if reply[0] != "OK":
        raise ValueError(f"the server says {reply[1][0].decode(errors='replace')}")
    return reply[1]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def main() -> None:
    request = json.load(sys.stdin)
    try:
        found = page(**request) if "url" in request else mail(**request)
    except (OSError, ValueError, imaplib.IMAP4.error, http.client.HTTPException) as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(found.encode(errors="replace"))


if __name__ == "__main__":
    main()
