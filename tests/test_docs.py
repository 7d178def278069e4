"""The manual keeps up with the code."""

import re
from pathlib import Path

import pytest

from sprint.cli.app import sprint
from sprint.firing.outcome_file import AgentReport
from sprint.settings import config
from sprint.settings.loop_spec import LoopSpec
from sprint.settings.schema import Notify, Profile, Settings

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def page(name):
    return (ROOT / "docs" / name).read_text()


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        (Settings, "settings.md"),
        (Profile, "agents.md"),
        (AgentReport, "agents.md"),
        (Notify, "watching.md"),
        (LoopSpec, "loops.md"),
    ],
)
def test_every_key_is_in_the_manual(shape, name):
    assert [key for key in shape.__struct_encode_fields__ if f"`{key}`" not in page(name)] == []


def test_every_command_is_in_the_manual():
    documented = set(re.findall(r"`sprint ([a-z]+)", page("commands.md")))
    assert documented == set(sprint.list_commands(None))


def test_the_settings_in_the_manual_are_valid():
    examples = [
        text for each in PAGES for text in re.findall(r"```toml\n(.*?)```", each.read_text(), re.S)
    ]
    assert len(examples) > 4 and all(config.parse(text.encode()) for text in examples)


def test_the_guarantees_name_tests_that_exist():
    source = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", page("guarantees.md"))
    assert named and [name for name in named if f"def {name}(" not in source] == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", file.read_text()):
        target = file.parent / path if path else file
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
