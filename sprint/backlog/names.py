"""Derive an item's name from its title, and normalise headings for comparison."""

import re

from sprint.system.text import one_line

TASK_HEADING = re.compile(r"[*_]*((?:Task|Iteration) \d+(?:\.\d+)*[a-z]?|US-\d+)[*_]*:[*_]*\s*")

_NAME_WIDTH = 48
_EMOJI_CODE = re.compile(r"(?<!\w):[a-z_]+:")
_LEADS = (
    re.compile(r"(?:\*\*)?(T\d+(?:\.\d+)*[a-z]?|[A-Z]{2,}-\d+|\d+(?:\.\d+)+|\d+(?=\. ))[.:*]* "),
    re.compile(r"\*\*(.{1,200}?)[.:]?\*\*"),
    re.compile(r"__(.{1,200}?)[.:]?__ "),
    re.compile(r"((?:[^(`]|\([^()]*\)|`[^`]*`){1,80}?) (?:[—–]|--?) "),
)


def split_title(title: str) -> tuple[str, str]:
    """Split a title into the item's name and its description.

    The name is an ID, the leading bold text, the text before a dash, or the shortened title.
    """
    for pattern in (TASK_HEADING, *_LEADS):
        if lead := pattern.match(title + " "):
            rest = title[lead.end() :].replace("**", "").lstrip(" :—–-")
            return one_line(lead[1].replace("`", ""), 2 * _NAME_WIDTH), rest
    return one_line(title, _NAME_WIDTH), ""


def words(heading: str) -> str:
    """A heading without case, emoji, quotes and other punctuation."""
    return " ".join(re.findall(r"[^\W_]+", _EMOJI_CODE.sub("", heading).casefold()))


def subject(heading: str) -> str:
    """The words of a heading, up to a remark after `(`, `:` or a spaced dash."""
    return words(re.split(r"[(:]| (?:[—–]|--?) ", _EMOJI_CODE.sub("", heading))[0])
