"""What a bundle knows of its picture: where the places are, and which output of the network reads what.

The cameras' pictures lie side by side. Positions are (x, y) in cells of that strip's grid.
"""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict

CELL = 8  # pixels a side, after scaling

Point = tuple[float, float]
Crop = tuple[float, float, float, float]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Region(_Frozen):
    """The convex outline of the positions that were seen, and how far outside it the next one may lie."""

    outline: tuple[Point, ...]
    margin: float


class Place(_Frozen):
    """regions: one for each camera that sees it. hidden_by: the facts that hide what lies there."""

    name: str
    regions: tuple[Region, ...] = ()
    hidden_by: tuple[int, ...] = ()


class Kind(_Frozen):
    """One object, or identical parts. The network has a map for each kind, in order, and last one for `held`.

    variable: of a single object, whose values are `places`. counts: of identical parts, one for each place.
    places: names of places, of the objects that it can stand on, `HAND` and `ABSENT`.
    reach: how far from its centre it may show, in cells.
    """

    name: str
    places: tuple[str, ...]
    reach: float
    variable: int | None = None
    counts: tuple[int, ...] = ()


class Fixture(_Frozen):
    """The network has an output for each look of each fixture, in order: 1 where it shows, otherwise 0.

    values: the variable's value for each look. spread: the outputs' error on episodes left out.
    cells: those that it is read from, row by row.
    """

    variable: int
    values: tuple[int, ...]
    spread: float
    cells: tuple[int, ...]


class Scene(_Frozen):
    """sizes: the number of values of each variable.

    rows, widths: of the grid, and of each camera's part of it. A feature vector is one row.
    stacking: where an object lies relative to the one that it stands on.
    hovering: the share of held objects that show within some place.
    wary: whether a camera's fault, or a patch unlike any in training, keeps a picture from being read.
    """

    sizes: tuple[int, ...]
    rows: int
    widths: tuple[int, ...]
    cameras: tuple[str, ...] = ()
    vector_size: int = 0
    crop: Crop | None = None
    kinds: tuple[Kind, ...] = ()
    places: tuple[Place, ...] = ()
    stacking: Region | None = None
    hovering: float = 1.0
    fixtures: tuple[Fixture, ...] = ()
    wary: bool = True
