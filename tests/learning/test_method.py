"""Each part of the published method against a value worked out another way."""

import itertools
import math

import numpy as np
import pytest
import torch

from cefito_core.data.episodes import Episode, Frame, Step
from cefito_core.learning.encoders.reduction import Reduction
from cefito_core.learning.sequence import losses
from cefito_core.learning.sequence.classifier import TaskClassifier
from cefito_core.learning.sequence.episodes import task_actions
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.predictor import Predictor, energy, sinusoids
from cefito_core.learning.sequence.proposal import Proposal
from cefito_core.learning.sequence.reconstruction import Reconstruction
from cefito_core.recipe import load_settings
from cefito_core.settings import Settings

SMALL = Settings(width=16, heads=2, blocks=2, mlp_ratio=4, action_offsets=False)


@pytest.fixture
def predictor():
    torch.manual_seed(0)
    return Predictor(SMALL, 6, torch.randn(5, 7))


def test_the_predictor_equals_pytorchs_own_pre_norm_transformer(predictor):
    start, actions = torch.randn(3, 6), torch.tensor([[0, 4], [2, 2], [1, 3]])
    first, second = predictor.name_in(predictor.names[actions]).unbind(1)
    mask = predictor.mask.expand(3, -1)
    tokens = torch.stack([predictor.state_in(start), first, mask, second, mask], 1) + sinusoids(5, 16)
    for block in predictor.blocks:
        layer = torch.nn.TransformerEncoderLayer(16, 2, 64, 0.0, "gelu", batch_first=True, norm_first=True)
        layer.norm1, layer.norm2, layer.linear1, layer.linear2 = (
            block.norm,
            *(block.mlp[i] for i in (0, 1, 3)),
        )
        layer.self_attn.out_proj = block.mix
        layer.self_attn.in_proj_weight.data = torch.cat([block.query.weight, block.key_value.weight])
        layer.self_attn.in_proj_bias.data = torch.cat([block.query.bias, block.key_value.bias])
        tokens = layer(tokens, torch.nn.Transformer.generate_square_subsequent_mask(5))
    expected = predictor.head(predictor.norm(tokens))[:, [0, 2, 4]]
    torch.testing.assert_close(predictor(start, actions), expected, atol=1e-5, rtol=0)


def test_positions_are_sinusoids():
    assert sinusoids(4, 4)[3].tolist() == pytest.approx(
        [math.sin(3), math.cos(3), math.sin(0.03), math.cos(0.03)]
    )


def test_the_full_size_predictor_has_the_published_parameter_count():
    model = Model(load_settings("paper"), 1536, torch.zeros(133, 512), 18)
    assert sum(p.numel() for p in model.predictor.parameters()) / 1e6 == pytest.approx(8.5, abs=0.05)


def test_energy_is_the_mean_squared_difference():
    assert energy(torch.tensor([1.0, 2.0]), torch.tensor([4.0, 6.0])) == 12.5


def test_the_margin_counts_distinct_foreign_actions():
    positive, negatives = (
        torch.tensor([[0, 1, 2]]),
        torch.tensor([[[2, 1, 0], [0, 0, 5], [5, 5, 6], [0, 1, 7]]]),
    )
    assert losses.adaptive_margin(positive, negatives, 0.01, 0.1)[0].tolist() == pytest.approx(
        [0.01, 0.055, 0.1, 0.04]
    )
    # The reordering moves two of three positions: 0.05 + 0.1 · 0.7 · 2/3.
    assert losses.adaptive_margin(positive, negatives, 0.05, 0.15, 0.7)[0, 0] == pytest.approx(
        0.096667, abs=1e-6
    )


@pytest.mark.parametrize(("violated_only", "expected"), [(False, 0.35 / 3), (True, 0.35 / 2)])
def test_the_triplet_loss(violated_only, expected):
    negatives, real = torch.tensor([[0.3, 0.55, 0.9, 0.0]]), torch.tensor([[True, True, True, False]])
    term = losses.triplet_loss(torch.tensor([0.5]), negatives, torch.tensor(0.1), real, violated_only)
    assert term.total / term.size == pytest.approx(expected)


def test_the_softmax_loss():
    loss = losses.softmax_loss(torch.tensor(0.1), torch.tensor([0.2, 0.0]), torch.tensor([True, False]), 10)
    assert loss == pytest.approx(math.log(1 + math.exp(-1)))


def test_reconstruction_learns_because_each_slot_sees_its_state(predictor):
    """Random actions can be told only from the state that they led to."""
    head, codes = Reconstruction(16, 5), torch.randn(5, 6)
    optimizer = torch.optim.Adam([*predictor.parameters(), *head.parameters()], 0.01)
    for _ in range(100):
        actions = torch.randint(5, (64, 3))
        logits = head(predictor, torch.zeros(64, 6), codes[actions])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits.transpose(1, 2), actions).backward()
        optimizer.step()
    assert (logits.argmax(-1) == actions).float().mean() > 0.95


def test_the_classifier_is_a_four_layer_mlp_on_both_latents():
    classifier, start, goal = TaskClassifier(3, 8, 2), torch.randn(1, 3), torch.randn(1, 3)
    weights = [p.detach().numpy() for p in classifier.parameters()]
    values = np.hstack([start, goal])
    for layer in range(4):
        values = (np.maximum(values, 0) if layer else values) @ weights[2 * layer].T + weights[2 * layer + 1]
    assert len(weights) == 8
    np.testing.assert_allclose(classifier(start, goal).detach(), values, atol=1e-6)


def test_a_tasks_actions_are_those_it_used():
    def episode(task, actions):
        return Episode(task + actions, task, tuple(Step(a, Frame("x"), Frame("y"), 1) for a in actions))

    episodes = [episode("tea", "pb"), episode("egg", "bb"), episode("tea", "s")]
    assert task_actions(episodes) == {"egg": ("b",), "tea": ("b", "p", "s")}


def test_the_proposal_is_a_distribution_over_sequences():
    proposal, ends = Proposal(4, 8, 2), torch.randn(2, 1, 4)

    def probability(actions, stop):
        cost = proposal(*ends, torch.tensor([actions], dtype=torch.long), torch.tensor([len(actions)]))[0]
        return (-cost[: None if stop else -1].sum()).exp().item()

    finished = sum(probability(a, True) for n in range(3) for a in itertools.product(range(2), repeat=n))
    going_on = sum(probability(a, False) for a in itertools.product(range(2), repeat=3))
    assert finished + going_on == pytest.approx(1)


def test_without_pca_a_latent_is_layer_normalised():
    latent, _ = Reduction.layer_norm()(torch.tensor([[[1.0, 3.0, 1.0, 3.0]]]))
    assert latent[0].tolist() == pytest.approx([-1, 1, -1, 1], abs=1e-4)


def test_pca_keeps_the_data_and_flags_what_lies_outside_it():
    torch.manual_seed(0)
    samples = (torch.randn(400, 3) @ torch.randn(3, 24)).reshape(400, 4, 6)
    reduction = Reduction.fit(samples, 3)
    latent, inside = reduction(samples)
    assert latent.square().mean() == pytest.approx(1, abs=0.01)
    assert reduction(torch.randn(9, 4, 6))[1][:, 0].min() > 20 * inside[:, 0].max()
