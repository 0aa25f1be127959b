"""The colours that belong in the picture, and how far from them a patch may be."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cefito_core.learning.perception.cell import Cell
from cefito_core.learning.perception.steps import Flags, Steps, at_most
from cefito_core.perception.palette import FINE, Colours, Palette, colours_of, owners_of, solid, unlikeness

_LOCAL, _CARRIED, _ROAMING = 8, 24, 64  # colours of each pixel, of each kind, and of what moves about
_FITTED_FRAMES, _CHECKED_FRAMES, _LOOK_FRAMES = 150, 50, 20
_MOST_PIXELS = 10_000
_LIMITS = 0.08 * 1.3 ** np.arange(12)
_VARIED = 0.04  # of the pixels of a fixture
_FALSE_ALARMS = 0.03  # the share of other episodes' frames that may seem strange at the next lower limit


def fit_palette(pictures: NDArray[np.uint8], steps: Steps, cell: Cell) -> Palette:
    """pictures: [frames, rows, columns, 3], as `shrunk` gives them."""
    found, reaches = cell.objects.found if cell.objects else (), [kind.reach for kind in cell.scene.kinds]
    fixed, workspace = _fixtures_pixels(pictures, steps, cell), _in_pixels(cell.workspace)

    def shown(chosen: Flags, most: int) -> tuple[Colours, Flags]:
        frames = at_most(np.flatnonzero(chosen), most)
        owners = [owners_of([kind.peaks[frame] for kind in found], reaches, fixed.shape) for frame in frames]
        return colours_of(pictures[frames]), np.array(owners)

    varied, users = np.zeros_like(fixed), np.sum([fixture.cells for fixture in cell.fixtures], axis=0)
    for fixture in cell.fixtures:
        own, alone = (
            _in_pixels(cells.reshape(cell.workspace.shape))
            for cells in (fixture.cells, fixture.cells & (users == 1))
        )
        looks = (shown(fixture.shown == look, _LOOK_FRAMES) for look in range(fixture.shown.max() + 1))
        if any(_varying(*frames, alone) > _VARIED * alone.sum() for frames in looks):
            varied |= ndimage.binary_dilation(own, iterations=2 * FINE)

    checked, level = steps.frame_episode % 4 == 1, 0
    if checked.any():
        trial = _palette(*shown(~checked, _FITTED_FRAMES), fixed, varied)
        alarms = frames = list(zip(*shown(checked, _CHECKED_FRAMES), strict=True))
        while len(alarms) > _FALSE_ALARMS * len(frames) and level < len(_LIMITS) - 1:
            trial = replace(trial, limit=_LIMITS[level])
            alarms, level = [one for one in alarms if trial.strange(*one)[workspace].any()], level + 1
    palette = _palette(*shown(np.ones_like(checked), _FITTED_FRAMES), fixed, varied)
    return replace(palette, limit=float(_LIMITS[level]))


def _in_pixels(cells: Flags) -> Flags:
    return cells.repeat(FINE, axis=0).repeat(FINE, axis=1)


def _varying(colours: Colours, owners: Flags, pixels: Flags) -> float:
    """How many of `pixels` lie in a patch unlike the look's median, in most frames that show the look."""
    unusual = (unlikeness(colours, np.median(colours, axis=0)) > _LIMITS[0]) & ~owners.any(axis=1)
    return float(np.median([(solid(frame) & pixels).sum() for frame in unusual]))


def _fixtures_pixels(pictures: NDArray[np.uint8], steps: Steps, cell: Cell) -> Flags:
    """Those that often change when some fixture does."""
    fixed = np.zeros(pictures.shape[1:3], bool)
    for fixture in cell.fixtures:
        own = at_most(np.flatnonzero(fixture.changes(steps)), 12)
        before, after = (colours_of(pictures[end[own]]) for end in (steps.before, steps.after))
        fixed |= (np.abs(after - before).max(axis=3) > _LIMITS[0] / 2).sum(axis=0) > 0.45 * len(own)
    return np.asarray(ndimage.binary_dilation(fixed))


def _palette(colours: Colours, owners: Flags, fixed: Flags, varied: Flags) -> Palette:
    """colours: [frames, rows, columns, 3]. owners: [frames, kinds, rows, columns]."""
    claims = owners.sum(axis=1, dtype=np.uint8)
    bare = (claims == 0) | claims.all(axis=0)
    middle = np.sort(np.where(bare[..., None], colours, np.inf), axis=0)
    local = [np.take_along_axis(middle, bare.sum(axis=0)[None, ..., None] // 2, axis=0)[0]]
    off = unlikeness(colours, local[0])
    changed = np.array([ndimage.binary_erosion(frame, np.ones((3, 3))) for frame in off > _LIMITS[0]])
    roaming, off = changed & (claims == 0) & ~fixed & ~varied, off * bare
    while len(local) < _LOCAL:
        local.append(np.take_along_axis(colours, off.argmax(axis=0)[None, ..., None], axis=0)[0])
        np.minimum(off, unlikeness(colours, local[-1]), out=off)
    carried = [_spanning(colours[changed & (claims == 1) & own], _CARRIED) for own in owners.swapaxes(0, 1)]
    return Palette(
        np.stack(local, axis=2).astype(np.float16),
        _spanning(colours[roaming], _ROAMING),
        _with_edges(roaming.sum(axis=0) > 1),
        np.reshape(carried, (-1, _CARRIED, 3)).astype(np.float32),
        varied,
        _LIMITS[0],
    )


def _with_edges(home: Flags) -> Flags:
    """An arm that comes in over an edge of the picture may cross it anywhere."""
    edges = [edge for edge in (home[:3], home[-3:], home[:, :3], home[:, -3:]) if edge.any()]
    for edge in edges:
        edge[:] = True
    return home


def _spanning(colours: Colours, count: int) -> Colours:
    """`count` of `colours` [n, 3], each like the most of those that are left. Rare ones are left out."""
    colours = colours[at_most(np.arange(len(colours)), _MOST_PIXELS)]
    offers = colours[at_most(np.arange(len(colours)), 200)]
    alike = unlikeness(colours, offers[:, None]) < _LIMITS[0] / 2
    chosen = np.full((count, 3), (99, 0, 0), np.float32)  # like no colour
    for row in chosen:
        support = alike.sum(axis=1)
        if support.max(initial=0) <= 0.003 * len(colours):
            break
        row[:], alike = offers[support.argmax()], alike[:, ~alike[support.argmax()]]
    return chosen
