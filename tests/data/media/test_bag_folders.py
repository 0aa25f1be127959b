"""Bags whose metadata.yaml is wrong, whose parts are missing, or whose recorder was killed."""

import shutil
import sqlite3

import pytest
from mcap.reader import make_reader

from cefito_core.data.media.bags.messages import zstd
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import DataError
from tests.data.media.recordings import (
    DEMO,
    DEMO_STEPS,
    add_rows,
    between,
    nanoseconds,
    read,
    write_db3,
    write_mcap,
    write_split,
)


def starting(time):
    return {"starting_time": {"nanoseconds_since_epoch": nanoseconds(time)}}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


WRONG = {
    "duration of one part": {"duration": {"nanoseconds": 1_400_000_000}},
    "start of the last part": starting(3),
    "start at zero": {"starting_time": {"nanoseconds_since_epoch": 0}},
    "no storage, no messages": {
        "storage_identifier": "",
        "message_count": 0,
        "topics_with_message_count": [],
    },
    "only the first part": {"relative_file_paths": ["run_0.mcap"]},
    "parts twice and out of order": {"relative_file_paths": ["run_2.mcap", "run_0.mcap", "run_0.mcap"]},
    "paths of another machine": {"relative_file_paths": [f"C:\\bags\\run_{n}.mcap" for n in range(3)]},
    "unpacked since": {"relative_file_paths": [f"run_{n}.mcap.zstd" for n in range(3)]},
    "renamed since": {"relative_file_paths": [f"old_{n}.mcap" for n in range(3)]},
    "a later version": {"version": 99, "compression_mode": "FILE", "compression_format": "zstd"},
}


@pytest.mark.parametrize("stated", WRONG.values(), ids=WRONG)
def test_the_parts_count_and_not_the_metadata(imported, tmp_path, stated):
    bag = write_split(tmp_path / "run", **stated)
    assert imported(bag)[0] == DEMO_STEPS
    assert read(bag, [0, 4.5])[0] == [0, 45]


@pytest.mark.parametrize("metadata", [None, b"", b"rosbag2_bagfile_information:\n  version: [", b"\0\0"])
def test_twelve_parts_without_usable_metadata(imported, tmp_path, metadata):
    bag = write_split(tmp_path / "run", ".db3", [number * 0.45 for number in range(12)])
    (bag / "._run_0.db3").write_bytes(b"left by macOS")
    (bag / "metadata.yaml").unlink() if metadata is None else (bag / "metadata.yaml").write_bytes(metadata)
    assert imported(bag) == (DEMO_STEPS, "")


def test_a_stated_beginning_stays_the_origin_unless_messages_precede_it(tmp_path):
    assert read(write_split(tmp_path / "early", **starting(-2)), [2.5]) == ([5], [])
    frames, ((_, warning),) = read(write_split(tmp_path / "late", **starting(3)), [2.5])
    assert frames == [25]
    assert "3.00 s after the first message" in warning


@pytest.mark.parametrize("with_metadata", [True, False])
def test_no_step_reaches_across_a_missing_part(imported, tmp_path, with_metadata):
    bag = write_split(tmp_path / "run", cuts=(0, 2, 3, 9))
    (bag / "run_1.mcap").unlink()
    if not with_metadata:
        (bag / "metadata.yaml").unlink()
    found, said = imported(bag)
    assert found == [DEMO_STEPS[0], DEMO_STEPS[2]]
    assert "missing run_1.mcap" in said
    assert "step 'turn' starts at 1.7 s and runs into what is lost" in said
    assert len(read_dataset(tmp_path / "data").episodes) == 2
    assert "is lost" in read(bag, [2.5])[0][0]


def test_times_keep_their_meaning_when_the_first_part_is_gone(tmp_path):
    bag = write_split(tmp_path / "run", **starting(3), files=[starting(0), starting(1.5), starting(3)])
    (bag / "run_0.mcap").unlink()
    (lost, kept), _ = read(bag, [0.5, 2.5])
    assert ("missing run_0.mcap" in lost, kept) == (True, 25)


