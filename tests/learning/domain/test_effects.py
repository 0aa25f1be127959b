"""Effects come from the states, whatever the names say."""

from dataclasses import replace

from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.ground import UNTRIED
from cefito_core.domain.grounding import ground
from cefito_core.learning.domain.learn import learn_schema
from tests.learning.domain import cells
from tests.learning.domain.cells import Written


def test_a_dial_cycles_and_a_button_toggles():
    cell = Written(dial="a b c", lamp="off on")
    cell.record(
        "", "turn: dial=b", "press: lamp=on", "turn: dial=c", "turn: dial=a", "press: lamp=off", times=2
    )
    cell.record("lamp=on dial=a", "press: lamp=off", "turn: dial=b", "turn: dial=c", "press: lamp=on")
    schema = cell.learn()
    assert set(cell.skill(schema, "turn").turns) == {(0, 1), (1, 2), (2, 0)}
    assert set(cell.skill(schema, "press").turns) == {(3, 4), (4, 3)}


def test_a_side_effect_is_planned_around():
    cell = Written(door="open shut", lamp="off on")
    cell.record("", "light: lamp=on", "shut it: door=shut lamp=off", "light: lamp=on", times=2)
    cell.record("", "shut it: door=shut", times=2)
    assert cell.plan(cell.learn(), "lamp=on", "door=shut") == ["shut it", "light"]


def test_an_effect_that_depends_on_the_state_is_told_apart():
    cell = Written(oven="empty raw baked", bell="quiet rung")
    cell.record("oven=raw", "start: oven=baked bell=rung", "hush: bell=quiet", times=3)
    cell.record("", "start: bell=rung", "hush: bell=quiet", times=3)
    schema = cell.learn()
    assert cell.plan(schema, "oven=raw", "oven=baked") == ["start", "hush"]
    assert cell.plan(schema, "", "bell=rung") == ["start"]
    assert cell.plan(schema, "", "oven=baked") is None


def test_two_skills_with_like_names_and_different_results_stay_apart():
    cell = Written("cup", "shelf left right")
    cell.record("", "put the cup in the tray: cup=left", times=2)
    cell.record("", "place the cup in the tray: cup=right", times=2)
    assert cell.plan(cell.learn(), "", "cup=right") == ["place the cup in the tray"]


def test_a_skill_repeats_on_counts_that_it_never_met():
    cell = Written(infeed="0 1 2 3", outfeed="0 1 2 3").record(
        "infeed=3", "make one: infeed=2 outfeed=1", times=3
    )
    assert cell.plan(cell.learn(), "infeed=2 outfeed=1", "infeed=0 outfeed=3") == ["make one"] * 2


def test_emptying_is_not_taken_for_counting_down():
    cell = Written(bin="0 1 2 3").record("bin=2", "tip it out: bin=0", times=3)
    assert cell.plan(cell.learn(), "bin=3", "bin=1") is None
    assert cell.plan(cell.record("bin=1", "tip it out: bin=0", times=3).learn(), "bin=3", "bin=0") == [
        "tip it out"
    ]


def test_an_object_that_the_name_leaves_out_is_whichever_is_held():
    cell = Written("bread milk", "start bin gripper")
    cell.record("", "pick up the bread: bread=gripper", "place it in the bin: bread=bin", times=2)
    cell.record("", "pick up the milk: milk=gripper", times=2)
    schema = cell.learn()
    assert cell.plan(schema, "", "milk=bin") == ["pick up the milk", "place it in the bin"]
    assert cell.plan(schema, "", "milk=gripper bread=gripper") is None


def test_a_pairing_that_was_never_shown_is_spelled_and_needs_leave():
    cell = Written("bolt nut", "start tray box")
    cell.record("", "Put the bolt in the tray.: bolt=tray", "Put the nut in the box.: nut=box", times=2)
    (untried,) = (skill for skill in ground(cell.learn()).skills if skill.name == "Put the nut in the tray.")
    assert (untried.fault, untried.demonstrated) == (UNTRIED, False)
    assert cell.plan(cell.learn(any_arguments=True), "", "nut=tray") == [untried.name]


