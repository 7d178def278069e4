"""What the user has been told, and through which channel."""

from datetime import datetime

from msgspec import Struct

from sprint.store.sections.section import Section


class Notifications(Struct, frozen=True):
    announced: dict[str, str] = {}  # by kind, the last message that must not be repeated
    notified: dict[str, int] = {}  # by channel, the number of the last message sent through it
    undelivered: list[str] = []  # the channels that are failing
    resend: dict[str, datetime] = {}  # by channel, the time from which any clone may send again
    looked: datetime | None = None  # when the user last ran `sprint status`


class NotificationsSection(Section[Notifications]):
    fields = Notifications
    shared = ("announced", "resend")

    def mark_announced(self, kind: str, text: str) -> None:
        with self._changing() as old:
            self._set(announced=old.announced | {kind: text})

    def forget_announced(self) -> None:
        self._set(announced={})

    def mark_sent(self, channel: str, number: int) -> None:
        with self._changing() as old:
            self._set(notified=old.notified | {channel: max(number, old.notified.get(channel, 0))})

    def set_failing(self, channels: list[str]) -> None:
        self._set(undelivered=channels)

    def ask_to_resend(self, channel: str, since: datetime) -> None:
        with self._changing() as old:
            self._set(resend=old.resend | {channel: since})

    def mark_caught_up(self, channel: str) -> None:
        with self._changing() as old:
            self._set(resend={name: time for name, time in old.resend.items() if name != channel})

    def mark_looked(self, now: datetime) -> None:
        self._set(looked=now)
