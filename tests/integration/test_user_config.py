"""The user's `config.toml` under real bubblewrap."""

import pytest

from tests.integration import needs
from tests.support.repo import boxes

pytestmark = pytest.mark.integration
TEXT = "[notify]\nurls = ['json://127.0.0.1/made-up']\nkinds = []\n"


@pytest.mark.parametrize("write", [[], ["~"], ["~/.config/sprint"]])
@pytest.mark.parametrize("kind", ["usual", "xdg", "link"])
def test_a_sandboxed_agent_can_neither_read_nor_change_it(repo, home, monkeypatch, kind, write):
    (home / "bin/bwrap").symlink_to(needs.program("bwrap"))
    file = target = home / ("xdg" if kind == "xdg" else ".config") / "sprint/config.toml"
    file.parent.mkdir(parents=True)
    if kind == "xdg":
        monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    if kind == "link":
        file.symlink_to(target := home / "dotfile")
    target.write_text(TEXT)
    (home / "open").write_text("readable\n")
    change = f"echo > {target}; rm -f {file}; mv {file.parent} ~/moved; echo > {file}"
    script = f"cat ~/open {file} {target} > seen; {change}; true"
    repo.set_up(boxes("a"), agent_command=script, sandbox={"write": write}).fire()
    assert (repo.read("seen"), file.read_text()) == ("readable\n", TEXT)
