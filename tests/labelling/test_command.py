"""`cefito label` on each kind of source, and what becomes of the dataset that it writes."""

import json

import numpy as np
import pytest

from cefito_core.data.table.reading import read_dataset
from tests import toy
from tests.data import files, test_import_lerobot
from tests.learning.facts import vectors
from tests.planning.facts import scripted

SKILLS = ["open door", "switch lamp on"]
STATES = (False, False, False), (False, True, False), (True, True, False)


def film(states=STATES, frames=20):
    return [toy.picture(state) for state in states for _ in range(frames // len(states) + 1)][:frames]


def write_video(path, states=STATES):
    return files.write_video(path, np.arange(45) / 10, pictures=film(states, 45), prepare=square)


def square(stream):
    stream.width, stream.pix_fmt, stream.options = 64, "yuv444p", {"crf": "5"}


def write_bag(path, topics=("/camera",)):
    frames = [files.raw_image(rgb) for rgb in film(frames=45)]
    return files.write_bag(path, [(n / 10, topic, one) for n, one in enumerate(frames) for topic in topics])


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return scripted.write_bundle(tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def label(cefito, bundle, tmp_path):
    def run(source, *options, bundle=bundle):
        result = cefito("label", bundle, source, "--out", tmp_path / "out", "--json", *options)
        assert not result.status, result.err
        return [tuple(episode.values()) for episode in json.loads(result.out)["episodes"]]

    return run


def written(folder):
    return [[step.action for step in episode.steps] for episode in read_dataset(folder).episodes]


def test_a_folder_of_videos_becomes_a_dataset_that_more_are_added_to(label, cefito, tmp_path):
    write_video(tmp_path / "films/good.mp4")
    write_video(tmp_path / "films/short.mkv", STATES[:2])
    write_video(tmp_path / "films/idle.mp4", STATES[:1])
    assert label(tmp_path / "films", "--want", "switch lamp on", "--want", "open door") == [
        ("good", SKILLS, True),
        ("idle", [], False),
        ("short", SKILLS[:1], False),
    ]
    assert label(write_video(tmp_path / "back.mp4", STATES[1::-1])) == [("back", ["close door"], None)]
    assert written(tmp_path / "out") == [SKILLS, SKILLS[:1], ["close door"]]
    assert not cefito("check", tmp_path / "out").status


def test_a_bag_and_a_folder_of_bags(label, tmp_path):
    bags = [write_bag(tmp_path / "bags" / name) for name in ("one", "two")]
    assert label(bags[0], "--want", "open door") == [("one", SKILLS, True)]
    (tmp_path / "out/steps.csv").unlink()
    files.write_bag(tmp_path / "bags/idle", [(n, "/camera", files.raw_image(film()[0])) for n in (0, 0.1)])
    assert label(tmp_path / "bags")[:2] == [("idle", [], None), ("one", SKILLS, None)]
    assert written(tmp_path / "out")[0] == SKILLS


def test_several_cameras_are_matched_by_name(label, cefito, bundle, tmp_path):
    two = scripted.write_bundle(tmp_path / "two", cameras=("top", "side"))
    bag = write_bag(tmp_path / "bag", ("/side/image", "/top/image"))
    assert label(bag, bundle=two) == [("bag", SKILLS, None)]
    assert read_dataset(tmp_path / "out").cameras == ("top", "side")
    refused = cefito("label", two, write_video(tmp_path / "one.mp4"), "--out", tmp_path / "other")
    assert refused.status and "--camera" in refused.err


@pytest.mark.parametrize("version, dtype", [("v2.1", "video"), ("v3.0", "video"), ("v3.0", "image")])
def test_a_lerobot_episode_is_judged_by_its_own_task(label, monkeypatch, tmp_path, version, dtype):
    frames = film(STATES[:2]) + film(STATES[1::-1])

    def write(path, times, pictures=frames):
        files.write_video(path, times, pictures=pictures, prepare=square)

    monkeypatch.setattr(test_import_lerobot, "numbered", frames.__getitem__)
    monkeypatch.setattr(test_import_lerobot, "write_video", write)
    source = test_import_lerobot.write_lerobot(
        tmp_path / "set", version, per_episode={"tasks": ["open door"]}, dtype=dtype
    )
    assert label(source) == [("set-000000", ["open door"], True), ("set-000001", ["close door"], False)]
    assert written(tmp_path / "out") == [["open door"], ["close door"]]


def test_a_hand_over_the_end_is_no_success(cefito, bundle, tmp_path):
    frames = film(frames=45)
    frames += [frames[-1].copy()] * 5
    frames[-1][4:50, 36:60] = 200, 60, 220
    video = files.write_video(tmp_path / "hand.mp4", np.arange(50) / 10, pictures=frames, prepare=square)
    report = cefito("label", bundle, video, "--out", tmp_path / "out", "--want", "open door").out
    assert "hand: cannot be told. Something that training never showed" in report
    assert "switch lamp on" in report and "0 reached, 0 not reached, 1 cannot be told" in report


def test_mistakes_are_named_and_nothing_is_written(cefito, bundle, toy_bundle, tmp_path):
    video, out = write_video(tmp_path / "a.mp4"), tmp_path / "out"
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.mp4").write_text("no video")
    for arguments, message in [
        ((toy_bundle, video), "--recipe facts"),
        ((bundle, video, "--want", "opne door"), "open door"),
        ((bundle, tmp_path / "empty"), "holds no video"),
        ((bundle, tmp_path / "nowhere"), "does not exist"),
        ((bundle, tmp_path / "text.mp4"), "no video"),
        ((bundle, toy.write_features(tmp_path / "rows", 3)), "reads pictures"),
    ]:
        result = cefito("label", *arguments, "--out", out)
        assert result.status and message in " ".join(result.err.split()) and not out.exists()


def test_a_bundle_trained_on_the_labels_plans(label, tmp_path):
    taught, unlabelled = vectors.Cell("vials"), vectors.Cell("vials")
    unlabelled.rng = np.random.default_rng(1)
    vectors.train(taught.record(tmp_path / "taught", 30), tmp_path / "first")
    source = unlabelled.record(tmp_path / "source", 30, steps=6)
    truth = written(source)
    source = unlabelled_copy(source)
    assert [steps for _, steps, _ in label(source, bundle=tmp_path / "first")] == truth
    _, planner = vectors.train(tmp_path / "out", tmp_path / "second")
    unlabelled.seen.clear()
    assert unlabelled.judge(planner, 10) == (10, 0)


def unlabelled_copy(folder):
    """One row for each whole recording, with a name that says nothing."""
    rows = [f"{file.stem},all,{file.name},0,6" for file in sorted(folder.glob("*.npy"), key=row_number)]
    return files.write_table(folder, "episode,action,recording,start,end", *rows)


def row_number(file):
    return int(file.stem.removeprefix("run-"))
