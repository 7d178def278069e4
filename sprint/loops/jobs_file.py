"""Importing lines of `CRON | MODE | COMMAND` as `[[loop]]` tables."""

import re
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from msgspec.structs import replace

from sprint.schedule import expression
from sprint.settings import config, loop_spec
from sprint.settings.loop_spec import FOREVER, LoopSpec, Mode
from sprint.system.errors import SprintError, suggest

_MAX_BYTES = 1_000_000
_MODES: dict[str, Mode] = {"bg": "bg", "in-session": "in-session", "split": "split", "shell": "bg"}


def merged(settings: bytes, file: Path, session: str, deliver: str) -> bytes:
    """Return the settings with each job's `[[loop]]` table updated, or else appended.

    A job's table is the one with the same text. Of several, it is the one with the same times.
    """
    specs, jobs = list(config.parse(settings).loop), _jobs(file, session, deliver)
    known, document = len(specs), tomlkit.parse(settings.decode("utf-8-sig"))
    free = dict(enumerate(specs))
    exact = {_identity(spec) for spec in specs}
    for job in sorted(jobs, key=lambda job: _identity(job) not in exact):
        text = (job.prompt, job.command)
        alike = [n for n, spec in free.items() if spec.cron and (spec.prompt, spec.command) == text]
        if alike := sorted(alike, key=lambda n: _identity(free[n]) != _identity(job)):
            _update(document["loop"][alike[0]], free.pop(alike[0]), job)
        else:
            specs.append(replace(job, name=_unused_name(job, specs)))
    if document.unwrap() != config.load_toml(settings, config.FILE_NAME):
        settings = tomlkit.dumps(document).encode()
    tables = tomlkit.dumps({"loop": msgspec.to_builtins(specs[known:])}) if specs[known:] else ""
    ending = "\r\n" if b"\r\n" in settings else "\n"
    config.parse(data := settings + (tables and f"\n{tables}").replace("\n", ending).encode())
    return data


def _jobs(file: Path, session: str, deliver: str) -> list[LoopSpec]:
    jobs: dict[tuple[str, ...], LoopSpec] = {}
    for number, line in enumerate(_lines(file), 1):
        try:
            if line.strip()[:1] not in ("", "#"):
                jobs.setdefault(_identity(job := _spec(line, session, deliver)), job)
        except SprintError as error:
            raise SprintError(f"{file}:{number}: {error}") from None
    return [*jobs.values()]


def _update(table: Any, old: LoopSpec, job: LoopSpec) -> None:
    """What the jobs file cannot say stays as the user has it."""
    for key in ("cron", "mode", "session", "deliver"):
        if not (value := getattr(job, key)):
            table.pop(key, None)
        elif value != getattr(old, key):
            table[key] = value


def _lines(file: Path) -> list[str]:
    with file.open("rb") as stream:
        data = stream.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise SprintError(f"{file}: larger than 1 MB, the limit for a jobs file; shorten it")
    try:
        return re.split(r"\r\n?|\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SprintError(f"{file}: the encoding is not UTF-8; save it as UTF-8") from None


def _spec(line: str, session: str, deliver: str) -> LoopSpec:
    cron, mode, text = (*(field.strip() for field in line.split("|", 2)), "", "")[:3]
    if not text:
        raise SprintError("a job is `CRON | MODE | COMMAND`, such as `0 9 * * * | bg | Review`")
    if mode not in _MODES:
        raise SprintError(f"no mode is called {mode!r}; {suggest(mode, _MODES)}")
    spec = LoopSpec(cron=expression.parse(cron).text, mode=_MODES[mode], until=FOREVER)
    spec = replace(spec, command=text) if mode == "shell" else replace(spec, prompt=text)
    if mode == "split" and deliver:
        spec = replace(spec, deliver=deliver)
    elif mode in ("split", "in-session"):
        if not session:
            raise SprintError(f"mode {mode} needs a tmux session; add --session NAME")
        spec = replace(spec, session=session)
    loop_spec.check(spec)
    return spec


def _identity(spec: LoopSpec) -> tuple[str, ...]:
    return spec.cron, spec.mode, spec.prompt, spec.command


def _unused_name(spec: LoopSpec, others: list[LoopSpec]) -> str:
    stem = "-".join(re.findall(r"\w+", (spec.prompt or spec.command).lower())[:4])[:40] or "job"
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(others) + 2)))
    return next(name for name in names if all(other.name != name for other in others))
