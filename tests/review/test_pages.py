import html
import io
import itertools

import pytest
from markupsafe import Markup

from cefito_core.bundle.amending import amended
from cefito_core.bundle.folder import read_manifest, reseal
from cefito_core.data.knowledge import Knowledge
from cefito_core.planning.facts.looking import Mark
from cefito_core.review.app import create_app
from cefito_core.review.labels import labels_for
from tests.conftest import FIXTURES

PAGES = ("/", "/skills", "/questions", "/steps", "/try")


@pytest.mark.parametrize("name", ["bundle_v1", "bundle_v2_facts", "bundle_v2_sequence"])
def test_every_page_opens_for_a_stored_bundle_without_its_dataset(name):
    client = create_app(FIXTURES / name).test_client()
    assert [client.get(page).status_code for page in PAGES] == [200] * len(PAGES)
    skills = html.unescape(client.get("/skills").text)
    assert all(skill in skills for skill in client.application.config["BUNDLE"].manifest.actions)
    assert "--data DATA" in skills


def test_a_settled_condition_says_for_which_skills_it_was_lifted(client, workshop):
    manifest = read_manifest(workshop.bundle)
    move, *others = manifest.cell.operators
    settled = tuple(one.model_copy(update={"question": ""}) for one in move.preconditions)
    operators = (move.model_copy(update={"preconditions": settled}), *others)
    manifest = manifest.model_copy(update={"cell": manifest.cell.model_copy(update={"operators": operators})})

    def shown(template):
        knowledge = Knowledge(templates={"regardless_of": {template: ("open door",)}})
        reseal(workshop.bundle, amended(manifest, knowledge))
        (line,) = (text for text in client.get("/skills").text.split("<summary>") if "must be open" in text)
        return Markup(line.partition("</summary>")[0]).striptags()

    assert shown("move bolt to *") == (
        "learned The door must be open. You lifted it for “move bolt to table”, “move bolt to jig”."
    )
    assert shown("move * to *") == "habit The door must be open."


def test_a_picture_beyond_the_limit_is_a_clear_error(client):
    client.application.config["MAX_CONTENT_LENGTH"] = 100
    assert "the limit" in client.post("/try", data={"start-0": (io.BytesIO(bytes(200)), "now.png")}).text


def test_names_of_things_that_crowd_a_corner_stay_apart_and_inside_the_picture():
    marks = [Mark("object", f"small brass washer {n}", "", 0.04 + 0.06 * n, 0.05) for n in range(3)]
    boxes = [label.text for label in labels_for([*marks, Mark("place", "left tray", "", 0.1, 0.05)], 75)]
    assert not any(one.overlap(other) > 1e-6 for one, other in itertools.combinations(boxes, 2))
    assert all(box.x >= box.width / 2 - 1e-6 and box.y >= box.height / 2 - 1e-6 for box in boxes)
