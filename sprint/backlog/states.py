"""Whether an item is done, skipped, parked or open, by what its own text and its section say."""

import re

from sprint.backlog import names
from sprint.backlog.grouping import Group
from sprint.backlog.model import Bullet, ItemState, Rules

STRUCK = re.compile(r"~~((?:(?!~~).)+)~~", re.DOTALL)
PARKED = re.compile(r"sprint: parked\b[ —–:-]*")
_DEFERRED = re.compile(r"(?i:\((?:blocked|deferred)\b)|[-—–] DEFERRED\b")
_FINISHED = "done|completed?|finished|closed|implemented"
_SAYS_DONE = re.compile(
    rf"[✅✔✓☑]|\b(?:{_FINISHED.upper()})\W*$|(?i:[(\[—–-] ?(?:{_FINISHED}|x)\W*$)"
)
_STATUS = re.compile(r"^\W*status[*_]*:\W*(.*)", re.IGNORECASE | re.MULTILINE)
_DROPPED = re.compile(r"cancel|won.?t|draft|defer|block|archiv|skip|reject")


def state_of(
    group: Group, source: str, open_boxes: list[Bullet], notes: list[Bullet], rules: Rules
) -> tuple[ItemState, str]:
    """The state, and the reason for one that is skipped or parked."""
    if isinstance(group.top, Bullet):
        done = group.top.mark in ("x", "X")
        skipped = why_skipped(group.top) or names.skipped_section(group.headings, rules)
    elif any(bullet.mark is not None for bullet in group.bullets):
        done = not open_boxes and any(b.mark in ("x", "X") for b in group.bullets)
        skipped = _why_deferred(group.top.text) if open_boxes else "has no open box to tick"
    else:
        written = _STATUS.search(source)
        done, skipped = _by_status(written[1] if written else "")
        done = done or bool(_SAYS_DONE.search(group.top.text))
        skipped = skipped or _why_deferred(group.top.text)
        skipped = skipped or names.skipped_section(group.headings, rules)
    is_closed, is_dropped = _by_status(group.facts.get("status"))
    if done or is_closed:
        return ItemState.DONE, ""
    if skipped := skipped or is_dropped or outside_section(group, rules.section):
        return ItemState.SKIPPED, skipped
    if notes:
        return ItemState.PARKED, " ".join(PARKED.sub("", notes[-1].text, count=1).split())
    return ItemState.OPEN, ""


def why_skipped(box: Bullet) -> str:
    if box.optional or box.mark != " ":
        return f"marked [{box.mark}]{'*' if box.optional else ''}"
    return _why_deferred(box.text) if box.text else "has no text"


def outside_section(group: Group, section: str) -> str:
    blocks = (*group.headings, group.top)
    if not section or any(names.is_named(block.text, (section,)) for block in blocks):
        return ""
    return f"not under {section}"


def _why_deferred(text: str) -> str:
    if STRUCK.match(text):
        return "struck through"
    deferred = _DEFERRED.search(text)
    return f"says {deferred[0].lstrip('(-—– ').lower()}" if deferred else ""


def _by_status(status: object) -> tuple[bool, str]:
    """Whether a written status means done, and the reason to skip if it means that."""
    words = names.words(status) if isinstance(status, str) else ""
    reason = f"its status is {words[:40]}" if _DROPPED.match(words) else ""
    return bool(re.match(rf"(?:{_FINISHED})\b", words)), reason
