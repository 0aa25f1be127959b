"""Everything that a caller can ask for, beside the pictures."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from cefito_core.errors import DeadlineError, RequestError, SearchCancelledError

Poll = Callable[[], None]


@dataclass(frozen=True)
class Request:
    """The options of one plan. Names match whatever their letter case and spacing.

    steps: the exact length; None lets the bundle choose.
    task: use this task's skills only; None lets the bundle choose.
    forbidden: skills that must not appear.
    deadline_s: seconds from the call at which the best plan so far is returned.
    cancelled: polled during search; True raises `SearchCancelledError`.
    min_confidence: below it the answer is `uncertain`; None takes the bundle's setting.
    exhaustive: find the best plan of all instead of searching within the budget.
    prefer: what remains of the plan being followed; it is kept unless another is clearly better.
    wants: what must hold at the end, as skills' results, statements or tasks (recipe `facts`).
    about: only these things of the goal picture count, such as `red` (recipe `facts`).
    screen: where search would score every sequence, score only the promising last steps; quicker on a
        CPU, but no longer a proof. A facts bundle ignores it.
    """

    steps: int | None = None
    task: str | None = None
    forbidden: Iterable[str] = ()
    deadline_s: float | None = None
    cancelled: Callable[[], bool] | None = None
    min_confidence: float | None = None
    exhaustive: bool = False
    prefer: Iterable[str] | None = ()
    wants: Iterable[str] = ()
    about: Iterable[str] = ()
    screen: bool = False

    def __post_init__(self) -> None:
        for name in ("forbidden", "prefer", "wants", "about"):
            given = getattr(self, name)
            names = () if given is None else (given,) if isinstance(given, str) else tuple(given)
            if not all(isinstance(one, str) for one in names):
                raise RequestError(f"{name} is {given!r}. Give a list of names.")
            object.__setattr__(self, name, names)
        if self.deadline_s is not None and not self.deadline_s >= 0:
            raise RequestError(f"The deadline is {self.deadline_s} s. Give seconds from now, or none.")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise RequestError(f"min_confidence is {self.min_confidence}. Give a probability from 0 to 1.")

    def threshold(self, default: float) -> float:
        """The lowest confidence to act on."""
        return default if self.min_confidence is None else self.min_confidence

    def start_clock(self) -> Poll:
        """A check for search to call between batches. The deadline counts from now."""
        end = math.inf if self.deadline_s is None else time.monotonic() + self.deadline_s

        def poll() -> None:
            if self.cancelled and self.cancelled():
                raise SearchCancelledError("The search was cancelled.")
            if time.monotonic() >= end:
                raise DeadlineError(f"No plan was scored within {self.deadline_s:g} s. Allow more time.")

        return poll


def needs_facts(what: str) -> RequestError:
    """The error for something that only a facts bundle can do."""
    return RequestError(
        f"{what} needs a bundle that reads facts, and this one holds the sequence model. "
        "Train one with `cefito train --recipe facts`."
    )
