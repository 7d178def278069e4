"""Matching paths against gitignore patterns. pathspec is slow to import, so that is done on use."""

import re
from collections.abc import Sequence


def matching(patterns: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Those of the paths that the patterns match.

    A pattern that can match none of them has no effect, even after a `!`, so it is left out.
    """
    all_paths = "\0".join(paths)
    possible = [pattern for pattern in patterns if _fixed_part(pattern) in all_paths]
    if not (possible and paths):
        return []
    import pathspec

    return [*map(str, pathspec.GitIgnoreSpec.from_lines(possible).match_files(paths))]


def verdict(patterns: Sequence[str], path: str) -> bool | None:
    """True if the patterns match the path, False if a `!` excepts it, and otherwise None."""
    if not patterns:
        return None
    import pathspec

    return pathspec.GitIgnoreSpec.from_lines(patterns).check_file(path).include


def is_well_formed(pattern: str) -> bool:
    try:
        if "[" in pattern or "\\" in pattern:  # no other can be malformed
            verdict([pattern], "any")
    except (ValueError, re.error):
        return False
    return True


def _fixed_part(pattern: str) -> str:
    """A text that is in every path that the pattern matches. Letters in `[]` are only choices."""
    before_brackets = pattern.partition("[")[0]
    return max(re.findall(r"[\w.-]+", before_brackets), key=len, default="")
