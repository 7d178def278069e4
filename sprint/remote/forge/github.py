"""GitHub as a `Forge`."""

import os
import re
from collections.abc import Collection
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field

from sprint.backlog import imports
from sprint.backlog.drafts import MAX_DRAFTS, Draft
from sprint.remote.forge import gh, github_answers
from sprint.remote.forge.github_answers import Json, marked, nodes, visible
from sprint.remote.forge.protocol import (
    Comment,
    FailedCheck,
    ForgeError,
    ForgeState,
    Issue,
    LoggedOut,
    NewRequest,
    Thread,
)
from sprint.store.repository import Repository
from sprint.system.debug import ignoring
from sprint.system.patterns import regex
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

_MAX_PAGES = 5  # of 100 issues
_OTHER_FORGES = regex(r"gitlab|bitbucket|codeberg|gitea|forgejo|azure\.com|sr\.ht")
_NO_GITHUB_THERE = regex(r"OWNER/REPO|invalid path|HTTP 40[45]|known GitHub host")


class _Listed(Struct):
    url: str
    is_from_fork: bool = field(name="isCrossRepository", default=False)


class _Issue(Struct):
    number: int
    title: str
    url: str
    body: str | None = None


class GitHub:
    name = "GitHub"

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def require_login(self) -> None:
        """Test the account in use. Without `--active`, any stale account fails the test."""
        status = ["auth", "status", *gh.host_option(self._repo)]
        with ignoring("gh before 2.57 has no such flag", LoggedOut):
            gh.run(self._repo, *status, "--active")
            return
        gh.run(self._repo, *status)

    def why_not_its_remote(self) -> str:
        """A host with another name may be GitHub Enterprise, so gh is asked about it."""
        url = gh.repository_url(self._repo)
        host, reason = urlsplit(url).hostname or "", f"{scrubbed(url)} is not on GitHub"
        if "github" in host:
            return ""
        if _OTHER_FORGES.search(host):
            return reason
        try:
            gh.run(self._repo, "repo", "view", url, "--json", "name")
        except LoggedOut:
            return f"{reason}, or `gh auth login --hostname {host}` is due" if host else reason
        except ForgeError as error:
            return reason if _NO_GITHUB_THERE.search(str(error)) else ""
        return ""

    def read(self, urls: Collection[str], label: str) -> ForgeState:
        """One query has all the requests and the first hundred issues."""
        aliases = {f"r{number}": url for number, url in enumerate(urls)}
        parts = [
            f"{alias}: pullRequest(number: {_number(url)}) {{ {github_answers.REQUEST} }}"
            for alias, url in aliases.items()
        ]
        trusted = self._repo.last_settings.issues.trusted
        try:
            if label:
                found = self._repository([*parts, github_answers.ISSUES], label=label)
                listed = self._all_issues(found, label)
            else:
                found, listed = self._repository(parts), []
            known = {url: found[alias] for alias, url in aliases.items() if found[alias]}
            requests = {url: github_answers.request(node, trusted) for url, node in known.items()}
            return ForgeState(requests, [github_answers.issue(node, trusted) for node in listed])
        except (KeyError, TypeError, AttributeError) as error:
            raise ForgeError(f"GitHub's answer has another form: {error!r}; upgrade gh") from None

    def log_of(self, check: FailedCheck) -> str:
        with ignoring("the item is told of the check without its log", ForgeError):
            if job := re.search(r"/actions/runs/\d+/job/(\d+)", check.link):
                return visible(gh.run(self._repo, "run", "view", "--job", job[1], "--log-failed"))
        return ""

    def open_among(self, numbers: Collection[int]) -> set[int]:
        states = "... on Issue { issue: state } ... on PullRequest { request: state }"
        parts = [f"n{n}: issueOrPullRequest(number: {n}) {{ {states} }}" for n in numbers]
        found = self._repository(parts) if parts else {}
        return {n for n in numbers if "OPEN" in (found.get(f"n{n}") or {}).values()}

    def is_vouched_for(self, issue: Issue, label: str) -> bool:
        found = self._repository([f"issue(number: {issue.number}) {{ {github_answers.HISTORY} }}"])
        return bool(found.get("issue")) and github_answers.is_vouched_for(found["issue"], label)

    def request_for(self, head: str) -> str:
        """`--head` also finds the requests of forks, which are not ours."""
        options = ("--head", head, "--state", "open", "--limit", "1000")
        printed = gh.run(self._repo, "pr", "list", *options, "--json", "url,isCrossRepository")
        try:
            listed = msgspec.json.decode(printed, type=list[_Listed])
        except ValueError:
            raise ForgeError(
                f"`gh pr list` printed {one_line(printed, 80)!r}; upgrade gh"
            ) from None
        return next((each.url for each in listed if not each.is_from_fork), "")

    def open_request(self, request: NewRequest) -> str:
        options = ["--base", request.base, "--head", request.head, f"--title={request.title}"]
        options += ["--draft"] if request.is_draft else []
        options += (f"--reviewer={name}" for name in request.reviewers)
        options += (f"--label={name}" for name in request.labels)
        printed = gh.run(
            self._repo, "pr", "create", *options, "--body-file", "-", stdin=request.body
        )
        return printed.strip().rpartition("\n")[2]

    def describe_request(self, request_id: str, body: str, *, is_ready: bool) -> None:
        self._mutate("updatePullRequest", "pullRequestId", request_id, body)
        if is_ready:
            self._mutate("markPullRequestReadyForReview", "pullRequestId", request_id)

    def comment(self, subject_id: str, text: str, mark: str) -> None:
        self._mutate("addComment", "subjectId", subject_id, marked(text, mark))

    def edit_comment(self, comment: Comment, text: str) -> None:
        self._mutate("updateIssueComment", "id", comment.id, marked(text, comment.mark))

    def reply(self, thread: Thread, text: str, mark: str) -> None:
        mutation = "addPullRequestReviewThreadReply"
        self._mutate(mutation, "pullRequestReviewThreadId", thread.id, marked(text, mark))

    def review_command(self, url: str) -> str:
        return f"gh pr view {url}"

    def open_issues(self, labels: tuple[str, ...], repository: str) -> list[Draft]:
        limit = str(MAX_DRAFTS + 1)  # so that a list that is too long can be refused
        options = ["--state", "open", "--limit", limit, "--json", "number,title,body,url"]
        options += [f"--label={label}" for label in labels]
        if repository:
            options.append(f"--repo={repository}")
        printed = os.fsencode(gh.run(self._repo, "issue", "list", *options))
        issues = imports.decode(printed, list[_Issue], "`gh issue list`")
        issues.sort(key=lambda issue: issue.number)
        return [
            Draft(f"issue-{x.number}", visible(x.title), [visible(x.body)], source=x.url)
            for x in issues
        ]

    def _all_issues(self, first: Json, label: str) -> list[Json]:
        pages = [first]
        while (info := pages[-1]["issues"]["pageInfo"])["hasNextPage"] and len(pages) < _MAX_PAGES:
            parts = [github_answers.ISSUES]
            pages.append(self._repository(parts, label=label, after=info["endCursor"]))
        listed = (node for page in pages for node in nodes(page, "issues"))
        return [node for node in listed if github_answers.has_label(node, label)]

    def _repository(self, parts: list[str], **variables: str) -> Json:
        more = ", $label: String!, $after: String" if variables else ""
        top = f"query($owner: String!, $name: String!{more})"
        query = f"{top} {{ repository(owner: $owner, name: $name) {{ {' '.join(parts)} }} }}"
        found: Json = gh.graphql(self._repo, query, **variables).get("repository") or {}
        return found

    def _mutate(self, name: str, id_field: str, node_id: str, body: str = "") -> None:
        declared, given = (", $text: String!", ", body: $text") if body else ("", "")
        call = f"{name}(input: {{ {id_field}: $id{given} }}) {{ clientMutationId }}"
        gh.graphql(self._repo, f"mutation($id: ID!{declared}) {{ {call} }}", id=node_id, text=body)


def _number(url: str) -> int:
    if not (found := re.search(r"/(\d{1,9})/?$", url)):
        raise ForgeError(f"{one_line(url, 200)} is no address of a pull request")
    return int(found[1])
