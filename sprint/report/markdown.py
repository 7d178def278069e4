"""The report as a pull request's description."""

import re
from collections.abc import Iterable

from sprint.backlog.model import Item
from sprint.planning.notes import Note, NoteKind, parked_question
from sprint.report.history import History
from sprint.report.landings import LandedChange
from sprint.report.overview import Overview
from sprint.results import Finding
from sprint.store.records import FiringRecord
from sprint.system.closing_words import disarmed
from sprint.system.log_file import first_error
from sprint.system.text import count, dollars, one_line

# In bytes, which are never fewer than characters. GitHub takes 65,536, and people add their own.
_MAX_SIZE = 60_000
_MAX_LIST_SIZE = 12_000
_MAX_NOTES_SIZE = 4000  # for each kind
_MAX_NOTE = 800
_FLAGS_SHOWN = 3
_CUT = "Text is cut at each …; `sprint report --html FILE` has more."
_TABLE_HEAD = """\
| Firing | Commit | Change | Lines | Cost | Evidence | Look at |
|--:|---|---|--:|--:|---|---|"""
_NOTE_TITLES = {
    NoteKind.QUESTION: "Questions",
    NoteKind.DECISION: "Decisions",
    NoteKind.REMARK: "Remarks of reviewers",
    NoteKind.FOLLOWUP: "Follow-ups",
}


def render(overview: Overview) -> str:
    top = [f"## {overview.headline}", "\n".join(f"- {fact}" for fact in _facts(overview))]
    standing = (each.record for each in overview.landings if each.record and not each.undone_by)
    old_tests = (_old_tests(record) for record in standing if record.old_tests == "fail")
    top += _section("Old tests that fail", _fitted(old_tests, _MAX_NOTES_SIZE))
    for kind, title in _NOTE_TITLES.items():
        top += _section(title, _fitted(map(_note, overview.said(kind)), _MAX_NOTES_SIZE))
    parked = (_parked(overview.history, item) for item in overview.burndown.parked)
    requests = (f"- {_quoted(name)}: {url}" for url, name in overview.requests)
    bottom = [
        *_section("Open pull requests", _fitted(requests, _MAX_NOTES_SIZE)),
        *_section("Parked", _fitted(parked, _MAX_LIST_SIZE)),
        *_section("Findings", _fitted(map(_finding, overview.findings), _MAX_LIST_SIZE)),
    ]
    room = _MAX_SIZE - len("".join([*top, *bottom, _TABLE_HEAD]).encode()) - 300
    rows = _fitted(map(_row, overview.landings), room)
    table = _section("Landings", rows and f"{_TABLE_HEAD}\n{rows}")
    text = "\n\n".join([*top, *table, *bottom])
    return f"{text}\n\n{_CUT}\n" if "…" in text else f"{text}\n"


def _facts(overview: Overview) -> list[str]:
    facts = []
    if overview.runs:
        facts += [f"{count(len(overview.runs), 'firing')}, {overview.period}"]
        facts += [f"Cost: {overview.cost}"]
    if overview.earlier_landings:
        facts.append(f"Left out: {count(overview.earlier_landings, 'landing')} of earlier sprints")
    if overview.setbacks:
        facts.append(f"Did not land: {', '.join(overview.setback_counts)}")
    if overview.risky:
        facts.append(f"{count(len(overview.risky), 'landing')} to read first, at the table's top")
    failing = f", **{len(overview.failing):,} failing `--check`**" if overview.failing else ""
    return [*facts, f"{count(len(overview.findings), 'finding')}{failing}"]


def _section(title: str, text: str) -> list[str]:
    return [f"### {title}", text] if text else []


def _fitted(lines: Iterable[str], room: int) -> str:
    every = list(lines)
    for number, line in enumerate(every):
        room -= len(line.encode()) + 1
        if room < 0:
            return "\n".join([*every[:number], f"\n…and {len(every) - number:,} more."])
    return "\n".join(every)


def _row(landing: LandedChange) -> str:
    commit = landing.commit
    cells = (
        "?" if commit.firing is None else str(commit.firing),
        commit.id[:8],
        _cell(_code(commit.subject)) + " (loop)" * commit.is_loop,
        f"+{landing.added:,} -{landing.removed:,}",
        "unknown" if commit.usd is None else dollars(commit.usd),
        _cell(landing.evidence) or "unknown",
        f"**{landing.outcome}**" if landing.undone_by else ", ".join(_reasons(landing)),
    )
    return f"| {' | '.join(cells)} |"


def _reasons(landing: LandedChange) -> list[str]:
    flags = [_cell(_quoted(flag)) for flag in landing.flags[:_FLAGS_SHOWN]]
    if hidden := landing.flags[_FLAGS_SHOWN:]:
        flags.append(f"…{len(hidden)} more")
    return flags + landing.concerns


def _old_tests(record: FiringRecord) -> str:
    reason = _quoted(record.test_changes, 600) or "no reason was given"
    error = _quoted(first_error(record.old_tests_output), 200)
    return f"- {_quoted(record.item)}, firing {record.id}: {reason}{error and '<br>'}{error}"


def _note(note: Note) -> str:
    who = "the owner" if note.firing is None else f"firing {note.firing}"
    return f"- {_quoted(note.item)}{note.item and ', '}{who}: {_quoted_lines(note.text)}"


def _parked(history: History, item: Item) -> str:
    question = parked_question([r for r in history.firings.values() if r.item_id == item.key.id])
    return f"- {_quoted(item.name)}: {_quoted_lines(question) or _quoted(item.reason, 300)}"


def _quoted_lines(text: str) -> str:
    lines = disarmed(text[:_MAX_NOTE] + "…" * (len(text) > _MAX_NOTE)).splitlines()
    return "<br>".join(_code(line, _MAX_NOTE + 1) for line in lines if line.strip())


def _finding(finding: Finding) -> str:
    commits = "".join(f" {commit[:8]}" for commit in finding.commits)
    return f"- **{finding.kind}**: {_quoted(finding.text, 300)}{commits}"


def _quoted(text: str, width: int = 120) -> str:
    """Text that must close no issue. A squash merge may copy the description into its commit."""
    return _code(disarmed(one_line(text)), width)


def _code(text: str, width: int = 120) -> str:
    """Only a code span keeps GitHub from linking @names, #numbers and URLs; escapes do not."""
    line = re.sub("`{3,}", "``", one_line(text, width))
    if "`" in line:
        return f"``` {line} ```"
    return f"`{line}`" if line else ""


def _cell(text: str) -> str:
    """Escape a table cell.

    A pipe ends a cell even in a code span, and parsers disagree about a backslash before an escaped
    pipe.
    """
    return text.replace("\\|", "\\ |").replace("|", "\\|")
