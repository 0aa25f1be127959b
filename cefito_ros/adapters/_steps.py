"""What the BehaviorTree.CPP and PlanSys2 adapters need from a plan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cefito_core.data.names import name_key
from cefito_core.errors import RequestError
from cefito_core.planning.plan import Plan, Status


def executable_actions(plan: Any) -> list[str]:
    """The actions of a library `Plan` or a `cefito/msg/Plan`; empty when the goal is reached.

    A refusal has no actions either, and an executor would take its empty list for success.
    """
    statuses = Status if isinstance(plan, Plan) else plan
    if plan.status not in (statuses.PLANNED, statuses.GOAL_REACHED):
        raise RequestError(f"There is no plan to execute. {plan.reason}".strip())
    return list(plan.actions)


def look_up(action: str, table: Mapping[str, str]) -> str | None:
    """The entry for `action`, whatever letter case and spacing the user's table has."""
    entries = {entry for name, entry in table.items() if name_key(name) == name_key(action)}
    if len(entries) > 1:
        raise RequestError(f"Action {action!r} is mapped twice, to {sorted(entries)}. Keep one.")
    return next(iter(entries), None)
