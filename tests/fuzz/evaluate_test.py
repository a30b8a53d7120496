"""The ranges that judge random kernels must not rule out a right answer."""

import itertools

import numpy as np
import pytest

from tests.fuzz.evaluate import OPERATIONS
from tests.fuzz.ranges import exactly, widened

_SPECIAL = np.array([0, 1, -1, 2, -2, 0.5, -0.5, np.inf, -np.inf, np.nan], np.float32)


@pytest.mark.parametrize(
    ("name", "function"),
    [("+", np.add), ("*", np.multiply), ("/", np.divide), ("**", np.power), ("==", np.equal)],
)
def test_ranges_around_special_values_allow_the_result_at_their_centres(name, function):
    def around(values, ulps):
        return widened(exactly(values), ulps * np.spacing(np.abs(values)))

    a, b = np.meshgrid(_SPECIAL, _SPECIAL)
    for a_ulps, b_ulps in itertools.product((0, 8), repeat=2):
        with np.errstate(all="ignore"):
            allowed, truth = OPERATIONS[name](around(a, a_ulps), around(b, b_ulps)), function(a, b)
        within = (allowed.low <= truth) & (truth <= allowed.high)
        ruled_out = ~(within | allowed.unknown | (np.isnan(truth) & np.isnan(allowed.low)))
        assert list(zip(a[ruled_out], b[ruled_out], strict=True)) == []


def test_a_half_power_of_minus_infinity_is_that_of_c():
    with np.errstate(all="ignore"):
        allowed = OPERATIONS["**"](exactly(np.full(2, -np.inf)), exactly(np.array([0.5])))
    assert allowed.low.tolist() == [np.inf, np.inf]
