"""What the demo asks about the drawn lab cell, whose states are (red, blue, green, lid)."""

from __future__ import annotations

from dataclasses import dataclass

from cefito_core.worlds.graph import State
from cefito_core.worlds.world import MISSING
from cefito_ros.demo.stored import ASSETS

VIALS = ASSETS / "vials"
START: State = ("spinner", "tray", "rack", "closed")
GOAL: State = ("rack", "spinner", "tray", "closed")
UNSEEN = (START, GOAL)  # no episode that the committed model was trained on passes through them
# Each picture's file and what it shows. A hand is drawn into the one that is named so.
PICTURES: dict[str, State] = {
    "start.jpg": START,
    "goal.jpg": GOAL,
    "missing.jpg": ("tray", "rack", MISSING, "open"),
    "hand.jpg": START,
}


@dataclass(frozen=True)
class Question:
    """frame, goal: files in `PICTURES`. Without `goal`, the goal is `wants`."""

    title: str
    frame: str
    goal: str = ""
    wants: tuple[str, ...] = ()


QUESTIONS = (
    Question("From one state that training never saw to another", "start.jpg", "goal.jpg"),
    Question("A goal in words", "start.jpg", wants=("move green vial to spinner", "close lid")),
    Question("Someone took the green vial away", "missing.jpg", wants=("move green vial to rack",)),
    Question("A hand is in the cell", "hand.jpg", "goal.jpg"),
)
