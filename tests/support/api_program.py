"""A program that uses every method of the first released API. It must never need a change."""

from datetime import datetime
from pathlib import Path

from sprint import Firing, Item, Report, Sprint, SprintError, Status

sprint = Sprint.open(path=".")
(added,) = sprint.add("greet — add a `greet NAME` command")
assert isinstance(added, Item)

while firing := sprint.fire():
    assert isinstance(firing, Firing) and isinstance(firing.started, datetime)
    print(firing.id, firing.item, firing.outcome)

assert isinstance(sprint.status(), Status)
print(sprint.status().state)

try:
    sprint.retry("greet")
except SprintError as error:
    print(error)

(Path.home() / "answered").touch()
reopened = sprint.retry(item="unclear", answer="Dark green", fresh=True)
sprint.pause()
print(sprint.status().state, sprint.fire(item_id=reopened.id, loop=""))
sprint.resume()
print(reopened.state)

print(sprint.reject(firing=2, why="Too loud").outcome)
run = sprint.run(workers=1, wait=False)
assert run.reason and all(each.outcome == "landed" for each in run.firings)
print(run.state, [each.item for each in run.firings])
print([str(item.state) for item in sprint.items()])
assert isinstance(sprint.report(), Report) and isinstance(sprint.report("main~1..main"), Report)

try:
    sprint.stop(firing=1)
except SprintError as error:
    print(str(error).partition(";")[0])
