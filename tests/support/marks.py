"""Marks for the cases of a parametrized test."""

import pytest


def slow(*values):
    """A case that the quick run leaves out, since another case takes much the same path."""
    return pytest.param(*values, marks=pytest.mark.slow)
