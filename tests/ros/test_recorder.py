"""The recorder. Each camera frame is one grey level, which tells the frames apart."""

import array
import io
import signal

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from PIL import Image as Picture
from rcl_interfaces.srv import ListParameters, SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from cefito_core.data.media.pictures import read_picture
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import CefitoError
from cefito_ros.recorder.node import RecorderNode
from cefito_ros.runtime.images import to_image

DEFAULTS = {"image_reliability": "reliable", "frame_timeout_s": 600}


def grey(level):
    return np.full((24, 32, 3), level, np.uint8)


def png(level):
    Picture.fromarray(grey(level)).save(file := io.BytesIO(), "png")
    return CompressedImage(format="png", data=array.array("B", file.getvalue()))


class Demonstrator:
    def __init__(self, probe, compressed=False, topic="image"):
        self._probe, self._encode = probe, png if compressed else lambda level: to_image(grey(level))
        kind, topic = (CompressedImage, "image/compressed") if compressed else (Image, topic)
        self._camera = probe.create_publisher(kind, topic, 10)
        self._steps = probe.create_publisher(String, "step", 10)

    def meet(self, recorder):
        self._recorder = recorder
        self._probe.until(lambda: self._steps.get_subscription_count())
        self._probe.until(lambda: self._camera.publish(self._encode(0)) or "Ready" in recorder.log)
        self._probe.spin_for(0.3)  # the frames still on their way

    def show(self, level):
        self._camera.publish(self._encode(level))
        # The recorder takes messages before requests, so its answer shows that the frame is in.
        self._probe.call(ListParameters, "cefito_recorder/list_parameters")

    def say(self, name, level=None, expect=None):
        """Publish a step name while the camera shows `level`, and wait for the recorder's answer."""
        if level is not None:
            self.show(level)
        expect = expect or ("Recording" if name else "Episode ended")
        count = self._recorder.log.count(expect)
        self._steps.publish(String(data=name))
        self._probe.until(lambda: self._recorder.log.count(expect) > count)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my data"


class Log:
    """What the nodes of this process have logged."""

    def __init__(self, capfd):
        self._capfd, self._text = capfd, ""

    @property
    def log(self):
        self._text += self._capfd.readouterr().err
        return self._text


@pytest.fixture
def record(probe, namespace, folder, capfd):
    def record(**parameters):
        given = DEFAULTS | {"dataset": str(folder)} | parameters
        overrides = [Parameter(name, value=value) for name, value in given.items()]
        probe.also_spin(RecorderNode(namespace=namespace, parameter_overrides=overrides))
        return Log(capfd)

    return record


def recorded(folder):
    """Each episode's steps as (grey level before, action, grey level after)."""

    def level(frame):
        return read_picture(frame.path)[0, 0, 0]

    episodes = read_dataset(folder).episodes
    return [[(level(s.before), s.action, level(s.after)) for s in episode.steps] for episode in episodes]


@pytest.mark.parametrize("transport", ["raw", "compressed"])
def test_names_and_frames_become_episodes(probe, record, folder, transport):
    person = Demonstrator(probe, compressed=transport == "compressed")
    person.meet(record(image_transport=transport, task="tidy up"))
    odd = '=SUM(A1), "ящик"; <b>'
    for name, level in [("open drawer ", 10), (odd, 20), (odd, 30), ("", 40), ("wipe", 50), ("", 60)]:
        person.say(name, level)
    assert recorded(folder) == [[(10, "open drawer", 20), (20, odd, 30), (30, odd, 40)], [(50, "wipe", 60)]]
    assert {episode.task for episode in read_dataset(folder).episodes} == {"tidy up"}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_crash_loses_only_the_step_under_way_and_the_next_run_appends(probe, start, record, folder, number):
    person = Demonstrator(probe)
    person.meet(first := start("cefito_ros.recorder.node", dataset=folder, **DEFAULTS))
    for name, level in [("a", 10), ("b", 20), ("c", 30)]:
        person.say(name, level)
    first.process.send_signal(number)
    first.process.wait(60)
    assert recorded(folder) == [[(10, "a", 20), (20, "b", 30)]]
    assert "Traceback" not in first.log

    person = Demonstrator(probe)
    person.meet(record())
    person.say("d", 40)
    person.say("", 50)
    assert recorded(folder) == [[(10, "a", 20), (20, "b", 30)], [(40, "d", 50)]]


