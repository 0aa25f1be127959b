"""What newer recorders do at a split: they repeat latched messages, and name the parts otherwise."""

import pytest

from tests.data.media.recordings import DEMO, DEMO_STEPS, between, steps, write_db3, write_mcap


def write_repeating(folder, cuts, depth=1, messages=DEMO, write=write_mcap, name="run_{}.mcap"):
    for number, (start, end) in enumerate(zip(cuts, [*cuts[1:], 9], strict=True)):
        earlier = between(0, start, messages)
        latched = [message for message in earlier if message[1].endswith("step")][-depth:]
        copies = [(earlier[-1][0], topic, message) for _, topic, message in latched]
        write(folder / name.format(number), copies + between(start, end, messages))
    return folder


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize(("write", "name"), [(write_mcap, "run_{}.mcap"), (write_db3, "run_{}.db3")])
def test_a_name_that_a_split_repeats_is_no_step(imported, tmp_path, depth, write, name):
    bag = write_repeating(tmp_path / "run", [0, 1, 1.75, 2.5, 3.6, 4.5], depth, write=write, name=name)
    assert imported(bag) == (DEMO_STEPS, "")


def test_a_skill_that_really_runs_again_at_a_split_is_two_steps(imported, tmp_path):
    again = sorted(DEMO + steps((1.0, "lift")), key=lambda message: message[0])
    bag = write_repeating(tmp_path / "run", [0, 1], messages=again)
    assert imported(bag)[0] == [("lift", 4, 10), ("lift", 10, 17), *DEMO_STEPS[1:]]


def test_a_step_that_began_in_a_lost_part_does_not_begin_at_its_copy(imported, tmp_path):
    bag = write_repeating(tmp_path / "run", [0, 1, 2.5])
    (bag / "run_1.mcap").unlink()
    assert imported(bag)[0] == DEMO_STEPS[2:]


def test_parts_named_as_since_lyrical_are_one_recording_in_order(imported, tmp_path):
    cuts = [number * 0.4 for number in range(12)]
    bag = write_repeating(tmp_path / "run", cuts, name="{0}_run_2026_05_22-14_30_{0:02d}.mcap")
    assert imported(bag)[0] == DEMO_STEPS
