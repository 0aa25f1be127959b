"""Steps, their times and verdicts, on films in which an arm carries a bolt."""

import pytest

from tests.labelling.stage import AT, FLOOR, HOME, Stage

TO_JIG, TO_TOP = "move bolt to jig", "move bolt to top"


def told(labels):
    return [(one.skill, one.failed) for one in labels.attempts]


def times(labels):
    return [at for one in labels.attempts for at in (one.before.at, one.after.at)]


@pytest.mark.parametrize("pause_s, every", [(0, 1), (4, 1), (0.5, 2)])
def test_a_step_lasts_from_rest_to_rest_and_a_place_passed_over_is_no_step(monkeypatch, pause_s, every):
    stage = Stage()
    first = stage.move("top")
    stage.stay(pause_s)
    second = stage.move("jig")
    labels = stage.label(monkeypatch, TO_JIG, every=every)
    assert told(labels) == [(TO_TOP, False), (TO_JIG, False)] and labels.reached is True
    assert times(labels) == pytest.approx([*first, *second], abs=0.75)


def test_a_miss_is_a_failed_step_of_its_own(monkeypatch):
    stage = Stage()
    spans = [*stage.move("jig", misses=True), *stage.move("jig")]
    stage.move("top", misses=True)
    labels = stage.label(monkeypatch, TO_TOP)
    assert told(labels) == [(TO_JIG, True), (TO_JIG, False)] and labels.reached is False
    assert times(labels) == pytest.approx(spans, abs=0.5)
    assert [step.failed for step in labels.episodes()[0].steps] == [True, False]


def test_what_is_dropped_or_still_carried_has_not_arrived(monkeypatch):
    dropped, carried = Stage(), Stage()
    dropped.move(FLOOR)
    carried.go(carried.bolt)
    carried.go(AT["top"], carrying=True, share=0.55)
    assert carried.planner.see(carried.frames[-1])[TO_JIG] == 1
    for stage in (dropped, carried):
        labels = stage.label(monkeypatch, TO_JIG)
        assert (told(labels), labels.reached) == ([], False)
    assert dropped.label(monkeypatch, "move bolt to table").reached is None


def test_a_film_that_ends_as_the_arm_lets_go_is_a_success(monkeypatch):
    stage = Stage()
    stage.go(stage.bolt)
    stage.go(AT["jig"], carrying=True)
    stage.stay(0.3)
    stage.go(HOME, share=0.1)
    labels = stage.label(monkeypatch, TO_JIG)
    assert (told(labels), labels.reached) == ([(TO_JIG, False)], True)


def test_what_went_into_a_drawer_is_remembered_and_what_never_showed_is_not_told(monkeypatch):
    stage = Stage()
    stage.move("top")
    stage.values["top"] = "closed"
    stage.stay(1.5)
    labels = stage.label(monkeypatch, TO_TOP, "close top")
    assert (told(labels), labels.reached) == ([(TO_TOP, False), ("close top", False)], True)
    stage.frames = stage.frames[-12:]
    assert stage.label(monkeypatch, TO_JIG).reached is not True
    assert stage.label(monkeypatch).reached is None


def test_only_a_success_keeps_its_task(monkeypatch):
    stage = Stage(nut="top", top="open")
    stage.move("top")
    assert stage.label(monkeypatch, "stow parts").episodes()[0].task == ""
    stage.values["top"] = "closed"
    stage.stay(1.5)
    assert stage.label(monkeypatch, "stow parts").episodes()[0].task == "stow parts"
