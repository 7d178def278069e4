"""Finding the jobs whose folder, script or program is gone."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from sprint.agents.protocol import simple_commands
from sprint.branch.view import View
from sprint.doctor.checks import shell_finds
from sprint.loops import registry
from sprint.results import Check
from sprint.settings.loop_spec import LoopSpec
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError
from sprint.system.files import expand_home
from sprint.system.patterns import regex

_INTERPRETERS = regex(r"(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php")
_PLAIN_WORD = regex(r"[\w.~/][\w ./+-]*")


def checks(sprint: StoredSprint, view: View) -> Iterator[Check]:
    for loop in (loop for loop in registry.everything(sprint) if not loop.ended):
        spec = registry.current_spec(view.settings, loop) or loop.spec
        for gone in dict.fromkeys(_of_loop(sprint.repo, view, spec)):
            advice = f"restore that, or delete the job ({loop.id})"
            yield Check("job", "problem", f"{spec.name} needs {gone}; {advice}")
    agent = view.settings.profiles[view.settings.default_agent]
    if not (agent.kind or sprint.repo.is_personal):
        for file in _missing_files(agent.command, _in_workspace(sprint.repo, view)):
            advice = "commit it, list it in `copy`, or give its full path"
            yield Check("agent", "warning", f"a workspace will not have {file}; {advice}")
    for watcher in sprint.repo.state.watchers():
        for command in (watcher.spec.command, watcher.spec.password_command):
            for gone in _missing(sprint.repo, command, _on_disk(sprint.repo.default_folder)):
                advice = f"restore that, or run `sprint watch delete {watcher.id}`"
                yield Check("job", "problem", f"{watcher.spec.title} needs {gone}; {advice}")


def _of_loop(repo: Repository, view: View, spec: LoopSpec) -> Iterator[str]:
    folder = repo.default_folder / expand_home(spec.folder)
    if not folder.is_dir():
        yield f"the folder {folder}, which is gone"
        return
    in_place = spec.folder or repo.is_personal
    has_file = _on_disk(folder) if in_place else _in_workspace(repo, view)
    yield from _missing(repo, spec.command, has_file)
    for command in (spec.deliver, spec.until_command):
        yield from _missing(repo, command, _on_disk(repo.default_folder))


def _on_disk(folder: Path) -> Callable[[str], bool]:
    return lambda path: (folder / path).exists()


def _in_workspace(repo: Repository, view: View) -> Callable[[str], bool]:
    def has_file(path: str) -> bool:
        is_tracked = repo.git.resolve(f"{view.branch.tip}:{os.path.normpath(path)}")
        may_be_made = view.settings.setup or view.settings.copy
        return bool(is_tracked or (may_be_made and (repo.home / path).exists()))

    return has_file


def _missing(repo: Repository, line: str, has_file: Callable[[str], bool]) -> Iterator[str]:
    yield from (f"{file}, which is gone" for file in _missing_files(line, has_file))
    program, _ = _first_words(line)
    if re.fullmatch(r"\w[\w.+-]*", program) and not _is_found(repo, program):
        yield f"`{program}`, which is not on the scheduler's PATH"


def _missing_files(line: str, has_file: Callable[[str], bool]) -> Iterator[str]:
    program, script = _first_words(line)
    files = [program] if "/" in program else []
    files += [script] if _INTERPRETERS.fullmatch(Path(program).name) else []
    for file in filter(_PLAIN_WORD.fullmatch, files):
        path = file
        with ignoring("the shell too leaves an unknown `~name` as it is", SprintError):
            path = str(expand_home(file))
        if not (Path(path).exists() if path.startswith("/") else has_file(path)):
            yield file


def _first_words(line: str) -> tuple[str, str]:
    """Of the line's first command only, since that may make or reach what the others need."""
    words: list[str] = []
    with ignoring("the shell would refuse it too", ValueError):
        words = shlex.split(next(iter(simple_commands(line)), ""))
    program, script, *_ = [*(w for w in words if not re.match(r"\w+=", w)), "", ""]
    return program, script


def _is_found(repo: Repository, program: str) -> bool:
    path = repo.state.scheduling.get().env.get("PATH") or os.environ["PATH"]
    if shutil.which(program, path=path) or (repo.home / ".venv/bin" / program).exists():
        return True
    return shell_finds(program, repo, path)