def test_copies_beside_the_parts_are_not_read_as_more_of_the_bag(imported, tmp_path):
    bag = write_split(tmp_path / "run")
    shutil.copy(bag / "run_1.mcap", bag / "recovered.mcap")
    (bag / "run_2.mcap.zstd").write_bytes(zstd.compress((bag / "run_2.mcap").read_bytes())[:50])
    found, said = imported(bag)
    assert found == DEMO_STEPS
    assert "does not list recovered.mcap" in said


@pytest.mark.parametrize("names", [("monday", "tuesday"), ("run_1", "run_2")])
def test_separate_recordings_in_one_folder_are_not_merged(tmp_path, names):
    for name in names:
        write_mcap(tmp_path / f"{name}.mcap", DEMO)
    with pytest.raises(DataError, match=r"several recordings.*/\*"):
        read(tmp_path, [0])


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_killed_recorders_journal_is_applied_to_a_copy(imported, tmp_path, journal):
    (tmp_path / "live").mkdir()
    database = sqlite3.connect(tmp_path / "live/run_0.db3")
    database.execute(f"PRAGMA journal_mode = {journal}")
    add_rows(database, between(0, 2))
    database.commit()
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    add_rows(database, between(2, 9))
    database.commit()
    database.execute("PRAGMA cache_size = 1")  # What is never committed then reaches the disk too.
    add_rows(database, [(time + 5, topic, message) for time, topic, message in DEMO])
    bag = shutil.copytree(tmp_path / "live", tmp_path / "run")
    database.close()
    before = contents(bag)
    assert imported(bag)[0] == DEMO_STEPS
    assert contents(bag) == before


@pytest.mark.parametrize("form", ["chunks", "no chunks", "zeros follow", "zstd", "sqlite"])
def test_a_file_cut_short_gives_its_whole_steps(imported, tmp_path, form):
    if form == "sqlite":
        path = write_db3(tmp_path / "run.db3", DEMO)
    else:
        path = write_mcap(tmp_path / "run.mcap", DEMO, use_chunking=form != "no chunks")
    data = path.read_bytes()
    data = data[: data.index(b"drop") + 5000] + bytes(3000 * (form == "zeros follow"))
    if form == "zstd":
        packer = zstd.ZstdCompressor()
        path, data = tmp_path / "run.mcap.zstd", packer.compress(data, packer.FLUSH_BLOCK)
    path.write_bytes(data)
    found, said = imported(path)
    assert found == DEMO_STEPS[:2]
    assert "cut short" in said
    assert "step 'drop' starts at 3.2 s" in said


def test_an_empty_last_part_does_not_stop_the_others(imported, tmp_path):
    bag = write_split(tmp_path / "run")
    (bag / "run_3.mcap").touch()
    found, said = imported(bag)
    assert (found, "run_3.mcap' is empty" in said) == (DEMO_STEPS, True)


def test_a_file_cut_within_its_only_chunk_names_the_repair(tmp_path):
    path = write_mcap(tmp_path / "run.mcap", DEMO, chunk_size=10**6)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(DataError, match=r"cut short.*mcap recover"):
        read(path, [0])


@pytest.mark.parametrize("indexed", [True, False])
def test_a_damaged_chunk_costs_only_its_own_frames(tmp_path, indexed):
    path = write_mcap(tmp_path / "run.mcap", DEMO)
    with path.open("rb") as file:
        chunk = next(
            c for c in make_reader(file).get_summary().chunk_indexes if c.message_end_time > nanoseconds(2)
        )
    data = bytearray(path.read_bytes())
    data[chunk.chunk_start_offset + 500] ^= 1
    path.write_bytes(data if indexed else data[:-50])
    (early, lost, late), _ = read(path, [1, (chunk.message_end_time - nanoseconds(0)) / 1e9, 3])
    assert (early, "damaged" in lost, late) == (10, True, 30)
