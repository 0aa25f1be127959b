"""Ask the trained planner what users will ask, and fit its confidence to how its own answers fare."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

import numpy as np
from sklearn.linear_model import LogisticRegression

from cefito_core.bundle.calibration import Experience
from cefito_core.bundle.confidence import answer_evidence
from cefito_core.data.episodes import Episode, Frame, cut_windows, frames_of
from cefito_core.learning.sequence.latents import Latents
from cefito_core.learning.sequence.states import KnownStates
from cefito_core.planning.planner import Planner

_WINDOWS = 120
_FOLDS = 10
_FAR = 5  # steps; nearer pairs say little about the requests of users, who arrange a goal freely
_PRIOR_ODDS = 6.0  # log-odds of the made-up answers that keep a fit to few real ones sensible


@dataclass(frozen=True)
class Answer:
    """shown: the skills of the window that was asked; None for a pair joined across episodes.

    fit: the plan's confidence as told from near misses. right: None where no recording tells.
    episode: the validation episode that its start is from. credited: it counts as right by `settle` alone.
    """

    shown: tuple[str, ...] | None
    skills: tuple[str, ...]
    fit: float
    unseen: bool
    right: bool | None
    episode: str = ""
    credited: bool = False


def ask(
    planner: Planner, latents: Latents, known: KnownStates, train: Sequence[Episode], val: Sequence[Episode]
) -> list[Answer]:
    """The answers for windows of every length, and for starts and goals from different episodes."""
    rng, views, answers = np.random.default_rng(0), latents.values.shape[1], []
    for episode, start, goal, shown in _requests(planner, known, train, val, rng):
        ends = latents.seen(start, int(rng.integers(views))), latents.seen(goal)
        best = planner.rank(*ends)[0][0]
        right = tuple(best.actions) == shown or known.reaches(start, best.actions, goal)
        unseen = known.of(start) is None or known.of(goal) is None
        answers.append(Answer(shown, tuple(best.actions), best.confidence, unseen, right, episode))
    return settle(answers, known.unrecorded_share)


def settle(answers: Sequence[Answer], unrecorded_share: float) -> list[Answer]:
    """Count an answer that no recording confirms as wrong, but for as many as must be right by chance.

    A right plan leaves the recorded steps with a chance of `unrecorded_share` at each step. So each confirmed
    plan stands for some unconfirmed ones, at most one, and the best-fitting of those get the benefit.
    """
    confirmed = (a for a in answers if a.right and a.skills != a.shown)
    expected = sum(min(1.0, max(1 - unrecorded_share, 1e-3) ** -len(a.skills) - 1) for a in confirmed)
    open_ones = [i for i, a in enumerate(answers) if a.right is None and not a.unseen and a.fit >= 0.5]
    believed = sorted(open_ones, key=lambda i: -answers[i].fit)[: round(expected)]
    return [
        replace(a, right=bool(a.right) or i in believed, credited=i in believed)
        for i, a in enumerate(answers)
    ]


def fit_answers(experience: Experience, answers: Sequence[Answer], cap_unseen: bool) -> Experience:
    """`experience` with confidence fitted to the `answers` that hold a plan."""
    planned = [answer for answer in answers if answer.skills]
    if not planned:
        return experience.model_copy(update={"unseen_confidence": float(not cap_unseen)})
    values = np.array([answer_evidence(a.fit, len(a.skills), a.unseen) for a in planned])
    centre = values.mean(axis=0)
    made_up = np.array([[odds, *centre[1:]] for odds in (_PRIOR_ODDS, -_PRIOR_ODDS)])
    right = [*(bool(answer.right) for answer in planned), True, False]
    fit = LogisticRegression().fit(np.vstack([values, made_up]) - centre, right)
    weights = (*fit.coef_[0].tolist(), float(fit.intercept_[0] - fit.coef_[0] @ centre))
    far = [bool(a.right) for a in answers if a.unseen and len(a.shown or ()) >= _FAR]
    cap = sum(far) / (len(far) + 2) if cap_unseen else 1.0
    return experience.model_copy(update={"answers": weights, "unseen_confidence": cap})


def held_out_confidence(experience: Experience, answers: Sequence[Answer], cap_unseen: bool) -> list[float]:
    """Each answer's confidence by a fit to other episodes' answers; one episode's windows overlap."""
    fold = {name: number % _FOLDS for number, name in enumerate(sorted({a.episode for a in answers}))}
    fits = {
        number: fit_answers(experience, [a for a in answers if fold[a.episode] != number], cap_unseen)
        for number in set(fold.values())
    }
    return [fits[fold[a.episode]].confidence(a.fit, a.skills, a.unseen) for a in answers]


def _requests(
    planner: Planner,
    known: KnownStates,
    train: Sequence[Episode],
    val: Sequence[Episode],
    rng: np.random.Generator,
) -> Iterator[tuple[str, Frame, Frame, tuple[str, ...] | None]]:
    manifest, by_length = planner.manifest, defaultdict(list)
    windows = cut_windows(val, manifest.min_steps, manifest.max_steps)
    for index in rng.permutation(len(windows)):
        by_length[len(windows[index].steps)].append(windows[index])
    asked = list(islice(filter(None, chain(*zip_longest(*by_length.values()))), _WINDOWS))
    yield from ((window.episode.name, window.start, window.goal, window.actions) for window in asked)
    if manifest.needs_steps:  # two frames of different episodes are seldom just so many steps apart
        return
    # Only between known states can a recording judge the answer.
    starts = [(e, frame) for e in val for frame in frames_of([e]) if known.of(frame) is not None]
    goals: dict[str, list[Frame]] = defaultdict(list)
    for episode in (*train, *val):
        goals[episode.task] += [frame for frame in frames_of([episode]) if known.of(frame) is not None]
    for _ in range(len(asked) if starts else 0):
        episode, start = starts[rng.integers(len(starts))]
        yield episode.name, start, goals[episode.task][rng.integers(len(goals[episode.task]))], None
