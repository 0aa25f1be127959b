"""Two episodes of 20 frames at 10 Hz. Frames are numbered through the dataset, from 0 to 39."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from cefito_core.data.table.reading import read_dataset
from tests.data.files import encoded, numbered, step_numbers, write_video
from tests.data.views import camera_numbers

TOP = "observation.images.top"
# "reach" takes frames 0 to 7 of each episode and "lift" the rest.
STEPS = [("reach", 0, 8), ("lift", 8, 19), ("reach", 20, 28), ("lift", 28, 39)]
STEADY = [frame / 10 for frame in range(41)]
PHASE = [0] * 8 + [1] * 12
LANGUAGE = [
    {"role": "assistant", "content": content, "style": style, "timestamp": time}
    for content, style, time in (("lift", "subtask", 0.8), ("do it", "plan", 0.3), ("reach", "subtask", 0.0))
]
ACTION_CONFIG = [
    {"start_frame": 8, "end_frame": 20, "action_text": "", "skill": "lift"},
    {"start_frame": 0, "end_frame": 8, "action_text": "reach", "skill": "Move"},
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
    "text": ({"subtask": [("reach", "lift")[phase] for phase in PHASE]}, {}),
    "action_config": ({}, {"action_config": ACTION_CONFIG}),
    "action_config as JSON": ({}, {"action_config": json.dumps(ACTION_CONFIG)}),
    "changing task": ({"task_index": [1 + phase for phase in PHASE]}, {}),
}


def write_parquet(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_lerobot(
    root,
    version,
    per_frame=None,
    per_episode=None,
    cameras=(TOP,),
    dtype="video",
    rows=range(20),
    times=STEADY,
):
    """rows: those that each episode keeps. times: of all videos' frames, and of their end."""
    (root / "meta").mkdir(parents=True)
    episodes = [
        {"episode_index": n, "tasks": ["tidy up"], "length": 20, **(per_episode or {})} for n in (0, 1)
    ]
    frames = [{"episode_index": [n] * 20, "task_index": [0] * 20, **(per_frame or {})} for n in (0, 1)]
    pictures = [[numbered(20 * n + frame) for frame in range(20)] for n in (0, 1)]
    for table, some in zip(frames, pictures, strict=True) if dtype == "image" else ():
        table[TOP] = [{"bytes": encoded(Image.fromarray(rgb), "PNG"), "path": "x.png"} for rgb in some]
    names = {"task": ["tidy up", "reach", "lift"], "subtask": ["reach", "lift"]}
    frames = [{key: [cells[row] for row in rows] for key, cells in table.items()} for table in frames]
    videos = cameras if dtype == "video" else ()
    if version == "v3.0":
        data = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        video = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        for n, episode in enumerate(episodes):
            for prefix in ("data", *(f"videos/{camera}" for camera in videos)):
                episode |= {
                    f"{prefix}/chunk_index": 0,
                    f"{prefix}/file_index": 1,
                    f"{prefix}/from_timestamp": times[20 * n],
                    f"{prefix}/to_timestamp": times[20 * n + 20],
                }
        write_parquet(root / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(episodes))
        write_parquet(root / "data/chunk-000/file-001.parquet", pa.concat_tables(map(pa.table, frames)))
        for kind, column in (("task", "__index_level_0__"), ("subtask", "subtask")):
            table = pa.table({f"{kind}_index": range(len(names[kind])), column: names[kind]})
            write_parquet(root / f"meta/{kind}s.parquet", table)
        for camera in videos:
            write_video(root / f"videos/{camera}/chunk-000/file-001.mp4", times[:40])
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
        ("data/chunk-000/episode_000001.parquet", "version https://git-lfs", "000001.parquet' is unfinished"),
        ("meta/episodes.jsonl", '{"episode_in', "line 1 of"),
        ("meta/subtasks.jsonl", '{"subtask_index": 0, "subtask": "reach"}', "no name for subtask_index 1"),
        ("meta/episodes.jsonl", '{"episode_index": 0, "tasks": ["#N/A"]}', "'#N/A' is a spreadsheet's error"),
    ],
)
def test_a_broken_dataset_writes_nothing(cefito, tmp_path, file, content, message):
    root = write_lerobot(tmp_path / "robot", "v2.1", *LABELS["subtask_index"])
    (root / file).write_text(content)
    assert message in cefito("import", root, "--out", tmp_path).err
    assert not (tmp_path / "steps.csv").exists()


VERSIONS = pytest.mark.parametrize("version", ["v2.1", "v3.0"])
KEPT = [3, 4, 5, 6, 7, 11, 12, 13, 14, 15, 16, 17]


