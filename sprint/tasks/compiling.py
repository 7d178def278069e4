"""Compiling Jinja templates. A firing keeps the result, which saves the next one 20 ms."""

import hashlib
import marshal
import sys
import threading
from pathlib import Path
from types import CodeType

import jinja2

from sprint import __version__
from sprint.system.debug import ignoring
from sprint.system.text import fenced

_CHECKSUM_BYTES = hashlib.sha256().digest_size

_templates: dict[str, jinja2.Template] = {}  # by source
_lock = threading.Lock()


def compiled(source: str, file: Path | None = None) -> jinja2.Template:
    """The `file` keeps code that the runner runs, so no sandbox may write to it."""
    with _lock:  # or workers that start together would each compile it
        if source not in _templates:
            _templates[source] = _load(source, file)
        return _templates[source]


def _load(source: str, file: Path | None) -> jinja2.Template:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"fenced": fenced, "conventional": _conventional}
    if not file:
        return environment.from_string(source)
    if not (code := _read_code(file, source)):
        code = environment.compile(source)
        _write_code(file, source, code)
    return jinja2.Template.from_code(environment, code, environment.make_globals(None))


def _read_code(file: Path, source: str) -> CodeType | None:
    """None if the file is missing, outdated or damaged. Jinja's cache would run damaged code."""
    with ignoring("the template is compiled again", OSError):
        stored = file.read_bytes()
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(source, data):
            code: CodeType = marshal.loads(data)
            return code
    return None


def _write_code(file: Path, source: str, code: CodeType) -> None:
    data = marshal.dumps(code)
    with ignoring("the template is compiled again next time", OSError):
        file.write_bytes(_checksum(source, data) + data)


def _checksum(source: str, code: bytes) -> bytes:
    inputs = ascii((source, __version__, jinja2.__version__, sys.version))
    return hashlib.sha256(inputs.encode() + code).digest()


def _conventional(text: str) -> str:
    """As commitlint wants a subject: no capital first and no full stop last. It ignores quotes."""
    word, space, rest = text.rstrip(". ").partition(" ")
    if word[:1].isupper():
        word = word.lower() if word[1:] == word[1:].lower() or word.isupper() else f"'{word}'"
    return word + space + rest or text
