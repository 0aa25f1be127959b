import itertools
import random

import pytest

from cefito_core import Planner
from cefito_core.errors import RequestError, UnknownActionError
from tests import toy
from tests.planning.facts import believed, scripted
from tests.planning.facts.believed import COVERED, DRAWERS, UNSEEN

TO_JIG = ["move bolt to jig"]


@pytest.fixture(scope="module")
def cell():
    return believed.drawers(one_open=True)


def watch(cell, *frames, **options):
    tracker = cell.planner.track(**options)
    for values in frames:
        tracker.see(cell.picture(**values))
    return tracker


def test_what_was_seen_in_a_drawer_stays_there(cell):
    tracker = watch(cell, {"bolt": "middle", "middle": "open"}, *[{"bolt": "middle"}] * 200)
    assert tracker.see(cell.picture(bolt="middle"))["move bolt to middle"] > 0.98
    assert tracker.done(["move bolt to middle"]) is True and tracker.done(TO_JIG) is False
    assert tracker.plan(TO_JIG).actions == ["open middle", "move bolt to jig"]
    assert tracker.state[0].hidden and watch(cell, {"bolt": "middle"}).done(["move bolt to middle"]) is None


def test_what_was_done_counts_once_a_frame_has_not_contradicted_it(cell):
    tracker = watch(cell, {"top": "open"})
    for skill in ("move bolt to top", "close top"):
        tracker.did(skill)
    assert tracker.plan(TO_JIG).actions == ["open top", "move bolt to jig"]
    assert tracker.done(["move bolt to top"]) is None and tracker.plan(["move bolt to top"]).cause == "doubt"
    assert tracker.done(["move nut to table"]) is True
    tracker.see(cell.picture(bolt="top"))
    assert tracker.done(["move bolt to top"]) is True and tracker.plan(["close top"]).status == "goal_reached"
    tracker.see(cell.picture())
    assert tracker.done(["move bolt to top"]) is False


def test_an_object_that_is_dropped_on_its_way_is_not_there(cell):
    tracker = watch(cell, {})
    tracker.did("move bolt to jig")
    tracker.see(cell.picture(bolt=UNSEEN))
    assert tracker.done(TO_JIG) is None and tracker.plan(TO_JIG).cause == "unseen"


@pytest.mark.parametrize("hiding", [UNSEEN, COVERED])
def test_it_holds_steady_behind_the_arm_for_a_while_but_plans_on_nothing_unseen(cell, hiding):
    # With one drawer closed, a single picture would put the bolt into it.
    around = {"top": "open", "middle": "open"}
    tracker = watch(cell, {"bolt": "jig", **around}, patience=5)
    before = tracker.state
    for _ in range(5):
        tracker.see(cell.picture(bolt=hiding, **around))
        assert tracker.done(TO_JIG) is True and tracker.observation.familiar
        assert [one[:4] for one in tracker.state] == [one[:4] for one in before]
        assert tracker.plan(TO_JIG).cause == tracker.plan(["move bolt to bottom"]).cause == hiding
    tracker.see(cell.picture(bolt=hiding, **around))
    assert tracker.done(TO_JIG) is tracker.done(["move bolt to bottom"]) is None
    tracker.see(cell.picture(**around))
    assert tracker.done(TO_JIG) is False


def test_an_arm_that_hides_the_object_while_it_closes_the_drawer_loses_nothing(cell):
    closing = [{"bolt": UNSEEN, "top": "open"}] * 5 + [{"bolt": UNSEEN, "top": UNSEEN}] * 5
    tracker = watch(cell, {"bolt": "top", "top": "open"}, *closing, {"bolt": "top"})
    assert tracker.done(["move bolt to top", "close top"]) is True


@pytest.mark.parametrize("hiding", [UNSEEN, COVERED])
def test_an_arm_before_a_closed_drawer_is_no_look_into_it(cell, hiding):
    tracker = watch(cell, {"bolt": "top", "top": "open"}, {"bolt": "top"})
    for top in (hiding, hiding, "closed"):
        tracker.see(cell.picture(bolt=UNSEEN, top=top))
        assert tracker.done(["move bolt to top"]) is True
    tracker.see(cell.picture(bolt=UNSEEN, top="open"))
    assert tracker.done(["move bolt to top"]) is None


def pursue(cell, tracker, world, goal):
    """Run the first step of each plan, or the skill that reveals. Returns the last answer and the world."""
    for _ in range(25):
        tracker.see(cell.picture(world))
        plan = tracker.plan(goal)
        if not (skill := plan.reveal or next(iter(plan.actions), None)):
            return plan, world
        world = cell.run(world, [skill])
        tracker.did(skill)
    raise AssertionError("It never ends.")


