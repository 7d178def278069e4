"""Regular expressions that are compiled on first use."""

import re
from typing import AnyStr, cast


class _LazyPattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        """Take the attribute from the compiled pattern, and keep it for the next call."""
        if name.startswith("__"):  # `copy` and `pickle` ask for these before there is a pattern
            raise AttributeError(name)
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, for a module's constants, since a command uses few of those it imports.

    Call the result's own methods. Functions such as `re.sub` do not take it.
    """
    return cast("re.Pattern[AnyStr]", _LazyPattern(source, flags))
