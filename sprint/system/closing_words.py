"""Rewording text so that GitHub and GitLab close no issue because of it.

Both act on a keyword straight before a reference, even in "this does not fix #41". GitLab does so
in code too, so quoting is not enough, and a word goes between the two.
"""

import re

_KEYWORD = r"(?<![a-z])(?:(?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?)"
_GAP = r"[\s:,*_`\[<\\]+"
_REFERENCE = (
    r"[\w./-]*#\d"
    r"|G[HL]-\d"
    r"|(?:issue|work_item):[\w./-]*\d"
    r"|(?:https?://|www\.)\S+/(?:issues|work_items|pull)/(?:\w+/)?\d"
)
_TRACKER_KEY = r"(?-i:[A-Z][A-Z0-9_]+-\d)"  # as Jira's, but also as in "fix UTF-8"
_WORDS_BETWEEN = (
    (rf"{_KEYWORD}{_GAP}(?={_REFERENCE})", "the issue "),
    (rf"{_KEYWORD}{_GAP}(?=issues?{_GAP}(?:{_REFERENCE}|{_TRACKER_KEY})|{_TRACKER_KEY})", "the "),
)


def disarmed(text: str, *, start: int = 0) -> str:
    """Turn "fix #41" into "fix the issue #41", for each reference from `start` on."""
    if not re.search(_KEYWORD, text, re.IGNORECASE):  # which spares compiling the long patterns
        return text
    for pattern, words in _WORDS_BETWEEN:
        places = [found.end() for found in re.finditer(pattern, text, re.IGNORECASE)]
        for place in reversed(places):
            if place >= start:
                text = text[:place] + words + text[place:]
    return text
