"""What is learned from where things are in a picture: the workspace, areas, witnesses and strange patches."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from cefito_core.bundle.fact_reader import worst_patches
from cefito_core.data.table.reading import read_dataset
from cefito_core.learning.facts.areas import Areas
from cefito_core.learning.facts.arguments import parse_names
from cefito_core.learning.facts.discovery import Discovery
from cefito_core.learning.facts.grids import Grids, Projection
from cefito_core.learning.facts.oddities import Strangeness
from cefito_core.learning.facts.reader import pool
from cefito_core.learning.facts.steps import Recorded, Steps
from cefito_core.learning.facts.things import Part
from cefito_core.learning.facts.witnesses import Witnesses
from cefito_core.learning.facts.workspace import find_workspace

SIDE, CHANNELS = 8, 12
MUG, ARM, HAND = 6 * torch.eye(CHANNELS)[:3]
SHELF, COUNTER = (1, 1), (6, 5)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def grid(*things):
    """A picture's grid with each (look, cell) in it. The background differs from cell to cell."""
    cells = 0.1 * torch.randn(1, SIDE, SIDE, CHANNELS)
    cells[..., -1] += 2 * torch.arange(SIDE)
    for look, cell in things:
        cells[0][cell] += look
    return cells


def grids_of(pictures):
    return Grids(torch.stack(pictures), *torch.zeros(2, len(pictures), dtype=torch.int64))


def back_and_forth():
    """A mug is cleared in even frames and served in odd ones. Those from 160 on are for validation."""
    skills, frames = ["clear", "serve"], np.arange(201)
    steps = Steps.of([Recorded("one", n, skills[1 - n % 2], n, n + 1, False, n >= 160) for n in frames[:-1]])
    part = Part.of([0, 1], np.arange(2), skills)
    found = Discovery(parse_names(skills), np.arange(2), [part], np.zeros((201, 2)), [np.eye(3)[frames % 2]])
    return found, steps


def witnesses(show):
    """`show` gives what each frame holds."""
    found, steps = back_and_forth()
    return Witnesses.fit(found, grids_of([grid(*show(frame % 2)) for frame in range(201)]), steps)


def served_in_areas(counter_at):
    """Where a mug counts as served, for a reader that takes a mug anywhere for both facts."""
    found, steps = back_and_forth()
    reader = SimpleNamespace(maps=lambda grids: (4 * grids[..., :1] - 14).repeat(1, 1, 1, 1, 2))
    pictures = [grid((MUG, counter_at(frame) if frame % 2 else SHELF)) for frame in range(201)]
    areas = Areas.fit(found, reader, grids_of(pictures), steps)
    return {
        cell for cell in np.ndindex(SIDE, SIDE) if pool(areas(reader.maps(grid((MUG, cell))[None])))[0, 1] > 0
    }


def test_each_view_is_traced_to_its_frame_also_where_frames_have_no_further_view():
    def read(frame):
        return torch.full(([1, 3, 1, 1, 2, 1][frame], 1, 1, 1, 1), float(frame))

    grids = Grids.load(read, 6, 3, Projection(torch.zeros(1), torch.ones(1, 1)))
    rows = grids.all_views(np.arange(6))
    assert grids.frame_of(rows).tolist() == grids.values[rows].flatten().tolist() == [*range(6), 1, 1, 4]


def test_a_dropped_mug_is_not_read_as_served():
    assert served_in_areas(lambda frame: (6, 4 + frame % 3)) == {(6, 4), (6, 5), (6, 6)}


def test_an_area_grows_until_it_holds_what_validation_shows():
    served = served_in_areas(lambda frame: (6, 5) if frame < 162 else (6, 6))
    assert served == {(row, column) for row in (5, 6, 7) for column in (4, 5, 6)}


def test_a_mug_that_is_in_neither_place_or_in_both_is_not_read_by_absence():
    check = witnesses(lambda served: [(MUG, COUNTER if served else SHELF)])

    def served(*places):
        says_served = torch.tensor([[-10.0, 10.0]])
        return float(check(says_served, grid(*((MUG, place) for place in places))[None])[0, 1])

    assert served(COUNTER) == 10
    assert served() < -10
    assert served(SHELF, COUNTER) < -10


def test_a_place_that_only_sometimes_goes_along_is_no_witness():
    rng = np.random.default_rng(0)
    check = witnesses(
        lambda served: [(MUG * served, SHELF), (2 * ARM * served * (rng.random() < 0.5), COUNTER)]
    )
    assert check(torch.tensor([[-10.0, 10.0]]), grid((MUG, SHELF))[None]).tolist() == [[-10, 10]]


def test_a_known_object_in_a_new_place_is_not_strange_but_a_hand_and_a_moved_camera_are():
    rng = np.random.default_rng(0)

    def row_of(look, row):
        return grid(*((look, (row, column)) for column in range(2, 6)))

    pictures = [row_of(MUG, rng.integers(4, SIDE)) for _ in range(400)]
    near = torch.ones(1, SIDE, SIDE, dtype=torch.bool)
    strangeness = Strangeness(grids_of(pictures), np.arange(300), np.arange(300, 400), near)

    def scores(picture):
        return strangeness(picture[None])[0].numpy() / strangeness.limit

    assert worst_patches(scores(row_of(MUG, 0))) < 1.5
    assert worst_patches(scores(row_of(HAND, 0))) > 5
    assert (scores(row_of(HAND, 0)) > 1).mean() < 0.2
    assert (scores(row_of(MUG, 5).roll(1, dims=2)) > 1).all()


@pytest.mark.parametrize(
    ("columns", "rows", "box"), [((6, 7), (9, 9), (4, 7, 10, 12)), ((1, 12), (1, 12), None)]
)
def test_the_workspace_holds_the_results_and_not_the_arm(tmp_path, columns, rows, box):
    rng, lamps, table = np.random.default_rng(0), [False, False], ["episode,action,before,after"]
    for number in range(301):
        if number:
            lamps[lamp := rng.integers(2)] ^= True
            table.append(f"one,press {lamp},{number - 1}.png,{number}.png")
        cells = np.zeros((14, 14), np.uint8)
        cells[rows, columns] = 100 * np.array(lamps)
        cells[:5, rng.integers(14)] += 150
        Image.fromarray(np.kron(cells, np.ones((4, 4), np.uint8))).save(tmp_path / f"{number}.png")
    (tmp_path / "steps.csv").write_text("\n".join(table))
    dataset = read_dataset(tmp_path)
    expected = box and pytest.approx([edge / 14 for edge in box], abs=1e-3)
    assert find_workspace(dataset, dataset.episodes) == expected
