"""Compiling Jinja templates. A firing keeps the result, which saves the next one 20 ms."""

import threading
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from sprint import __version__
from sprint.system.debug import ignoring
from sprint.system.text import digest, fenced

_templates: dict[str, jinja2.Template] = {}  # by source
_lock = threading.Lock()


class _Cache(jinja2.FileSystemBytecodeCache):
    """One that fails no firing, whatever is wrong with its folder."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with ignoring("the file is damaged, and is written again", Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with ignoring("the template is compiled again next time", OSError):
            super().dump_bytecode(bucket)


def compiled(source: str, cache: Path | None = None) -> jinja2.Template:
    """The `cache` folder holds code that the runner runs, so no sandbox may write to it."""
    with _lock:  # or workers that start together would each compile it
        if source not in _templates:
            _templates[source] = _load(source, cache)
        return _templates[source]


def _load(source: str, cache: Path | None) -> jinja2.Template:
    name = digest(source, __version__, jinja2.__version__)
    environment = jinja2.Environment(
        loader=jinja2.DictLoader({name: source}),
        bytecode_cache=_Cache(str(cache), "%s") if cache else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"fenced": fenced, "conventional": _conventional}
    return environment.get_template(name)


def _conventional(text: str) -> str:
    """As commitlint wants a subject: no capital first and no full stop last. It ignores quotes."""
    word, space, rest = text.rstrip(". ").partition(" ")
    if word[:1].isupper():
        word = word.lower() if word[1:] == word[1:].lower() or word.isupper() else f"'{word}'"
    return word + space + rest or text
