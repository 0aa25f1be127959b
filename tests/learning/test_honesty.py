"""A sequence model in a world of thousands of states, and one that learned nothing."""

import numpy as np
import pytest
import torch

from cefito_core import Observation, Planner
from cefito_core.bundle.calibration import Calibration, Experience
from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import read_dataset
from cefito_core.learning.fitting.processes import Processes
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.sequence.states import merge_looks
from cefito_core.learning.sequence.training import train_sequence
from cefito_core.planning.plan import Candidate
from cefito_core.planning.sequence import honesty
from cefito_core.planning.sequence.places import DetailedObservation
from cefito_core.recipe import load_settings
from tests import toy

SWITCHES = 12
SMALL = ["text_encoder=random", "width=32", "heads=2", "blocks=1", "state_size=16", "beam_width=8"]


def seen(state, rng):
    return (state + 0.03 * rng.normal(size=SWITCHES)).astype(np.float32)


def train(folder, *settings, steps=None, mislabel=False):
    """On episodes that each flip five switches."""
    rng, rows = np.random.default_rng(0), [("episode", "action", "recording", "start", "end")]
    for episode in range(60):
        states = [rng.integers(2, size=SWITCHES)]
        for step, switch in enumerate(rng.permutation(SWITCHES)[:5]):
            states.append(states[-1] ^ (np.arange(SWITCHES) == switch))
            named = rng.integers(SWITCHES) if mislabel else switch
            rows.append((episode, f"flip {named}", f"{episode}.npy", step, step + 1))
        np.save(folder / f"{episode}.npy", [seen(state, rng) for state in states])
    dataset = read_dataset(toy._write_rows(folder, rows))
    chosen, cpu = load_settings("robot", [*SMALL, *settings], steps), Processes(torch.device("cpu"))
    trained = train_sequence(dataset, split_episodes(dataset, 0), chosen, cpu, folder / "run")
    return Planner(trained.manifest, TorchGraphs(trained.model, trained.encoder))


def test_states_that_training_never_showed_get_no_confident_plan(tmp_path):
    planner, rng = train(tmp_path, "epochs=12", "learning_rate=0.005"), np.random.default_rng(1)
    assert not planner.manifest.verdict.usable
    assert "--recipe facts" in planner.manifest.verdict.record_next[0]
    pairs = rng.integers(2, size=(20, 2, SWITCHES))
    best = [planner.rank(seen(start, rng), seen(goal, rng))[0][0] for start, goal in pairs]
    assert sum(plan.confidence >= 0.5 for plan in best) <= 1


def test_a_bundle_that_learned_nothing_refuses(tmp_path):
    planner, rng = train(tmp_path, "epochs=1", steps=2, mislabel=True), np.random.default_rng(1)
    plan = planner.plan(seen(0, rng), seen(1, rng), min_confidence=0)
    assert (plan.status, plan.cause) == ("uncertain", "unusable")


def test_untrained_networks_end_no_lower_than_the_best_baseline(tmp_path):
    """A flip either way is no linear function of the change, so it takes the nearest neighbour."""
    planner = train(tmp_path, "epochs=1", "learning_rate=1e-9", steps=1)
    assert planner.manifest.validation["success_rate"] == 100


class Distances:
    """Stands for the graph `recall`."""

    def __init__(self, *distances):
        self.distances = np.array(distances)

    def run(self, *_):
        return self.distances, None


@pytest.mark.parametrize(
    ("distances", "skills", "status", "cause", "words"),
    [
        ((0, 0, 0.05, 9, 1), [], "goal_reached", "", ""),
        ((0, 0, 0.5, 9, 0), [], "goal_reached", "", ""),
        ((0, 0, 1, 1, -1), ["open"], "uncertain", "unreachable", "No recorded steps"),
        ((0, 0, 0.5, 0, 1), [], "uncertain", "unreachable", "Start and goal differ"),
        ((1, 1, 0.05, 0.05, 0), [], "goal_reached", "", ""),
        ((1, 0, 0.05, 9, 0), [], "uncertain", "unseen", "state of the start,"),
        ((0, 0, 1, 1, 1), ["open"], "planned", "", ""),
        ((0, 1, 1, 1, 1), ["open"], "uncertain", "unseen", "state of the goal,"),
        ((0, 0, 1, 1, 1), ["open", "pour"], "uncertain", "seldom", "'pour', which training showed only 2"),
    ],
)
def test_the_decision(distances, skills, status, cause, words):
    known = Experience(
        same_state=0.1, same_latent=0.1, reached_confidence=0.9, unseen_confidence=0.2, seldom={"pour": 2}
    )
    calibration = Calibration(energy_weight=1, confidence=(0, 0, 0, 5), experience=known)
    scene = Observation(np.zeros(3, np.float32), True)
    ends = honesty.recall(calibration, Distances(*distances), scene, scene)
    sure = honesty.plan_confidence(calibration, honesty.Scored(0, (), 0, 0, 0), skills, ends)
    plan = honesty.decide(calibration, scene, scene, ends, [Candidate("", skills, 0, 0, sure)], True, 0.5)
    assert (plan.status, plan.cause) == (status, cause)
    assert words in plan.reason


@pytest.mark.parametrize(
    ("start", "goal", "same"), [(0.3, 0.9, True), (0.3, 1.1, False), (-0.6, 0.6, False), (2.0, 2.3, True)]
)
def test_two_pictures_of_one_state_agree_and_are_both_usual_or_both_not(start, goal, same):
    known = Experience(same_state=0.1, same_latent=0.1, reached_confidence=0.9)
    blank = np.zeros((1, 1), np.float32)
    ends = (DetailedObservation(blank[0], True, details=blank + x, usual=blank) for x in (start, goal))
    found = honesty.recall(Calibration(energy_weight=1, experience=known), Distances(0, 0, 0, 0, 0), *ends)
    assert (found.same, bool(found.unexplained)) == (same, not same)


def test_a_chain_of_like_looks_never_joins_the_two_ends_of_a_step():
    stepped = torch.zeros(4, 4, dtype=torch.bool)
    stepped[0, 2] = stepped[2, 0] = True
    assert merge_looks([(0, 1), (2, 3), (1, 3)], stepped).tolist() == [0, 0, 2, 2]
