"""Text with colours, as plain data."""

from msgspec import Struct


class Styled(Struct, frozen=True):
    parts: tuple[tuple[str, str], ...] = ()  # each a text and the name of its style

    def __add__(self, other: "Styled") -> "Styled":
        return Styled(self.parts + other.parts)

    @property
    def plain(self) -> str:
        return "".join(text for text, _ in self.parts)
