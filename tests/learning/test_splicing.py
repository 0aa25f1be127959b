import numpy as np
import pytest
import torch

from cefito_core.learning.sequence.splicing import UNKNOWN, StepGraph


def make_graph(episodes, tasks=None):
    """Episodes are strings of states; each state is a corner of a simplex, seen with a little noise.

    An action is the number of the state that it leads to.
    """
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
    action = torch.tensor([ord(s[1]) - 97 for s in steps])
    return StepGraph(before, after, action, task, torch.tensor([s[3] for s in steps])), steps


def walks(episodes, tasks=None):
    (made, steps), rng = make_graph(episodes, tasks), np.random.default_rng(0)
    paths = [made.walk(0, 3, rng) for _ in range(400)]
    return [steps[0][0] + "".join(steps[step][1] for step in walk) for walk in paths]


def test_episodes_are_joined_where_their_states_match():
    assert set(walks(["abc", "xbd", "de"])) == {"abc", "abde"}


def test_nothing_is_joined_without_a_common_state_or_across_tasks():
    assert set(walks(["abc", "xyz"])) == {"abc"}
    assert set(walks(["abc", "xbd"], tasks=[0, 1])) == {"abc"}


def test_half_of_the_walks_avoid_the_detour():
    # From b, going back to a is a detour; a roaming walk takes it one time in two.
    assert np.mean([walk.startswith("aba") for walk in walks(["abc", "ba"])]) == pytest.approx(0.25, abs=0.07)


def test_following_recorded_steps_tells_which_sequences_meet():
    made, _ = make_graph(["abd", "acd"])
    by_b, by_c, unseen = made.follow(torch.tensor([0]), torch.tensor([[[1, 3], [2, 3], [3, 3]]]))[0].tolist()
    assert by_b[1] != by_c[1]
    assert by_b[2] == by_c[2] != UNKNOWN
    assert unseen == [by_b[0], UNKNOWN, UNKNOWN]
