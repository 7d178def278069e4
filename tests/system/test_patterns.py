import copy
import pkgutil
import re
from importlib import import_module

import pytest

import sprint
from sprint.system.patterns import regex


def test_a_pattern_is_compiled_on_first_use():
    broken = regex("(")
    with pytest.raises(re.error):
        broken.search("")
    assert copy.copy(regex("a+", re.IGNORECASE)).sub("-", "bAab") == "b-b"


def test_every_pattern_of_a_module_compiles():
    names = (each.name for each in pkgutil.walk_packages(sprint.__path__, "sprint."))
    constants = (value for name in names for value in vars(import_module(name)).values())
    patterns = [value for value in constants if type(value) is type(regex(""))]
    assert len(patterns) > 100
    assert all(pattern.groups >= 0 for pattern in patterns)
