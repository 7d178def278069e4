"""A record or a claim from a release that stored no kind gets one as it is read."""

import json
import sqlite3
from contextlib import closing

import msgspec
import pytest

from sprint.backlog.model import Key
from sprint.planning import notes
from sprint.store.claims import Claim
from sprint.store.repository_state import RepositoryRecords

KINDS = {"": "item", "0a1b2c3d": "loop", "reject-7": "revert", "plan": "plan", "audit": "audit"}


@pytest.mark.parametrize(("loop", "kind"), KINDS.items())
def test_an_old_record_has_the_same_kind_in_python_and_in_sql(tmp_path, loop, kind):
    state = RepositoryRecords(tmp_path)
    old = {"id": 1, "item": "a", "item_id": "a", "started": "2026-01-01T00:00:00Z"}
    old |= {"outcome": "landed", "notes": "Mind the cache", "loop": loop}
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        database.execute("INSERT INTO firings VALUES (1, 'a', 0, ?)", [json.dumps(old)])

    is_item = kind == "item"
    assert state.firing(1).kind == kind
    assert state.has_fired(items=is_item) and not state.has_fired(items=not is_item)
    assert bool(state.last_landed_item()) == is_item
    assert bool(notes.gather([state.firing(1)], {}, 0)) == (kind != "loop")


@pytest.mark.parametrize(("loop", "kind"), KINDS.items())
def test_an_old_claim_gets_its_kind(loop, kind):
    old = {"worker": 1, "firing": 1, "item": "a", "marker": "", "worktree": "", "loop": loop}
    old["key"] = msgspec.to_builtins(Key("a", "a"))
    assert msgspec.convert(old, Claim).kind == kind
