"""What the proxy tells the runner. `integration/test_network.py` has it in a real sandbox."""

import sys

import pytest

from sprint.settings.hosts import Host
from sprint.workspace.running.proxy import Refused, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a closed network needs Linux")


def is_a_change(proxy, name):
    before = proxy.last_change
    with pytest.raises(Refused), proxy.connected(Host(name, 443)):
        pass
    return proxy.last_change > before


def test_a_new_refused_host_shows_that_a_cli_is_still_starting_and_a_retry_does_not(tmp_path):
    names = ("packages.test", "packages.test", "model.test", "model.test", "packages.test")
    with serving(tmp_path / "proxy", listed=[]) as proxy:
        assert [is_a_change(proxy, name) for name in names] == [True, False, True, False, False]


def test_endless_new_hosts_do_not_keep_a_cli_going(tmp_path):
    with serving(tmp_path / "proxy", listed=[]) as proxy:
        assert sum(is_a_change(proxy, f"host{number}.test") for number in range(250)) == 200
