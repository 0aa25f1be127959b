"""Which prefixes the softmax loss counts as wrong plans for a goal."""

from types import SimpleNamespace

import torch

from cefito_core.learning.sequence.objective import _rivals
from cefito_core.learning.sequence.splicing import UNKNOWN
from cefito_core.settings import Settings

SEQUENCES = ["ab", "ac", "ba", "cc"]  # the first is demonstrated; the last only pads the batch


def rivals(reached=None, **settings):
    """The wrong plans for the goal after both steps."""
    numbers = torch.tensor([["abc".index(skill) for skill in sequence] for sequence in SEQUENCES])
    batch = SimpleNamespace(
        actions=numbers[:1],
        negatives=numbers[None, 1:],
        counted=torch.tensor([[True, True, False]]),
        reached=torch.full((1, 4, 3), UNKNOWN) if reached is None else torch.tensor([reached]),
    )
    _, wrong = _rivals(batch, torch.zeros(1, 4, 3, 5), torch.zeros(1, 3, 5), Settings(**settings))
    prefixes = [sequence[:length] for sequence in SEQUENCES for length in range(3)]
    return sorted(prefix for prefix, is_wrong in zip(prefixes, wrong[0, 2], strict=True) if is_wrong)


def test_each_other_prefix_is_a_rival_once():
    assert rivals() == ["", "a", "ac", "b", "ba"]


def test_only_trained_lengths_are_rivals():
    assert rivals(min_steps=2, max_steps=2) == ["ac", "ba"]


def test_another_order_that_is_known_to_reach_the_goal_is_no_rival():
    assert rivals([[0, 1, 3], [0, 1, UNKNOWN], [0, 2, 3], [0, 4, 4]]) == ["", "a", "ac", "b"]
