"""Which text topic of a bag holds the names of steps, and what it says."""

from __future__ import annotations

import re
from itertools import pairwise
from statistics import median

from cefito_core.console import console
from cefito_core.data.importers.segments import Label, without_repeats
from cefito_core.data.limits import MAX_NAME_LENGTH
from cefito_core.data.media.bags.bag import Bag
from cefito_core.data.media.timing import print_warning
from cefito_core.data.names import clean_name
from cefito_core.errors import DataError

_HOW_TO_CHOOSE = "Name the std_msgs/String of steps with --step-topic, or give --step-topic none."
_ABOUT_A_DEVICE = re.compile(r"description|(metadata|info|version|diagnostics|status|heartbeat|serial)$")
# JSON or XML; an NMEA sentence; `key=value;`; a reading such as `battery: 93` or `21.5`; several lines.
_DATA = re.compile(r"^[{<].*[}>]$|^\[.*\]$|^\$\w+,|\w=[^;]*;|^[\w ]+[=:] ?-?\d|^-?\d+[.,]\d|\n", re.DOTALL)
_SHORTEST_SKILL_S = 0.25
_ENOUGH_TO_JUDGE = 10
_GLANCE, _SAMPLE = 30, 2000  # messages


def step_labels(bag: Bag, wanted: str | None) -> list[Label]:
    """The names on the topic `wanted`, or on the one that looks like steps. Empty if there is none."""
    topic = _step_topic(bag, wanted)
    if topic is None:
        return []
    labels = bag.texts(topic)
    # A name sent twice is a skill done twice, unless the publisher repeats its state all the time.
    if len(changes := without_repeats(labels)) <= len(labels) / 2:
        console.print(
            f"note: {topic} in '{bag.path}' mostly repeats itself; a run of one name became one step."
        )
        return changes
    return labels


def _step_topic(bag: Bag, wanted: str | None) -> str | None:
    topics = bag.topics("text")
    if wanted is not None and wanted.lower() in ("", "none"):
        return None
    called_step = [topic for topic in topics if topic.rpartition("/")[2] == "step"]
    if wanted is not None or called_step:
        topic = bag.choose(called_step if wanted is None else topics, wanted, "text topic", _HOW_TO_CHOOSE)
        if doubt := _why_no_steps(bag, topic):
            print_warning(None, f"{topic} in '{bag.path}' was read as steps, but {doubt}. {_HOW_TO_CHOOSE}")
        return topic
    doubts = {topic: _why_no_steps(bag, topic) for topic in topics}
    if likely := [topic for topic in topics if not doubts[topic]]:
        topic = bag.choose(likely, None, "text topic", _HOW_TO_CHOOSE)
        console.print(f"note: the steps of '{bag.path}' are taken from {topic}. --step-topic names another.")
        return topic
    if topics:
        reasons = "; ".join(f"{topic}: {doubts[topic]}" for topic in topics[:5])
        console.print(
            f"note: no text topic of '{bag.path}' holds steps ({reasons}). --step-topic takes one anyway."
        )
    return None


def _why_no_steps(bag: Bag, topic: str) -> str | None:
    try:
        # A topic that accompanies every frame takes long to read, and its first messages give it away.
        return _doubt(topic, bag.texts(topic, _GLANCE), False) or _doubt(
            topic, bag.texts(topic, _SAMPLE), True
        )
    except DataError:
        return None  # If it is then taken for steps, reading it names the damage.


def _doubt(topic: str, labels: list[Label], whole: bool) -> str | None:
    texts = [text.strip() for _, text in labels if clean_name(text)]
    data = [text for text in texts if _DATA.search(text) or len(text) > MAX_NAME_LENGTH]
    if len(data) > len(texts) / 2:
        return f"it holds data such as {data[0][:40]!r}"
    changes = without_repeats(labels)
    if whole and len(changes) == 1 and _ABOUT_A_DEVICE.search(topic):
        return "it describes a device"
    if len(changes) >= _ENOUGH_TO_JUDGE:
        names = [text for _, text in changes if clean_name(text)]
        lasted = [end - start for (start, text), (end, _) in pairwise(changes) if clean_name(text)]
        if lasted and median(lasted) < _SHORTEST_SKILL_S:
            return "it changes several times a second"
        counts = len({re.sub(r"\d+", "0", name) for name in names}) == 1 and len(set(names)) > 0.9 * len(
            names
        )
        if counts and len(names) >= _ENOUGH_TO_JUDGE:
            return f"it only counts, as in {names[0][:40]!r}"
    return None
