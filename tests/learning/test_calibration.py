"""What is fitted on validation episodes, on made-up trials whose right answer is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from cefito_core.bundle.calibration import Experience
from cefito_core.bundle.confidence import confidence
from cefito_core.data.episodes import Episode, Frame, Step
from cefito_core.learning.encoders.layers import clearly_best, held_out_hits
from cefito_core.learning.sequence import calibration, noise
from cefito_core.learning.sequence.answers import Answer, fit_answers, held_out_confidence, settle
from cefito_core.learning.sequence.batches import Demonstrations
from cefito_core.learning.sequence.probes import Cases, fit_probes
from cefito_core.learning.sequence.threshold import choose_threshold
from cefito_core.learning.sequence.verdict import give_verdict
from cefito_core.settings import Settings

BLANK = Experience(same_state=0.1, same_latent=0.1, reached_confidence=1)


def trials(true_energy):
    torch.manual_seed(0)
    energy = torch.tensor([true_energy, 1.0, 1.0, 0.0]) * (0.5 + torch.rand(500, 4))
    counted = torch.tensor([True, True, True, False]).expand(500, -1)
    return calibration._Trials(energy, torch.rand(500, 4), torch.full((500, 4), 3), counted)


def test_true_plans_pay_two_and_a_half_nats_up_to_a_limit():
    assert calibration._fit_energy_weight(trials(0.25)) == pytest.approx(10, rel=0.05)
    assert calibration._fit_energy_weight(trials(0.001)) == 32


def test_confidence_tells_true_plans_from_near_misses_and_is_even_where_it_cannot():
    weights = calibration._fit_confidence(trials(0.1))
    assert confidence(weights, 0.1, 0.5, 3) > 0.95
    assert confidence(weights, 1.0, 0.5, 3) < 0.05
    assert confidence(calibration._fit_confidence(trials(1.0)), 1.0, 0.5, 3) == pytest.approx(0.5, abs=0.05)


def test_the_limits_pass_validation_frames_and_little_more():
    limits = calibration._limits(torch.linspace(1, 2, 101)[:, None] * torch.tensor([1, 10, 0]))
    assert limits == pytest.approx((2.725, 27.25, 0.01), abs=1e-3)


def answers(count, right, fit=0.99, steps=2, unseen=False, shown=None):
    return [Answer(shown, ("a",) * steps, fit, unseen, right)] * count


def test_confidence_falls_to_what_the_searchs_own_answers_earned():
    own = answers(100, True) + answers(30, True, steps=7) + answers(70, False, steps=7)
    fitted = fit_answers(BLANK, own, cap_unseen=True)
    assert fitted.confidence(0.99, "aa", False) > 0.9
    assert fitted.confidence(0.99, "a" * 7, False) == pytest.approx(0.3, abs=0.05)
    assert fitted.confidence(0.2, "aa", False) <= 0.2


def test_only_far_pairs_earn_confidence_in_unseen_states():
    near, far = (answers(50, True, unseen=True, shown=("b",) * length) for length in (2, 6))
    assert fit_answers(BLANK, near, cap_unseen=True).confidence(0.99, "aa", True) == 0
    assert fit_answers(BLANK, near + far, cap_unseen=True).confidence(0.99, "aa", True) > 0.9
    assert fit_answers(BLANK, near, cap_unseen=False).confidence(0.99, "aa", True) > 0.9


def test_unconfirmed_answers_are_believed_only_as_far_as_confirmed_ones_vouch_for_them():
    unconfirmed = answers(20, None, fit=0.7) + answers(20, None, fit=0.9)
    assert not any(answer.right for answer in settle(unconfirmed, 0.5))
    # One right plan in five leaves the recorded steps, so 40 confirmed ones stand for 10 others.
    settled = settle(unconfirmed + answers(40, True, steps=1), 0.2)
    assert [answer.fit for answer in settled[:40] if answer.right] == [0.9] * 10
    settled = [replace(answer, shown=("a",)) for answer in settled]
    verdict, _ = give_verdict(settled, [1.0] * 80, BLANK, 0.5, None)
    assert "confirm 40 of those. Another 10 count as right" in verdict.summary


def test_an_episode_does_not_vouch_for_its_own_answers():
    lucky = [replace(answer, episode="lucky") for answer in answers(60, True, steps=7)]
    others = [replace(answer, episode=str(n)) for n, answer in enumerate(answers(20, False, steps=7))]
    assert fit_answers(BLANK, lucky + others, False).confidence(0.99, "a" * 7, False) > 0.7
    assert max(held_out_confidence(BLANK, lucky + others, False)[:60]) < 0.2


def judged(*groups, lowest=0.5, joined=0):
    """Windows, as (confidence, right ones, wrong ones), and `joined` pairs that are all right and sure."""
    asked = answers(joined, True)
    for sure, right, wrong in groups:
        asked += answers(right, True, sure, shown=("a",)) + answers(wrong, False, sure, shown=("a",))
    sure = [answer.fit for answer in asked]
    threshold = choose_threshold(asked, sure, lowest)
    return threshold, give_verdict(asked, sure, BLANK, lowest, threshold)[0].usable


def test_the_threshold_rises_until_nine_answers_in_ten_are_confirmed():
    assert judged((0.6, 50, 0), (0.9, 50, 2)) == (0.5, True)
    assert judged((0.6, 20, 20), (0.8, 30, 1), (0.9, 30, 0)) == (0.8, True)
    assert judged((0.6, 20, 20), (0.8, 30, 1), (0.9, 30, 0), lowest=0.85) == (0.85, True)


def test_without_such_a_threshold_the_bundle_is_not_usable():
    assert judged((0.6, 20, 20), (0.9, 60, 20)) == (None, False)
    assert judged((0.6, 20, 20), (0.9, 8, 0)) == (None, False)  # too few to tell from luck
    assert judged((0.9, 30, 10), joined=300) == (None, False)
    assert judged((0.6, 0, 200), (0.9, 15, 0), lowest=0.9) == (0.9, False)  # honest, and of no use


def test_a_lucky_run_among_the_surest_answers_sets_no_threshold():
    assert judged((0.9, 14, 0)) == (0.5, True)
    assert judged((0.6, 15, 20), (0.9, 14, 0)) == (None, False)


def demonstrations(steps, size, signal, seed):
    """Latents of noise, in which the first value after a step shows the skill."""
    rng = np.random.default_rng(seed)
    skills, latents = rng.integers(2, size=steps), rng.standard_normal((2 * steps, 1, size), np.float32)
    latents[1::2, 0, 0] = signal * (2 * skills - 1 + 0.1 * rng.normal(size=steps))
    frames = [Frame("x", row) for row in range(2 * steps)]
    episodes = [
        Episode("", "t", (Step("ab"[s], *frames[2 * i : 2 * i + 2], 1),)) for i, s in enumerate(skills)
    ]
    rows = {frame: row for row, frame in enumerate(frames)}
    return Demonstrations(episodes, torch.tensor(latents), rows, ["a", "b"], {"t": ["a", "b"]}, Settings())


def chosen(steps, size, signal, **settings):
    parts = demonstrations(steps, size, signal, 0), demonstrations(200, size, signal, 1)
    settings = noise.choose_noise(Settings(**settings), *parts)
    return settings.latent_noise, settings.latent_blend


def test_a_faint_clean_signal_gets_little_noise_and_scarce_noisy_data_much():
    assert chosen(2000, 4, 0.3) == (0.2, 0.1)
    assert chosen(60, 40, 0.0) == (1.5, 0.5)
    assert chosen(60, 40, 0.0, latent_noise=0.4) == (0.4, 0.2)


def test_the_noise_estimate_looks_at_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(noise, "_MAX_VALUES", 3000)
    monkeypatch.setattr(noise, "_MAX_WIDTH", 16)
    assert sum(part.numel() for part in noise._probe_data(demonstrations(2000, 4, 0.3, 0))) == 3000
    assert chosen(2000, 4, 0.3)[0] == 0.2
    assert chosen(60, 40, 0.0)[0] == 1.5


def test_the_layer_probe_holds_out_whole_episodes():
    torch.manual_seed(0)
    episode, values = torch.arange(60) // 6, torch.randn(60, 200)
    skill = torch.arange(60) % 3
    telling = values + 5 * torch.eye(200)[skill]
    assert held_out_hits(telling @ telling.T / 200, skill, episode, 0.3).mean() > 0.9
    # Features that tell only the episode, whose steps all have one skill, teach nothing about another.
    memorable = 0.1 * values + 5 * torch.eye(200)[episode]
    assert held_out_hits(memorable @ memorable.T / 25, episode % 3, episode, 0.3).mean() < 0.5


def test_the_default_layer_stays_unless_another_is_clearly_better():
    def hits(count):
        return (torch.arange(200) < count).float()

    assert clearly_best({(0.6, None): hits(100), (0.8, 7): hits(105)}) == (0.6, None)
    assert clearly_best({(0.6, None): hits(100), (0.8, 7): hits(112)}) == (0.8, 7)


def test_both_baselines_name_the_skills_that_the_goal_shows():
    def cases(seed):
        torch.manual_seed(seed)
        skills = torch.column_stack([torch.randint(3, (150,)), 2 + torch.randint(2, (150,)), torch.ones(150)])
        start = 0.1 * torch.randn(150, 8)
        return Cases(start, start + torch.eye(4)[skills[:, :2].long()].flatten(1), skills.long())

    val = cases(1)
    for probe in fit_probes(cases(0), val, 4).values():
        cost = probe(val.start, val.goal, 4)
        assert torch.equal(cost.argmin(dim=-1), val.skills)
        assert cost.min() >= 0
