"""Films of `believed.drawers`, whose perceiver finds the bolt by its colour. An arm comes from below.

The first row of a frame codes the rest of the state.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cefito_core.data.episodes import Dataset, Episode, Frame, Step
from cefito_core.labelling import labeller
from tests.planning.facts import believed

SIZE = 96
HOME, FLOOR = (48, 90), (8, 70)
AT = {"table": (12, 20), "jig": (48, 20), "top": (84, 20)}
_PLACE = 17  # pixels from its middle


class Stage:
    """Each movement adds frames, ten for a second."""

    def __init__(self, **values):
        self.cell, self.values = believed.drawers(), {"top": "open"} | values
        self.cell.perceive = self._perceive
        self.planner, self.frames = self.cell.planner, []
        self.arm, self.bolt = np.array(HOME, float), np.array(AT["table"], float)
        self.stay(0.5)

    @property
    def time(self):
        return len(self.frames) / 10

    def stay(self, seconds):
        for _ in range(round(10 * seconds)):
            self._draw()

    def go(self, to, carrying=False, share=1.0):
        start = self.arm
        for eased in (1 - np.cos(np.pi * np.arange(1, 16) / 15)) / 2:
            if eased <= share:
                self.arm = start + eased * (to - start)
                self.bolt = self.arm if carrying else self.bolt
                self._draw()

    def move(self, to, misses=False):
        """Returns the seconds at which the arm sets out and is back."""
        start = self.time
        self.go(self.bolt)
        self.stay(0.3)
        if not misses:
            self.go(AT.get(to, to), carrying=True)
            self.stay(0.3)
        self.go(HOME)
        return start, self.time

    def label(self, monkeypatch, *wants, every=1):
        """every: the ticks for which each frame is on show."""

        def scan(source, frames, warn):
            return ((f, self.frames[round(10 * f.at) // every * every]) for f in frames)

        monkeypatch.setattr(labeller, "scan_frames", scan)
        ends = (Frame(Path("film.mp4"), at) for at in (0.0, self.time - 0.1))
        episode = Episode("film", "", (Step("", *ends, 0),))
        return labeller.Labeller(self.planner, wants).label(Dataset(Path(), "pictures", (episode,)), episode)

    def _draw(self):
        rgb = np.random.default_rng(len(self.frames)).integers(120, 124, (SIZE, SIZE, 3), np.uint8)
        (x, y), (column, row) = np.rint(self.arm).astype(int), np.rint(self.bolt).astype(int)
        rgb[y + 2 :, x - 4 : x + 5] = 20
        if not (self.values["top"] == "closed" and _place_of(self.bolt) == "top"):
            rgb[row - 2 : row + 3, column - 2 : column + 3] = 255, 0, 0
        code = self.cell.picture(**self.values | {"middle": "open", "bottom": "open"})
        rgb[0, : code.shape[1]] = code[0]
        self.frames.append(rgb)

    def _perceive(self, views):
        (rgb,), variables = views, self.cell.schema.variables
        codes = zip(variables, rgb[0, :, 0].tolist(), strict=False)
        state = {one.name: one.values[code] for one, code in codes}
        red = np.argwhere(rgb[1:, :, 0] == 255)
        spot = np.add(red.mean(axis=0)[::-1], (0, 1)) if len(red) else None
        state["bolt"] = believed.UNSEEN if spot is None else _place_of(spot)
        belief = self.cell.belief(state)
        positions = np.array([[0, *AT.get(fact.value, (90, 50))] for fact in self.cell.domain.facts], float)
        if state["bolt"] in AT:
            positions[variables[0].values.index(state["bolt"]), 1:] = spot
        return replace(belief, positions=positions / (1, SIZE, SIZE))


def _place_of(spot):
    return next((name for name, at in AT.items() if np.abs(spot - at).max() <= _PLACE), believed.UNSEEN)
