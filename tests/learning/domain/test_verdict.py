from dataclasses import replace

import pytest

from cefito_core.data.knowledge import Knowledge
from cefito_core.learning.domain.learn import learn_schema
from cefito_core.learning.domain.verdict import error_bound, give_verdict, leaves_marks
from tests.learning.domain import cells
from tests.learning.domain.cells import Written


def verdict_of(traces):
    return give_verdict(learn_schema(traces, Knowledge()), traces)


def test_thirty_jobs_are_usable_and_three_are_not():
    many, few = (verdict_of(cells.jobs("panel", count)[1]) for count in (30, 3))
    assert many.usable and "states that it had not learned from" in many.summary
    assert not few.usable and few.record_next[0].startswith("Record about 30 jobs")


def test_one_skill_that_nothing_undoes_is_usable_but_proves_nothing_of_new_states():
    verdict = verdict_of(Written(lid="open shut").record("", "close the lid: lid=shut", times=10).traces())
    assert verdict.usable and "nothing shows how it does in new states" in verdict.summary


@pytest.mark.parametrize("cell", [Written(), Written(lid="open shut"), Written("cup", "here there")])
def test_a_bundle_that_would_refuse_everything_is_not_usable(cell):
    traces = cell.record("", "stir: ", "wait: ", times=10).traces()
    assert not verdict_of(traces).usable and not leaves_marks(traces)


def test_a_usable_bundle_of_one_skill_plans_it():
    truth = cells.truth_of("vials")
    starts = [state for state in truth.world.tidy_states() if truth.world.after(state, "discard green vial")]
    traces = truth.traces([("", starts[n % len(starts)], ["discard green vial"]) for n in range(31)])
    assert verdict_of(traces).usable
    request = starts[0], truth.world.after(starts[0], "discard green vial"), 1
    ((outcome, plan),) = truth.outcomes(learn_schema(traces, Knowledge()), [request])
    assert (outcome, plan.irreversible) == ("solved", ["discard green vial"])


def test_readings_too_unsure_for_the_threshold_are_not_usable():
    traces = cells.lock_and_lamp().traces()
    traces = replace(traces, variables=[v.model_copy(update={"reliability": 0.85}) for v in traces.variables])
    schema = learn_schema(traces, Knowledge())
    assert "cannot vouch for a whole goal picture" in give_verdict(schema, traces, 0.8).summary
    assert give_verdict(schema, traces, 0.8).usable and not give_verdict(schema, traces, 0.9).usable


def test_pictures_that_are_misread_are_not_usable():
    cell = cells.lock_and_lamp()
    assert verdict_of(cell.traces(read_rightly=(38, 0, 40))).usable
    assert not verdict_of(cell.traces(read_rightly=(30, 8, 40))).usable


def test_an_arm_that_rests_where_the_last_skill_ended_is_no_mark():
    steps = [f"step {pose}: arm={pose}" for pose in "bcdef"]
    assert not leaves_marks(Written(arm="a b c d e f").record("", *steps, times=3).traces())
    assert leaves_marks(cells.lock_and_lamp().traces())


def test_299_cases_without_an_error_bound_it_at_one_percent():
    assert error_bound(0, 299) == 0.01 < error_bound(0, 298)
    assert error_bound(1, 10) == pytest.approx(0.394, abs=0.002)
    assert error_bound(3, 3) == 1
