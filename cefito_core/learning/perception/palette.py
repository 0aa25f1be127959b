"""The colours that belong in the picture, and how far from them a patch may be."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cefito_core.learning.perception.cell import Cell
from cefito_core.learning.perception.steps import Flags, Steps, at_most
from cefito_core.perception.palette import (
    FINE,
    NOBODY,
    Colours,
    Owners,
    Palette,
    colours_of,
    owners_of,
    unlikeness,
)

_LOCAL, _CARRIED, _ROAMING = 8, 24, 64  # colours of each pixel, of each kind, and of what moves about
_FITTED_FRAMES, _CHECKED_FRAMES = 150, 50
_MOST_PIXELS = 10_000
_LIMITS = 0.08 * 1.3 ** np.arange(12)
_FALSE_ALARMS = 0.03  # the share of other episodes' frames that may seem strange at the next lower limit


def fit_palette(pictures: NDArray[np.uint8], steps: Steps, cell: Cell) -> Palette:
    """pictures: [frames, rows, columns, 3], as `shrunk` gives them."""
    found, reaches = cell.objects.found if cell.objects else (), [kind.reach for kind in cell.scene.kinds]
    fixed, workspace = (
        _fixtures_pixels(pictures, steps, cell),
        np.kron(cell.workspace, np.ones((FINE, FINE), bool)),
    )

    def shown(chosen: Flags, most: int) -> tuple[Colours, Owners]:
        frames = at_most(np.flatnonzero(chosen), most)
        owners = [owners_of([kind.peaks[frame] for kind in found], reaches, fixed.shape) for frame in frames]
        return colours_of(pictures[frames]), np.array(owners)

    checked, level = steps.frame_episode % 4 == 1, 0
    if checked.any():
        trial = _palette(*shown(~checked, _FITTED_FRAMES), fixed, len(found))
        alarms = frames = list(zip(*shown(checked, _CHECKED_FRAMES), strict=True))
        while len(alarms) > _FALSE_ALARMS * len(frames) and level < len(_LIMITS) - 1:
            alarms = [
                one for one in alarms if replace(trial, limit=_LIMITS[level]).strange(*one)[workspace].any()
            ]
            level += 1
    palette = _palette(*shown(np.ones_like(checked), _FITTED_FRAMES), fixed, len(found))
    return replace(palette, limit=float(_LIMITS[level]))


def _fixtures_pixels(pictures: NDArray[np.uint8], steps: Steps, cell: Cell) -> Flags:
    """Those that often change when some fixture does."""
    fixed = np.zeros(pictures.shape[1:3], bool)
    for fixture in cell.fixtures:
        own = at_most(np.flatnonzero(fixture.changes(steps)), 12)
        before, after = (colours_of(pictures[end[own]]) for end in (steps.before, steps.after))
        fixed |= (np.abs(after - before).max(axis=3) > _LIMITS[0] / 2).sum(axis=0) > 0.45 * len(own)
    return np.asarray(ndimage.binary_dilation(fixed))


def _palette(colours: Colours, owners: Owners, fixed: Flags, kinds: int) -> Palette:
    """colours: [frames, rows, columns, 3]. owners: [frames, rows, columns]."""
    bare = owners == NOBODY
    bare |= ~bare.any(axis=0)
    middle = np.sort(np.where(bare[..., None], colours, np.inf), axis=0)
    local = [np.take_along_axis(middle, bare.sum(axis=0)[None, ..., None] // 2, axis=0)[0]]
    off = unlikeness(colours, local[0])
    changed = np.array([ndimage.binary_erosion(frame, np.ones((3, 3))) for frame in off > _LIMITS[0]])
    roaming, off = changed & (owners == NOBODY) & ~fixed, off * bare
    while len(local) < _LOCAL:
        local.append(np.take_along_axis(colours, off.argmax(axis=0)[None, ..., None], axis=0)[0])
        np.minimum(off, unlikeness(colours, local[-1]), out=off)
    carried = np.array([_spanning(colours[changed & (owners == kind)], _CARRIED) for kind in range(kinds)])
    return Palette(
        np.stack(local, axis=2).astype(np.float16),
        _spanning(colours[roaming], _ROAMING),
        roaming.sum(axis=0) > 1,
        carried.reshape(kinds, _CARRIED, 3),
        _LIMITS[0],
    )


def _spanning(colours: Colours, count: int) -> Colours:
    """`count` of `colours` [n, 3], each like the most of those that are left. Rare ones are left out."""
    colours = colours[at_most(np.arange(len(colours)), _MOST_PIXELS)]
    offers = colours[at_most(np.arange(len(colours)), 200)]
    alike = unlikeness(colours, offers[:, None]) < _LIMITS[0] / 2
    chosen = np.full((count, 3), 99, np.float32)  # like no colour
    for row in chosen:
        support = alike.sum(axis=1)
        if support.max(initial=0) <= 0.003 * len(colours):
            break
        row[:], alike = offers[support.argmax()], alike[:, ~alike[support.argmax()]]
    return chosen
