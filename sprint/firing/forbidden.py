"""What no change may contain, whoever made it."""

from collections.abc import Iterable
from pathlib import Path

from sprint.firing import risks
from sprint.firing.context import Firing
from sprint.settings import config
from sprint.settings.schema import Settings
from sprint.store.endings import Failed
from sprint.system.text import one_line
from sprint.workspace import paths


def check_changes(firing: Firing, changes: dict[str, str]) -> None:
    """Fail a change to a protected path, and flag what a person should look at."""
    refuse_protected(firing.settings, list(changes))
    firing.record.flags += risks.flags(firing.project.git, firing.record.work, changes)


def refuse_protected(settings: Settings, changed: list[str]) -> None:
    prompts = f"{settings.prompts.rstrip('/')}/"
    found = [path for path in changed if path == config.FILE_NAME or path.startswith(prompts)]
    if settings.protect and changed:
        import pathspec

        found += pathspec.GitIgnoreSpec.from_lines(settings.protect).match_files(changed)
    if found:
        raise Failed(f"it changes {one_line(', '.join(found), 200)}, which is protected")


def refuse_links_outside(top: Path, changed: Iterable[str]) -> None:
    for path in sorted(changed):
        if paths.leads_outside(top, path):
            link = one_line(f"{path} -> {(top / path).readlink()}", 300)
            raise Failed(f"it adds a link that leads out of the repository: {link}")
