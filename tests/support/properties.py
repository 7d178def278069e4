"""Settings and strategies for the property tests."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

# No result may depend on chance, on an earlier run or on the speed of the machine.
PROFILE = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)

TRIES_ALL = bool(os.environ.get("SPRINT_TEST_ALL_EXAMPLES"))  # noxfile.py sets it for the sweeps


def examples(number, quick=None):
    """Decorates a property test, to try this many examples, or `quick` of them in a quick run."""
    return settings(PROFILE, max_examples=quick if quick and not TRIES_ALL else number)


def one_of(*values):
    return st.sampled_from(values)


@st.composite
def cron_fields(draw, low, high):
    """One field of a cron expression, in any of its forms."""
    first, last = sorted(draw(st.integers(low, high)) for _ in range(2))
    step = draw(st.integers(1, 9))
    ranges = (f"{low}-{high}", f"{first}-{last}", f"{first}-{last}/{step}")
    return draw(one_of("*", "*", f"*/{step}", f"{first}", f"{first},{last}", *ranges))


def cron_texts(*fields):
    return st.tuples(*fields).map(" ".join)
