"""The pairs of each kind of test, kept beside the recording so that they are drawn once."""

from __future__ import annotations

import itertools
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from cefito_core.errors import CefitoError
from cefito_core.files import atomic_file
from cefito_core.worlds.mishaps import MISHAPS, odd_pairs
from cefito_core.worlds.pairs import DISTANCES, Pair, Pairing
from cefito_core.worlds.recording import read_truth
from cefito_core.worlds.world import World

COUNT = 104
CASES = ("demonstrated", "ordinary", "jobs", *MISHAPS)


class Cases:
    """Choose settings with seed 0, and take final figures with seed 1."""

    def __init__(self, world: World, data: Path, seed: int = 0, distances: Sequence[int] = DISTANCES) -> None:
        self._world, self._truth, self._seed, self._distances = world, read_truth(data), seed, distances
        apart = "" if distances == DISTANCES else f"-{distances[0]}-{distances[-1]}"
        self._file = data / f"pairs-{seed}{apart}.zip"
        self._stored = _load(self._file) if self._file.exists() else {}
        self._final = world.rendered and bool(self._stored)

    def get(self, case: str, count: int = COUNT) -> list[Pair]:
        """Once a rendered world has stored pairs it gives only those, so that judging needs no simulator."""
        known = self._stored.get(case)
        if not self._final and (known is None or 0 < len(known) < count):
            self.draw(case, count)
        return self._stored.get(case, [])[:count]

    def draw(self, case: str, count: int) -> None:
        """Draw the pairs of one of `CASES` afresh, and store them."""
        if case not in CASES:
            raise CefitoError(f"There is no case {case!r}. There are: {', '.join(CASES)}.")
        if case in MISHAPS:
            pairs = odd_pairs(self._world, case, self._seed)
        else:
            pairs = getattr(Pairing(self._world, self._truth, self._seed, self._distances), case)()
        self._stored[case] = list(itertools.islice(pairs, count))
        _store(self._stored, self._file)


def _store(cases: dict[str, list[Pair]], path: Path) -> None:
    pictures = dict.fromkeys(jpeg for pairs in cases.values() for pair in pairs for jpeg in pair[3:5])
    files = {jpeg: f"{number}.jpg" for number, jpeg in enumerate(pictures)}
    listed = {
        name: [(*pair[:3], files[pair.start_jpeg], files[pair.goal_jpeg], pair.task) for pair in pairs]
        for name, pairs in cases.items()
    }
    with atomic_file(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("pairs.json", json.dumps({"format_version": 2, "cases": listed}))
        for jpeg, file in files.items():
            archive.writestr(file, jpeg)


def _load(path: Path) -> dict[str, list[Pair]]:
    """Version 1 has no task."""
    with zipfile.ZipFile(path) as archive:
        return {
            name: [
                Pair(tuple(start), tuple(goal), steps, archive.read(first), archive.read(second), *task)
                for start, goal, steps, first, second, *task in rows
            ]
            for name, rows in json.loads(archive.read("pairs.json"))["cases"].items()
        }
