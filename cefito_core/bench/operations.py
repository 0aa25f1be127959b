"""How many multiply-adds with the predictor's weights a search of every sequence takes.

Attention's own products, the norms and the activations are left out, and so is the work on the start
alone, which is done once.
"""

from __future__ import annotations

from cefito_core.settings import Settings


def published(settings: Settings, actions: int, steps: int, latent: int) -> int:
    """Each sequence alone: 2T + 1 tokens through every block, and the last through the head."""
    token = settings.blocks * _block(settings) * settings.width**2
    return int(actions**steps * ((2 * steps + 1) * token + settings.width * latent))


def shared(settings: Settings, actions: int, steps: int) -> int:
    """Our exact search: two tokens for each prefix, however many sequences begin with it."""
    looked_up = 2 * 3  # the first block's queries, keys and values depend only on action and position
    unread = _block(settings) - 2  # the last block needs only the action token's key and value
    head = 1  # as a square factor, where the latent is wider than the transformer
    per_prefix = 2 * settings.blocks * _block(settings) - looked_up - unread + head
    return per_prefix * settings.width**2 * sum(int(actions**step) for step in range(1, steps + 1))


def fewest(settings: Settings, actions: int, steps: int) -> int:
    """What remains for any search that computes each sequence's energy by dense products.

    The last action and its mask attend to the whole sequence, so from the first attention on no two
    sequences share them. This counts only their MLPs, whose activations keep the products from being
    merged. Attention's projections, the head and all shorter prefixes are taken as free, and so is the first
    MLP's first layer, whose input is a mixture of a few vectors that could be projected beforehand.
    """
    passes = 2 * settings.blocks - 1  # both tokens through each block, but only the mask through the last
    layers = 2 * passes - min(2, passes)
    return int(actions**steps * layers * settings.mlp_ratio * settings.width**2)


def _block(settings: Settings) -> int:
    """For one token, in units of width²: query, key, value, their mix and the MLP's two layers."""
    return 4 + 2 * settings.mlp_ratio
