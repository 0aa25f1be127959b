import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from cefito_core import Planner
from cefito_core.bundle.verdict import Verdict
from cefito_core.cli.main import build_app
from cefito_core.domain.ground import Rule
from cefito_core.domain.schema import Suspect
from cefito_core.errors import BundleError, CefitoError, RequestError
from cefito_ros.adapters import plansys2
from tests import toy
from tests.planning.facts import scripted

BOLTED, ALL_ON = toy.picture((False, False, True)), toy.picture((True, True, True))


@pytest.fixture
def cefito(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripted.write_bundle(tmp_path / "facts", scripted.domain(open_door={"cost": 2, "irreversible": True}))
    for name, rgb in {"now": BOLTED, "a,b=c": ALL_ON, "bare": scripted.without_lamp(BOLTED)}.items():
        Image.fromarray(rgb).save(f"{name}.png")
    return lambda *words: CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)


def test_plan_takes_wants_and_says_why(cefito):
    text = cefito("plan", "facts", "now.png", "--want", "open door", "--picture", "plan.png").stdout
    assert text.splitlines() == [
        "planned (confidence 1.00, cost 3)",
        "  1. draw bolt  (makes room for step 2)",
        "  2. open door  (brings door to the goal; cannot be undone)",
        "Differences:",
        '  door: now "close door", wanted "open door"',
        "Confidence is the estimated probability that these steps, each done right, reach the goal.",
    ]
    assert Image.open("plan.png").width > 500
    part = cefito("plan", "facts", "now.png", "a,b=c.png", "--about", "lamp", "--json")
    assert json.loads(part.stdout)["actions"] == ["switch lamp on"]
    with pytest.raises(RequestError, match="no goal"):
        cefito("plan", "facts", "now.png")


def test_cameras_are_named_on_the_command_line(cefito, tmp_path):
    scripted.write_bundle(tmp_path / "two", cameras=("left", "right"))
    answer = cefito("see", "two", "Right=now.png, left=a,b=c.png", "--picture", "seen.png").stdout
    assert "switch lamp on" in answer and "close door" in answer
    for wrong in ("now.png", "left=now.png", "left=now.png,left=now.png", "top=now.png,left=now.png"):
        with pytest.raises(RequestError, match="left=PATH,right=PATH"):
            cefito("see", "two", wrong)


def test_see_lists_what_holds_and_what_it_misses(cefito):
    result = cefito("see", "facts", "bare.png")
    assert result.stdout.splitlines() == [
        "lamp: not seen",
        "door: close door (100%)",
        "bolt: shut bolt (100%)",
    ]
    assert json.loads(cefito("see", "facts", "now.png", "--json").stdout) == Planner.load("facts").see(BOLTED)


def test_inspect_gives_the_verdict_then_sentences_with_their_evidence(cefito, tmp_path):
    suspect = Suspect(line=7, episode="e", label="open door", looks_like="close door")
    verdict = Verdict(usable=False, summary="Too little.", record_next=("open door",), suspects=(suspect,))
    declared = {"rules": (Rule(facts=(0, 2), declared=True),), "fault": "seen twice"}
    scripted.write_bundle(tmp_path / "poor", scripted.domain(switch_lamp_off=declared), verdict=verdict)
    text = cefito("inspect", "poor").stdout
    assert text.startswith("Verdict: NOT usable. Too little.\n  Record next: open door\n  Check line 7")
    door, lamp_off, lamp_on = (
        text.split(f"\n{n} (")[1].split("\n\n")[0] for n in toy.ACTIONS[2:3] + toy.ACTIONS[4:]
    )
    assert 'Afterwards "open door" holds for door (examples: 20).' in door
    assert 'cannot start while "shut bolt" holds (examples that did: 0, by chance 10.0' in door
    assert "Never planned: seen twice" in lamp_off and "hold together (declared)" in lamp_off
    assert "nothing that undoes it" in lamp_on and "undoes" not in door
    skills = json.loads(cefito("inspect", "poor", "--json").stdout)["skills"]
    assert [skill["name"] for skill in skills if skill["irreversible"]] == ["switch lamp on"]
    (tmp_path / "poor/encoder.onnx").write_bytes(b"")
    with pytest.raises(BundleError, match="damaged"):
        cefito("inspect", "poor")


def test_a_sequence_bundle_can_be_inspected_but_has_no_facts(cefito, toy_bundle):
    text = cefito("inspect", toy_bundle).stdout
    assert "Model: sequence" in text and all(skill in text for skill in toy.ACTIONS)
    for command in (["see", toy_bundle, "now.png"], ["pddl", toy_bundle, "now.png", "now.png", "--out", "x"]):
        with pytest.raises(RequestError, match="--recipe facts"):
            cefito(*command)


def test_pddl_writes_names_that_the_adapter_takes_and_spares_other_files(cefito, tmp_path):
    command = ["pddl", "facts", "now.png", "--want", "open door", "--out", "pddl"]
    cefito(*command)
    cefito(*command)
    plan = Planner.load("facts").plan(BOLTED, ["open door"])
    for where in ("pddl", tmp_path / "pddl/skills.json"):
        assert [item["action"] for item in plansys2.to_items(plan, where)] == ["(draw-bolt)", "(open-door)"]
    with pytest.raises(RequestError, match=r"not the skills\.json"):
        plansys2.to_items(plan, "pddl/domain.pddl")

    (tmp_path / "pddl/domain.pddl").write_text("(define (domain mine))")
    with pytest.raises(CefitoError, match="--overwrite"):
        cefito(*command)
    with pytest.raises(RequestError, match="does not show lamp"):
        cefito("pddl", "facts", "bare.png", "now.png", "--out", "pddl", "--overwrite")
    assert (tmp_path / "pddl/domain.pddl").read_text() == "(define (domain mine))"
    cefito(*command, "--overwrite")
    assert "open-door" in (tmp_path / "pddl/domain.pddl").read_text()
