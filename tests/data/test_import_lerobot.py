"""Two episodes of 20 frames at 10 Hz. Frames are numbered through the dataset, from 0 to 39."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from cefito_core.data.table.reading import read_dataset
from tests.data.files import encoded, numbered, step_numbers, write_video

TOP = "observation.images.top"
# "reach" takes frames 0 to 7 of each episode and "lift" the rest.
STEPS = [("reach", 0, 8), ("lift", 8, 19), ("reach", 20, 28), ("lift", 28, 39)]
PHASE = [0] * 8 + [1] * 12
LANGUAGE = [
    {"role": "assistant", "content": content, "style": style, "timestamp": time}
    for content, style, time in (("lift", "subtask", 0.8), ("do it", "plan", 0.3), ("reach", "subtask", 0.0))
]


def columns(prefix, names, starts, ends):
    keys = (f"{prefix}_subtask_{key}" for key in ("names", "start_frames", "end_frames"))
    return dict(zip(keys, (names, starts, ends), strict=True))


# Per-frame columns, and per-episode columns.
LABELS = {
    "subtask_index": ({"subtask_index": PHASE}, {}),
    "language": ({"language_persistent": [LANGUAGE] * 20}, {}),
    "sparse": ({}, columns("sparse", ["reach", "lift"], [0, 8], [8, 20])),
    "dense": (
        {},
        columns("sparse", ["task"], [0], [20]) | columns("dense", ["reach", "lift"], [0, 8], [8, 25]),
    ),
    "changing task": ({"task_index": [1 + phase for phase in PHASE]}, {}),
}


def write_parquet(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_lerobot(root, version, per_frame=None, per_episode=None, cameras=(TOP,), dtype="video"):
    (root / "meta").mkdir(parents=True)
    episodes = [
        {"episode_index": n, "tasks": ["tidy up"], "length": 20, **(per_episode or {})} for n in (0, 1)
    ]
    frames = [{"episode_index": [n] * 20, "task_index": [0] * 20, **(per_frame or {})} for n in (0, 1)]
    pictures = [[numbered(20 * n + frame) for frame in range(20)] for n in (0, 1)]
    for table, some in zip(frames, pictures, strict=True) if dtype == "image" else ():
        table[TOP] = [{"bytes": encoded(Image.fromarray(rgb), "PNG"), "path": "x.png"} for rgb in some]
    names = {"task": ["tidy up", "reach", "lift"], "subtask": ["reach", "lift"]}
    videos, times = cameras if dtype == "video" else (), [frame / 10 for frame in range(40)]
    if version == "v3.0":
        data = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        video = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        for n, episode in enumerate(episodes):
            for prefix in ("data", *(f"videos/{camera}" for camera in videos)):
                episode |= {
                    f"{prefix}/chunk_index": 0,
                    f"{prefix}/file_index": 1,
                    f"{prefix}/from_timestamp": 2.0 * n,
                }
        write_parquet(root / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(episodes))
        write_parquet(root / "data/chunk-000/file-001.parquet", pa.concat_tables(map(pa.table, frames)))
        for kind, column in (("task", "__index_level_0__"), ("subtask", "subtask")):
            table = pa.table({f"{kind}_index": range(len(names[kind])), column: names[kind]})
            write_parquet(root / f"meta/{kind}s.parquet", table)
        for camera in videos:
            write_video(root / f"videos/{camera}/chunk-000/file-001.mp4", times, "libsvtav1")
    else:
        data = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
        video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
        write_lines(root / "meta/episodes.jsonl", episodes)
        for kind, some in names.items():
            write_lines(
                root / f"meta/{kind}s.jsonl", [{f"{kind}_index": n, kind: x} for n, x in enumerate(some)]
            )
        for n in (0, 1):
            write_parquet(root / f"data/chunk-000/episode_00000{n}.parquet", pa.table(frames[n]))
            for camera in videos:
                write_video(
                    root / f"videos/chunk-000/{camera}/episode_00000{n}.mp4", times[:20], pictures=pictures[n]
                )
    features = {camera: {"dtype": dtype} for camera in cameras} | {"action": {"dtype": "float32"}}
    info = {
        "codebase_version": version,
        "fps": 10,
        "data_path": data,
        "video_path": video,
        "features": features,
    }
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
@pytest.mark.parametrize("form", LABELS)
def test_each_form_of_labels_gives_the_steps_and_never_the_next_episodes_frame(
    cefito, tmp_path, version, form
):
    cefito("import", write_lerobot(tmp_path / "robot", version, *LABELS[form]), "--out", tmp_path / "data")
    assert step_numbers(tmp_path / "data") == STEPS
    task = "default" if form == "changing task" else "tidy up"
    episodes = read_dataset(tmp_path / "data").episodes
    assert [(e.name, e.task) for e in episodes] == [("robot-000000", task), ("robot-000001", task)]


def test_pictures_inside_parquet_files(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v3.0", *LABELS["subtask_index"], dtype="image")
    cefito("import", root, "--out", tmp_path / "data")
    assert step_numbers(tmp_path / "data") == STEPS


def test_unlabelled_frames_are_no_step(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v2.1", {"subtask_index": [-1] * 4 + [1] * 6 + [None] * 10})
    cefito("import", root, "--out", tmp_path / "data")
    assert step_numbers(tmp_path / "data") == [("lift", 4, 10), ("lift", 24, 30)]


def test_without_labels_the_template_gives_each_episodes_span(cefito, tmp_path):
    result = cefito("import", write_lerobot(tmp_path / "robot", "v3.0"), "--out", tmp_path)
    assert "no step labels for 2 episodes" in result.out
    assert (tmp_path / "steps.csv").read_text().splitlines()[::2] == [
        "episode,task,action,recording,start,end",
        f"robot-000001,tidy up,,robot/videos/{TOP}/chunk-000/file-001.mp4,2,3.9",
    ]


def test_several_cameras_are_listed_and_chosen(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v2.1", cameras=(TOP, "observation.images.wrist"))
    result = cefito("import", root, "--out", tmp_path)
    assert (result.status, f"{TOP}, observation.images.wrist. Choose one" in result.err) == (1, True)
    cefito("import", root, "--out", tmp_path, "--camera", "wrist")
    assert "images.wrist/episode_000001.mp4" in (tmp_path / "steps.csv").read_text()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("meta/info.json", "{", "damaged or incomplete"),
        ("meta/info.json", '{"codebase_version": "v4.0"}', "is LeRobot v4.0"),
        ("data/chunk-000/episode_000001.parquet", "version https://git-lfs", "git lfs pull"),
        (f"videos/chunk-000/{TOP}/episode_000001.mp4", None, "lacks the video"),
    ],
)
def test_a_broken_dataset_writes_nothing(cefito, tmp_path, file, content, message):
    root = write_lerobot(tmp_path / "robot", "v2.1")
    (root / file).unlink()
    if content:
        (root / file).write_text(content)
    assert message in cefito("import", root, "--out", tmp_path).err
    assert not (tmp_path / "steps.csv").exists()
