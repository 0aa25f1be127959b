import shutil
import zipfile
from fractions import Fraction

import av
import numpy as np
import pytest

from cefito_core.data.table.reading import read_dataset
from tests.data import exports
from tests.data.exports import EXPORTS, STEPS, TIMED
from tests.data.files import numbered, step_numbers, write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "rec.mp4", [frame / 10 for frame in range(60)])


@pytest.fixture
def run(cefito, tmp_path, video):
    """Import an export that lies beside `rec.mp4` into `data`."""
    shutil.copy(video, tmp_path)

    def run(name, text, *more):
        if text is not None:
            (tmp_path / name).write_bytes(text.encode())
        return cefito("import", tmp_path / name, *more, "--out", tmp_path / "data")

    return run


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_steps(run, tmp_path, name):
    result = run(name, EXPORTS[name])
    assert result.status == 0, result.err
    assert step_numbers(tmp_path / "data") == STEPS


def test_cvat_as_it_is_downloaded(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "task.zip", "w") as archive:
        archive.writestr("annotations.xml", EXPORTS["cvat for video.xml"])
    run("task.zip", None)
    assert step_numbers(tmp_path / "data") == STEPS


def test_frames_are_counted_in_a_video_of_uneven_rate(run, tmp_path):
    write_video(tmp_path / "rec.mp4", [frame / 10 + 0.002 * frame**2 for frame in range(60)])
    run("task.xml", EXPORTS["cvat for video.xml"])
    assert step_numbers(tmp_path / "data") == STEPS


def test_a_cvat_project_counts_frames_on_through_its_tasks(run, tmp_path, video):
    shutil.copy(video, tmp_path / "second.mp4")
    task = "<task><id>{}</id><size>60</size><start_frame>0</start_frame><source>{}.mp4</source></task>"
    meta = f"<project><tasks>{task.format(9, 'rec')}{task.format(10, 'second')}</tasks></project>"
    run("all.xml", exports.cvat(exports.cvat_tracks(task=9) + exports.cvat_tracks(offset=60, task=10), meta))
    assert step_numbers(tmp_path / "data") == STEPS * 2
    assert [e.steps[0].before.path.stem for e in read_dataset(tmp_path / "data").episodes] == [
        "rec",
        "second",
    ]


def test_a_track_that_never_ends_lasts_to_the_last_frame(run, tmp_path):
    run("task.xml", exports.cvat('<track label="wipe"><box frame="50" outside="0"/></track>', ""))
    assert step_numbers(tmp_path / "data") == [("wipe", 50, 59)]


def test_boris_plays_its_videos_one_after_another(run, tmp_path, video):
    shutil.copy(video, tmp_path / "second.mp4")
    steps = [("open", 1, 2), ("carry", 5, 7), ("close", 8, 9)]
    result = run(
        "a.tsv", exports.boris_aggregated(steps, source="player #1:rec.mp4;second.mp4|player #2:x.mp4")
    )
    assert "1 steps that run from one video into the next" in result.err
    assert step_numbers(tmp_path / "data") == [("open", 10, 20), ("close", 20, 30)]
    assert [episode.name for episode in read_dataset(tmp_path / "data").episodes] == ["rec-a", "second-a"]


def test_tiers_are_listed_and_chosen(run, tmp_path):
    exports.write_eaf(
        tmp_path / "a.eaf", {"left": TIMED[:1], "right": TIMED[1:], "talk": [("hm", 1, 5)]}, 300
    )
    assert "'left', 'right', 'talk'. Choose those" in run("a.eaf", None).err
    assert "Did you mean 'right'" in run("a.eaf", None, "--tier", "rihgt").err
    run("a.eaf", None, "--tier", "left", "--tier", "Right")
    assert step_numbers(tmp_path / "data") == STEPS


def test_a_label_that_is_no_step_is_named_and_can_be_ignored(run, tmp_path):
    text = exports.cvat(exports.cvat_tracks([*STEPS, ("robot", 0, 59)]))
    assert "'robot' and 'open' both run at 0.5 s" in run("a.xml", text).err
    run("a.xml", text, "--ignore", "Robot")
    assert step_numbers(tmp_path / "data") == STEPS