def test_the_loop_finds_objects_in_three_closed_drawers_of_which_one_opens_at_a_time(cell):
    for bolt, nut in itertools.product(DRAWERS, repeat=2):
        plan, world = pursue(cell, cell.planner.track(), cell.state(bolt=bolt, nut=nut), ["stow parts"])
        assert (plan.status, world) == ("goal_reached", cell.state(bolt="top", nut="top"))


@pytest.mark.parametrize("moved_to", DRAWERS[1:])
def test_a_memory_that_proves_wrong_is_replaced_by_looking(cell, moved_to):
    tracker = watch(cell, {"bolt": "top", "top": "open"}, {"bolt": "top"})
    plan, world = pursue(cell, tracker, cell.state(bolt=moved_to), TO_JIG)
    assert (plan.status, world["bolt"]) == ("goal_reached", "jig")


def test_the_search_for_a_missing_object_ends_without_a_success(cell):
    tracker = cell.planner.track()
    for drawer in DRAWERS:
        for values in ({}, {drawer: "open"}):
            tracker.see(cell.picture(bolt=UNSEEN, **values))
    tracker.see(cell.picture(bolt=UNSEEN))
    assert all(tracker.done([f"move bolt to {drawer}"]) is None for drawer in DRAWERS)
    assert (tracker.plan(TO_JIG).cause, tracker.plan(TO_JIG).reveal) == ("unseen", None)


@pytest.mark.parametrize("watched", [False, True])
def test_a_hidden_count_changes_once_whether_or_not_frames_came_during_the_skill(watched):
    cell = believed.counted()
    tracker = watch(cell, {"blanks_in_the_infeed": "4"}, {"blanks_in_the_infeed": "4", "box": "closed"})
    for left in "32":
        frame = cell.picture(blanks_in_the_infeed=left, box="closed")
        if watched:
            tracker.see(frame)
        tracker.did("drop a blank")
        assert tracker.plan(["one blank in the infeed"]).actions == ["drop a blank"] * (int(left) - 1)
        tracker.see(frame)
    assert tracker.done(["two blanks in the box"]) is True
    tracker.did("drop a blank", failed=True)
    tracker.see(frame)
    assert tracker.done(["two blanks in the box"]) is None


@pytest.mark.parametrize("watched", [False, True])
def test_a_skill_without_its_object_moves_the_one_that_is_held(watched):
    cell = believed.gripper()
    tracker = watch(cell, {"ball": "gripper"}, *[{"ball": "mat"}] * watched)
    tracker.did("place it on the mat")
    assert [one.fact for one in tracker.state] == ["the cube is in the table", "the ball is in the mat"]


def test_it_takes_every_kind_of_goal_and_names_mistakes(cell, tmp_path, toy_bundle):
    tracker = cell.planner.track()
    assert tracker.done(TO_JIG) is None
    with pytest.raises(RequestError, match="no frame"):
        tracker.plan(TO_JIG)
    with pytest.raises(UnknownActionError, match="open top"):
        tracker.did("opne top")
    with pytest.raises(RequestError, match="--recipe facts"):
        Planner.load(toy_bundle, "cpu").track()
    tracker.see(cell.picture())
    lit = cell.picture(lamp="on")
    assert (tracker.done(lit), tracker.done(lit, about=["bolt"])) == (False, True)
    assert tracker.done(cell.picture(bolt="top")) is None
    old = Planner.load(scripted.write_bundle(tmp_path), "cpu").track()
    old.see(toy.picture((True, False, False)))
    assert old.done(["switch lamp on"]) and old.plan(["open door"]).actions == ["open door"]


def test_failed_skills_and_an_arm_in_the_way_cause_no_false_success(cell):
    rng, reached = random.Random(0), 0
    places = cell.schema.variables[0].values
    for _ in range(6):
        world = cell.state(bolt=rng.choice(places), nut=rng.choice(DRAWERS))
        wanted = {"bolt": rng.choice(places), "nut": rng.choice(DRAWERS)} | dict.fromkeys(DRAWERS, "closed")
        goal, tracker = (
            [f"the {thing} is {'in ' * (value in places)}{value}" for thing, value in wanted.items()],
            cell.planner.track(),
        )
        for _ in range(60):
            for hiding in [*rng.choices([UNSEEN, COVERED], k=rng.randint(0, 3)), None]:
                tracker.see(cell.picture(world | ({rng.choice(list(world)): hiding} if hiding else {})))
                assert tracker.done(goal) is not True or wanted.items() <= world.items()
            plan = tracker.plan(goal)
            if not (skill := plan.reveal or next(iter(plan.actions), None)):
                break
            after = cell.run(world, [skill])
            assert after is not None
            world = after if rng.random() > 0.2 else world  # it fails without saying so
            tracker.did(skill)
        reached += plan.status == "goal_reached"
        assert plan.status != "goal_reached" or wanted.items() <= world.items()
    assert reached == 6
