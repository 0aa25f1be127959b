"""Seeded properties: a reader gives a sound result or a `DataError`, never anything else."""

import io
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cefito_core.data.importers.pickles import read_frames_features
from cefito_core.data.media.bags import read_bag_frames
from cefito_core.data.media.features import read_vector
from cefito_core.data.media.pictures import read_picture
from cefito_core.data.media.videos import read_video_frames
from cefito_core.data.names import clean_name, name_key
from cefito_core.data.table.cells import parse_seconds
from cefito_core.data.table.reading import read_dataset
from cefito_core.data.table.writing import append_steps
from cefito_core.errors import DataError
from tests.data.files import camera, compressed_image, encoded, numbered, write_bag, write_video

SEEDED = settings(max_examples=60, derandomize=True, deadline=None, database=None)
TABLE = (
    b"episode,action,recording,start,end,split\n1,open,steps.csv,0,1:02.5,train\n1,shut,steps.csv,63,70,\n"
)


@st.composite
def damaged(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.integers(0, len(data)))
        removed = draw(st.sampled_from([0, 1, 1, 1, 4, len(data)]))
        data[place : place + removed] = draw(
            st.binary(max_size=4) | st.sampled_from([b'"', b",", b"\n", b"\r"])
        )
    return bytes(data)


def saved(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def is_rgb(picture):
    return picture.dtype == np.uint8 and picture.ndim == 3 and picture.shape[2] == 3


def all_rgb(frames):
    return all(isinstance(content, DataError) or is_rgb(content) for _, content in frames)


def picture_case(file_format):
    data = encoded(Image.fromarray(numbered(5)[:8]), file_format)
    return "picture", lambda _: data, lambda path: is_rgb(read_picture(path))


def bag_case(name, storage):
    def make(folder):
        return (write_bag(folder / "bag", camera(3, make=compressed_image), storage) / name).read_bytes()

    return name, make, lambda path: all_rgb(read_bag_frames(path, None, [0, 0.2]))


READERS = {
    "table": ("steps.csv", lambda _: TABLE, lambda path: all(e.steps for e in read_dataset(path).episodes)),
    **{name: picture_case(name) for name in ("JPEG", "PNG", "WEBP", "TIFF")},
    "vector": ("a.npy", lambda _: saved(np.ones(8)), lambda path: np.isfinite(read_vector(path)).all()),
    "pickle": (
        "a.npy",
        lambda _: pickle.dumps({"frames_features": np.ones((3, 2))}),
        lambda path: read_frames_features(path).ndim == 2,
    ),
    "video": (
        "a.mp4",
        lambda folder: write_video(folder / "a.mp4", [n / 10 for n in range(30)]).read_bytes(),
        lambda path: all_rgb(read_video_frames(path, [0, 2.5])),
    ),
    "MCAP": bag_case("bag.mcap", "MCAP"),
    "SQLite": bag_case("bag.db3", "SQLITE3"),
}


@pytest.fixture(scope="module", params=READERS.values(), ids=READERS)
def reader(request, tmp_path_factory):
    name, make, is_sound = request.param
    path = tmp_path_factory.mktemp("damage") / name
    original = make(path.parent)
    path.write_bytes(original)
    assert is_sound(path)
    return path, original, is_sound


@pytest.mark.filterwarnings("ignore")
@SEEDED
@given(st.data())
def test_a_damaged_file_is_read_or_refused_by_name(reader, data):
    path, original, is_sound = reader
    path.write_bytes(data.draw(damaged(original)))
    try:
        assert is_sound(path)
    except DataError as error:
        assert path.name in str(error)


@SEEDED
@given(st.text("=+-@' \t\r\n\",;aé", max_size=8) | st.text(max_size=20), st.integers(0, 10**8))
def test_any_name_and_time_that_is_written_reads_back(tmp_path_factory, name, milliseconds):
    folder, name, time = tmp_path_factory.mktemp("written"), name + "x", milliseconds / 1000
    append_steps(folder, [{"episode": name, "action": name, "recording": folder, "start": 0.0, "end": time}])
    (episode,) = read_dataset(folder).episodes
    assert (episode.name, episode.steps[0].action, episode.steps[0].after.at) == (
        *[clean_name(name)] * 2,
        time,
    )


@SEEDED
@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59_999))
def test_clock_times_equal_their_seconds(hours, minutes, milliseconds):
    seconds = (3_600_000 * hours + 60_000 * minutes + milliseconds) / 1000
    assert parse_seconds(f"{hours}:{minutes:02}:{milliseconds / 1000:06.3f}") == seconds
    assert parse_seconds(f"{60 * hours + minutes}:{milliseconds / 1000}") == seconds


@SEEDED
@given(st.text())
def test_cleaning_a_name_keeps_its_identity(name):
    assert name_key(clean_name(name)) == name_key(f" {name}\t") == name_key(name)
