"""What import-linter cannot check of the code's layout."""

import re
import subprocess
import sys
from pathlib import Path

from sprint import agents
from sprint.settings.schema import AGENT_KINDS

ROOT = Path(__file__).resolve().parents[1]


def test_no_package_is_too_large_to_look_through():
    packages = [file.parent for file in (ROOT / "sprint").rglob("__init__.py")]
    assert [each.name for each in packages if len([*each.glob("*.py")]) > 22] == []


def test_every_kind_of_agent_is_described_and_tested_at_its_stated_version():
    assert tuple(agents.CLIS) == AGENT_KINDS
    noxfile = (ROOT / "noxfile.py").read_text()
    assert [cli.name for cli in agents.CLIS.values() if cli.npm_requirement not in noxfile] == []


def test_the_guide_for_contributors_names_files_that_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "CONTRIBUTING.md").read_text())
    missing = [n for n in named if not ((ROOT / n).exists() or (ROOT / "sprint" / n).exists())]
    assert named and missing == []


def test_no_front_end_reaches_through_a_handle():
    files = [x for name in ("cli", "fleet", "web") for x in (ROOT / "sprint" / name).rglob("*.py")]
    assert [file.name for file in files if "._sprint" in file.read_text()] == []


def test_a_firing_starts_without_what_only_some_firings_need():
    code = (
        "import sys, sprint.cli.commands.fire, sprint.triggers.scheduled_run; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {"sprint.report", "sprint.loops", "sprint.tasks.planner", "sprint.tasks.merges"}
    assert {*ours, "rich", "jinja2", "pathspec", "xml"} & set(loaded) == set()


def test_only_the_lifecycle_assigns_to_a_firings_record():
    assignment = re.compile(r"\brecord\.\w+(, [\w.]+)* \+?= ")
    files = (ROOT / "sprint").rglob("*.py")
    writers = {file.name for file in files if assignment.search(file.read_text())}
    assert writers == {"claim.py", "lifecycle.py", "settle.py", "debug.py"}  # the last, a log's


def test_one_name_means_one_class():
    source = "".join(file.read_text() for file in (ROOT / "sprint").rglob("*.py"))
    names = re.findall(r"^class (\w+)", source, re.MULTILINE)
    assert {name for name in names if names.count(name) > 1} == set()
