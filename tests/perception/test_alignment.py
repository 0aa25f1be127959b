import csv
import functools
import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from cefito_core.perception.alignment import View, swapped_cameras
from cefito_core.worlds import cameras, make_world

SIZE = (192, 144)
POINTS = np.array([[0.3, 0.45], [0.7, 0.45], [0.3, 0.75], [0.7, 0.75]])


@functools.cache
def frames(name, count=24, seed=0):
    world, rng = make_world(name), np.random.default_rng(seed)
    return [world.draw(world.random_state(rng), rng) for _ in range(count)]


def unseen(name):
    return frames(name, 3, 1)


@functools.cache
def view(name):
    return View.fit(frames(name), SIZE)


def differing(one, other):
    """The mask of the pixels that differ plainly, but for hairlines."""
    gap = cv2.absdiff(cv2.blur(one, (3, 3)), cv2.blur(other, (3, 3))).max(2)
    return cv2.erode(gap, np.ones((3, 3), np.uint8)) > 16


@pytest.mark.parametrize("world", ["bins", "blocks", "lamps"])
def test_an_unmoved_camera_stays_exactly_unmoved_whatever_is_in_front_of_it(world):
    rng = np.random.default_rng(0)
    for frame in unseen(world):
        for disturb in (lambda rgb, _: rgb, cameras.with_hand, cameras.with_clutter, cameras.shadowed):
            aligned = view(world).align(disturb(frame, rng))
            assert (aligned.fault, aligned.moved) == ("", False)
            assert np.allclose(aligned.to_frame(POINTS), POINTS)


@pytest.mark.parametrize("name", cameras.DISTURBANCES)
def test_an_ordinary_day_looks_like_training(name):
    rng, errors = np.random.default_rng(0), []
    for frame in unseen("bins"):
        aligned = view("bins").align(cameras.DISTURBANCES[name](frame, rng))
        assert not aligned.fault
        assert aligned.visible.mean() > 0.65
        errors.append(differing(aligned.picture, view("bins").align(frame).picture)[aligned.visible].mean())
    assert np.mean(errors) < 0.035  # seams of shadows, and the clutter itself


@pytest.mark.parametrize("world", ["bins", "blocks", "lamps"])
@pytest.mark.parametrize(
    ("shift", "degrees", "zoom"),
    [((0.1, 0), 0, 1), ((0.012, 0), 0, 1), ((-0.07, 0.07), 5, 0.9), ((0, -0.05), -5, 1.1)],
)
def test_a_knock_is_undone_and_points_lead_back_to_the_frame(world, shift, degrees, zoom):
    aligned = view(world).align(cameras.moved(unseen(world)[0], shift, degrees, zoom))
    matrix = cv2.getRotationMatrix2D((160, 120), degrees, zoom)
    expected = POINTS * (320, 240) @ matrix[:, :2].T + matrix[:, 2] + np.multiply(shift, 320)
    assert not aligned.fault
    assert np.linalg.norm(aligned.to_frame(POINTS) * (320, 240) - expected, axis=1).max() < 1.8
    corners = aligned.to_frame([[0, 0], [1, 0], [0, 1], [1, 1]])
    outside = (np.abs(corners - 0.5) > 0.52).any(1)
    assert not aligned.visible[[0, 0, -1, -1], [0, -1, 0, -1]][outside].any()


def test_a_repeating_pattern_is_not_taken_for_a_shift():
    down, across = np.mgrid[:240, :320] // 12
    cloth = np.where(((down + across) % 2)[..., None], (200, 200, 190), (90, 110, 160)).astype(np.uint8)
    rng = np.random.default_rng(0)
    checked = View.fit([cameras.with_new_object(cloth, rng) for _ in range(12)], SIZE)
    results = [checked.align(cameras.with_hand(cloth, rng)) for _ in range(6)]
    assert [(aligned.fault, aligned.moved) for aligned in results] == [("", False)] * 6


@pytest.mark.parametrize("colour", [(222, 170, 134), (120, 120, 117), (250, 250, 250)])
@pytest.mark.parametrize("box", [np.s_[180:235, 30:100], np.s_[120:, 140:175]], ids=["sheet", "sleeve"])
def test_what_lies_in_the_scene_is_not_taken_for_light(colour, box):
    frame = unseen("bins")[0].copy()
    frame[box] = colour
    even, uneven = (
        view("bins").align(one).picture
        for one in (frame, cameras.lit(frame, np.linspace(0.3, 1, 320)[:, None]))
    )
    middle = tuple(round(0.6 * (part.start + (part.stop or 240)) / 2) for part in box)
    assert np.abs(even[middle].astype(int) - colour).max() < 20
    assert np.abs(uneven[middle].astype(int) - colour).max() < 25


def test_a_lid_that_was_never_closed_in_training_is_not_taken_for_a_shadow():
    world, rng = make_world("bins"), np.random.default_rng(0)
    states = [world.changed(world.random_state(rng), "left", "open") for _ in range(16)]
    never = View.fit([world.draw(state, rng) for state in states], SIZE)
    frames = (world.draw(world.changed(states[0], "left", lid), rng) for lid in ("open", "closed"))
    open_, closed = (np.median(never.align(frame).picture[25:85, 12:55]) for frame in frames)
    assert closed < 0.85 * open_


