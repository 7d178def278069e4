"""What a pull request and the runner's comments say. Agents' text is set in code blocks."""

from sprint.backlog.model import Item
from sprint.branch import added_items
from sprint.store.records import FiringRecord
from sprint.store.stored_sprint import StoredSprint
from sprint.system.closing_words import disarmed
from sprint.system.patterns import regex
from sprint.system.text import fenced, head

MAX_BODY = 60_000  # GitHub takes 65,536 characters

_MAX_PART = 6000
_MAX_TEMPLATE = 4000
_SOURCE = regex(r"(?m)^\s*- imported from `(https?://[^\s`]+/issues/(\d+))`")
_TEMPLATES = regex(r"(?i)(?:\.github/|docs/)?pull_request_template\.md")


def of_firing(record: FiringRecord, item: Item | None, message: str) -> str:
    """A description for a reviewer. `message` is the commit's, below its subject."""
    parts = [
        ("Goal", item.source if item else ""),
        ("What changed", record.summary or ("" if item else message)),
        *_for_a_reviewer(record),
    ]
    closes = closing_line(item) if item else ""
    return "\n\n".join(filter(None, (_sections(parts), closes)))


def of_revision(record: FiringRecord) -> str:
    sections = _sections([("What changed", record.summary), *_for_a_reviewer(record)])
    did = "found nothing to change in" if record.already_done else "has revised"
    return f"Firing {record.id} {did} this request.\n\n{sections}"


def of_thread(record: FiringRecord) -> str:
    did = "found nothing to change" if record.already_done else "has pushed a revision"
    return f"Firing {record.id} {did} for this."


def of_parking(item: Item) -> str:
    advice = f"`sprint retry {item.key.id}` tries again."
    return f"The revision of this request has stopped.\n\n{quoted(item.reason)}\n\n{advice}"


def closing_line(item: Item) -> str:
    """An issue that was imported may be another repository's, so it is named by its address."""
    if not (source := _SOURCE.search(item.source)):
        return ""
    is_followed = added_items.is_added(item) and item.headings[-1:] == ("Issues",)
    return f"Closes #{source[2]}" if is_followed else f"Closes {source[1]}"


def in_template(sprint: StoredSprint, commit: str, body: str) -> str:
    """Put the body under the first heading of the repository's template, if it has one."""
    names = sprint.git.fields(
        "ls-tree", "-z", "--name-only", commit, "--", ".", ".github/", "docs/"
    )
    path = next(filter(_TEMPLATES.fullmatch, names), "")
    data = (path and sprint.git.file_at(commit, path)) or b""
    template = disarmed(data.decode("utf-8-sig", "replace")[:_MAX_TEMPLATE].strip())
    heading, _, rest = template.partition("\n") if template.startswith("#") else ("", "", template)
    return "\n\n".join(filter(None, (heading.strip(), body[:MAX_BODY], rest.strip()))) + "\n"


def quoted(text: str) -> str:
    """Text that mentions nobody and closes no issue."""
    return fenced(disarmed(head(text, _MAX_PART)))


def _for_a_reviewer(record: FiringRecord) -> list[tuple[str, str]]:
    asks = [f"Its agent asks: {record.question}"] if record.question else []
    return [
        ("Decisions", "\n".join(record.decisions)),
        ("Evidence", record.evidence),
        ("What needs a look", "\n".join([*record.flags, *asks, *record.remarks])),
    ]


def _sections(parts: list[tuple[str, str]]) -> str:
    return "\n\n".join(f"### {title}\n\n{quoted(text)}" for title, text in parts if text.strip())
