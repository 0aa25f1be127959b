"""CVAT's own XML, "for video" and "for images", of a job, a task or a project."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from xml.etree.ElementTree import Element

from cefito_core.data.importers.labels.marks import Mark, Track


@dataclass
class _Task:
    """In a project, frame numbers run on through the tasks of a subset, from this one's `offset`."""

    track: Track
    offset: int = 0
    step: int = 1
    last: int | None = None
    single_frames: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))


def read_cvat(root: Element) -> list[Track]:
    """A step is a stretch of frames in which a track is visible, or that all carry one tag or shape."""
    tasks = _tasks(root)
    # Free text and tick boxes are remarks; what is chosen from a list is part of the name.
    arguments = {
        attribute.findtext("name", "")
        for attribute in root.iterfind("meta//attribute")
        if attribute.findtext("input_type") in ("select", "radio")
    }
    for element in root:
        if element.tag not in ("track", "image"):
            continue
        task = tasks[element.attrib["task_id"]] if len(tasks) > 1 else next(iter(tasks.values()))
        if element.tag == "image":
            for shape in element:
                name = _name(shape.attrib["label"], shape, arguments)
                task.single_frames[name].add(int(element.attrib["id"]) - task.offset)
            continue
        for name, start, end in _visible(element, task, arguments):
            if end == start + task.step:  # "For video" writes a shape as a track of one frame.
                task.single_frames[name].add(start)
            else:
                task.track.marks.append(Mark("", name, start, end, frames=True))
    for task in tasks.values():
        task.track.marks += _runs(task)
    return [task.track for task in tasks.values()]


def _tasks(root: Element) -> dict[str, _Task]:
    tasks: dict[str, _Task] = {}
    offsets: dict[str, int] = defaultdict(int)
    elements = root.findall("meta//task") or root.findall("meta/job") or [Element("task")]
    for element in sorted(elements, key=lambda element: int(element.findtext("id") or 0)):
        video = element.findtext("source") or root.findtext("meta/source")
        video = video or (element.findtext("name") if len(elements) > 1 else None)
        step = re.search(r"step\s*=\s*(\d+)", element.findtext("frame_filter") or "")
        subset, last = element.findtext("subset") or "", element.findtext("stop_frame")
        task = _Task(Track([video] if video else []), offsets[subset], int(step[1]) if step else 1)
        task.last = int(last) if last else None
        # Two tasks may label one video, and each is an episode.
        task.track.name = element.findtext("id", "") if element.tag == "job" or len(elements) > 1 else ""
        offsets[subset] += int(element.findtext("start_frame") or 0) + task.step * int(
            element.findtext("size") or 0
        )
        tasks[element.findtext("id", "")] = task
    return tasks


def _name(label: str, shape: Element, arguments: set[str]) -> str:
    values = (entry.text for entry in shape.iterfind("attribute") if entry.get("name") in arguments)
    return " ".join([label, *(value for value in values if value and value != "__undefined__")])


def _visible(track: Element, task: _Task, arguments: set[str]) -> Iterator[tuple[str, int, int | None]]:
    shapes = sorted(
        (shape for shape in track if "frame" in shape.attrib), key=lambda s: int(s.attrib["frame"])
    )
    names = [
        "" if shape.get("outside") == "1" else _name(track.attrib["label"], shape, arguments)
        for shape in shapes
    ]
    firsts = [next(run) for _, run in groupby(range(len(shapes)), key=names.__getitem__)]
    frames = [int(shapes[index].attrib["frame"]) - task.offset for index in firsts]
    for index, start, end in zip(firsts, frames, [*frames[1:], task.last], strict=False):
        if names[index]:
            yield names[index], start, end


def _runs(task: _Task) -> Iterator[Mark]:
    for name, frames in task.single_frames.items():
        for _, run in groupby(enumerate(sorted(frames)), key=lambda pair: pair[1] - pair[0] * task.step):
            first, *rest = (frame for _, frame in run)
            yield Mark("", name, first, rest[-1] + task.step if rest else first, frames=True)
