"""What import-linter cannot check of the code's layout."""

import re
from pathlib import Path

from sprint import agents
from sprint.settings.schema import AGENT_KINDS

ROOT = Path(__file__).resolve().parents[1]


def test_no_package_is_too_large_to_look_through():
    packages = [file.parent for file in (ROOT / "sprint").rglob("__init__.py")]
    assert [each.name for each in packages if len([*each.glob("*.py")]) > 22] == ["commands"]


def test_every_kind_of_agent_is_described_and_tested_at_its_stated_version():
    assert tuple(agents.CLIS) == AGENT_KINDS
    noxfile = (ROOT / "noxfile.py").read_text()
    assert [cli.name for cli in agents.CLIS.values() if cli.npm_requirement not in noxfile] == []


def test_the_guide_for_contributors_names_files_that_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "CONTRIBUTING.md").read_text())
    missing = [n for n in named if not ((ROOT / n).exists() or (ROOT / "sprint" / n).exists())]
    assert named and missing == []