@VERSIONS
@pytest.mark.parametrize(
    "clocks",
    [
        {"timestamp": STEADY[:20], "frame_index": range(20)},
        {"timestamp": STEADY[:20], "frame_index": [sum(row < n for row in KEPT) for n in range(20)]},
        {"timestamp": [sum(row < n for row in KEPT) / 10 for n in range(20)], "frame_index": range(20)},
        {"timestamp": [n / 10 + 0.03 * (-1) ** n for n in range(20)]},
    ],
    ids=["both kept", "frames renumbered", "times recounted", "jitter"],
)
def test_deleted_rows_do_not_shift_the_frames(cefito, tmp_path, version, clocks):
    root = write_lerobot(tmp_path / "robot", version, {"subtask_index": PHASE, **clocks}, rows=KEPT)
    cefito("import", root, "--out", tmp_path)
    assert step_numbers(tmp_path) == [("reach", 3, 11), ("lift", 11, 17), ("reach", 23, 31), ("lift", 31, 37)]


def test_labels_by_frame_number_survive_deleted_rows(cefito, tmp_path):
    clocks = {"timestamp": STEADY[:20], "frame_index": range(20)}
    root = write_lerobot(tmp_path / "robot", "v2.1", clocks, {"action_config": ACTION_CONFIG}, rows=KEPT)
    cefito("import", root, "--out", tmp_path)
    assert step_numbers(tmp_path)[:2] == [("reach", 3, 11), ("lift", 11, 17)]


SLOW = [round(0.13 * n + 0.02 * (n % 3), 3) for n in range(41)]


@VERSIONS
@pytest.mark.parametrize(
    ("stamps", "times"),
    [(SLOW, STEADY), (SLOW, SLOW), (STEADY, SLOW), ([1.7e9 + time for time in SLOW], STEADY)],
    ids=["rows", "both", "video", "wall clock"],
)
def test_hardware_clocks_do_not_shift_the_frames(cefito, tmp_path, version, stamps, times):
    per_frame = {"subtask_index": PHASE, "timestamp": stamps[:20]}
    cefito("import", write_lerobot(tmp_path / "robot", version, per_frame, times=times), "--out", tmp_path)
    assert step_numbers(tmp_path) == STEPS


@pytest.mark.parametrize(
    "stamps", [[1.7e9 + n / 10 for n in range(20)], [10**18 + n * 10**8 for n in range(20)]]
)
def test_rows_that_are_slower_than_the_camera_go_by_their_clock(cefito, tmp_path, stamps):
    per_frame = {"subtask_index": PHASE, "timestamp": stamps}
    rows = [row for row in range(20) if row % 4 != 1]
    cefito("import", write_lerobot(tmp_path / "robot", "v2.1", per_frame, rows=rows), "--out", tmp_path)
    assert step_numbers(tmp_path) == STEPS


@pytest.mark.parametrize("damage", ["missing", "unfinished", "short", "no rows"])
def test_an_episode_without_its_files_is_left_out_and_added_once_they_are_back(cefito, tmp_path, damage):
    root = write_lerobot(tmp_path / "robot", "v2.1", *LABELS["subtask_index"])
    kind = "data/chunk-000/*0.parquet" if damage == "no rows" else "videos/*/*/*0.mp4"
    file = next(root.glob(kind))
    whole = file.read_bytes()
    file.unlink()
    if damage == "unfinished":
        file.write_bytes(whole[:200])
    if damage == "short":
        write_video(file, STEADY[:9])
    notes = cefito("import", root, "--out", tmp_path).err
    assert ("left out episode 0" in notes, file.name in notes) == (True, True)
    assert step_numbers(tmp_path) == STEPS[2:]
    file.write_bytes(whole)
    assert "1 episodes of" in cefito("import", root, "--out", tmp_path).err
    assert step_numbers(tmp_path) == STEPS[2:] + STEPS[:2]


@VERSIONS
@pytest.mark.parametrize(
    ("old", "new"),
    [("videos", "video"), (TOP, "top"), (TOP, "cam_high"), (".mp4", ".mov"), ("chunk-000/", "")],
)
def test_videos_under_other_names_are_found(cefito, tmp_path, version, old, new):
    root = write_lerobot(tmp_path / "robot", version, *LABELS["subtask_index"])
    for video in list(root.rglob("*.mp4")):
        moved = root / video.relative_to(root).as_posix().replace(old, new)
        moved.parent.mkdir(parents=True, exist_ok=True)
        video.rename(moved)
    cefito("import", root, "--out", tmp_path)
    assert step_numbers(tmp_path) == STEPS


