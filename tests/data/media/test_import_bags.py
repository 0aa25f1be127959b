import pytest

from cefito_core.data.importers.bag import bag_cameras
from cefito_core.data.table.reading import read_dataset
from tests.data.files import (
    camera,
    compressed_image,
    numbered,
    raw_image,
    step_numbers,
    write_bag,
    write_video,
)
from tests.data.media.recordings import DEMO, DEMO_STEPS, LABELS, between, steps, write_mcap


def test_names_start_steps_and_an_empty_one_ends_the_episode(cefito, tmp_path):
    labels = steps((0.5, "=open"), (1, "press"), (1.5, "press"), (2, ""), (3, "shut"))
    bag = write_bag(tmp_path / "monday", camera(41) + labels + steps((0, "ready"), topic="/status"))
    result = cefito("import", bag, "--out", tmp_path / "data", "--task", "tidy")
    assert (result.status, "4 steps of 2 episodes" in result.out) == (0, True)
    assert step_numbers(tmp_path / "data") == [
        ("=open", 5, 10),
        ("press", 10, 15),
        ("press", 15, 20),
        ("shut", 30, 40),
    ]
    episodes = read_dataset(tmp_path / "data").episodes
    assert [(e.name, e.task, len(e.steps)) for e in episodes] == [
        ("monday-001", "tidy", 3),
        ("monday-002", "tidy", 1),
    ]
    assert "../monday" in (tmp_path / "data/steps.csv").read_text()


