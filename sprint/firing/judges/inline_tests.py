"""Rust's tests inside source files. They cannot run on other source, so their text is compared."""

from sprint.firing.judges.change import CommitChange
from sprint.system.patterns import regex

_ATTRIBUTES = regex(r"((?:#\[[^\]]*\]\s*)+)")
_COMMENT = regex(r"(?m:^\s*//.*)|(?s:/\*.*?\*/)")
_IS_TEST = regex(r"\btest\b(?!\))")  # as in `#[tokio::test]`, but not `#[cfg(test)]`


def are_edited(change: CommitChange, path: str) -> bool:
    """Whether a test that the file had is changed, gone or inside a new comment."""
    if not (path.endswith(".rs") and change.new[path].exists):
        return False
    old, new = change.old_text(path), change.new_text(path)
    return not _tests(old) <= _tests(new)


def are_added(change: CommitChange, path: str) -> bool:
    if not path.endswith(".rs"):
        return False
    return len(_tests(change.new_text(path))) > len(_tests(change.old_text(path)))


def _tests(source: str) -> set[str]:
    """The text of each test with its attributes, up to the next attribute, without spacing."""
    parts = _ATTRIBUTES.split(_COMMENT.sub("", source))
    texts = (parts[n] + parts[n + 1] for n in range(1, len(parts), 2) if _IS_TEST.search(parts[n]))
    return {"".join(text.split()).rstrip("}") for text in texts}
