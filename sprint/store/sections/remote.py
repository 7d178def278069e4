"""This clone's connection to the remote that it shares with other clones."""

from msgspec import Struct

from sprint.store.sections.section import Section


class Remote(Struct, frozen=True):
    clone: str = ""  # identifies this clone's firings
    shared_name: str = ""  # the same in every clone
    unreachable: str = ""  # why the last fetch or push failed, if it did
    told_unreachable: bool = False


class RemoteSection(Section[Remote]):
    fields = Remote

    def name_clone(self, clone: str) -> None:
        self._set(clone=clone)

    def adopt_shared_name(self, name: str) -> None:
        self._set(shared_name=name)

    def mark_pushed(self, shared_name: str) -> None:
        self._set(shared_name=shared_name, told_unreachable=False)

    def mark_reachable(self) -> None:
        self._set(unreachable="")

    def mark_unreachable(self, reason: str) -> None:
        self._set(unreachable=reason)

    def mark_outage_announced(self) -> None:
        self._set(told_unreachable=True)
