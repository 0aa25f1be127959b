"""What the validation answers of a sequence model come to, and what to record next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from cefito_core.bundle.calibration import Experience
from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.verdict import Verdict
from cefito_core.learning.sequence.answers import Answer

_LEAST_SOLVED = 0.1
_MANY = 0.2  # a share of the requests that is worth advice
_NAMED = 3


def give_verdict(
    manifest: Manifest, experience: Experience, answers: Sequence[Answer]
) -> tuple[Verdict, dict[str, float]]:
    """The verdict, and in percent the windows `solved` and all requests answered `wrong` with confidence."""
    needed = manifest.planning.min_confidence
    acted = [a for a in answers if experience.confidence(a.fit, a.skills, a.unseen) >= needed]
    windows = [a for a in answers if a.shown]
    solved = sum(bool(a.right and a.shown) for a in acted) / len(windows)
    wrong = sum(not a.right for a in acted) / len(answers)
    found = sum(bool(a.right) for a in windows) / len(windows)
    unseen = sum(a.unseen for a in windows) / len(windows)
    summary = (
        f"It solved {solved:.0%} of {len(windows)} validation requests, and {wrong:.0%} of its answers were "
        "neither refused nor confirmed by a recording."
    )
    advice = [
        f"{skill!r}: it was shown only {count} time(s), so no plan may use it."
        for skill, count in sorted(experience.seldom.items(), key=lambda item: item[1])
    ]
    if unseen >= _MANY and experience.unseen_confidence < needed:
        summary += f" It refuses states that training did not show, as in {unseen:.0%} of the requests."
        advice.append(
            "More episodes, of 5 steps or more, until the same states recur. If there are too many states "
            "for that, train --recipe facts; for video in which none recurs, give --steps."
        )
    missed = Counter(s for a in windows if not a.right for s in a.shown or () if s not in a.skills)
    if 1 - found >= _MANY and missed:
        names = ", ".join(repr(skill) for skill, _ in missed.most_common(_NAMED))
        advice.append(f"More of {names}, in different situations: wrong plans lacked these most often.")
    # With the length given, the best plan is of use even in doubt; without it, doubt leaves nothing.
    usable = (found if manifest.needs_steps else solved) >= _LEAST_SOLVED or not needed
    if not usable and not advice:
        advice.append("More episodes of every skill, with its effect in plain view of the camera.")
    verdict = Verdict(usable=usable, summary=summary, record_next=tuple(advice))
    return verdict, {"solved": 100 * solved, "wrong": 100 * wrong}
