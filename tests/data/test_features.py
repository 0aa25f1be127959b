import numpy as np
import pytest

from cefito_core.data.episodes import frames_of
from cefito_core.data.media.features import read_vector
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import DataError
from tests.data.files import write_table

ROWS = np.arange(12.0).reshape(4, 3)


def read(folder, second):
    np.save(folder / "a.npy", ROWS)
    np.save(folder / "b.npy", second)
    dataset = read_dataset(
        write_table(folder, "episode,action,recording,start,end", "1,x,a.npy,0,1", "2,x,b.npy,1,3")
    )
    assert dataset.kind == "features"
    return {(f.path.name, f.at): vector for f, vector in read_frames(dataset, frames_of(dataset.episodes))}


@pytest.mark.parametrize("stored", [ROWS, ROWS.astype(">f2"), ROWS.astype(int), np.asfortranarray(ROWS)])
def test_rows_are_read_as_float32(tmp_path, stored):
    vector = read(tmp_path, stored)["b.npy", 3]
    assert (vector.dtype, vector.tolist()) == (np.float32, [9, 10, 11])


def test_a_row_that_no_step_names_may_hold_anything(tmp_path):
    assert len(read(tmp_path, np.where(ROWS == 7, np.nan, ROWS))) == 4


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (np.where(ROWS == 10, np.nan, ROWS), "row 3 of .* holds NaN"),
        (ROWS * 1e300, "row 1 of .* infinite"),
        (ROWS[:3], "has 3 rows, so no row 3"),
        (ROWS[:, :2], "has 2 values a row and .* has 3"),
        (ROWS[0], r"has shape \(3,\)"),
        (ROWS.astype(str), "no real numbers"),
        (np.array({"rows": ROWS}), "pickled objects are not loaded"),
        (np.zeros((4, 300_000), bool), "the limit is 262,144"),
    ],
)
def test_bad_features_are_named_with_their_line(tmp_path, stored, message):
    with pytest.raises(DataError, match=f"steps.csv, line 3: .*{message}"):
        read(tmp_path, stored)


def test_one_vector(tmp_path):
    np.save(tmp_path / "one.npy", ROWS[1:2])
    np.save(tmp_path / "many.npy", ROWS)
    assert read_vector(tmp_path / "one.npy").tolist() == [3, 4, 5]
    with pytest.raises(DataError, match="Save one vector"):
        read_vector(tmp_path / "many.npy")
