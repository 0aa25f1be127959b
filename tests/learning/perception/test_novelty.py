import numpy as np
import torch

from cefito_core.learning.perception.novelty import fit_novelty
from cefito_core.learning.perception.ridge import fit_ridge


def test_a_new_mixture_of_known_looks_is_usual_and_a_new_patch_is_not():
    torch.manual_seed(0)
    looks, watched = torch.randn(6, 12, 12, 8), np.ones((12, 12), bool)
    watched[:, 6:] = False

    def frames(count):
        return torch.einsum("nk,khwc->nhwc", torch.randn(count, 6), looks) + 0.1 * torch.randn(
            count, 12, 12, 8
        )

    novelty, new = fit_novelty(frames(60), np.arange(60) // 3, watched), frames(3)
    new[1, 2:7, :5] += 3
    new[2, 2:7, 8:] += 3
    assert (novelty(new).amax(dim=(1, 2)) > 1).tolist() == [False, True, False]
    assert fit_novelty(frames(60), np.zeros(60, int), watched) is None


def test_a_ridge_is_not_credited_with_what_only_its_own_episode_shows():
    torch.manual_seed(0)
    episode = np.arange(80) // 4
    shown, background = episode % 2, torch.randn(20, 200)[episode]
    telling = background + 0.5 * torch.from_numpy(shown)[:, None]
    accuracies = [
        (fit_ridge(features, shown, episode).outputs.argmax(axis=1) == shown).mean()
        for features in (background, telling)
    ]
    assert accuracies[0] < 0.7 < 0.9 < accuracies[1]
