"""The queries that read GitHub, and their answers as plain data."""

import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

from sprint.remote.forge.protocol import Comment, FailedCheck, Issue, PullRequest, Thread
from sprint.system.patterns import regex

Json = dict[str, Any]

_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_MARK = regex(r"<!-- sprint:([\w-]+) -->\s*\Z")
_HIDDEN = regex(r"(?s:<!--.*?(?:-->|\Z))|(?m:^ {0,3}\[[^\]]+\]: *(?:#|<>).*)")
_VARIATION_SELECTORS = regex("[\ufe00-\ufe0e\U000e0100-\U000e01ef]")

_WORDS = "id author { login } authorAssociation viewerDidAuthor body"
_CHECKS = """statusCheckRollup { contexts(first: 100) { nodes {
    ... on CheckRun { name conclusion detailsUrl }
    ... on StatusContext { context state targetUrl } } } }"""
REQUEST = f"""id number url state headRefName headRefOid baseRefName isCrossRepository mergeable
    mergeCommit {{ oid }}
    commits(last: 1) {{ nodes {{ commit {{ {_CHECKS} }} }} }}
    baseRef {{ target {{ ... on Commit {{ {_CHECKS} }} }} }}
    reviews(last: 50) {{ nodes {{ id author {{ login }} authorAssociation body state }} }}
    reviewThreads(last: 50) {{ nodes {{
        id isResolved path line comments(last: 20) {{ nodes {{ {_WORDS} }} }} }} }}
    comments(last: 50) {{ nodes {{ {_WORDS} }} }}"""
ISSUES = f"""issues(
        first: 100, after: $after, labels: [$label], states: OPEN,
        orderBy: {{ field: CREATED_AT, direction: ASC }}
    ) {{ pageInfo {{ hasNextPage endCursor }} nodes {{
        id number url title body author {{ login }} authorAssociation
        labels(first: 100) {{ nodes {{ name }} }}
        blockedBy(first: 50) {{ nodes {{ number state }} }}
        comments(last: 50) {{ nodes {{ {_WORDS} }} }} }} }}"""
HISTORY = """author { login } editor { login } lastEditedAt
    timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) { nodes {
        ... on LabeledEvent { createdAt actor { login } label { name } }
        ... on RenamedTitleEvent { createdAt actor { login } } } }"""


def visible(text: str | None) -> str:
    """The text without what GitHub hides: HTML comments and invisible characters."""
    plain = "".join(x for x in text or "" if unicodedata.category(x) not in ("Cf", "Co", "Cn"))
    return _HIDDEN.sub("", _VARIATION_SELECTORS.sub("", plain)).strip()


def marked(text: str, mark: str) -> str:
    return f"{text}\n\n<!-- sprint:{mark} -->"


def request(node: Json, trusted: Collection[str]) -> PullRequest:
    is_ours = not node["isCrossRepository"]
    threads = (each for each in nodes(node, "reviewThreads") if not each["isResolved"])
    return PullRequest(
        id=node["id"],
        number=node["number"],
        url=node["url"],
        is_open=node["state"] == "OPEN",
        is_merged=node["state"] == "MERGED" and is_ours,
        head=node["headRefName"] if is_ours else "",
        head_commit=node["headRefOid"],
        base=node["baseRefName"],
        merge_commit=(node["mergeCommit"] or {}).get("oid", ""),
        has_conflict=node["mergeable"] == "CONFLICTING",
        failed_checks=_failed_checks(node),
        reviews=[_comment(each, trusted) for each in _asking_reviews(node)],
        threads=[_thread(each, trusted) for each in threads],
        comments=_comments(node, trusted),
    )


def issue(node: Json, trusted: Collection[str]) -> Issue:
    return Issue(
        id=node["id"],
        number=node["number"],
        url=node["url"],
        title=visible(node["title"]),
        text=visible(node["body"]),
        is_trusted=_is_trusted(node, trusted),
        blockers=[each["number"] for each in nodes(node, "blockedBy") if each["state"] == "OPEN"],
        comments=_comments(node, trusted),
    )


def is_vouched_for(history: Json, label: str) -> bool:
    """Whether someone else has put the label on since the issue's author last changed it.

    Only people with write access can edit another's issue. A template labels in the author's name.
    """
    author, events = _login(history["author"]), nodes(history, "timelineItems")
    changes = [x["createdAt"] for x in events if "label" not in x and _login(x["actor"]) == author]
    if history["lastEditedAt"] and _login(history["editor"]) in ("", author):
        changes.append(history["lastEditedAt"])
    last_change = max(changes, default="")
    labellings = (x for x in events if "label" in x and _is_label(x["label"], label))
    return any(_login(x["actor"]) != author and x["createdAt"] > last_change for x in labellings)


def has_label(node: Json, label: str) -> bool:
    return any(_is_label(each, label) for each in nodes(node, "labels"))


def nodes(node: Json | None, *path: str) -> list[Json]:
    """The members of the connection at this path. A part of the path may be null."""
    for name in path:
        node = (node or {}).get(name)
    return [each for each in (node or {}).get("nodes") or () if each]


def _is_label(node: Json, name: str) -> bool:
    return str(node["name"]).casefold() == name.casefold()


def _failed_checks(node: Json) -> list[FailedCheck]:
    commit = next(iter(nodes(node, "commits")), None)
    checks = nodes(commit, "commit", "statusCheckRollup", "contexts")
    if any(_result(check) in (None, "PENDING") for check in checks):
        return []
    of_base = nodes(node, "baseRef", "target", "statusCheckRollup", "contexts")
    red_on_base = {_name(check) for check in of_base if _result(check) in _FAILED}
    return [
        FailedCheck(_name(check), check.get("detailsUrl") or "", _name(check) in red_on_base)
        for check in checks
        if _result(check) in _FAILED
    ]


def _result(check: Json) -> str | None:
    return check.get("conclusion") or check.get("state")


def _name(check: Json) -> str:
    return visible(check.get("name") or check.get("context"))


def _asking_reviews(node: Json) -> Iterator[Json]:
    """Those that ask for changes or make a comment, unless their author has approved since."""
    reviews = nodes(node, "reviews")
    for number, review in enumerate(reviews):
        later = [x["state"] for x in reviews[number + 1 :] if x["author"] == review["author"]]
        if review["state"] in ("CHANGES_REQUESTED", "COMMENTED") and "APPROVED" not in later:
            yield review


def _thread(node: Json, trusted: Collection[str]) -> Thread:
    place = f"{node['path']}:{node['line']}" if node["line"] else node["path"]
    return Thread(node["id"], place, _comments(node, trusted))


def _comments(node: Json, trusted: Collection[str]) -> list[Comment]:
    return [_comment(each, trusted) for each in nodes(node, "comments")]


def _comment(node: Json, trusted: Collection[str]) -> Comment:
    """A stranger's mark does not count. The runner's login may be the owner's, or a bot's."""
    is_trusted = _is_trusted(node, trusted)
    is_runner = node.get("viewerDidAuthor") or _login(node["author"]) == "github-actions"
    may_mark = is_trusted or is_runner
    mark = found[1] if may_mark and (found := _MARK.search(node["body"] or "")) else ""
    return Comment(node["id"], _login(node["author"]), is_trusted, visible(node["body"]), mark)


def _is_trusted(node: Json, trusted: Collection[str]) -> bool:
    is_listed = _login(node["author"]).casefold() in map(str.casefold, trusted)
    return node["authorAssociation"] in _MEMBERS or is_listed


def _login(user: Json | None) -> str:
    return str(user["login"]) if user else ""
