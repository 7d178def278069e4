"""The sections share one JSON object in the `standing` table, and each owns some of its keys."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from sprint.store.database import Database, to_json

Fields = TypeVar("Fields", bound=Struct)


class Section(Generic[Fields]):
    """`get` returns a frozen copy. Every change is a named method of a subclass."""

    fields: type[Fields]
    shared: tuple[str, ...] = ()  # the keys that all clones of a remote have in common

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self) -> Fields:
        return msgspec.json.decode(self._stored(), type=self.fields)

    def shared_values(self) -> dict[str, Any]:
        return self._shared_part(self.get())

    @classmethod
    def shared_defaults(cls) -> dict[str, Any]:
        return cls._shared_part(cls.fields())

    def adopt_shared(self, values: dict[str, Any]) -> None:
        """Take this section's shared keys from a merge with the remote's state."""
        self._set(**self._shared_part(msgspec.convert(values, self.fields)))

    @classmethod
    def _shared_part(cls, fields: Fields) -> dict[str, Any]:
        return {name: msgspec.to_builtins(getattr(fields, name)) for name in cls.shared}

    def _set(self, **changes: object) -> None:
        with self._database.transaction():
            before = msgspec.json.decode(self._stored())
            if (after := before | msgspec.to_builtins(changes)) != before:
                self._database.run("REPLACE INTO standing VALUES (1, ?)", to_json(after))

    @contextmanager
    def _changing(self) -> Iterator[Fields]:
        """The current values, in a transaction, for a change that depends on them."""
        with self._database.transaction():
            yield self.get()

    def _stored(self) -> str:
        rows = self._database.run("SELECT data FROM standing")
        return rows[0][0] if rows else "{}"
