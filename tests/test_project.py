"""The code keeps its layers, and the manual keeps up with the code."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

from sprint import config
from sprint.cli.app import sprint
from sprint.firing.outcome import Report
from sprint.manifest import LoopSpec

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLAIN = 2
LAYERS = {
    **dict.fromkeys(("errors", "text"), 0),
    "backlog": 1,
    **dict.fromkeys(("agents", "remote", "schedule"), 3),
    "firing": 4,
    "notify": 5,
    "loops": 6,
    **dict.fromkeys(("detect", "doctor", "fleet", "report", "scaffold"), 7),
    **dict.fromkeys(("cli", "__main__"), 8),
}


def import_graph():
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
        for file in (ROOT / "sprint").rglob("*.py")
    }
    graph = {}
    for module, file in files.items():
        froms = [n for n in ast.walk(ast.parse(file.read_bytes())) if isinstance(n, ast.ImportFrom)]
        named = [
            (f"{node.module}.{alias.name}", node.module) for node in froms for alias in node.names
        ]
        graph[module] = {name if name in files else owner for name, owner in named} & set(files)
    return graph


def layer(module):
    return LAYERS.get(module.split(".")[1], PLAIN) if "." in module else 0


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_imports_point_down_and_form_no_cycle():
    graph = import_graph()
    assert "sprint.firing.gate" in graph["sprint.firing.road"]
    assert [(a, b) for a, needs in graph.items() for b in needs if layer(b) > layer(a)] == []
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        (config.Settings, "settings.md"),
        (config.Profile, "agents.md"),
        (Report, "agents.md"),
        (config.Notify, "watching.md"),
        (LoopSpec, "loops.md"),
    ],
)
def test_every_key_is_in_the_manual(shape, name):
    assert [key for key in shape.__struct_fields__ if f"`{key}`" not in page(name)] == []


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