def test_it_appends_to_a_table_that_a_person_saved(probe, record, folder):
    folder.mkdir()
    for level in (1, 2):
        Picture.fromarray(grey(level)).save(folder / f"{level}.png")
    (folder / "steps.csv").write_text(
        "Action;Episode;After;Before;notes\r\nstir;one;2.png;1.png;mine", "utf-8-sig"
    )
    person = Demonstrator(probe)
    person.meet(record(task="tea"))
    person.say("pour", 10)
    person.say("", 20)
    assert recorded(folder) == [[(1, "stir", 2)], [(10, "pour", 20)]]
    assert [episode.task for episode in read_dataset(folder).episodes] == ["default", "tea"]
    assert "mine" in (folder / "steps.csv").read_text()


def test_a_discarded_or_overlong_step_ends_its_episode_and_a_failed_one_is_marked(probe, record, folder):
    person = Demonstrator(probe)
    person.meet(record())
    assert not probe.call(Trigger, "discard_step").success
    person.say("a", 10)
    person.say("botched", 20)
    assert "'botched'" in probe.call(Trigger, "discard_step").message
    person.say("b", 30)
    person.say("x" * 301, 40, expect="300 characters")
    person.say("c", 50)
    assert "'c'" in probe.call(Trigger, "fail_step").message
    person.say("d", 60)
    person.say("", 70)
    assert not probe.call(Trigger, "fail_step").success
    assert recorded(folder) == [[(10, "a", 20)], [(30, "b", 40)], [(50, "c", 60), (60, "d", 70)]]
    steps = [step for episode in read_dataset(folder).episodes for step in episode.steps]
    assert [step.action for step in steps if step.failed] == ["c"]


def test_each_camera_gets_its_columns_and_a_frozen_one_spoils_no_step(probe, record, folder):
    recorder = record(cameras=["left", "top view=overhead"], max_camera_skew_s=3600)
    top, person = probe.create_publisher(Image, "overhead", 10), Demonstrator(probe, topic="left/image")

    def show_top(level):
        top.publish(to_image(grey(level)[:8], Header(stamp=Time(sec=level))))
        probe.call(ListParameters, "cefito_recorder/list_parameters")

    probe.until(top.get_subscription_count)
    show_top(1)
    person.meet(recorder)
    for name, level in [("a", 10), ("b", 20)]:
        person.show(level)
        show_top(level + 1)
        person.say(name, level)
    show_top(21)
    person.say("c", 30, expect="Camera 'top view' has sent no new frame")

    dataset = read_dataset(folder)
    ((step,),) = (episode.steps for episode in dataset.episodes)
    assert dataset.cameras == ("left", "top view")
    left, overhead = (read_picture(view.path) for view in step.after.views)
    assert (left.shape, overhead.shape, overhead[0, 0, 0]) == ((24, 32, 3), (8, 32, 3), 21)
    assert [read_picture(view.path)[0, 0, 0] for view in step.before.views][1] == 11


def test_a_stale_frame_is_never_recorded(probe, record, folder):
    person = Demonstrator(probe)
    person.meet(recorder := record())
    person.say("a", 10)
    request = SetParameters.Request(parameters=[Parameter("frame_timeout_s", value=0.05).to_parameter_msg()])
    assert probe.call(SetParameters, "cefito_recorder/set_parameters", request).results[0].successful
    probe.spin_for(0.1)
    person.say("b", expect="Not recorded: ['a', 'b']")
    assert "stale" in recorder.log
    assert not (folder / "steps.csv").exists()


@pytest.mark.parametrize(
    ("table", "parameters", "message"),
    [
        ("", {"dataset": ""}, "Set dataset:=FOLDER"),
        ("episode,action,recording,start,end\ne,a,e.npy,0,1\n", {}, "holds features"),
        ("episode,action,before,after\n", {"cameras": ["a", "b"]}, "other cameras"),
        ("name,price\nbolt,3\n", {}, "steps.csv"),
    ],
)
def test_what_would_spoil_a_dataset_is_refused_at_start(record, folder, table, parameters, message):
    folder.mkdir()
    (folder / "steps.csv").write_text(table)
    with pytest.raises(CefitoError, match=message):
        record(**parameters)
    assert (folder / "steps.csv").read_text() == table


def test_a_second_recorder_may_not_share_the_folder(record, start, folder):
    record()
    second = start("cefito_ros.recorder.node", dataset=folder)
    assert second.process.wait(90) == 1
    assert "Another recorder" in second.log
    assert "Traceback" not in second.log
