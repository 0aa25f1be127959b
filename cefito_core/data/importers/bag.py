"""Steps from a bag with a topic of step names."""

from __future__ import annotations

from pathlib import Path

from cefito_core.console import console
from cefito_core.data.importers.segments import Segment, spans, without_repeats
from cefito_core.data.limits import END_TOLERANCE_S
from cefito_core.data.media.bags import STRING, Bag, open_bag
from cefito_core.errors import DataError


def bag_segments(path: Path, camera: str | None, step_topic: str | None) -> list[Segment]:
    """A name starts a step and ends the one under way; an empty name ends the episode.

    A step still under way when the bag ends lasts until the camera's last frame.
    """
    with open_bag(path) as bag:
        camera = bag.camera(camera, "Choose one with --camera.")
        last = bag.newest(camera, bag.duration_ns)
        last_s = last.time_ns / 1e9 if last else 0.0
        topic = _step_topic(bag, step_topic)
        labels = [(r.time_ns / 1e9, r.message().data) for r in bag.records(topic)] if topic else []
    name = bag.path.resolve().name if bag.path.is_dir() else bag.path.stem
    # A name sent twice is a skill done twice, unless the publisher repeats its state all the time.
    if len(changes := without_repeats(labels)) <= len(labels) / 2 and labels:
        console.print(f"note: {topic} in '{path}' mostly repeats itself; a run of one name became one step.")
        labels = changes
    segments: list[Segment] = []
    episode, under_way = 0, False
    for action, start, end in spans(labels, last_s):
        if action and start > last_s + END_TOLERANCE_S:
            raise DataError(
                f"bag '{path}': step {action!r} starts at {start:.1f} s, but {camera} stops at "
                f"{last_s:.1f} s. Cut the bag there with `ros2 bag convert`, or choose another camera."
            )
        if action and start < end:
            episode += not under_way
            segments.append(Segment(f"{name}-{episode:03d}", "", action, bag.path, start, end, camera))
        under_way = bool(action) and (under_way or start < end)
    return segments or [Segment(name, "", "", bag.path, 0.0, last_s, camera)]


def _step_topic(bag: Bag, wanted: str | None) -> str | None:
    topics = bag.topics(STRING)
    if wanted is None:
        topics = [topic for topic in topics if "robot_description" not in topic]
        topics = [topic for topic in topics if topic.rpartition("/")[2] == "step"] or topics
        if not topics:
            return None
    return bag.choose(topics, wanted, "text topic", "Name the std_msgs/String of steps with --step-topic.")
