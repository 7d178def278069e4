"""The addresses that only read. Starlette runs each in a thread."""

import re
import secrets
from functools import cache, partial

import jinja2
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response

from sprint.api import inbox, log, pages, sprints, status
from sprint.api.handle import Handle
from sprint.results import FiringRecord, Outcome, tally
from sprint.system.errors import SprintError
from sprint.web.directory import Address, Directory

_MOST_OUTPUT = 200_000  # bytes of each log in one answer
_MOST_MESSAGES = 50


def projects(_request: Request) -> Response:
    return _html("projects.html", projects=status.check_all(), address=Address, tally=tally)


def report(request: Request) -> Response:
    directory, key = _directory(request), request.path_params["sprint"]
    shown_version, handle = directory.version(key), directory.open(key)
    page = pages.read(handle, with_earlier="earlier" in request.query_params)
    unread = [message for message in inbox.read(handle) if not message.read]
    return _html(
        "page.html",
        page=page,
        handle=handle,
        has_earlier="earlier" in request.query_params,
        has_all_cards="all" in request.query_params,
        siblings={directory.add(each): each for each in sprints.live(handle)},
        unread=unread[-_MOST_MESSAGES:],
        evidence_of=partial(log.evidence_files, handle),
        version=shown_version,
        rendering=secrets.token_hex(8),
    )


def version(request: Request) -> Response:
    return Response(_directory(request).version(request.path_params["sprint"]))


def diff(request: Request) -> Response:
    handle, commit = _watched(request), request.path_params["commit"]
    files = pages.diff(handle, commit, has_flags="flagged" in request.query_params)
    return _html("diff.html", files=files, commit=commit, most=pages.LIMITS.files)


def output(request: Request) -> Response:
    """A firing's lines from a place on, and the place after them."""
    record = _firing(request)
    reader, is_over = log.reader(_watched(request), record), record.outcome != Outcome.RUNNING
    if reader.is_foreign:
        raise SprintError("it ran in another clone, which has its logs")
    is_cut = reader.go_to(_numbers(request.query_params.get("place", "")), _MOST_OUTPUT)
    lines = [line._asdict() for line in reader.read(is_over=is_over)]
    return JSONResponse({"lines": lines, "place": reader.place, "cut": is_cut, "over": is_over})


def evidence(request: Request) -> Response:
    files = log.evidence_files(_watched(request), _firing(request))
    if (number := request.path_params["number"]) >= len(files):
        raise SprintError("this file of evidence is no longer kept")
    return FileResponse(files[number].path, media_type=files[number].picture_type or "text/plain")


def _firing(request: Request) -> FiringRecord:
    number = request.path_params["firing"]
    record = log.peek(_watched(request), number) if number else None
    if not record:
        raise SprintError(f"there is no record of firing {number}")
    return record


def _numbers(text: str) -> list[int]:
    return [*map(int, re.findall("[0-9]{1,15}", text))]


def _directory(request: Request) -> Directory:
    directory: Directory = request.app.state.directory
    return directory


def _watched(request: Request) -> Handle:
    return _directory(request).watched(request.path_params["sprint"])


def _html(template: str, **values: object) -> Response:
    return HTMLResponse(_templates().get_template(template).render(values))


def compile_templates() -> None:
    """Do this before the first request, which would otherwise wait for it."""
    for name in _templates().list_templates():
        _templates().get_template(name)


@cache
def _templates() -> jinja2.Environment:
    """The report's templates, with this package's `front.html` in place of theirs."""
    shared = pages.templates()
    assert shared.loader
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader("sprint.web"), shared.loader])
    return shared.overlay(loader=loader, cache_size=50)
