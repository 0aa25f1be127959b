"""Small recordings made after public bug reports, each run by the command in its `case.json`."""

import json
import shutil

import numpy as np
import pytest

from cefito_core.data.episodes import frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from tests.data.test_outside_data import OUTSIDE

pytestmark = pytest.mark.outside_data
CASES = sorted(file.parent.name for file in OUTSIDE.glob("recordings/*/case.json"))
USUAL = [["open", 5, 25], ["put", 25, 45], ["close", 45, 55]]
# Where `case.json` says only in words what is right: the steps, with "?" for a template's row.
STEPS = {
    "labels-elan": USUAL,
    "mcap-foxglove-json": [["?", 0, 9]],
    "bag-only-text-topic-is-telemetry": [["?", 0, 59]],
    "realsense-viewer-db3": [["?", 0, 59]],
}
# What the user has to be told, by the command or by `cefito check` after it.
SAID = {
    "lerobot-galaxea-quality": "1 steps unqualified",
    "bag-camera-gap": "s old",
    "realsense-depth-as-mono16": "depth",
    "video-starts-after-sound": "1.00 s after the sound",
    "lerobot-first-video-missing": "episode_000000.mp4",
    "lerobot-last-session-crashed": "file-002.parquet",
}


def number_of(rgb):
    """Twelve bars of eight pixels along the top, lowest bit first."""
    return int((rgb[4, 4:96:8].mean(axis=1) > 127) @ 2 ** np.arange(12))


def test_all_are_there():
    assert len(CASES) == 33


@pytest.mark.parametrize("name", CASES)
def test_a_recording_gives_what_its_case_calls_right(cefito, tmp_path, monkeypatch, name):
    folder = shutil.copytree(OUTSIDE / "recordings" / name, tmp_path / name, copy_function=shutil.copyfile)
    monkeypatch.chdir(folder)
    case = json.loads((folder / "case.json").read_text())
    command, steps = case["command"].split(), case["steps"] or STEPS.get(name)
    data = folder / "data" if command[0] == "import" else folder
    assert steps or name in SAID
    if name == "lerobot-images-retry":
        assert "file-002.parquet" in cefito(*command).err
        assert not data.exists()
        shutil.copyfile("whole.parquet", "rec/data/chunk-000/file-002.parquet")
    result = cefito(*command)
    if name in SAID:
        assert SAID[name] in result.out + result.err + cefito("check", data).out
    if steps:
        assert result.status == 0, result.out + result.err
        table = data / "steps.csv"
        table.write_text(table.read_text().replace(",,", ",?,") if steps[0][0] == "?" else table.read_text())
        dataset = read_dataset(data)
        seen = {frame: number_of(rgb) for frame, rgb in read_frames(dataset, frames_of(dataset.episodes))}
        assert [[s.action, seen[s.before], seen[s.after]] for e in dataset.episodes for s in e.steps] == steps
