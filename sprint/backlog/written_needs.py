"""Dependencies as people and other tools write them, apart from the `needs` directive."""

import re
from collections.abc import Iterable

from sprint.backlog.model import Item

_LABEL = re.compile(
    r"^[\s*_]*(?:depends[ _-]?on|dependenc(?:y|ies)|blocked[ _-]?by|prerequisites?|requires|needs"
    r"|after)[*_]* ?:[*_\s]*+(.+)",
    re.IGNORECASE | re.MULTILINE,
)
_IN_TITLE = re.compile(
    r"⛔\ufe0f? ?([\w-]+(?:, ?[\w-]+)*)|\[dependsOn:: ?([^\[\]]+)\]"
    r"|[(\[](?:depends on: ?|deps?: ?|depends: ?|after:? |requires:? |needs:? )([^()\[\]]+)[)\]]"
    r"|(?<![(\w])depends on:? ([^()\[\]]+)",
    re.IGNORECASE,
)
_ALIAS = re.compile(r"🆔 ?([\w-]+)|\[id:: ?([\w-]+)\]")
_SENTENCE = re.compile(r"(?i)(.{1,200}?)[*:]* (depends? on|requires?|blocks?|before):? (.{1,200})")
_ID = re.compile(r"(?:[^\W\d]+[ -]?|#)?(\d+(?:\.\d+)*)[a-z]?\b")
_RANGE = re.compile(r"(\D*)(\d{1,4}) ?(?:[-–]|to|through) ?[^\W\d]*[ -]?(\d{1,4})")
_MAX_RANGE = 200


def aliases(title: str, facts: dict[str, object]) -> list[str]:
    found = ["".join(match) for match in _ALIAS.findall(title)]
    return found + _texts(facts.get("id"))


def of_item(title: str, paragraphs: Iterable[str], facts: dict[str, object]) -> list[str]:
    lists = ["".join(match) for match in _IN_TITLE.findall(title)]
    lists += [found for text in paragraphs for found in _LABEL.findall(text)]
    return [name for text in lists for name in split(text)] + _texts(facts.get("dependencies"))


def add_from_section(paragraphs: Iterable[str], index: "Index") -> None:
    """Read sentences such as "T008 blocks T009" that stand apart from the items."""
    for line in (line for text in paragraphs for line in text.split("\n")):
        if not (sentence := _SENTENCE.match(line)):
            continue
        later, earlier = split(sentence[1]), split(sentence[3])
        if sentence[2].lower().startswith("b"):
            later, earlier = earlier, later
        for item in (item for name in later for item in index.named(name)):
            item.written_needs += [name for name in earlier if index.named(name)]


def split(text: str) -> list[str]:
    """The names in a list, without remarks, and with ranges spelled out."""
    plain = re.sub(r"\([^()]*\)|[*`\[\]]", "", text[:1000])
    names = []
    for name in filter(None, (x.strip(" ._") for x in re.split(r"[,;&+]| and ", plain))):
        if (span := _RANGE.fullmatch(name)) and 0 < int(span[3]) - int(span[2]) <= _MAX_RANGE:
            numbers = range(int(span[2]), int(span[3]) + 1)
            names += [f"{span[1]}{number:0{len(span[2])}}" for number in numbers]
        else:
            names.append(name)
    return names


def looks_like_an_id(name: str) -> bool:
    return bool(re.fullmatch(r"(?:[A-Z]+-?|(?i:tasks?) |#)\d+(?:\.\d+)*", name))


class Index:
    """Finds items by name, title or ID."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items: dict[str, list[Item]] = {}
        for item in items:
            for spelling in {each.casefold() for each in (item.name, item.title, *item.aliases)}:
                self._items.setdefault(spelling, []).append(item)

    def named(self, name: str) -> list[Item]:
        return self._items.get(name.casefold(), [])

    def meant_by(self, name: str, item: Item) -> list[Item]:
        """Prose may add words after an ID, or give only the number of a task like this one."""
        if (found := self.named(name)) or not (lead := _ID.match(name)):
            return found
        own = _ID.fullmatch(item.name)
        is_number = re.fullmatch(r"(?i:#|(?:tasks?|items?|steps?) )?[\d.]+", lead[0])
        alike = item.name[: own.start(1)] + lead[1] if own and is_number else ""
        return self.named(lead[0]) or self.named(alike)


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [str(each) for each in values if isinstance(each, str | int) and each != ""]
