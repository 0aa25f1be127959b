import numpy as np
import pytest
import torch

from cefito_core.learning.splicing import StepGraph


def graph(episodes, tasks=None):
    """Episodes are strings of states; each state is a corner of a simplex, seen with a little noise."""
    torch.manual_seed(0)
    steps = [
        (e[i], e[i + 1], number, i + 2 < len(e))
        for number, e in enumerate(episodes)
        for i in range(len(e) - 1)
    ]
    before, after = (
        torch.eye(26)[[ord(s[side]) - 97 for s in steps]] + 0.02 * torch.randn(len(steps), 26)
        for side in (0, 1)
    )
    task = torch.tensor([tasks[s[2]] if tasks else 0 for s in steps])
    made, rng = StepGraph(before, after, task, torch.tensor([s[3] for s in steps])), np.random.default_rng(0)
    walks = [made.walk(0, 3, rng) for _ in range(400)]
    return [steps[0][0] + "".join(steps[step][1] for step in walk) for walk in walks]


def test_episodes_are_joined_where_their_states_match():
    assert set(graph(["abc", "xbd", "de"])) == {"abc", "abde"}


def test_nothing_is_joined_without_a_common_state_or_across_tasks():
    assert set(graph(["abc", "xyz"])) == {"abc"}
    assert set(graph(["abc", "xbd"], tasks=[0, 1])) == {"abc"}


def test_half_of_the_walks_avoid_the_detour():
    # From b, going back to a is a detour; a roaming walk takes it one time in two.
    assert np.mean([walk.startswith("aba") for walk in graph(["abc", "ba"])]) == pytest.approx(0.25, abs=0.07)