def test_another_cameras_video_never_stands_in(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v2.1", *LABELS["subtask_index"], cameras=(TOP, "wrist"))
    (root / f"videos/chunk-000/{TOP}/episode_000000.mp4").unlink()
    cefito("import", root, "--out", tmp_path / "one", "--camera", "top")
    assert step_numbers(tmp_path / "one") == STEPS[2:]
    shutil.rmtree(root / "videos")
    assert f"{TOP}/episode_000000.mp4" in cefito("import", root, "--out", tmp_path, "--camera", "top").err


@pytest.mark.parametrize(
    ("version", "file", "content"),
    [
        ("v2.1", "episodes.jsonl", '{"episode_index": 2, "ta'),
        ("v3.0", "episodes/chunk-000/file-001.parquet", "PAR1"),
    ],
)
def test_a_crashed_last_session_costs_only_its_own_episodes(cefito, tmp_path, version, file, content):
    root = write_lerobot(tmp_path / "robot", version, *LABELS["subtask_index"])
    with (root / "meta" / file).open("a") as stream:
        stream.write(content)
    assert f"{file}' is unfinished" in cefito("import", root, "--out", tmp_path).err
    assert step_numbers(tmp_path) == STEPS


def test_episodes_listed_under_the_wrong_data_file_are_found(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v3.0", *LABELS["subtask_index"])
    (root / "data/chunk-000/file-001.parquet").rename(root / "data/chunk-000/file-007.parquet")
    cefito("import", root, "--out", tmp_path)
    assert step_numbers(tmp_path) == STEPS


def test_a_failed_import_leaves_no_videos_and_can_be_repeated(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v2.1", *LABELS["subtask_index"], dtype="image")
    assert cefito("import", root, root / "meta", root / "nothing", "--out", tmp_path / "data").status == 1
    (tmp_path / "broken.mp4").write_text("no video")
    assert cefito("import", root, tmp_path / "broken.mp4", "--out", tmp_path / "data").status == 1
    assert not (tmp_path / "data").exists()
    cefito("import", root, "--out", tmp_path / "data")
    assert "twice" in cefito("import", root, "--out", tmp_path / "data").err
    assert step_numbers(tmp_path / "data") == STEPS


@VERSIONS
def test_one_step_takes_each_episodes_instruction_for_its_skill(cefito, tmp_path, version):
    root = write_lerobot(tmp_path / "robot", version, *LABELS["subtask_index"])
    assert "Skills: tidy up (2)" in cefito("import", root, "--out", tmp_path, "--one-step").out
    assert step_numbers(tmp_path) == [("tidy up", 0, 19), ("tidy up", 20, 39)]
    assert {episode.task for episode in read_dataset(tmp_path).episodes} == {"default"}


def test_datasets_of_one_name_and_other_camera_keys_join(cefito, tmp_path):
    monday = write_lerobot(tmp_path / "monday/rec", "v2.1", cameras=(TOP, "observation.images.wrist"))
    tuesday = write_lerobot(tmp_path / "tuesday/rec", "v3.0", cameras=("hand", "high"))
    out = ("--out", tmp_path / "data")
    cefito("import", monday, *out, "--skill", "open lid", "--camera", "all")
    command = ("import", tuesday, *out, "--skill", "close lid")
    assert "other cameras (top, wrist)" in cefito(*command, "--camera", "all").err
    command += ("--camera", "wrist=hand", "--camera", "top=high")
    assert cefito(*command).status == 0
    assert "twice" in cefito(*command).err
    steps = [(skill, first, first + 19) for skill in ("open lid", "close lid") for first in (0, 20)]
    assert camera_numbers(tmp_path / "data") == {"top": steps, "wrist": steps}
    episodes = read_dataset(tmp_path / "data").episodes
    assert [episode.name for episode in episodes[1:3]] == ["rec-000001", "tuesday-rec-000000"]
    assert "high" in episodes[2].steps[0].before.path.parts


def test_each_camera_keeps_its_own_place_in_its_own_file(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v3.0", *LABELS["subtask_index"], cameras=(TOP, "wrist"))
    write_video(root / "videos/wrist/chunk-000/file-001.mp4", [frame / 10 for frame in range(70)])
    file = root / "meta/episodes/chunk-000/file-000.parquet"
    later = [
        episode
        | {
            f"videos/wrist/{edge}_timestamp": episode[f"videos/wrist/{edge}_timestamp"] + 3
            for edge in ("from", "to")
        }
        for episode in pq.read_table(file).to_pylist()
    ]
    write_parquet(file, pa.Table.from_pylist(later))
    cefito("import", root, "--out", tmp_path, "--camera", "top", "--camera", "wrist")
    assert camera_numbers(tmp_path) == {"top": STEPS, "wrist": [(a, b + 30, c + 30) for a, b, c in STEPS]}


def test_an_episode_without_a_stated_end_lasts_until_the_next(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v3.0", {"timestamp": STEADY[:20]}, rows=KEPT)
    file = root / "meta/episodes/chunk-000/file-000.parquet"
    write_parquet(file, pq.read_table(file).drop_columns([f"videos/{TOP}/to_timestamp"]))
    cefito("import", root, "--out", tmp_path, "--one-step")
    assert step_numbers(tmp_path) == [("tidy up", 3, 17), ("tidy up", 23, 37)]


def test_an_instruction_that_the_rows_dispute_is_noted(cefito, tmp_path):
    root = write_lerobot(tmp_path / "robot", "v2.1", per_episode={"tasks": ["wipe"]})
    assert "names another task" in cefito("import", root, "--out", tmp_path, "--one-step").err
    assert step_numbers(tmp_path)[0] == ("wipe", 0, 19)
