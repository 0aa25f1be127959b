"""A plan as PlanSys2 plan items."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from pydantic import TypeAdapter

from cefito_core.domain.pddl.files import SKILLS
from cefito_core.errors import RequestError
from cefito_ros.adapters._steps import executable_actions, look_up

_PDDL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_GAP_S = 0.001  # PDDL wants a step to start strictly after the one it depends on has ended


class PlanItem(TypedDict):
    """The fields of `plansys2_msgs/msg/PlanItem`, in seconds: build one with `PlanItem(**item)`."""

    time: float
    action: str
    duration: float


def to_items(
    plan: Any, pddl_actions: Mapping[str, str] | str | PathLike[str], duration_s: float = 1.0
) -> list[PlanItem]:
    """The steps of a library `Plan` or a `cefito/msg/Plan`, one after the other.

    pddl_actions: action name -> grounded PDDL action, such as `(open arm drawer)`; brackets optional.
        Or the folder that `cefito pddl` wrote, or the `skills.json` in it.
    duration_s: the nominal duration of each step.
    """
    # PlanSys2 tells repeats of one action apart by their start time in milliseconds.
    if not _GAP_S <= duration_s < math.inf:
        raise RequestError(f"duration_s is {duration_s}, but must be {_GAP_S} seconds or more.")
    if isinstance(pddl_actions, str | PathLike):
        pddl_actions = _exported(Path(pddl_actions).expanduser())
    return [
        PlanItem(
            time=round(index * (duration_s + _GAP_S), 6),
            action=_grounded(action, pddl_actions),
            duration=float(duration_s),
        )
        for index, action in enumerate(executable_actions(plan))
    ]


def _exported(path: Path) -> dict[str, str]:
    path = path / SKILLS if path.is_dir() else path
    try:
        return TypeAdapter(dict[str, str]).validate_python(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        message = f"{path} is not the {SKILLS} of `cefito pddl` without --durative: {error}"
        raise RequestError(message) from None


def _grounded(action: str, pddl_actions: Mapping[str, str]) -> str:
    expression = look_up(action, pddl_actions)
    if expression is None:
        raise RequestError(f"Action {action!r} has no PDDL action. Add it to pddl_actions.")
    words = expression.strip().removeprefix("(").removesuffix(")").split()
    if not words or not all(_PDDL_NAME.fullmatch(word) for word in words):
        raise RequestError(
            f"Action {action!r} is mapped to {expression!r}, which is not one grounded PDDL action. "
            "Use ASCII letters, digits, '-' and '_', as in '(open arm drawer)'."
        )
    # PlanSys2 splits at single spaces.
    return f"({' '.join(words)})"
