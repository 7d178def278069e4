"""Derive an item's name from its title, and normalise headings for comparison."""

import re
from functools import lru_cache

from sprint.backlog.model import Rules
from sprint.backlog.outline import Heading
from sprint.system.patterns import regex
from sprint.system.text import one_line

_TASK = (
    "Task|Iteration|Aufgabe|Tâche|Tarea|Tarefa|Tasca|Attività|Compito|Taak|Zadanie|Úkol|Úloha|"
    "Uppgift|Oppgave|Opgave|Tehtävä|Feladat|Sarcina|Görev|Tugas|Nhiệm vụ|Задача|Задание|Завдання|"
    "Итерация|Iteración|Itération|Iteração|Εργασία|משימה|المهمة|مهمة|कार्य|งาน"
)
_NUMBER = r"\d+(?:\.\d+)*[a-z]?"
_WITHOUT_SPACES = rf"(?:任务|任務|迭代|タスク|작업|태스크) ?(?:{_NUMBER}|[一二三四五六七八九十]+)"
_ID = rf"(?:{_TASK}) {_NUMBER}|{_WITHOUT_SPACES}|US-\d+"
TASK_HEADING = regex(rf"[*_]*({_ID})[*_]* ?[:\uff1a][*_]*\s*")
# For a plan that has no other item.
STEP_HEADING = regex(rf"\W*((?i:{_ID}|(?:Step|Story) {_NUMBER}))[*_]*(?:\.| ?[:—–-]|$)\s*")
_MARKED = r"(?:\[[xX]\])?\W*"
SESSION_HEADING = regex(rf"{_MARKED}((?i:Session) {_NUMBER})[*_]*(?:[.:—–]|\s|$)\s*")
DECIMAL_HEADING = regex(rf"{_MARKED}(\d\d?(?:\.\d\d?)+[a-z]?)[*_]*(?:[.:)][*_]*)? (?=.*[^\W\d])\s*")
FINISHED = "done|completed?|finished|closed|implemented"
_SAYS_DONE = regex(
    rf"^\[[xX]\]|[✅✔✓☑]|\b(?:{FINISHED.upper()})\W*$|(?i:[(\[—–-] ?(?:{FINISHED}|x)\W*$)"
)

_NAME_WIDTH = 48
_EMOJI_CODE = regex(r"(?<!\w):[a-z_]+:")
_SECTION_NUMBER = regex(r"^[\W_]*(?:\d\d?(?:\.\d+)*\b|(?:[IVX]+|[A-Za-z])[.)])[\W_]+")
_LEADS = (
    regex(r"(?:\*\*)?(T\d+(?:\.\d+)*[a-z]?|[A-Z]{2,}-\d+|\d+(?:\.\d+)+|\d+(?=\. ))[.:*]* "),
    regex(r"\*\*(.{1,200}?)[.:]?\*\*"),
    regex(r"__(.{1,200}?)[.:]?__ "),
    regex(r"((?:[^(`]|\([^()]*\)|`[^`]*`){1,80}?) (?:[—–]|--?) "),
)


def split_title(title: str, lead_pattern: re.Pattern[str] = TASK_HEADING) -> tuple[str, str]:
    """Split a title into the item's name and its description.

    The name is an ID, the leading bold text, the text before a dash, or the shortened title.
    """
    for pattern in (lead_pattern, *_LEADS):
        if lead := pattern.match(title + " "):
            rest = title[lead.end() :].replace("**", "").lstrip(" :—–-")
            return one_line(lead[1].replace("`", ""), 2 * _NAME_WIDTH), rest
    return one_line(title, _NAME_WIDTH), ""


def says_done(heading: str) -> bool:
    return bool(_SAYS_DONE.search(heading))


def words(heading: str) -> str:
    """A heading without case, emoji, quotes and other punctuation."""
    return " ".join(re.findall(r"[^\W_]+", _EMOJI_CODE.sub("", heading).casefold()))


def subject(heading: str) -> str:
    """The words of a heading, up to a remark after `(`, `:` or a spaced dash."""
    return words(re.split(r"[(:]| (?:[—–]|--?) ", _EMOJI_CODE.sub("", heading))[0])


@lru_cache(maxsize=256)
def is_named(heading: str, wanted: tuple[str, ...]) -> bool:
    """Whether the heading has one of these names, with or without its number."""
    unnumbered = _SECTION_NUMBER.sub("", _EMOJI_CODE.sub("", heading))
    spellings = (subject(heading), words(heading), subject(unnumbered), words(unnumbered))
    return any(name and (words(name) or heading) in spellings for name in wanted)


def skipped_section(headings: tuple[Heading, ...], rules: Rules) -> str:
    """Why what is under these headings is skipped, if it is."""
    skipped = (h.text for h in headings if is_named(h.text, rules.skip_sections))
    chosen = any(is_named(h.text, (rules.section,)) for h in headings[-1:])
    return "" if chosen else next((f"under {text}" for text in skipped), "")
