"""The JSON file in which an agent may report."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from sprint.store.endings import Failed
from sprint.system import files, loose_json

_MAX_BYTES = 256_000

Text = str | list[str] | None


class AgentReport(Struct):
    status: str = ""
    summary: Text = None
    question: Text = None
    notes: Text = None
    test_changes: Text = None
    decisions: Text = None
    subject: Text = None
    followups: Text = None
    objections: Text = None
    wake_in: float | None = None
    reason: Text = None
    items: Any = None  # of a plan or an audit, which checks them
    schedule: Any = None  # checked later, so that a bad job does not fail the work
    usd: Annotated[float, Meta(ge=0)] | None = None
    tokens: Annotated[int, Meta(ge=0, le=10**12)] | None = None


def take(file: Path) -> AgentReport:
    """Read the report and delete it. One that cannot be read might have said "blocked"."""
    try:
        if file.is_symlink():
            raise ValueError("it is a link")
        if not file.is_file():
            return AgentReport()
        if file.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES // 1000} KB")
        text = file.read_text("utf-8-sig").strip() or "{}"
        return loose_json.decode(text, AgentReport, strict=("status", "wake_in"))
    except (ValueError, RecursionError, PermissionError) as error:
        raise Failed(f"the agent's {file.name} cannot be read: {error}") from None
    finally:
        files.remove(file)


def lines(text: Text) -> list[str]:
    return [line for line in ([text] if isinstance(text, str) else text or []) if line.strip()]


def joined(text: Text) -> str:
    return "\n".join(lines(text))
