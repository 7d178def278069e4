"""A printed command means the same item, however the backlog changes before it is typed."""

import shlex

from sprint import Sprint


def parked(*titles):
    return "".join(f"- [ ] {title}\n  - sprint: parked. Which?\n" for title in titles)


def commands(repo):
    return [shlex.split(need.command)[1:] for need in Sprint.open(repo.root).status().needs]


def states(repo):
    return [item.state for item in Sprint.open(repo.root).items()]


def test_each_answer_moves_the_lines_below_and_still_reaches_its_item(repo):
    repo.set_up(parked("Store the prices", "--help", "Api — one", "API — two"))
    for answered, command in enumerate(commands(repo), 1):
        repo.sprint(*command)
        assert states(repo) == ["open"] * answered + ["parked"] * (4 - answered)


def test_the_command_for_a_removed_item_answers_no_other(repo):
    command = commands(repo.set_up(parked("tax", "Fix the syntax")))[0]
    repo.write("backlog.md", parked("Fix the syntax"))
    assert "reworded or removed" in repo.sprint(*command, expect=2).stderr
    assert states(repo) == ["parked"]


def test_the_command_for_a_twin_outlives_the_other_twin(repo):
    web = f"## Web\n{parked('Add tests')}"
    command = commands(repo.set_up(f"## Server\n{parked('Add tests')}{web}"))[1]
    assert command[1] in repo.sprint("retry", "Add tests", expect=2).stderr
    repo.write("backlog.md", web)
    repo.sprint(*command)
    assert states(repo) == ["open"]
