"""New items from an agent or another tool, written as Markdown in which their text stays text."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sprint.backlog import names
from sprint.backlog.model import Item
from sprint.system.errors import SprintError, suggest
from sprint.system.patterns import regex
from sprint.system.text import head, one_line, printable

MAX_DRAFTS = 1000
_MAX_NAME, _MAX_DESCRIPTION, _MAX_DETAILS, _MAX_CHECK = 40, 300, 20_000, 2000
# Each leading marker would nest one level deeper.
_THREE_MARKERS = regex(r"^( *(?:(?:>|[-+*] |\d+[.)] ) *){3})(?=\S)")
# What would skip an item, or give it a dependency or an ID.
_MEANINGFUL = (
    (regex(r"\((?=blocked|deferred|depends|deps?:|after|requires|needs)", re.I), "( "),
    (regex(r"\[(?=id::|depends|deps?:|after|requires|needs)", re.I), "[ "),
    (regex(r"\b(depends) (on)", re.I), r"\1-\2"),
    (regex(r"DEFERRED"), "Deferred"),
    (regex(r"[⛔🆔]"), ""),
    (regex(r"<"), r"\\<"),
)


class Draft(Struct, frozen=True):
    name: str
    description: str = ""
    details: Sequence[str] = ()
    needs: Sequence[str] = ()  # names of other drafts, or of items of the backlog
    checks: Sequence[str] = ()
    source: str = ""  # says where an imported item came from, so that it is imported only once
    part_of: str = ""  # the source of the task that it is a subtask of
    is_deferred: bool = False

    @property
    def source_line(self) -> str:
        return f"imported from {_code(one_line(self.source, 300))}"

    @property
    def title(self) -> str:
        return _name(self.name) + self.after_name

    @property
    def after_name(self) -> str:
        rest = _inert(one_line(self.description, _MAX_DESCRIPTION))
        return rest and f" — {rest}"


def as_markdown(drafts: Sequence[Draft], existing: Sequence[Item], origin: str) -> str:
    """A name that the backlog already has gets a number. Errors begin with `origin`."""
    if len(drafts) > MAX_DRAFTS:
        raise SprintError(f"{origin}: more than {MAX_DRAFTS:,} items; bring them in parts")
    taken = {item.name.casefold() for item in existing}
    final = {item.name.casefold(): item.name for item in existing}
    final |= _new_names(drafts, taken, origin)
    lines: list[str] = []
    for draft in drafts:
        needs = [_needed(draft, name, final, origin) for name in draft.needs]
        if any(len(check) > _MAX_CHECK or not check.isprintable() for check in draft.checks):
            limit = f"one line of at most {_MAX_CHECK:,} characters"
            raise SprintError(f"{origin}: the check of {_name(draft.name)} must be {limit}")
        lines += _lines(replace(draft, needs=needs), final[_name(draft.name).casefold()])
    return "".join(f"{line}\n" for line in lines)


def quoted(text: str, indent: str = "") -> list[str]:
    """Nothing in a block quote is a box, a directive or a heading of the backlog."""
    lines = printable(head(text, _MAX_DETAILS).replace("\r\n", "\n")).expandtabs().strip("\n")
    flat = (_THREE_MARKERS.sub(r"\1\\", line) for line in lines.split("\n"))
    return [f"{indent}> {line}".rstrip() for line in flat]


def one_word(name: str) -> str:
    """The name with hyphens for its spaces, so that a command takes it as one argument."""
    return _name(name).replace(" ", "-")


def _lines(draft: Draft, name: str) -> Iterator[str]:
    mark = "-" if draft.is_deferred else " "
    yield f"- [{mark}] {name}{draft.after_name}"
    is_cut = len(one_line(draft.description)) > _MAX_DESCRIPTION
    details = [*[draft.description] * is_cut, *filter(str.strip, draft.details)]
    yield from quoted("\n\n".join(details), "  ") if details else ()
    if draft.needs:
        yield f"  - needs: {', '.join(map(_code, dict.fromkeys(draft.needs)))}"
    yield from (f"  - check: {_code(check)}" for check in draft.checks if check)
    if draft.source:
        yield f"  - {draft.source_line}"


def _new_names(drafts: Sequence[Draft], taken: Collection[str], origin: str) -> dict[str, str]:
    wanted = [_name(draft.name) for draft in drafts]
    used, found = {*taken, *map(str.casefold, wanted)}, {}
    for number, name in enumerate(wanted, 1):
        if not name or name.casefold() in found:
            problem = f"has the name {name!r} of an earlier one" if name else "has no name"
            raise SprintError(f"{origin}: item {number} {problem}; give each its own")
        numbered = (f"{name}-{n}" for n in range(2, len(used) + 3))
        is_free = name.casefold() not in taken
        final = name if is_free else next(x for x in numbered if x.casefold() not in used)
        found[name.casefold()] = final
        used.add(final.casefold())
    return found


def _needed(draft: Draft, name: str, final: dict[str, str], origin: str) -> str:
    if found := final.get(_name(name).casefold()) or final.get(name.casefold()):
        return found
    fix = suggest(name, [*final.values()][-20:])
    raise SprintError(f"{origin}: {_name(draft.name)} needs {one_line(name, 60)!r}, no item; {fix}")


def _name(text: str) -> str:
    words = re.findall(r"[^\W_]+(?:[._/-][^\W_]+)*", text.replace("DEFERRED", "Deferred"))
    name = " ".join(words)[:_MAX_NAME].rstrip("._/- ")
    is_read_whole = names.split_title(f"{name} — x")[0] == name and "depends" not in name.lower()
    return name if is_read_whole else name.replace(" ", "-")


def _inert(text: str) -> str:
    for pattern, replacement in _MEANINGFUL:
        text = pattern.sub(replacement, text)
    return text.strip()


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
