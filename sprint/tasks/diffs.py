"""A change's diff for a prompt, cut so that no one file crowds out the others."""

import re

from sprint.system.git import Git
from sprint.system.text import head

_MAX_READ = 4_000_000
_MAX_FILE = 500_000  # git only names a larger file, as it does a binary one
_GENERATED = (
    *("*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "*.lockfile", "pylock*.toml", "go.sum"),
    *("npm-shrinkwrap.json", "*.min.js", "*.min.css", "*.js.map"),
)
_SHORTEST = 200  # characters, enough for the names


def for_prompt(git: Git, commit: str, limit: int) -> str:
    """Lock files are only named. Small files are shown whole, and large ones share what is left."""
    diff = ("diff-tree", "-r", "-M", "--no-commit-id")
    others = (f":(exclude,glob)**/{name}" for name in _GENERATED)
    git = git.with_options("-c", f"core.bigFileThreshold={_MAX_FILE}")
    patch = git.first_bytes(_MAX_READ, *diff, "-p", commit, "--", *others).decode(errors="replace")
    parts = re.split(r"\n(?=diff --git )", patch.rstrip("\n"))
    share = _share([len(part) for part in parts], limit * 9 // 10)
    shown = head("\n".join(head(part, share) for part in parts), limit)
    generated = (f":(glob)**/{name}" for name in _GENERATED)
    names = git(*diff, "--name-only", commit, "--", *generated).splitlines()
    notes = (f"[{name} changed too, and is not shown]" for name in names[:50])
    return "\n".join(filter(None, (shown, *notes)))


def _share(sizes: list[int], room: int) -> int:
    """The length to which the parts must be cut to fit the room."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - done)):
            return max(share, _SHORTEST)
        room -= size
    return max(sizes)
