"""What a command may read and write inside a built-in sandbox."""

from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from sprint.workspace.sandbox import hidden, places, protected
from sprint.workspace.sandbox.executor import Scope
from sprint.workspace.sandbox.places import real


class Access(Enum):
    HIDE = auto()
    READ = auto()
    WRITE = auto()


Rules = dict[Path, Access]  # where places are nested, the rule for the innermost one holds


def rules(scope: Scope, env: Mapping[str, str]) -> Rules:
    """All else may be read. A place need not exist."""
    settings = scope.settings
    hide = [*hidden.under_every_name(places.named(scope, settings.hide))]
    read = [real(place) for place in places.named(scope, settings.read)]
    scope.cache.mkdir(parents=True, exist_ok=True)
    found = _of_repository(scope, is_hidden=places.is_within(scope.checkout, hide))
    found |= dict.fromkeys(hidden.under_every_name(hidden.by_default(env)), Access.HIDE)
    found |= dict.fromkeys(read, Access.READ)
    found |= dict.fromkeys(places.writable(scope), Access.WRITE)
    found |= dict.fromkeys(hide, Access.HIDE)
    found |= dict.fromkeys(map(real, (scope.workspace, scope.cache)), Access.WRITE)
    return _with_protection(scope, found)


def at(place: Path, rules: Rules) -> Access:
    """The access that holds at a place."""
    return next((rules[each] for each in (place, *place.parents) if each in rules), Access.READ)


def pinned(rules: Rules) -> set[Path]:
    """The writable folders that lead to a place with a rule.

    To rename one would move that place from under its rule, and make room for another.
    """
    folders = {folder for place in rules for folder in place.parents}
    return {folder for folder in folders if at(folder, rules) == Access.WRITE}


def _of_repository(scope: Scope, *, is_hidden: bool) -> Rules:
    """The checkout and its git directories, without the settings in those."""
    common = real(scope.git_dir)
    own = places.git_dirs(scope.checkout)
    if scope.is_in_place:
        own += [each for each in places.git_dirs(scope.workspace) if common in each.parents]
    # A job in place may have written a `.git` file, which must not lead to a hidden place.
    shown = [common, *places.alternates(common), *(f for f in own if common in f.parents)]
    if not is_hidden:
        shown.append(real(scope.checkout))
    inside = [folder / name for folder in {common, *own} for name in hidden.IN_GIT_DIR]
    secrets = hidden.under_every_name(inside)
    return dict.fromkeys(shown, Access.READ) | dict.fromkeys(secrets, Access.HIDE)


def _with_protection(scope: Scope, rules: Rules) -> Rules:
    """A place that the user has named as writable stays so. Only what is in it is protected."""
    found = dict(rules)
    names = (name for p in protected.find(scope) for name in (real(p), *places.links_to(p)))
    for place in sorted(names):
        if place not in found and at(place, found) == Access.WRITE:
            found[place] = Access.READ
    return found