def test_a_name_published_all_the_time_is_one_step(cefito, tmp_path):
    bag = write_bag(tmp_path / "bag", camera(21) + steps(*((n / 5, "ab"[n // 5]) for n in range(10))))
    assert "mostly repeats itself" in cefito("import", bag, "--out", tmp_path / "data").err
    assert step_numbers(tmp_path / "data") == [("a", 0, 10), ("b", 10, 20)]


def test_several_cameras_or_text_topics_are_listed_and_chosen(cefito, tmp_path):
    cameras = camera(11) + camera(11, "/wrist/compressed", compressed_image, first=5)
    bag = write_bag(
        tmp_path / "bag", cameras + steps((0, "a"), topic="/skill") + steps((0, "b"), topic="/mode")
    )
    command = ("import", bag, "--out", tmp_path / "data")
    assert "/camera, /wrist/compressed. Choose one with --camera" in cefito(*command).err
    assert "no camera '/top'" in cefito(*command, "--camera", "/top").err
    command += ("--camera", "/wrist/compressed")
    assert "/mode, /skill" in cefito(*command).err
    assert not (tmp_path / "data").exists()
    assert cefito(*command, "--step-topic", "skill").status == 0
    assert step_numbers(tmp_path / "data") == [("a", 5, 10)]


@pytest.mark.parametrize("kind", ["bag", "video"])
def test_without_labels_a_template_is_written_that_works_once_filled_in(cefito, tmp_path, kind):
    if kind == "bag":
        source = write_bag(tmp_path / "bag", camera(21) + steps((0, "<robot/>"), topic="/robot_description"))
    else:
        source = write_video(tmp_path / "clip.mp4", [number / 10 for number in range(21)])
    assert "no step labels" in cefito("import", source, "--out", tmp_path / "data").out
    assert "line 2: action is empty" in cefito("check", tmp_path / "data").out
    table = tmp_path / "data/steps.csv"
    table.write_text(table.read_text().replace(",,", ",open,"))
    assert step_numbers(tmp_path / "data") == [("open", 0, 20)]


def test_a_second_bag_is_added_and_a_repeated_one_changes_nothing(cefito, tmp_path):
    first, second, third = (write_bag(tmp_path / name, camera(11) + steps((0, name))) for name in "abc")
    cefito("import", first, "--out", tmp_path / "data")
    cefito("import", second, "--out", tmp_path / "data", "--task", "tidy")
    result = cefito("import", third, first, "--out", tmp_path / "data")
    assert (result.status, "'a-001' twice" in result.err) == (1, True)
    episodes = read_dataset(tmp_path / "data").episodes
    assert [(e.name, e.task) for e in episodes] == [("a-001", "default"), ("b-001", "tidy")]


def test_a_step_after_the_camera_stopped_is_not_dropped_silently(cefito, tmp_path):
    bag = write_bag(tmp_path / "bag", camera(11) + steps((0, "a"), (5, "b"), (6, "")))
    assert (
        "step 'b' starts at 5.0 s, but /camera stops" in cefito("import", bag, "--out", tmp_path / "data").err
    )


def test_what_is_no_source(cefito, tmp_path):
    assert "neither a bag" in cefito("import", tmp_path, "--out", tmp_path / "data").err
    assert "does not exist" in cefito("import", tmp_path / "nothing", "--out", tmp_path / "data").err


FRAMES = [message for message in DEMO if message[1] == "/camera"]
TELEMETRY = {
    "JSON": ("/camera/metadata", lambda n: f'{{"frame": {n}}}', 0.1),
    "keys and values": ("/imu/data", lambda n: f"frame_number={n};", 0.1),
    "a reading": ("/battery", lambda n: f"{12 - n / 7:.2f} V", 1),
    "a counter": ("/chatter", lambda n: f"hello world {n}", 0.4),
    "words at the frame rate": ("/detected", lambda n: ["cup", "hand", "plate"][n % 3], 0.1),
    "a heartbeat": ("/arm/status", lambda n: "OK", 1),
}


def telemetry(topic, say, interval):
    return steps(*((n * interval, say(n)) for n in range(int(4.8 / interval))), topic=topic)


@pytest.mark.parametrize("kind", TELEMETRY.values(), ids=TELEMETRY)
def test_telemetry_is_not_taken_for_steps(imported, tmp_path, kind):
    found, said = imported(write_mcap(tmp_path / "run.mcap", FRAMES + telemetry(*kind)))
    assert found == [("template", 0, 49)]
    assert kind[0] in said


@pytest.mark.parametrize("topic", ["/skill", "/task_info"])
def test_steps_are_found_among_telemetry(imported, tmp_path, topic):
    others = [message for kind in TELEMETRY.values() for message in telemetry(*kind)]
    bag = write_mcap(tmp_path / "run.mcap", FRAMES + others + [(t, topic, name) for t, _, name in LABELS])
    found, said = imported(bag)
    assert (found, f"taken from {topic}" in said) == (DEMO_STEPS, True)


def test_the_option_has_the_last_word(imported, tmp_path):
    bag = write_mcap(tmp_path / "run.mcap", DEMO + telemetry(*TELEMETRY["a reading"]))
    found, said = imported(bag, "--step-topic", "battery")
    assert (len(found), "holds data such as '12.00 V'" in said) == (4, True)
    (tmp_path / "data/steps.csv").unlink()
    assert imported(bag, "--step-topic", "none")[0] == [("template", 0, 49)]


def test_a_step_whose_end_the_camera_missed_is_left_out(imported, tmp_path):
    found, said = imported(write_mcap(tmp_path / "run.mcap", between(0, 2, FRAMES) + LABELS))
    assert found == DEMO_STEPS[:1]
    assert "step 'turn' ends at 3.2 s, but /camera stops at 1.9 s. It is left out" in said
    assert "step 'drop' starts at 3.2 s" in said


def test_an_open_step_warns_when_the_bag_outlasts_the_camera(imported, tmp_path):
    bag = write_mcap(tmp_path / "run.mcap", FRAMES + steps((1, "lift")) + steps((20, "off"), topic="/log"))
    found, said = imported(bag)
    assert (found, "15.1 s before the bag ends" in said) == ([("lift", 10, 49)], True)


def test_a_gap_is_reported_with_the_steps_that_it_touches(imported, tmp_path):
    bag = write_mcap(tmp_path / "run.mcap", between(0, 2, FRAMES) + between(3.5, 9, FRAMES) + LABELS)
    found, said = imported(bag)
    assert found == [("lift", 4, 17), ("turn", 17, 19), ("drop", 19, 41)]
    assert ("'turn' ends at 3.2 s" in said, "'drop' starts at 3.2 s" in said, "lift" in said) == (
        True,
        True,
        False,
    )


def test_a_step_that_lasts_no_time_is_named(imported, tmp_path):
    found, said = imported(write_mcap(tmp_path / "run.mcap", steps((1.7, "wait"), (3.2, "drop")) + DEMO))
    assert (found, said.count("lasts no time"), "'wait'" in said) == (DEMO_STEPS, 1, True)


def test_each_colour_camera_is_listed_once(tmp_path):
    top = camera(10, "/top/image") + camera(10, "/top/image/compressed", compressed_image)
    wrist = camera(3, "/wrist/image") + camera(10, "/wrist/image/compressed", compressed_image)
    depth = [(0, "/top/depth", raw_image(numbered(0), "16UC1"))]
    bag = write_mcap(tmp_path / "run.mcap", top + wrist + depth)
    assert bag_cameras(bag) == ["/top/image", "/wrist/image/compressed"]
