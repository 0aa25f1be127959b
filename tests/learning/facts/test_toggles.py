"""Telling a switch from a part of the picture that merely changes now and then."""

import numpy as np
import pytest
import torch

from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.steps import Recorded, Steps
from cefito_core.learning.facts.toggles import find_toggles


@pytest.mark.parametrize(("by_itself", "found"), [(0.0, [["press"]]), (0.01, [["press"]]), (0.1, [])])
def test_a_rare_skill_is_no_switch_for_what_flips_far_more_often_by_itself(by_itself, found):
    rng = np.random.default_rng(0)
    skills = ["press" if step % 125 == 0 else f"skill {rng.integers(20)}" for step in range(3000)]
    flips = [skill == "press" or rng.random() < by_itself for skill in skills]
    seen = 0.05 * rng.standard_normal((3001, 12)).astype(np.float32)
    seen[1:, 0] += np.cumsum(flips) % 2
    steps = Steps.of([Recorded("one", n, skill, n, n + 1, False, False) for n, skill in enumerate(skills)])
    grids = Grids(torch.tensor(seen)[:, None, None, None], *torch.zeros(2, 3001, dtype=torch.int64))
    toggles = find_toggles(grids, steps)
    assert [[steps.skills[skill] for skill in toggle.skills] for toggle in toggles] == found