def test_a_drawer_that_was_only_closed_opens_like_its_sibling():
    cell = Written(top="a b", bottom="a b")
    cell.record(
        "",
        "open the top drawer: top=b",
        "close the top drawer: top=a",
        "close the bottom drawer: bottom=b",
        times=2,
    )
    assert cell.plan(cell.learn(), "bottom=b", "bottom=a") is None
    assert cell.plan(cell.learn(any_arguments=True), "bottom=b", "bottom=a") == ["open the bottom drawer"]


def test_wrong_labels_are_named_with_what_they_look_like():
    (_, clean), (_, noisy) = cells.jobs("trays"), cells.jobs("trays", wrong_labels=0.05)
    pairs = zip(clean.transitions, noisy.transitions, strict=True)
    wrong = {(true.line, true.skill) for true, step in pairs if true.skill != step.skill}
    assert len(wrong) > 3
    assert {(one.line, one.looks_like) for one in learn_schema(noisy, Knowledge()).suspects} == wrong


def test_a_misreading_lifts_no_precondition_and_adds_no_effect():
    cell = cells.lock_and_lamp()
    first, second = cell.transitions[:2]
    cell.transitions[:2] = replace(first, after=first.before), replace(second, before=first.before)
    schema = cell.learn()
    assert [suspect.line for suspect in schema.suspects] == [2, 3]
    assert cell.plan(schema, "", "drawer=open") == [
        "press the green button",
        "open the drawer",
        "press the red button",
    ]


def test_wrong_labels_add_no_side_effect():
    cell = Written(top="open shut", low="open shut")
    cell.record("", "close the top: top=shut", "close the low: low=shut", times=12)
    cell.record("", "close the top: top=shut", times=3).record("low=shut", "close the low: top=shut", times=2)
    assert cell.plan(cell.learn(), "", "low=shut") == ["close the low"]


def test_a_side_effect_that_lasts_lowers_reliability_and_a_flicker_does_not():
    def reliability(*steps):
        cell = Written(door="open shut", fan="off on", lamp="off on")
        cell.record("", "shut: door=shut", "blow: fan=on", times=8).record("lamp=on", "blow: fan=on", times=2)
        return cell.skill(cell.record("", *steps).learn(), "shut").reliability

    assert reliability("shut: door=shut lamp=on", "blow: fan=on") < 1
    assert reliability("shut: door=shut lamp=on", "blow: fan=on lamp=off") == 1


def test_buttons_that_were_pressed_once_toggle_like_their_siblings():
    cell = Written(**dict.fromkeys("abcde", "off on"))
    cell.record("", "press a: a=on", "press b: b=on", "press c: c=on", "press d: d=on", "press e: e=on")
    cell.record("a=on b=on", "press a: a=off", "press b: b=off")
    assert len(cell.skill(cell.learn(), "press e").turns) == 2


def test_what_is_hidden_is_known_from_the_steps():
    cell = Written("key", "table box")
    cell.record("", "put the key in the box: key=?", "put the key on the table: key=table", times=2)
    schema = cell.learn()
    assert cell.plan(schema, "", "key=box") == ["put the key in the box"]
    assert cell.plan(schema, "key=box", "key=table") == ["put the key on the table"]


def test_a_skill_that_shows_nothing_or_no_agreement_is_never_planned():
    cell = (
        Written(a="x y", b="x y")
        .record("", "wait: ", "fiddle: a=y")
        .record("", "fiddle: b=y", "slip: failed")
    )
    assert {skill.name: skill.fault for skill in ground(cell.learn()).skills} == {
        "wait": "the pictures show no change in its steps",
        "fiddle": "its steps do not agree on what it does",
        "slip": "all of its steps failed",
    }


def test_a_task_is_what_its_episodes_brought_about():
    assert set(cells.lock_and_lamp().learn().goals["open up"]) == {
        ("drawer", "open"),
        ("lock", "on"),
        ("lamp", "on"),
    }
    cell = Written(made="0 1 2", door="open shut")
    cell.record("", "make: made=1", "shut: door=shut").record("made=1", "make: made=2", "shut: door=shut")
    assert not cell.learn().goals
