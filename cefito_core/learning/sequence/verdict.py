"""What the validation answers of a sequence model come to, and what to record next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from cefito_core.bundle.calibration import Experience
from cefito_core.bundle.verdict import Verdict
from cefito_core.learning.sequence.answers import Answer

_LEAST_SOLVED = 0.1
_MANY = 0.2  # a share of the requests that is worth advice
_NAMED = 3


def give_verdict(
    answers: Sequence[Answer],
    confidence: Sequence[float],
    experience: Experience,
    lowest: float,
    threshold: float | None,
) -> tuple[Verdict, dict[str, float]]:
    """The verdict, and in percent the windows `solved` and all requests answered `wrong` with confidence.

    lowest: the setting `min_confidence`. threshold: what `choose_threshold` made of it.
    """
    needed = threshold or lowest
    acted = [answer for answer, sure in zip(answers, confidence, strict=True) if sure >= needed]
    right, credited = sum(bool(a.right) for a in acted), sum(a.credited for a in acted)
    windows = [a for a in answers if a.shown]
    found = sum(bool(a.right) for a in windows) / len(windows)
    unseen = sum(a.unseen for a in windows) / len(windows)
    tally = (
        f"At confidence {needed:.2f} it answers {len(acted)} of {len(answers)} validation requests, and the "
        f"recordings confirm {right - credited} of those."
    )
    if credited:
        tally += f" Another {credited} count as right, since the recordings cannot show every route."
    if threshold is None:
        solved = wrong = 0.0
        summary = f"No threshold shows that nine in ten of its answers are right. {tally}"
    else:
        solved = sum(bool(a.right and a.shown) for a in acted) / len(windows)
        wrong = (len(acted) - right) / len(answers)
        summary = f"It solved {solved:.0%} of {len(windows)} validation windows. {tally}"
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
    usable = solved >= _LEAST_SOLVED or not lowest
    if not usable and 1 - found < _MANY:
        advice.append("More episodes: the validation ones are too few to show that its plans can be trusted.")
    if not usable and not advice:
        advice.append("More episodes of every skill, with its effect in plain view of the camera.")
    if not usable and found >= _LEAST_SOLVED:
        summary += (
            f" Its best plan is right in {found:.0%} of the windows; to get that plan unchecked, as for a "
            "benchmark, train with --set min_confidence=0."
        )
    verdict = Verdict(usable=usable, summary=summary, record_next=tuple(advice))
    return verdict, {"solved": 100 * solved, "wrong": 100 * wrong}
