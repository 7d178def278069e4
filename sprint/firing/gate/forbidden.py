"""What no change may contain, whoever made it."""

from collections.abc import Iterable
from pathlib import Path

from sprint.firing.context import Firing
from sprint.firing.gate import risks
from sprint.settings import config
from sprint.settings.schema import Settings
from sprint.store.endings import FailedGate
from sprint.system.git import literal
from sprint.system.text import one_line
from sprint.workspace import paths

_MARKER_SIZE = 7


def check_changes(firing: Firing, changes: dict[str, str]) -> None:
    """Fail a change that may not land, and flag what a person should look at."""
    refuse_protected(firing.settings, list(changes))
    if changes:
        _refuse_conflict_markers(firing)
    firing.record.flag(*risks.flags(firing.project.git, firing.record.work, changes))


def refuse_protected(settings: Settings, changed: list[str]) -> None:
    prompts = f"{settings.prompts.rstrip('/')}/"
    found = [path for path in changed if path == config.FILE_NAME or path.startswith(prompts)]
    if settings.protect and changed:
        import pathspec

        found += pathspec.GitIgnoreSpec.from_lines(settings.protect).match_files(changed)
    if found:
        raise FailedGate(f"it changes {one_line(', '.join(found), 200)}, which is protected")


def refuse_links_outside(top: Path, changed: Iterable[str]) -> None:
    for path in sorted(changed):
        if paths.leads_outside(top, path):
            link = one_line(f"{path} -> {(top / path).readlink()}", 300)
            raise FailedGate(f"it adds a link that leads out of the repository: {link}")


def _refuse_conflict_markers(firing: Firing) -> None:
    work = firing.record.work
    search = ("-r", "-M", "-z", "--name-status", "--diff-filter=d", "--no-commit-id")
    fields = iter(firing.project.git.fields("diff-tree", *search, "-G^(<{7}|>{7})", work))
    found = []
    for status in fields:
        old = next(fields)
        new = next(fields) if status.startswith("R") else old
        if _count_markers(firing, work, new) > _count_markers(firing, f"{work}^", old):
            found.append(new)
    if found:
        raise FailedGate(
            f"it leaves conflict markers in {one_line(', '.join(found), 200)}",
            "Resolve each conflict. If a file is meant to show such markers, give it "
            "`conflict-marker-size=32` in .gitattributes.",
        )


def _count_markers(firing: Firing, commit: str, path: str) -> int:
    """A line of `=` is not counted, since it also underlines headings."""
    workspace = firing.workspace
    git = workspace.git if workspace.path.is_dir() else firing.project.git
    size = git.fields("check-attr", "-z", "conflict-marker-size", "--", path)[-1]
    size = size if size.isdigit() else str(_MARKER_SIZE)
    pattern = f"^(<{{{size}}}|>{{{size}}})([[:space:]]|$)"
    return int(git.run("grep", "-chIE", pattern, commit, "--", literal(path)).text or 0)
