"""Finding the items that could be another wording of a title.

A false match gives an item another's failures and answers, so the rules are narrow.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sprint.backlog.model import Item

_MAX_TYPOS = 2
_MAX_SHARERS = 100  # a word that more titles have leads to none of them, which keeps this linear
_ARTICLE = re.compile(r"\b(?:an?|the|teh) (?=\w)")  # a misspelt one is dropped too
_LABEL = re.compile(
    r"(?i)bug|(?:bug|hot)?fix|feat(?:ure)?|chore|docs?|tests?|refactor|todo|task|idea|urgent|p\d"
)
_WORD = re.compile(r"\d[\d.]*\d|\w+[+#]*")


class Title(NamedTuple):
    file: str
    text: str
    name: str  # empty if it does not identify the item

    @classmethod
    def of(cls, item: Item) -> "Title":
        """Leave out a name that is a number in a list, a label, or the start of a long title."""
        is_position = item.name.replace(".", "").isdigit()
        if is_position or _LABEL.fullmatch(item.name) or item.name.endswith("…"):
            return cls(item.file, item.title, "")
        return cls(item.file, item.title, item.name.casefold())


class SimilarityIndex:
    def __init__(self, titles: Sequence[Title]) -> None:
        self._by_name: dict[tuple[str, str], list[Title]] = defaultdict(list)
        self._by_clue: dict[tuple[str, str], list[Title]] = defaultdict(list)
        for title in titles:
            self._by_name[title.file, title.name].append(title)
            for clue in _clues(title.text):
                self._by_clue[title.file, clue].append(title)

    def only_one_named(self, title: Title) -> Title | None:
        """Return the title that has this one's name, if there is exactly one in its file."""
        named = self._by_name.get((title.file, title.name), [])
        return named[0] if title.name and len(named) == 1 else None

    def nearly_equal(self, title: Title) -> set[Title]:
        """Return the titles in its file that differ from it by no more than a few typos."""
        candidates: set[Title] = set()
        for clue in _clues(title.text):
            sharers = self._by_clue.get((title.file, clue), [])
            if len(sharers) <= _MAX_SHARERS:
                candidates.update(sharers)
        return {each for each in candidates if is_nearly_equal(title.text, each.text)}


@lru_cache(maxsize=1)
def index(titles: tuple[Title, ...]) -> SimilarityIndex:
    """Index the titles. A tick changes none of them, so most firings reuse the last index."""
    return SimilarityIndex(titles)


def is_nearly_equal(first: str, second: str) -> bool:
    ours, theirs = _words(first), _words(second)
    if "".join(ours) == "".join(theirs):
        return bool(ours)
    if len(ours) != len(theirs):
        return False
    changed = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    return len(changed) <= _MAX_TYPOS and all(_is_typo(*pair) for pair in changed)


def _is_typo(first: str, second: str) -> bool:
    """Whether two letters are swapped, or a longer word has one letter more, less or different."""
    length = max(len(first), len(second))
    start = _equal_start(first, second)
    end = _equal_start(first[start:][::-1], second[start:][::-1])
    old, new = first[start : len(first) - end], second[start : len(second) - end]
    if not (old + new).isalpha() or any(each.isnumeric() for each in old + new):
        return False
    if len(old) == 2 and old == new[::-1]:
        return length >= 3
    if len(old + new) == 1:
        return length >= 4
    return len(old) == len(new) == 1 and length >= 5


def _equal_start(first: str, second: str) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071, these are no paths


def _clues(text: str) -> set[str]:
    """Return the words of a text and its two ends, of which a few typos leave one as it was."""
    joined = "".join(_words(text))
    return {*_words(text), f"{joined[:2]}…", f"…{joined[-2:]}"}


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_ARTICLE.sub("", text.casefold())))
