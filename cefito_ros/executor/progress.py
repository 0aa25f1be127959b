"""Whether a run is getting anywhere, judged from its plans alone.

The executor never sees the world's state. But for one goal, the same plan means the same situation.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence


class Progress:
    """Call `skill_ended` after each skill and `replanned` with each plan that is to be followed.

    failures: skills in a row that failed, or that left the plan as it was.
    last_failure: what went wrong with the last of them.
    revisits: how often the run has left the current plan and come back to it.
    remaining: what is left of the plan being followed, for the planner to prefer.
    """

    def __init__(self) -> None:
        self.failures = 0
        self.last_failure = ""
        self.revisits = 0
        self.remaining: list[str] = []
        self._plan: tuple[str, ...] = ()
        self._visits: Counter[tuple[str, ...]] = Counter()
        self._claimed_success = False

    def skill_ended(self, failure: str | None) -> None:
        """The plan's first step has run. `failure` is None if its server reported success."""
        self._claimed_success = failure is None
        if failure is None:
            self.remaining = list(self._plan[1:])
        else:
            self._failed(failure)

    def replanned(self, actions: Sequence[str]) -> None:
        plan = tuple(actions)
        if plan != self._plan:
            self.revisits = self._visits[plan]
            self._visits[plan] += 1
            if self._claimed_success:
                self.failures = 0
        elif self._claimed_success:
            self._failed("reported success, but the scene still needs it")
        self._plan, self.remaining, self._claimed_success = plan, list(plan), False

    def _failed(self, how: str) -> None:
        self.failures += 1
        self.last_failure = f"{self._plan[0]!r} {how}"
