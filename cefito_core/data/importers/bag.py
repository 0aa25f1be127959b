"""Steps from a bag with a topic of step names."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from pathlib import Path

from cefito_core.data.importers.bag_labels import step_labels
from cefito_core.data.importers.segments import Segment, Span, spans
from cefito_core.data.limits import END_TOLERANCE_S
from cefito_core.data.media.bags.bag import Bag, Loss, open_bag
from cefito_core.data.media.bags.camera import Camera, choose_camera, colour_topics
from cefito_core.data.media.bags.frames import frame_at
from cefito_core.data.media.timing import print_warning
from cefito_core.errors import DataError


def bag_segments(path: Path, camera: str | None, step_topic: str | None) -> list[Segment]:
    """A name starts a step and ends the one under way; an empty name ends the episode.

    A step still under way when the bag ends lasts until the camera's last frame. One whose end was not
    recorded is left out with a warning, and ends its episode.
    """
    with open_bag(path, print_warning) as bag:
        chosen = choose_camera(bag, camera, "Choose one with --camera.", print_warning)
        for loss in bag.losses:
            print_warning(None, f"{loss.cause} {_what_is_read(loss)}")
        episodes = _episodes(bag, chosen, spans(step_labels(bag, step_topic), inf))
        named = {f"{bag.name}-{number:03d}": steps for number, steps in enumerate(episodes, 1)}
        named = named or {bag.name: [_whole(bag, chosen)]}
        _check_frames(bag, chosen, [step for steps in named.values() for step in steps])
    return [
        Segment(name, "", action, bag.path, start, end, chosen.topic)
        for name, steps in named.items()
        for action, start, end in steps
    ]


def bag_cameras(path: Path) -> list[str]:
    """One topic for each of the bag's colour cameras."""
    with open_bag(path, lambda *_: None) as bag:
        # Where there is none, choosing one says why.
        return colour_topics(bag) or [
            choose_camera(bag, None, "Record a colour camera.", print_warning).topic
        ]


def _what_is_read(loss: Loss) -> str:
    if loss.end_s == inf:
        return f"What was recorded up to {loss.start_s:.1f} s is read."
    if loss.start_s == -inf:
        return f"The bag is read from {loss.end_s:.1f} s on."
    return f"What was recorded from {loss.start_s:.1f} s to {loss.end_s:.1f} s is lost; the rest is read."


def _episodes(bag: Bag, camera: Camera, steps: Sequence[Span]) -> list[list[Span]]:
    last_s = camera.times[-1]
    episodes: list[list[Span]] = [[]]
    left_out = []
    for index, (action, start, end) in enumerate(steps):
        if action and start == end:
            if steps[index + 1][0] != action:  # The same name twice is one message that two parts hold.
                print_warning(
                    None, f"bag '{bag.path}': step {action!r} at {start:.1f} s lasts no time; left out."
                )
            continue
        fault = action and _unseen(bag, camera, start, end)
        if action and not fault:
            episodes[-1].append((action, start, min(end, last_s)))
            if end == inf and bag.end_s > last_s + camera.stale_s:
                print_warning(
                    None,
                    f"{camera.source} stops at {last_s:.1f} s, {bag.end_s - last_s:.1f} s before the bag "
                    f"ends, so the last step, {action!r}, may end on too old a frame.",
                )
            continue
        episodes.append([])
        if fault:
            left_out.append(f"step {action!r} {fault}")
    episodes = [episode for episode in episodes if episode]
    if left_out and not episodes:
        raise DataError(
            f"bag '{bag.path}' has no whole step: {'; '.join(left_out[:3])}. Choose another camera with "
            "--camera, or give --step-topic none for a template to fill in."
        )
    for fault in left_out:
        print_warning(None, f"bag '{bag.path}': {fault}. It is left out.")
    return episodes


def _unseen(bag: Bag, camera: Camera, start: float, end: float) -> str | None:
    """Why the bag cannot show what a step did. `end` is infinite for a step that no message ends."""
    last_s = camera.times[-1]
    if bag.loss_within(start, end):  # The name that ended it may have been there, and others after that.
        return f"starts at {start:.1f} s and runs into what is lost"
    if start >= last_s:
        return f"starts at {start:.1f} s, but {camera.topic} stops at {last_s:.1f} s"
    if last_s + max(camera.stale_s, END_TOLERANCE_S) < end < inf:
        return f"ends at {end:.1f} s, but {camera.topic} stops at {last_s:.1f} s"
    return None


def _whole(bag: Bag, camera: Camera) -> Span:
    """The template's row."""
    start = next((loss.end_s for loss in bag.losses if loss.start_s == -inf), 0.0)
    return "", start, camera.times[-1]


def _check_frames(bag: Bag, camera: Camera, steps: Sequence[Span]) -> None:
    """Say now what `cefito check` would, where that takes no more than a frame or two to find."""
    times = sorted({time for _, start, end in steps for time in (start, end)})
    errors = (frame_at(bag, camera, time, lambda *_: None) for time in times[:3])
    if isinstance(first := next(errors), DataError) and all(isinstance(error, DataError) for error in errors):
        raise first
    for action, start, end in steps:
        for verb, time in ("starts", start), ("ends", end):
            if gap := camera.gap(time, camera.newest(time)):
                print_warning(time, f"step {action!r} {verb} at {time:.1f} s, but {gap}")
