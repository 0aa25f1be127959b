"""The state of a cell: variables, each of which has exactly one of its values at a time.

A fact is one value of one variable. Facts are numbered through the variables in order.
"""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

HAND = "gripper"  # the place of an object that is held
ABSENT = "outside the scene"  # that of one which some episodes lack


class Variable(BaseModel):
    """Where an object is, how a fixture such as a door or lamp stands, or how many parts lie in a place.

    name: in the dataset's words, such as `red vial`, `lid` or `blanks in the infeed`.
    values: for an object, the names of places, of other objects that it can stand on, and `HAND`.
        For a fixture, a name for each look. For a count, "0", "1" and so on.
    statements: each value as a sentence without a full stop, such as `the red vial is in the tray`.
    subjects: for each value, the word by which a goal may be limited to it; empty if that is `name`.
    place: for a count, where its parts lie. Counts and objects of one place share its room.
    reliability: the probability that a clear reading of it is right.
    blind: why it cannot be read, or empty. A request that depends on a blind variable is refused.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    kind: Literal["object", "fixture", "count"]
    values: tuple[str, ...] = Field(min_length=1)
    statements: tuple[str, ...] = Field(min_length=1)
    subjects: tuple[str, ...] = ()
    place: str = ""
    reliability: float = Field(default=1.0, ge=0, le=1)
    blind: str = ""
