"""Reading JSON from other programs, where one odd field must not cost the rest."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from sprint.system.patterns import regex

Shape = TypeVar("Shape")

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = regex(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = regex(rf"{_STRING}|,(?=\s*[\]}}])")


def from_jsonc(text: str) -> str:
    """The text as plain JSON: without comments, and without a comma before a closing bracket."""
    return _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))


def decode(text: bytes | str, shape: type[Shape], strict: tuple[str, ...]) -> Shape:
    """Leave out each value that does not fit the shape. Under a `strict` key, it is an error."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError:
        fields = msgspec.json.decode(text, type=dict[str, Any])
    core = {key: fields[key] for key in strict if key in fields}
    msgspec.convert(core, shape)
    (kept,) = _fitting(fields, lambda value: _fits(core | value, shape))
    return msgspec.convert(kept, shape)


def _fitting(value: Any, fits: Callable[[Any], bool]) -> list[Any]:
    """A list of the value without its odd parts, or an empty list if nothing of it fits."""

    def under(key: str) -> list[Any]:
        return _fitting(value[key], lambda part: fits({key: part}))

    if fits(value):
        return [value]
    if isinstance(value, dict) and fits({}):
        return [{key: part for key in value for part in under(key)}]
    if isinstance(value, list) and fits([]):
        return [[part for each in value for part in _fitting(each, lambda part: fits([part]))]]
    return []


def _fits(value: object, shape: type) -> bool:
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError:
        return False
    return True
