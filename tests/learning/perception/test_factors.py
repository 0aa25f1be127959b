import numpy as np
import pytest

from cefito_core.learning.perception.factors import remainder
from cefito_core.learning.perception.steps import Recorded, Steps

# Each frame is (locked, open), and each step flips one of the two.
FLIPS = np.random.default_rng(0).integers(2, size=200)
LOCKED, OPEN = (np.cumsum([0, *(which == FLIPS)]) % 2 for which in (0, 1))
STEPS = Steps.of(
    [
        Recorded("one", "", n, ("turn", "slide")[which], str(n), str(n + 1), False, False)
        for n, which in enumerate(FLIPS)
    ]
)


def rest(shown, *others):
    return remainder(shown, LOCKED, FLIPS == 0, others, STEPS)


def test_a_handle_that_shows_lock_and_drawer_is_left_with_the_drawer():
    assert rest(2 * OPEN + LOCKED).tolist() == OPEN.tolist()


def test_what_two_other_fixtures_show_is_left_with_nothing():
    assert not rest(LOCKED * (1 + OPEN), OPEN).any()


@pytest.mark.parametrize("shown", [LOCKED * (1 + OPEN), OPEN * (1 + LOCKED)])
def test_nothing_is_taken_out_that_would_be_lost(shown):
    assert rest(shown) is None
