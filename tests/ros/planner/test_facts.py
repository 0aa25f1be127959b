"""Goals in words, reasons, facts and checked skills, through real clients."""

import subprocess
import sys

import numpy as np
import pytest
from cefito.action import PlanFor
from cefito.msg import Facts, Goal, Plan, PlannerInfo
from cefito.srv import CheckSkill, Explore
from PIL import Image as Picture
from sensor_msgs.msg import Image

from cefito_core import Planner
from cefito_core.planning.picture import draw_facts
from cefito_ros.runtime.images import to_rgb
from tests import toy
from tests.planning.facts import scripted
from tests.ros.planner.rig import GOAL, OTHER_GOAL, START, depth, image, images
from tests.ros.probe import LATCHED, PATIENCE_S

Code = PlanFor.Result
BOLTED = toy.picture((False, False, True))


def plan_for(probe, **fields):
    return probe.outcome_of(probe.send_goal(PlanFor, "plan_for", PlanFor.Goal(**fields))).result


def test_a_goal_in_words_gets_the_library_s_plan_with_its_reasons(planner, rig, probe, facts_bundle):
    planner(bundle=facts_bundle)
    rig.stream(image(BOLTED))
    result = plan_for(probe, wants=["Open Door"], wait_for_new_frame=True, return_frames=True)
    expected = Planner.load(facts_bundle, "cpu").plan(BOLTED, ["open door"])
    assert (result.error_code, result.plan.actions) == (Code.SUCCESS, ["draw bolt", "open door"])
    assert (result.explanation, result.differences) == (expected.explanation, expected.differences)
    assert (result.plan.explanation, result.plan.cost) == (result.explanation, result.cost)
    assert (len(result.explanation), result.cost, result.planner.model) == (2, 2, "facts")
    assert np.array_equal(to_rgb(result.frames[0].image), BOLTED)


def test_about_narrows_a_given_picture_and_the_current_goal(planner, rig, probe, facts_bundle):
    planner(bundle=facts_bundle)
    whole = rig.run()
    for goal in ({"goal_images": images(GOAL)}, {}):
        result = plan_for(probe, about=["lamp"], **goal)
        assert (result.plan.actions, result.frames) == (["switch lamp on"], [])
        assert result.plan.goal_id != whole.goal_id


def test_a_bad_request_or_a_refusal_has_its_code_and_cause(planner, probe, facts_bundle):
    planner(bundle=facts_bundle)
    door, start = {"wants": ["open door"]}, {"start_images": images(START)}
    for fields, code, cause, words in [
        (start | {"wants": ["opne door"]}, Code.UNKNOWN_ACTION, "", "'open door'"),
        (start | {"wants": ["open door", "close door"]}, Code.UNCERTAIN, "contradiction", "close door"),
        (door | {"start_images": images(scripted.with_hand(START))}, Code.UNFAMILIAR_SCENE, "covered", ""),
        (door | {"start_images": 2 * images(START)}, Code.BAD_START_IMAGE, "", "same camera"),
        (door | {"start_images": images(a=START, b=START)}, Code.INVALID_REQUEST, "", "one camera"),
        (start | {"about": ["door"]}, Code.NO_GOAL, "", "goal_images"),
    ]:
        result = plan_for(probe, **fields)
        assert (result.error_code, result.cause, result.plan.actions) == (code, cause, [])
        assert words in result.error_message


def test_a_sequence_bundle_serves_pictures_and_names_the_recipe_for_the_rest(planner, rig, probe, library):
    planner()
    rig.stream(image(START))
    assert plan_for(probe, goal_images=images(GOAL)).plan.actions == library.plan(START, GOAL).actions
    facts = probe.collect(Facts, "facts")
    for result in (
        plan_for(probe, wants=["open door"]),
        probe.call(CheckSkill, "check_skill", CheckSkill.Request(before=images(START), skill="open door")),
        probe.call(Explore, "suggest_skills"),
    ):
        assert result.error_code == Code.INVALID_REQUEST
        assert "--recipe facts" in result.error_message
    probe.until(lambda: facts and "--recipe facts" in facts[-1].reason)


def test_the_parameter_forbids_in_plan_for_too(planner, rig, probe, facts_bundle):
    planner(bundle=facts_bundle)
    infos = probe.collect(PlannerInfo, "planner_info", LATCHED)
    rig.set("forbidden_actions", ["open door"])
    result = plan_for(probe, start_images=images(START), goal_images=images(GOAL))
    assert (result.error_code, result.cause) == (Code.UNCERTAIN, "unreachable")
    probe.until(lambda: infos and infos[-1] == result.planner)
    assert (infos[-1].forbidden_actions, infos[-1].skills) == (["open door"], list(toy.ACTIONS))
    assert not infos[-1].fixed_length


