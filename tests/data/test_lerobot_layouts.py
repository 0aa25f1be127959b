"""LeRobot datasets as Galaxea and RoboCOIN publish them, and as a faulty merge leaves them."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cefito_core.data.table.reading import read_dataset
from tests.data.files import numbered, step_numbers, write_video
from tests.data.test_import_lerobot import (
    LABELS,
    STEADY,
    STEPS,
    TOP,
    write_lerobot,
    write_lines,
    write_parquet,
)


def merged(root, files, listed):
    """files: the numbers of the frames in each video. listed: each episode's file and start."""
    write_lerobot(root, "v3.0", *LABELS["subtask_index"])
    (root / f"videos/{TOP}/chunk-000/file-001.mp4").unlink()
    for index, numbers in enumerate(files):
        video = root / f"videos/{TOP}/chunk-000/file-00{index}.mp4"
        write_video(video, STEADY[: len(numbers)], pictures=list(map(numbered, numbers)))
    table = root / "meta/episodes/chunk-000/file-000.parquet"
    keys = [f"videos/{TOP}/{key}" for key in ("file_index", "from_timestamp", "to_timestamp")]
    episodes = [
        episode | dict(zip(keys, (file, start, start + 2.0), strict=True))
        for episode, (file, start) in zip(pq.read_table(table).to_pylist(), listed, strict=True)
    ]
    write_parquet(table, pa.Table.from_pylist(episodes))
    return root


MERGES = {
    "all under the last file, times running on": [(1, 0.0), (1, 2.0)],
    "all under the last file, times of their own": [(1, 0.0), (1, 0.0)],
    "right files, times running on": [(0, 0.0), (1, 2.0)],
    "files shifted": [(1, 0.0), (2, 0.0)],
}


@pytest.mark.parametrize("listed", MERGES.values(), ids=MERGES)
def test_a_faulty_merge_gives_each_episode_its_own_frames(cefito, tmp_path, listed):
    root = merged(tmp_path / "robot", [range(20), range(20, 40)], listed)
    assert "faulty merge" in cefito("import", root, "--out", tmp_path).err
    assert step_numbers(tmp_path) == STEPS


@pytest.mark.parametrize("name", [name for name in MERGES if "right" not in name])
def test_a_faulty_merge_that_cannot_be_counted_off_is_refused(cefito, tmp_path, name):
    root = merged(tmp_path / "robot", [range(23), range(20, 40)], MERGES[name])
    result = cefito("import", root, "--out", tmp_path)
    assert (result.status, "faulty merge" in result.err) == (1, True)


def test_a_video_that_is_cut_short_keeps_its_first_episode(cefito, tmp_path):
    cefito("import", merged(tmp_path / "robot", [range(25)], [(0, 0.0), (0, 2.0)]), "--out", tmp_path)
    assert step_numbers(tmp_path) == STEPS[:2]


def galaxea(root, tasks, quality):
    columns = {"task_index": tasks, "coarse_task_index": [0] * 20, "quality_index": quality}
    write_lerobot(root, "v2.1", columns, {"tasks": ["null", "qualified", "tidy up"]})
    names = ["tidy up", "reach", "lift", "null", "qualified", "unqualified"]
    write_lines(root / "meta/tasks.jsonl", [{"task_index": n, "task": name} for n, name in enumerate(names)])
    return root


def test_galaxea_has_pauses_a_coarse_task_and_rejected_attempts(cefito, tmp_path):
    root = galaxea(tmp_path / "robot", [3] * 2 + [1] * 6 + [2] * 12, [4] * 8 + [5] * 4 + [4] * 8)
    assert "2 steps unqualified" in cefito("import", root, "--out", tmp_path).err
    assert step_numbers(tmp_path)[:3] == [("reach", 2, 8), ("lift", 8, 12), ("lift", 12, 19)]
    episode = read_dataset(tmp_path).episodes[0]
    assert (episode.task, [step.failed for step in episode.steps]) == ("tidy up", [False, True, False])


def test_a_galaxea_episode_may_be_one_step(cefito, tmp_path):
    cefito("import", galaxea(tmp_path / "robot", [2] * 20, [4] * 20), "--out", tmp_path)
    assert step_numbers(tmp_path) == [("lift", 0, 19), ("lift", 20, 39)]


@pytest.mark.parametrize("folder", ["annotations", "meta/annotations"])
def test_robocoin_fills_its_slots_with_null(cefito, tmp_path, folder):
    slots = [[0, 0, 0]] * 2 + [[1, 0, 0]] * 3 + [[0, 1, 0]] * 3 + [[2, 0, 0]] * 6 + [[2, 3, 0]] * 6
    root = write_lerobot(tmp_path / "robot", "v2.1", {"subtask_annotation": slots})
    assert "no name for subtask_annotation" in cefito("import", root, "--out", tmp_path / "a").err
    (root / folder).mkdir()
    names = enumerate(["null", "reach", "lift", "hold"])
    write_lines(
        root / folder / "subtask_annotations.jsonl", [{"subtask_index": n, "subtask": x} for n, x in names]
    )
    assert "run at once" in cefito("import", root, "--out", tmp_path / "a").err
    assert step_numbers(tmp_path / "a")[:3] == [("reach", 2, 8), ("lift", 8, 14), ("hold and lift", 14, 19)]
    cefito("import", root, "--out", tmp_path / "b", "--ignore", "hold")
    assert step_numbers(tmp_path / "b")[:2] == [("reach", 2, 8), ("lift", 8, 19)]
