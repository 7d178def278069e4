"""The refs that a workspace gets from the user's repository, and those that it gives back."""

import tempfile
from typing import NamedTuple

from sprint.store.repository import Repository
from sprint.workspace.workspace import Workspace

_FORMAT = "--format=%(refname) %(objectname) %(symref)"
_NOT_GIVEN = ("refs/stash", "refs/bisect/", "refs/worktree/", "refs/rewritten/", "refs/prefetch/")
_NOT_TAKEN = (*_NOT_GIVEN, "refs/sprint", "refs/replace/")


class Ref(NamedTuple):
    name: str
    object: str
    target: str  # if it is symbolic


def of_the_user(repo: Repository) -> list[Ref]:
    found = _parse(repo.git("for-each-ref", _FORMAT))
    return [ref for ref in found if not ref.name.startswith(_NOT_GIVEN)]


def of_the_workspace(workspace: Workspace) -> list[Ref]:
    return _parse(workspace.own_git_output("for-each-ref", _FORMAT))


def copy_back(workspace: Workspace, given: list[Ref]) -> list[str]:
    """Repeat in the user's repository what a command did to refs. Returns those that were refused.

    A sprint's branch moves only through the gate, and a checked-out branch never moves. From a
    sandbox, where an agent may have changed the command, no branch or tag is moved or deleted.
    """
    if not workspace.has_own_repository:
        return []
    repo = workspace.repo
    before, after = _by_name(given), _by_name(of_the_workspace(workspace))
    changed = {name for name, _ in before.items() ^ after.items()}
    if not changed:
        return []
    setup = repo.state.setup.get()
    branches = (setup.branch, *(each.name for each in repo.state.named.live().values()))
    refused = changed & {*(f"refs/heads/{name}" for name in branches), *_checked_out(repo)}
    if workspace.memo.sandboxed:
        refused |= {n for n in changed & before.keys() if not n.startswith("refs/remotes/")}
    wanted = sorted(changed - refused - {setup.ref})  # the runner fetches that one itself
    copy_objects(workspace, {after[name] for name in wanted if name in after}, {*before.values()})
    for name in wanted:
        update = (name, after[name]) if name in after else ("-d", name)
        if repo.git.run("update-ref", "--no-deref", *update, before.get(name, "")).status:
            refused |= {name} if repo.git.resolve(name) != after.get(name, "") else set()
    return sorted(refused)


def _parse(listing: str) -> list[Ref]:
    rows = (line.split(" ") for line in listing.split("\n"))
    return [Ref(*row) for row in rows if len(row) == 3 and row[0].startswith("refs/")]


def _by_name(refs: list[Ref]) -> dict[str, str]:
    wanted = (ref for ref in refs if not ref.target and not ref.name.startswith(_NOT_TAKEN))
    return {ref.name: ref.object for ref in wanted if ref.object.isalnum()}


def _checked_out(repo: Repository) -> list[str]:
    only_those = "--format=%(if)%(worktreepath)%(then)%(refname)%(end)"
    return repo.git("for-each-ref", only_those, "refs/heads").split()


def copy_objects(workspace: Workspace, new: set[str], old: set[str]) -> None:
    """Copy commits to the user's repository, which has the `old` ones.

    They go as a pack, since fetching would have the runner's git open the private repository.
    """
    if not new:
        return
    git = workspace.repo.git
    revisions = "".join([*(f"{tip}\n" for tip in new), *(f"^{tip}\n" for tip in old)]).encode()
    is_partial = any(entry.name.endswith(".promisor") for entry in workspace.user_config)
    missing = ["--missing=allow-promisor"] if is_partial else []
    with tempfile.TemporaryFile() as pack:
        options = ("--revs", "--local", "--non-empty", "--quiet", "--stdout", *missing)
        workspace.ask_own_git("pack-objects", *options, into=pack.write, stdin=revisions)
        if pack.tell():
            pack.seek(0)
            git.check("index-pack", "--stdin", *["--promisor"] * is_partial, stdin=pack)
    git("rev-list", "--objects", "--quiet", "--stdin", *missing, stdin=revisions)  # all are there
