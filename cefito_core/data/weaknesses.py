"""What is allowed in a dataset, but would weaken training or flatter its figures."""

from __future__ import annotations

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, pairwise
from pathlib import Path

from cefito_core.data.episodes import Dataset, Episode, Frame, Step
from cefito_core.data.names import name_key
from cefito_core.data.problems import Problem

RARE_BELOW_STEPS = 5
FEW_BELOW_EPISODES = 20
ENOUGH_EPISODES = 30
# What pandas, R, databases and people write for "no value". A skill might really be called so.
_PLACEHOLDERS = {"n/a", "na", "<na>", "nan", "null", "none", "undefined", "?", "-", "todo", "tbd"}

# For each frame that could be read, a hash of each camera's content.
Digests = Mapping[Frame, tuple[bytes, ...]]


def find_weaknesses(dataset: Dataset, digests: Digests) -> list[Problem]:
    episodes = dataset.episodes
    steps = sorted((step for episode in episodes for step in episode.steps), key=lambda step: step.line)
    found = [
        *_rare_actions(steps),
        *_placeholders(steps),
        *_untrained_actions(episodes),
        *_near_duplicates("action", [(step.action, step.line) for step in steps]),
        *_near_duplicates("task", [(episode.task, episode.steps[0].line) for episode in episodes]),
        *_files_in_two_splits(episodes),
        *_copied_episodes(episodes, digests),
        *_unchanged_frames(steps, digests),
        *_backward_steps(episodes),
        *_idle_cameras(dataset.cameras, digests),
    ]
    if 0 < len(episodes) < FEW_BELOW_EPISODES:
        found.append(
            Problem(None, f"there are only {len(episodes)} episodes. Aim for about {ENOUGH_EPISODES}.")
        )
    return found


def _rare_actions(steps: list[Step]) -> Iterator[Problem]:
    counts = Counter(step.action for step in steps if not step.failed)
    for action, line in {step.action: step.line for step in reversed(steps)}.items():
        if not counts[action]:
            yield Problem(
                line, f"action {action!r} always failed, so its result is unknown. Record it working."
            )
        elif counts[action] < RARE_BELOW_STEPS:
            shown = "once" if counts[action] == 1 else f"{counts[action]} times"
            yield Problem(line, f"action {action!r} is rare: it is shown {shown}. Record more of it.")


def _placeholders(steps: list[Step]) -> Iterator[Problem]:
    for action, line in {step.action: step.line for step in reversed(steps)}.items():
        if name_key(action) in _PLACEHOLDERS:
            yield Problem(
                line, f"action {action!r} looks like a missing value. Name the skill, or delete its rows."
            )


def _untrained_actions(episodes: tuple[Episode, ...]) -> Iterator[Problem]:
    known = {s.action for e in episodes if e.split in (None, "train") for s in e.steps if not s.failed}
    for step in (step for episode in episodes for step in episode.steps) if known else ():
        if step.action not in known and not step.failed:
            known.add(step.action)
            yield Problem(step.line, f"action {step.action!r} is in no training episode. Move one to train.")


def _near_duplicates(what: str, named: list[tuple[str, int]]) -> Iterator[Problem]:
    lines = dict(reversed(named))
    # Names that are alike still agree once at most one letter is dropped from each, which spares all pairs.
    uses = Counter(word for name in lines for word in set(_words(name)))
    buckets: dict[str, list[str]] = defaultdict(list)
    for name, _ in Counter(name for name, _ in named).most_common():
        letters = "".join(_words(name))
        keys = {letters, *(letters[:index] + letters[index + 1 :] for index in range(len(letters)))}
        rivals = dict.fromkeys(other for key in sorted(keys) for other in buckets[key][:20])
        if twin := next((other for other in rivals if _look_alike(name, other, uses)), None):
            yield Problem(
                lines[name],
                f"{what} {name!r} is a near-duplicate of {twin!r} on line {lines[twin]}. "
                "If they are the same, spell them alike.",
            )
        for key in keys:
            buckets[key].append(name)


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", name_key(name)) if word not in ("a", "an", "the")]


def _look_alike(one: str, other: str, uses: Counter[str]) -> bool:
    """Whether they differ by punctuation, an article or a typo, and not by a label such as `2` or `B`.

    uses: how many names hold each word. Words that others hold too are things, such as `cup` and `cap`.
    """
    words, other_words = _words(one), _words(other)
    if "".join(words) == "".join(other_words):
        return bool(words) and re.findall(r"\d+", one) == re.findall(r"\d+", other)
    differing = set(words) ^ set(other_words)
    if any(len(word) < 3 or re.search(r"\d", word) for word in differing):
        return False
    if all(uses[word] > 1 for word in differing):
        return False
    return difflib.SequenceMatcher(None, "".join(words), "".join(other_words)).ratio() >= 0.85


def _files_in_two_splits(episodes: tuple[Episode, ...]) -> Iterator[Problem]:
    first: dict[Path, tuple[str, int]] = {}
    reported: set[Path] = set()
    for episode in episodes:
        for step in episode.steps if episode.split else ():
            for path in dict.fromkeys(view.path for view in (*step.before.views, *step.after.views)):
                split, line = first.setdefault(path, (str(episode.split), step.line))
                if split != episode.split and path not in reported:
                    reported.add(path)
                    kind = "picture" if step.before.at is None else "recording"
                    yield Problem(
                        step.line,
                        f"{kind} {path.name!r} is in two splits: {episode.split} here and {split} on line "
                        f"{line}. Its frames are alike, so the figures will look too good. Keep it in one.",
                    )


def _copied_episodes(episodes: tuple[Episode, ...], digests: Digests) -> Iterator[Problem]:
    first: dict[tuple[tuple[bytes, ...] | None, ...], Episode] = {}
    for episode in (episode for episode in episodes if not all(step.failed for step in episode.steps)):
        content = tuple(digests.get(frame) for step in episode.steps for frame in (step.before, step.after))
        if None not in content and (original := first.setdefault(content, episode)) is not episode:
            yield Problem(
                episode.steps[0].line,
                f"episode {episode.name!r} has the same frames as {original.name!r} on line "
                f"{original.steps[0].line}. Delete the copy, or it may be both learned and tested.",
            )


def _unchanged_frames(steps: list[Step], digests: Digests) -> Iterator[Problem]:
    for step in steps:
        if not step.failed and step.before in digests and digests[step.before] == digests.get(step.after):
            yield Problem(
                step.line,
                f"the frames before and after {step.action!r} are identical. Check the row; if the skill "
                "had no effect, give it the outcome 'failed'.",
            )


def _backward_steps(episodes: tuple[Episode, ...]) -> Iterator[Problem]:
    for episode in episodes:
        for earlier, later in pairwise(episode.steps):
            if later.before.path == earlier.before.path and (later.before.at or 0) < (earlier.before.at or 0):
                yield Problem(
                    later.line,
                    f"the step starts before the one on line {earlier.line}. Rows are read as the order of "
                    "the steps; sort them by start.",
                )


def _idle_cameras(cameras: tuple[str, ...], digests: Digests) -> Iterator[Problem]:
    seen = dict(zip(cameras, zip(*digests.values(), strict=True), strict=False))
    for camera, pictures in seen.items():
        if len(pictures) > 2 and len(set(pictures)) == 1:
            yield Problem(None, f"camera {camera!r} always shows the same picture. Was its driver frozen?")
    for one, other in combinations(seen, 2):
        if seen[one] == seen[other]:
            yield Problem(None, f"cameras {one!r} and {other!r} show the same pictures. Check their columns.")
