"""The worlds' rules, recordings and test pairs, on which every published figure rests."""

import heapq

import numpy as np
import pytest

from cefito_core.data.table.reading import read_dataset
from cefito_core.worlds import DRAWN, make_world, recording
from cefito_core.worlds.world import meets


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def cheapest_cost(world, start, goal, costs):
    """Dijkstra's algorithm as textbooks give it."""
    queue, settled = [(0.0, start)], set()
    while queue:
        cost, state = heapq.heappop(queue)
        if meets(state, goal):
            return cost
        if state not in settled:
            settled.add(state)
            for skill in world.skills:
                if after := world.after(state, skill):
                    heapq.heappush(queue, (cost + costs.get(skill, 1), after))
    return None


@pytest.mark.parametrize("name", ["vials", "kitchen", "scene"])
def test_true_plans_work_and_are_the_cheapest(name, rng):
    world = make_world(name)
    for free in (0, 0, 0, 1, 2, 3):
        costs = {skill: rng.uniform(1, 5) for skill in world.skills}
        start, goal = world.random_state(rng), (None,) * free + world.random_state(rng)[free:]
        plan, best = world.cheapest_plan(start, goal, costs), cheapest_cost(world, start, goal, costs)
        assert (plan is None) == (best is None)
        if plan is not None:
            assert meets(world.run(start, plan), goal)
            assert sum(map(costs.get, plan)) == pytest.approx(best)


def ring_through(first, onward):
    trail = [first]
    while (cell := onward.get(trail[-1])) not in (None, first):
        trail.append(cell)
    return frozenset(trail) if cell else None


def test_the_tokens_plans_are_shortest_up_to_30_steps(rng):
    world = make_world("tokens")
    start = world.random_state(rng)
    for steps in (0, 7, 20, 30):
        goal = next(iter(world.states_apart(start, steps, rng, world.skills)))
        assert world.run(start, world.cheapest_plan(start, goal)) == goal
        # Every misplaced token moves, and of each ring of tokens one moves twice.
        onward = {a: b for a, b in zip(start, goal, strict=True) if a != b}
        assert steps == len(onward) + len({ring for cell in onward if (ring := ring_through(cell, onward))})


@pytest.mark.parametrize("name", DRAWN)
def test_a_skill_shows_in_the_picture_and_nothing_else_moves(name, rng):
    world = make_world(name)
    state = world.random_state(rng)
    layout = world.lay_out(state, rng)
    for _ in range(6):
        after = world.after(state, world.random_skill(state, rng))
        moved = world.lay_out(after, rng, layout)
        assert len(set(layout.values()) - set(moved.values())) <= 1
        assert len(set(moved.values()) - set(layout.values())) <= 1
        first, second = (
            world.draw(s, np.random.default_rng(1), at) for s, at in ((state, layout), (after, moved))
        )
        assert (np.abs(first.astype(int) - second).max(axis=2) > 20).sum() > 100
        state, layout = after, moved


@pytest.mark.parametrize("cameras", [1, 2])
def test_a_recording_is_a_dataset_whose_truth_tells_its_wrong_labels(tmp_path, cameras):
    world = make_world("vials")
    recording.write_dataset(recording.play(world, 4, 5, 0), tmp_path / "a", wrong_labels=0.3, cameras=cameras)
    dataset, truth = read_dataset(tmp_path / "a"), recording.read_truth(tmp_path / "a")
    assert dataset.cameras == ((), ("left", "right"))[cameras - 1]
    wrong = 0
    for episode in dataset.episodes:
        states, skills = truth.states[episode.name], truth.skills[episode.name]
        assert list(map(world.after, states, skills)) == states[1:]
        wrong += sum(step.action != skill for step, skill in zip(episode.steps, skills, strict=True))
    assert 2 <= wrong <= 10


def test_a_recording_can_be_cut_into_single_steps(tmp_path):
    world = make_world("vials")
    played = list(recording.play(world, 2, 3, 0))
    recording.write_dataset(played, tmp_path / "a")
    pieces = list(recording.replay(tmp_path / "a", 100, 1, 0))
    assert [piece.skills[0] for piece in pieces] == played[0].skills + played[1].skills
    assert pieces[4].states == played[1].states[1:3]
    assert np.abs(pieces[4].pictures[1].astype(int) - played[1].pictures[2]).mean() < 4


def test_rendered_cubes_stand_where_the_state_says(rng):
    world = make_world("cubes")

    def red_centre(*state):
        red, green, blue = world.draw(state, rng).astype(int).transpose(2, 0, 1)
        return np.argwhere((red > 2 * green) & (blue > green) & (red > 2 * blue)).mean(axis=0)

    low, left = red_centre("a", "b", "c", "d", "green")
    high, right = red_centre("purple", "b", "c", "d", "green")
    assert (low - high > 15, right - left > 100) == (True, True)