def test_what_glare_hides_is_not_called_visible():
    aligned = view("bins").align(cameras.OBSTRUCTIONS["double_values"](unseen("bins")[0], None))
    assert aligned.visible[25:85, 12:180].mean() < 0.5 < aligned.visible[115:, :60].mean()


NAMED = {
    "bgr": "BGR",
    "grey": "is grey",
    "mirrored": "mirrored left to right",
    "flipped": "mirrored top to bottom",
    "upside_down": "upside down",
    "on_its_side": "turned 90 degrees",
    "cropped": "cropped",
    "cropped_narrow": "cropped",
    "moved_far": "has moved",
    "turned_far": "has moved",
    "black": "is black",
    "unrelated": "does not show the scene",
}


@pytest.mark.parametrize("world", ["bins", "vials"])  # The bins are grey, and symmetric but for the arm.
@pytest.mark.parametrize("name", cameras.CAMERA_FAULTS)
def test_a_camera_at_fault_is_named(world, name):
    frame = cameras.CAMERA_FAULTS[name](unseen(world)[0], np.random.default_rng(0))
    assert NAMED[name] in view(world).align(frame).fault


def test_past_the_limit_the_fault_says_by_how_much():
    fault = view("vials").align(cameras.moved(unseen("vials")[0], (0.2, 0), 12)).fault
    assert re.search("shifted right by 20% of its width, turned by 12 degrees", fault)


def test_the_whole_view_squeezed_into_a_square_is_no_fault():
    assert not view("vials").align(cv2.resize(unseen("vials")[0], (224, 224))).fault


def test_a_knock_between_two_recordings_is_undone_in_training_too():
    knocked = [cameras.moved(frame, (0.04, 0.02), 2) for frame in frames("vials")[10:14]]
    both, frame = View.fit(frames("vials")[:10] + knocked, SIZE), unseen("vials")[0]
    before, after = both.align(frame), both.align(cameras.moved(frame, (0.04, 0.02), 2))
    assert (before.moved, after.moved) == (False, True)
    assert differing(before.picture, after.picture)[after.visible].mean() < 0.01


def test_frames_that_share_nothing_are_left_alone():
    rng = np.random.default_rng(0)
    pictures = [cameras.CAMERA_FAULTS["unrelated"](np.zeros((72, 96, 3)), rng) for _ in range(18)]
    wrist = View.fit(pictures[:14], (96, 72))
    for picture in pictures[14:]:
        aligned = wrist.align(picture)
        assert (aligned.fault, aligned.moved) == ("", False)
        assert np.abs(aligned.picture.astype(int) - picture).mean() < 6


@pytest.mark.parametrize("picture", [np.zeros((8, 8, 3), np.uint8), np.full((30, 200, 3), 255, np.uint8)])
def test_one_blank_picture_is_enough_to_fit_on(picture):
    aligned = View.fit([picture], picture.shape[1::-1]).align(picture)
    assert not aligned.fault
    assert np.array_equal(aligned.picture, picture)


def test_swapped_cameras_are_named():
    recorded = [cameras.two_views(frame) for frame in frames("vials")[:12]]
    views = {name: View.fit([one[name] for one in recorded], (96, 128)) for name in ("left", "right")}
    now = cameras.two_views(unseen("vials")[0])
    assert swapped_cameras(views, now) == ""
    assert "'left' shows what 'right' showed" in swapped_cameras(
        views, {"left": now["right"], "right": now["left"]}
    )


def test_a_stored_view_gives_the_same_pictures_in_any_thread():
    file = io.BytesIO()
    np.savez(file, **view("bins").to_arrays())
    file.seek(0)
    stored = View.from_arrays(np.load(file, allow_pickle=False))
    frame = cameras.DISTURBANCES["another_day"](unseen("bins")[0], np.random.default_rng(0))
    with ThreadPoolExecutor(3) as pool:
        pictures = [aligned.picture for aligned in pool.map(stored.align, [frame] * 3)]
    assert all(np.array_equal(picture, view("bins").align(frame).picture) for picture in pictures)


@pytest.mark.outside_data
def test_photographs_of_other_days_raise_no_fault():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / "parking"
    with (folder / "steps.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    train, val = (
        [
            np.asarray(Image.open(folder / name))
            for name in sorted({row["after"] for row in rows if row["split"] == split})
        ]
        for split in ("train", "val")
    )
    lot = View.fit(train[::2], (205, 95))
    assert {lot.align(picture).fault for picture in val} == {""}
    assert all("mirrored" in lot.align(picture[:, ::-1]).fault for picture in val[:3])


def test_knocks_between_recordings_are_undone_although_the_light_changes_too():
    rng = np.random.default_rng(0)
    recorded = [
        cameras.knocked(cameras.shadowed(frame, rng), np.random.default_rng(number // 10), 0.02)
        for number, frame in enumerate(frames("trays", 40))
    ]
    fitted = View.fit(recorded, SIZE)
    assert fitted.landmarks.matchable
    assert not any(fitted.align(frame).fault for frame in unseen("trays"))
