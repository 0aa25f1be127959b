"""From peaks to facts, on maps that are drawn by hand."""

import numpy as np
import pytest

from cefito_core.domain.variables import HAND
from cefito_core.perception.interpreter import Interpreter, read_fixture
from cefito_core.perception.peaks import find_peaks
from cefito_core.perception.scene import Fixture, Kind, Place, Region, Scene

SHAPE = 20, 30
LID = Fixture(variable=1, values=(0, 1), spread=0.12, cells=(0, 1))
OPEN, CLOSED = np.eye(2, dtype=np.float32)


def square(x, y, half=2.0, margin=2.5):
    corners = (x + half, y + half), (x - half, y + half), (x - half, y - half), (x + half, y - half)
    return Region(outline=corners, margin=margin)


def bell(*points):
    """Each point is x, y and a height."""
    down, across = np.indices(SHAPE)
    bells = [height * np.exp(-((across - x) ** 2 + (down - y) ** 2) / 2) for x, y, height in points]
    return np.max([np.zeros(SHAPE), *bells], axis=0).astype(np.float32)


def reader(sizes, *kinds, **rest):
    places = (
        Place(name="tray", regions=(square(5, 10),)),
        Place(name="box", regions=(square(13, 10),), hidden_by=(sizes[0] + 1,) * ("fixtures" in rest)),
    )
    scene = Scene(sizes=sizes, rows=SHAPE[0], widths=SHAPE[1:], kinds=kinds, places=places, **rest)

    def read(*maps, looks=OPEN, held=()):
        return Interpreter(scene).read(np.array([*(bell(*points) for points in maps), bell(*held)]), looks)

    return read


def nut(*places):
    return Kind(name="nut", places=("tray", "box", *places), reach=3, variable=0)


def test_a_peak_is_found_between_cells():
    ((x, y, height),) = find_peaks(bell((4.3, 7.6, 1)))
    assert (x, y) == pytest.approx((4.3, 7.6), abs=0.05)
    assert height > 0.8


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(5, 10, 0.9)], [1, 0]),
        ([(5, 13, 0.9)], [1, 0]),  # a little outside what was seen
        ([(5, 15.5, 0.9)], [0, 0]),  # beside the tray
        ([(9, 10, 0.9)], [0, 0]),  # between the two, although within both margins
        ([], [0, 0]),
        ([(5, 10, 0.9), (13, 10, 0.8)], [0.5, 0.5]),  # a lookalike
        ([(5, 10, 0.9), (26, 2, 0.9)], [1, 0]),  # clutter far from both
    ],
)
def test_an_object_is_only_where_it_shows(points, expected):
    assert reader((2,), nut())(points).probabilities == pytest.approx(expected, abs=0.06)


def test_an_object_that_does_not_show_may_be_under_a_closed_lid_only():
    read = reader((2, 2), nut(), fixtures=(LID,))
    hidden, missing = read([], looks=CLOSED), read([], looks=OPEN)
    assert (hidden.probabilities[1] > 0.99, hidden.hidden[1]) == (True, True)
    assert missing.probabilities[:2].sum() < 0.01


def test_identical_parts_are_counted_unless_one_lies_astray():
    read = reader((4, 4), Kind(name="nut", places=("tray", "box"), reach=3, counts=(0, 1)))
    parts = [(4, 9, 0.9), (6, 12, 0.9), (13, 10, 0.9)]
    assert read(parts).probabilities.round(1).tolist() == [0, 0, 1, 0, 0, 1, 0, 0]
    assert read([*parts, (13, 15.5, 0.9)]).probabilities.max() < 0.1


def test_in_a_tower_an_object_stands_on_the_nearest_beneath():
    names = "abc"
    kinds = [
        Kind(name=name, places=("tray", *names.replace(name, "")), reach=2, variable=number)
        for number, name in enumerate(names)
    ]
    read = reader((3, 3, 3), *kinds, stacking=square(0, -2, half=0.8, margin=2))
    belief = read([(5, 12, 0.9)], [(5, 10.5, 0.9)], [(5, 9, 0.9)])
    assert (belief.probabilities.reshape(3, 3).diagonal() > 0.8).all()


def test_a_held_object_is_in_no_place():
    belief = reader((3,), nut(HAND))([(5, 10, 0.9)], held=[(5, 10, 1)])
    assert belief.probabilities == pytest.approx([0, 0, 1], abs=0.01)


def test_a_fixture_that_is_half_way_has_no_look():
    assert read_fixture(LID, np.array([0.9, 0.1]))[0] > 0.99
    assert read_fixture(LID, np.array([0.5, 0.5])).sum() < 0.5
