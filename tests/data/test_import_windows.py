import json
import pickle

import numpy as np
import pytest

from cefito_core.data.episodes import cut_windows, frames_of
from cefito_core.data.importers.pickles import read_frames_features
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import DataError

# Every value of a row is the row's number.
FEATURES = np.repeat(np.arange(10, dtype=np.float32)[:, None], 512, axis=1)
CONTENT = {"frames_features": FEATURES, "name": "video", "steps": np.int64(3)}
TAXONOMY = {"0_23521_Make Tea": {"0": "pour water", "1": "stir"}, "1_Make Soup": {"2": "pour water"}}


def record(video, task, *steps):
    return {"id": {"feature": f"./dataset/processed_data/{video}.npy", "legal_range": steps, "task_id": task}}


@pytest.fixture
def benchmark(tmp_path):
    """The arguments of `cefito import`."""
    for video in "ab":
        (tmp_path / f"{video}.npy").write_bytes(pickle.dumps(CONTENT))
    files = {
        "train70_2.json": [record("a", 0, [0, 2, 0], [5, 6, 1]), record("a", 0, [5, 6, 1], [3, 9, 0])],
        "test30_2.json": [record("b", 1, [4, 4, 2], [7, 12, 2])],
        "names.json": TAXONOMY,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    train, test, names = (tmp_path / name for name in files)
    return [train, test, "--out", tmp_path / "data", "--features", tmp_path, "--taxonomy", names]


def test_windows_follow_the_protocol(cefito, benchmark, tmp_path):
    assert "Wrote 3 windows" in cefito("import", *benchmark).out
    dataset = read_dataset(tmp_path / "data")
    vectors = dict(read_frames(dataset, frames_of(dataset.episodes)))
    assert {vector.shape for vector in vectors.values()} == {(1536,)}
    assert [
        (
            w.episode.split,
            w.episode.task,
            w.actions,
            vectors[w.start][::512].tolist(),
            vectors[w.goal][::512].tolist(),
        )
        for w in cut_windows(dataset.episodes, 2, 2)
    ] == [
        ("train", "Make Tea", ("pour water", "stir"), [0, 1, 1], [5, 6, 7]),
        ("train", "Make Tea", ("stir", "pour water"), [4, 5, 6], [8, 9, 9]),
        ("test", "Make Soup", ("pour water (2)", "pour water (2)"), [3, 4, 5], [9, 9, 9]),
    ]
    assert "already exists" in cefito("import", *benchmark).err


def test_a_fault_is_named_and_leaves_no_dataset(cefito, benchmark, tmp_path):
    assert "--taxonomy" in cefito("import", *benchmark[:-2]).err
    (tmp_path / "b.npy").unlink()
    assert "b.npy' does not exist" in cefito("import", *benchmark).err
    benchmark[1].write_text(json.dumps([record("a", 0, [1, "x", 0])]))
    assert "test30_2.json[0]['id']['legal_range'][0][1]" in cefito("import", *benchmark).err
    assert (
        "train, val and test"
        in cefito("import", benchmark[0].rename(tmp_path / "all.json"), *benchmark[2:]).err
    )
    assert not (tmp_path / "data").exists()


SAVERS = {
    **{f"pickle {n}": lambda file, content, n=n: pickle.dump(content, file, n) for n in (2, 4, 5)},
    "numpy.save": lambda file, content: np.save(file, content),
}


@pytest.mark.parametrize(
    "save",
    [
        *SAVERS.values(),
        lambda file, content: np.savez(file, **content),
        lambda file, _: np.save(file, FEATURES),
        lambda file, _: np.save(file, np.array((FEATURES,), [("frames_features", "f4", FEATURES.shape)])),
    ],
)
def test_each_way_of_saving_features(tmp_path, save):
    with (tmp_path / "a.npy").open("wb") as file:
        save(file, CONTENT)
    np.testing.assert_array_equal(read_frames_features(tmp_path / "a.npy"), FEATURES)


@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_a_pickle_calls_nothing_that_it_names(tmp_path, save):
    class Touching:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    with (tmp_path / "a.npy").open("wb") as file:
        save(file, CONTENT | {"extra": Touching()})
    with pytest.raises(DataError, match="only NumPy arrays are loaded"):
        read_frames_features(tmp_path / "a.npy")
    assert not (tmp_path / "touched").exists()
