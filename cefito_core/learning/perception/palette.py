"""The colours that belong in the picture, and how far from them a patch may be."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cefito_core.learning.perception.cell import Cell
from cefito_core.learning.perception.steps import Flags, Steps, at_most
from cefito_core.perception.palette import FINE, Colours, Palette, around, colours_of, solid, unlikeness

_LOCAL, _SHARED = 8, 96  # colours of each pixel's own, and of each list for the whole picture
_FITTED_FRAMES, _CHECKED_FRAMES = 120, 60
_MOST_PIXELS = 20_000
_LEAST_LIMIT = 0.1
_TOLERANCE = 1.3  # times what the strangest frames of other episodes reach


def fit_palette(pictures: NDArray[np.uint8], steps: Steps, cell: Cell) -> Palette:
    """pictures: [frames, rows, columns, 3], as `shrunk` gives them."""
    found = cell.objects.found if cell.objects else ()
    fixed = np.any(
        [np.zeros(cell.workspace.size, bool), *(fixture.cells for fixture in cell.fixtures)], axis=0
    )
    fixed, workspace = (
        np.kron(cells.reshape(cell.workspace.shape), np.ones((FINE, FINE), bool))
        for cells in (fixed, cell.workspace)
    )

    def shown(chosen: Flags, most: int) -> tuple[Colours, Flags]:
        frames = at_most(np.flatnonzero(chosen), most)
        kinds = list(zip(cell.scene.kinds, found, strict=True))
        points = (
            [(at, kind.reach) for kind, one in kinds for at in one.peaks[frame][:, :2]] for frame in frames
        )
        return colours_of(pictures[frames]), np.array([around(some, fixed.shape) for some in points])

    checked = steps.frame_episode % 3 == 1
    limit = _LEAST_LIMIT
    if checked.any():
        trial = _palette(*shown(~checked, _FITTED_FRAMES // 2), fixed)
        frames = zip(*shown(checked, _CHECKED_FRAMES), strict=True)
        worst = [trial.strangeness(*frame, limit / _TOLERANCE)[workspace].max(initial=0) for frame in frames]
        limit = max(limit, _TOLERANCE * float(np.quantile(worst, 0.95)))
    return replace(_palette(*shown(checked | True, _FITTED_FRAMES), fixed), limit=limit)


def _palette(colours: Colours, objects: Flags, fixed: Flags) -> Palette:
    """colours: [frames, rows, columns, 3]. objects: [frames, rows, columns]. fixed: the fixtures' pixels."""
    bare = ~objects | objects.all(axis=0)
    middle = np.sort(np.where(bare[..., None], colours, np.inf), axis=0)
    local = [np.take_along_axis(middle, bare.sum(axis=0)[None, ..., None] // 2, axis=0)[0]]
    off = unlikeness(colours, local[0])
    changed = np.array([solid(frame) for frame in off]) > _LEAST_LIMIT / 2
    off = off * bare
    while len(local) < _LOCAL:
        local.append(np.take_along_axis(colours, off.argmax(axis=0)[None, ..., None], axis=0)[0])
        np.minimum(off, unlikeness(colours, local[-1]), out=off)
    roaming, carried = _spanning(colours[changed & ~objects & ~fixed]), _spanning(colours[changed & objects])
    return Palette(np.stack(local, axis=2).astype(np.float16), roaming, carried, 0.0)


def _spanning(colours: Colours) -> Colours:
    """A few of `colours` [n, 3], such that each of the others is like one of them."""
    colours = colours[at_most(np.arange(len(colours)), _MOST_PIXELS)]
    chosen: list[Colours] = []
    off = np.ones(len(colours), np.float32)
    while len(chosen) < _SHARED and off.max(initial=0) > _LEAST_LIMIT / 2:
        chosen.append(colours[off.argmax()])
        off = np.minimum(off, unlikeness(colours, chosen[-1]))
    return np.array(chosen, np.float32).reshape(-1, 3)
