"""`Tracker.done` at every frame of a film."""

from itertools import groupby

from tests.labelling.stage import Stage
from tests.planning.facts import believed
from tests.planning.facts.believed import HAND, UNSEEN


def changes(planner, frames, want, **options):
    tracker = planner.track(**options)
    answers = [tracker.see(frame) and tracker.done([want]) for frame in frames]
    return [answer for answer, _ in groupby(answers)]


def test_a_place_that_an_object_is_carried_over_is_never_reached():
    stage = Stage()
    stage.move("top")
    assert True in changes(stage.planner, stage.frames, "move bolt to jig", patience=0)
    assert changes(stage.planner, stage.frames, "move bolt to jig") == [False]
    assert changes(stage.planner, stage.frames, "move bolt to top") == [False, True]
    assert changes(stage.planner, stage.frames, "move bolt to table") == [True, False]
    released = stage.frames[:-15]
    assert changes(stage.planner, released, "move bolt to top") == [False]
    assert changes(stage.planner, released, "move bolt to table") == [True, False]


def test_a_gripper_that_seems_to_take_or_to_put_down_changes_nothing():
    cell = believed.gripper()

    def film(*parts):
        return [cell.picture(ball=value) for value, frames in parts for _ in range(frames)]

    passing = film(("mat", 10), (HAND, 2), (UNSEEN, 2), ("mat", 3))
    assert changes(cell.planner, passing, "the ball is in the mat") == [True]
    lowered = film((HAND, 10), ("mat", 5), (HAND, 5))
    assert changes(cell.planner, lowered, "Pick up the ball.") == [True]
    assert changes(cell.planner, lowered + film(("mat", 8)), "the ball is in the mat") == [False, True]


def test_a_cut_and_the_frame_after_a_skill_are_believed_at_once():
    cell = believed.gripper()
    frames = [*[cell.picture()] * 20, cell.picture(ball="mat")]
    assert changes(cell.planner, frames, "the ball is in the mat") == [False, True]
    tracker = cell.planner.track()
    for frame in frames:
        tracker.see(frame)
    tracker.did("Pick up the ball.")
    tracker.see(cell.picture(ball="mat"))
    assert tracker.done(["Pick up the ball."]) is False


def test_an_object_in_one_of_several_drawers_is_not_lost_behind_the_arm():
    cell = believed.drawers()
    frames = [cell.picture(bolt=value) for value in ("top", believed.COVERED, "top")]
    assert changes(cell.planner, frames, "move bolt to table") == [False]
