"""The readers on other people's files, which are not part of the project."""

import json
from pathlib import Path

import av
import numpy as np
import pytest

from cefito_core.data.episodes import cut_windows, frames_of
from cefito_core.data.media.bags import read_bag_frames
from cefito_core.data.media.frames import read_frames
from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import read_dataset

pytestmark = pytest.mark.outside_data
OUTSIDE = Path(__file__).resolve().parents[3] / "shared" / "data"


def test_50_salads_has_798_test_windows():
    folds = [read_dataset(OUTSIDE / f"50salads/fold{number}") for number in range(1, 6)]
    assert sum(len(cut_windows(split_episodes(fold, 0)["test"], 3, 3)) for fold in folds) == 798
    assert {vector.shape for _, vector in read_frames(folds[0], frames_of(folds[0].episodes))} == {(128,)}


@pytest.mark.parametrize(("steps", "train", "test"), [(3, 697, 270), (4, 598, 228)])
def test_niv_windows_with_made_up_features(cefito, tmp_path, steps, train, test):
    files = [OUTSIDE / f"niv/{name}_{steps}.json" for name in ("train70", "test30")]
    for feature in {record["id"]["feature"] for file in files for record in json.loads(file.read_text())}:
        np.save(tmp_path / Path(feature).name, np.ones((700, 4), np.float32))
    names = OUTSIDE / "niv/niv_taxonomy.json"
    assert (
        cefito(
            "import", *files, "--features", tmp_path, "--taxonomy", names, "--out", tmp_path / "niv"
        ).status
        == 0
    )
    parts = split_episodes(read_dataset(tmp_path / "niv"), 0)
    assert len(cut_windows(parts["train"] + parts["val"], steps, steps)) == train
    assert len(cut_windows(parts["test"], steps, steps)) == test
    videos = [{episode.steps[0].before.path for episode in part} for part in parts.values()]
    assert len(set.union(*videos)) == sum(map(len, videos))


def test_lerobot_v2_gives_a_template_that_spans_each_video(cefito, tmp_path):
    assert (
        "no step labels for 5 episodes" in cefito("import", OUTSIDE / "lerobot/v2.0", "--out", tmp_path).out
    )
    table = tmp_path / "steps.csv"
    table.write_text(table.read_text().replace(",,", ",pick,"))
    dataset = read_dataset(tmp_path)
    for frame, rgb in read_frames(dataset, [episode.steps[0].after for episode in dataset.episodes]):
        with av.open(str(frame.path)) as container:
            *_, last = container.decode(video=0)
        np.testing.assert_array_equal(rgb, last.to_ndarray(format="rgb24"))


def test_a_split_bag_names_its_missing_parts_and_the_part_that_is_there_reads(cefito, tmp_path):
    assert "soccer_goal_11.mcap" in cefito("import", OUTSIDE / "rosbag", "--out", tmp_path).err
    (_, first), (_, second) = read_bag_frames(OUTSIDE / "rosbag/soccer_goal_12.mcap", None, [0, 0.5])
    assert first.shape == second.shape
    assert first.std() > 10
    assert not np.array_equal(first, second)
