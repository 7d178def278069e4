"""The sprint as CronJobs, each with an account that may change that CronJob and nothing else."""

import re
import zoneinfo
from collections.abc import Iterator

from sprint.export.jobs import DEFAULT_REMOTE, Export, ExportedJob, ExportOptions, Platform, gather
from sprint.export.rendering import render, slug, unique_slug
from sprint.results import Rendered
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import SprintError
from sprint.system.patterns import regex

_PLATFORM = Platform("Kubernetes", min_interval_minutes=1)
_DEFAULT_ZONE = "Etc/UTC"

_IMAGE = "python:3.12-bookworm"  # which has git, unlike the slim one
_NODE_IMAGE = "node:22-bookworm-slim"
_TOKEN_KEY = "GIT_TOKEN"
_MAX_NAME = 52  # the controller adds 11 characters to name a Job
_SSH = regex(r"ssh://(?:[^/]*@)?([^/:]+)(?::\d+)?/(.+)|(?:[^/]*@)?([^/:]+):(?!//)/?(.+)")
_LOGIN = regex(r"(?<=://)[^/]*@")


def cron_jobs(sprint: StoredSprint, options: ExportOptions) -> Rendered:
    repo, export = sprint.repo, gather(sprint, _PLATFORM, options)
    zone = _DEFAULT_ZONE if options.time_zone is None else options.time_zone
    _check(options, zone)
    remote = export.settings.remote or DEFAULT_REMOTE
    url = _without_login(options.url or repo.git.setting(f"remote.{remote}.url"))
    repository = url.rstrip("/").rpartition("/")[2].removesuffix(".git") or repo.home.name
    name = options.name or unique_slug(f"sprint-{repository}-{export.branch}", _MAX_NAME)
    text = render(
        "cronjobs.yml.j2",
        _without_references,
        export=export,
        jobs={_name_of(export, job, name): job for job in export.jobs},
        name=name,
        url=url,
        image=options.image or _IMAGE,
        node_image="" if options.image else _NODE_IMAGE,
        time_zone=zone,
        token_key=_TOKEN_KEY,
    )
    keys = ", ".join(dict.fromkeys([_TOKEN_KEY, *export.secrets]))
    steps = [
        f"Store the secrets: kubectl create secret generic {name} --from-env-file=FILE",
        f"FILE sets {keys}. {_TOKEN_KEY} must be able to push to {url or 'the repository'}.",
        f"Then give this to `kubectl apply -f -`. Its times are in {zone}.",
    ]
    return Rendered(text, [*export.warnings, *_warnings(export, options, url)], steps)


def _check(options: ExportOptions, zone: str) -> None:
    if options.name and options.name != slug(options.name, _MAX_NAME):
        raise SprintError(
            f"--name takes at most {_MAX_NAME} small letters, digits and single dashes; "
            f"try {slug(options.name, _MAX_NAME) or 'sprint'}"
        )
    if options.image and not re.fullmatch(r"\w[\w.:/@-]*", options.image, re.ASCII):
        raise SprintError(f"{options.image!r} is not an image; write one like {_IMAGE}")
    if zone not in {_DEFAULT_ZONE} | zoneinfo.available_timezones() - {"localtime"}:
        raise SprintError(f"no time zone is called {zone!r}; try Europe/Paris or UTC")


def _without_login(url: str) -> str:
    """A job has a token and no SSH key, so an SSH address becomes the usual HTTPS one."""
    if ssh := _SSH.fullmatch(url):
        return "https://" + "/".join(filter(None, ssh.groups()))
    return _LOGIN.sub("", url)


def _name_of(export: Export, job: ExportedJob, name: str) -> str:
    if export.sprint:  # the colon forces a hash, so that no loop's CronJob has the same name
        return unique_slug(f"{name}:{export.sprint}", _MAX_NAME)
    return unique_slug(f"{name}-{job.loop}", _MAX_NAME) if job.loop else name


def _without_references(text: str) -> str:
    """The kubelet expands `$(NAME)` and halves `$$`. It leaves the shell's other uses alone."""
    return re.sub(r"\$(?![A-Za-z{?!])", "$$", text)


def _warnings(export: Export, options: ExportOptions, url: str) -> Iterator[str]:
    if not (export.requirement or options.image):
        yield (
            "a pod cannot fetch this copy of sprint, so the jobs will fail; export again with "
            "--image and an image that has it, or --install and a URL that pip can install it from"
        )
    if not url:
        yield "git has no remote to clone, so the jobs will fail; export again with --url"
    elif url.startswith("http://"):
        yield f"{url} would get the token unencrypted; give an https address with --url"
    elif not url.startswith("https://"):
        yield f"a pod may not reach {url}; give an https address with --url"
    if export.opens_requests and not options.image:
        yield "pull requests need `gh`, which the default image lacks; give another with --image"
