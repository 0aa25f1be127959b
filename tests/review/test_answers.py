from concurrent.futures import ThreadPoolExecutor

import pytest

from cefito_core.bundle.amending import amended
from cefito_core.bundle.folder import read_manifest, reseal
from cefito_core.data.knowledge import Knowledge
from cefito_core.data.table.reading import read_dataset
from cefito_core.review import answers
from cefito_core.review.app import create_app
from cefito_core.review.bundle import Bundle
from cefito_core.review.entries import entries_for
from tests.review.workshop import DOOR, JIG, NOTES, NUT, VALVE


def say(client, question, answer):
    return client.post("/questions", data={"question": question, "answer": answer})


def plan(workshop, wants, **values):
    return Bundle(workshop.bundle).planner.plan(workshop.cell.picture(**values), wants)


def files(workshop):
    return {path: path.read_bytes() for path in (*workshop.data.iterdir(), *workshop.bundle.iterdir())}


def test_no_lifts_the_condition_at_once_and_outlasts_training(client, workshop):
    assert plan(workshop, ["open door"], valve="open").actions == ["close valve", "open door"]
    assert say(client, VALVE, "no").status_code == 303
    assert plan(workshop, ["open door"], valve="open").actions == ["open door"]
    assert read_dataset(workshop.data).knowledge == read_manifest(workshop.bundle).knowledge


def test_yes_binds_every_skill_that_the_question_is_about_and_can_be_taken_back(client, workshop):
    def second_parts():
        return [
            plan(workshop, ["move bolt to jig", f"move {NUT} to jig"], door="open", **{first: "jig"}).actions
            for first in ("bolt", NUT)
        ]

    allowed = [[f"move {NUT} to jig"], ["move bolt to jig"]]
    assert second_parts() == allowed
    assert say(client, JIG, "yes").status_code == 303
    assert second_parts() == [[], []]
    assert say(client, JIG, "no").status_code == 303
    # A no frees the skill that was asked about. Its siblings keep a slight doubt, which plans go round.
    assert second_parts() == [["move bolt to table", f"move {NUT} to jig", "move bolt to jig"], allowed[1]]
    assert say(client, JIG, "yes").status_code == 303
    assert second_parts() == [[], []]
    assert workshop.skills.read_text().startswith(NOTES)


def test_yes_is_one_line_for_a_template_and_so_binds_a_pairing_that_was_never_demonstrated(client, workshop):
    say(client, JIG, "yes")
    (template,) = {key for table in read_dataset(workshop.data).knowledge.templates.values() for key in table}
    assert template == "move * to jig"
    assert (
        "move screw to jig"
        in read_manifest(workshop.bundle).knowledge.expanded(["move screw to jig"]).not_while
    )


def test_a_bundle_that_is_replaced_during_an_answer_is_not_overwritten(client, workshop, monkeypatch):
    def replace_meanwhile(*arguments):
        reseal(workshop.bundle, amended(read_manifest(workshop.bundle), Knowledge(costs={"open valve": 7})))
        return entries_for(*arguments)

    monkeypatch.setattr(answers, "entries_for", replace_meanwhile)
    assert "another program" in say(client, VALVE, "no").text
    assert read_manifest(workshop.bundle).knowledge.costs == {"open valve": 7}
    assert workshop.skills.read_text() == NOTES


def test_a_missing_skills_file_is_made_only_by_an_answer_that_holds(client, workshop):
    workshop.skills.unlink()
    assert say(client, DOOR, "yes").status_code == 409
    assert not workshop.skills.exists()
    say(client, VALVE, "yes")
    assert read_dataset(workshop.data).knowledge.needs == {"open door": ("close valve",)}


def test_several_reviews_that_answer_at_once_lose_nothing(workshop):
    def answer(question):
        return say(create_app(workshop.bundle, workshop.data).test_client(), question, "no").status_code

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(answer, (DOOR, VALVE, JIG))) == [303] * 3
    assert Bundle(workshop.bundle).open_questions == []
    assert read_dataset(workshop.data).knowledge == read_manifest(workshop.bundle).knowledge


def test_an_answer_does_not_drop_what_the_bundle_was_told_through_another_file(client, workshop):
    reseal(workshop.bundle, amended(read_manifest(workshop.bundle), Knowledge(irreversible=("open valve",))))
    before, response = files(workshop), say(client, VALVE, "no")
    assert "would drop it" in response.text and "open valve&#34; cannot be undone" in response.text
    assert files(workshop) == before


@pytest.mark.parametrize("content", [b"costs: [", NOTES.encode("utf-16")])
def test_a_skills_file_that_cannot_be_edited_is_named_and_kept(client, workshop, content):
    workshop.skills.write_bytes(content)
    before, response = files(workshop), say(client, VALVE, "no")
    assert response.status_code == 409 and str(workshop.skills) in response.text
    assert files(workshop) == before


def test_the_answer_is_kept_where_the_bundle_cannot_be_written(client, workshop, monkeypatch):
    def refuse(*_):
        raise PermissionError("read-only")

    monkeypatch.setattr(answers, "reseal", refuse)
    assert "the bundle cannot be written" in say(client, VALVE, "no").text
    assert read_dataset(workshop.data).knowledge.regardless_of == {"open door": ("close valve",)}


def test_a_question_that_is_no_longer_asked_changes_nothing(client, workshop):
    before = files(workshop)
    assert "no longer asks this" in say(client, "Must it rain?", "yes").text
    assert say(client, VALVE, "perhaps").status_code == 400
    assert files(workshop) == before