def test_repeated_labels_count_once(run, tmp_path):
    assert "3 labels that repeat another" in run("a.txt", 2 * EXPORTS["elan.txt"]).err
    assert step_numbers(tmp_path / "data") == STEPS


def test_label_studios_own_rate_is_asked_for(run, tmp_path):
    text = exports.label_studio(exports.annotation(exports.timeline(scale=2.4)))
    assert "--fps 24" in run("a.json", text).err
    assert not (tmp_path / "data").exists()
    run("a.json", text, "--fps", "24")
    assert step_numbers(tmp_path / "data") == STEPS


def test_a_guessed_rate_is_said(run):
    assert "own was taken (10)" in run("a.json", EXPORTS["label studio.json"]).err


def test_a_video_is_never_guessed_and_can_be_named(run, tmp_path, video):
    shutil.copy(video, tmp_path / "other.mp4")
    assert "does not name its video, and several fit" in run("a.txt", EXPORTS["elan.txt"]).err
    (tmp_path / "rec.mp4").unlink()
    assert "'rec.mp4', and none was found" in run("a.xml", EXPORTS["cvat for video.xml"]).err
    run("a.xml", None, tmp_path / "other.mp4")
    assert step_numbers(tmp_path / "data") == STEPS


BORIS, ELAN = EXPORTS["boris aggregated.tsv"], EXPORTS["elan.txt"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", BORIS.replace("close", "#N/A"), "'#N/A' is a spreadsheet's error"),
        ("a.tsv", BORIS.replace("5.500", "55.5"), "lasts 6.0 s"),
        ("a.tsv", BORIS.replace("5.500", "soon"), "line 2: 'soon' is not a time"),
        ("a.tsv", BORIS.replace("close", '"close'), "line 2: a quote opens"),
        (
            "a.csv",
            EXPORTS["boris events.csv"].replace("close,STOP", "close,START"),
            "lacks its START or STOP",
        ),
        ("a.tsv", exports.boris_aggregated([("beep", 1, 1)]), "no label that lasts"),
        ("a.txt", exports.elan_text([exports.timecode]), "only PAL or NTSC"),
        ("a.txt", ELAN + "steps\t\tlater\n", "line 4: the row has no begin and end"),
        ("a.txt", ELAN.replace("00:00:00.500", "#N/A"), "line 1: '#N/A' is not a time"),
        ("a.txt", EXPORTS["elan by tier.txt"].replace("\n500", "\nsoon"), "line 2: the row has no begin"),
        ("a.json", EXPORTS["label studio.json"].replace('"start": 6', '"start": Infinity'), "not laid out"),
        ("a.txt", "1\t3\topen\n3\t5\tclose\n", "shorter than a frame"),
        ("a.txt", '"#file:///rec.mp4 -- offset: 300"\n' + ELAN, ".eaf file instead"),
        ("a.txt", "Monday's notes\n" * 50, "no label file that can be read"),
        ("a.xlsx", "PK", "as TSV or CSV"),
        ("a.xml", EXPORTS["cvat for video.xml"][:300], "cut short"),
        ("a.eaf", "<ANNOTATION_DOCUMENT/>", "no whole ELAN file"),
        ("a.json", EXPORTS["label studio.json"].replace('"end"', '"stop"'), "not laid out as its tool"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_and_nothing_is_written(run, tmp_path, name, text, message):
    result = run(name, text)
    assert (result.status, message in result.err) == (1, True), result.err
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", ["boris aggregated.tsv", "elan.txt", "cvat for video.xml"])
def test_times_of_a_player_count_from_the_sound_and_frame_numbers_do_not(run, tmp_path, name):
    write_late_video(tmp_path / "rec.mp4")
    run(name, EXPORTS[name])
    late = 0 if name.startswith("cvat") else 5
    assert step_numbers(tmp_path / "data") == [(step, start - late, end - late) for step, start, end in STEPS]


def write_late_video(path):
    """The picture starts half a second after the sound."""
    with av.open(str(path), "w") as container:
        picture, sound = container.add_stream("h264", 10), container.add_stream("aac", 8000, layout="mono")
        picture.width, picture.height = 128, 64
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*sound.encode(silence), *sound.encode()])
        for number in range(60):
            frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
            frame.pts, frame.time_base = number + 5, Fraction(1, 10)
            container.mux(picture.encode(frame))
        container.mux(picture.encode())