def test_the_topics_follow_a_goal_in_words_and_explain_it(planner, rig, probe, facts_bundle):
    planner(bundle=facts_bundle)
    shown = probe.collect(Image, "plan/image")
    goals = probe.create_publisher(Goal, "plan/goal", LATCHED)
    rig.stream(image(BOLTED))
    goals.publish(Goal(wants=["open door"]))
    plan = rig.next_plan(actions=["draw bolt", "open door"])
    assert plan.explanation == Planner.load(facts_bundle, "cpu").plan(BOLTED, ["open door"]).explanation
    probe.until(lambda: shown)

    goals.publish(Goal(about=["door"]))
    rig.diagnosis("goal", "neither images nor wants")
    rig.frame = image(scripted.with_hand(START))
    probe.until(lambda: rig.plans[-1].cause == "covered")
    rig.transition("deactivate")
    probe.until(lambda: rig.plans[-1].status == Plan.NO_PLAN)
    assert rig.plans[-1].explanation == []


def test_facts_are_published_without_a_goal_and_withdrawn_with_a_reason(planner, rig, probe, facts_bundle):
    planner(bundle=facts_bundle, replan_rate_hz=100)
    facts, shown = probe.collect(Facts, "facts"), probe.collect(Image, "facts/image")
    rig.stream(image(GOAL))
    probe.until(lambda: facts and facts[-1].readable)
    holding = {fact.skill: fact for fact in facts[-1].facts if fact.probability > 0.5}
    assert set(holding) == {"switch lamp on", "open door", "draw bolt"}
    assert (holding["open door"].x, holding["open door"].y) == pytest.approx((48 / 64, 26 / 64), abs=0.1)
    library = Planner.load(facts_bundle, "cpu")
    expected = draw_facts(GOAL, library.see(GOAL), library.locate(GOAL))
    probe.until(lambda: shown and np.array_equal(to_rgb(shown[-1]), expected))

    rig.frame = image(scripted.without_lamp(GOAL))
    probe.until(lambda: "lamp" in facts[-1].reason)
    assert (facts[-1].readable, facts[-1].facts) == (False, [])
    rig.frame = None
    rig.set("frame_timeout_s", 0.2)
    probe.until(lambda: "No frame" in facts[-1].reason and np.median(to_rgb(shown[-1])) == 48)


def test_check_skill_names_the_fact_that_did_not_change(planner, rig, probe, facts_bundle):
    planner(bundle=facts_bundle)
    rig.stream(image(OTHER_GOAL, stamp=5))

    def check(skill, **fields):
        request = CheckSkill.Request(**{"before": images(START), "skill": skill} | fields)
        return probe.call(CheckSkill, "check_skill", request)

    done = check("switch lamp on", wait_for_new_frame=True, return_frames=True)
    assert (done.error_code, done.readable, done.unmet, done.frame_stamp.sec) == (Code.SUCCESS, True, [], 5)
    assert np.array_equal(to_rgb(done.frames[0].image), OTHER_GOAL)
    assert check("open door").unmet == ["open door"]
    assert check("open door", after=images(GOAL)).unmet == []
    covered = check("open door", after=images(scripted.with_hand(GOAL)))
    assert (covered.error_code, covered.readable) == (Code.SUCCESS, False)
    assert check("fly").error_code == Code.UNKNOWN_ACTION
    assert check("open door", before=[]).error_code == Code.INVALID_REQUEST
    broken = images(START)
    broken[0].image = depth()
    assert check("open door", after=broken).error_code == Code.BAD_START_IMAGE


def test_suggestions_leave_out_what_is_forbidden_and_name_what_nothing_undoes(planner, rig, probe, tmp_path):
    rules = scripted.domain(switch_lamp_off={"fault": "it was seen once", "examples": 1})
    bundle = scripted.write_bundle(tmp_path / "bundle", rules)
    planner(bundle=str(bundle))

    def suggest(frame=START, **fields):
        return probe.call(Explore, "suggest_skills", Explore.Request(start_images=images(frame), **fields))

    everything = suggest()
    assert everything.skills == Planner.load(bundle, "cpu").experiments(START)
    assert everything.irreversible == ["switch lamp on"]
    assert "switch lamp on" in everything.planner.irreversible
    first, second, *rest = everything.skills
    rig.set("forbidden_actions", [first.upper()])
    assert suggest(forbidden_actions=[second]).skills == rest
    covered = suggest(scripted.with_hand(START))
    assert (covered.error_code, covered.cause, covered.skills) == (Code.UNFAMILIAR_SCENE, "covered", [])


def test_the_command_sends_words_and_keeps_a_misspelt_goal_from_the_planner(
    planner, rig, probe, namespace, facts_bundle, tmp_path
):
    def goal_command(*arguments):
        command = [sys.executable, "-m", "cefito_core", "goal", "--topic", f"{namespace}/wish", *arguments]
        child = subprocess.Popen([*command, "--timeout", str(PATIENCE_S)], stderr=subprocess.PIPE, text=True)
        probe.until(lambda: child.poll() is not None)
        return child.returncode, " ".join(child.communicate()[1].split())

    planner({"goal_image": "wish"}, bundle=facts_bundle)
    rig.stream(image(START))
    Picture.fromarray(GOAL).save(tmp_path / "a=b.png")
    assert goal_command(str(tmp_path / "a=b.png"), "--about", "lamp", "--want", "shut bolt")[0] == 0
    assert sorted(rig.next_plan().actions) == ["shut bolt", "switch lamp on"]
    status, said = goal_command("--want", "opne door")
    assert status == 1
    assert "Closest: 'open door'" in said
    assert sorted(rig.next_plan().actions) == ["shut bolt", "switch lamp on"]
