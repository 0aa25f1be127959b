"""`cefito amend`, and what `cefito inspect` says of a schema."""

import json
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from cefito_core import Planner
from cefito_core.bundle.folder import read_manifest, seal
from cefito_core.cli.main import build_app
from cefito_core.domain.schema import Evidence
from cefito_core.errors import CefitoError, DataError
from tests import toy
from tests.planning.facts import believed, scripted

OFF = toy.picture((False, False, False))
YAML = "costs: {open door: 3}\nneeds: {open door: [switch lamp on]}\n"


@pytest.fixture
def cefito(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripted.write_bundle(tmp_path / "old", scripted.domain(shut_bolt={"irreversible": True}))
    (tmp_path / "skills.yaml").write_text(YAML)
    return lambda *words: (
        CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False).stdout
    )


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("out", ["new", "old", "./old/"])
def test_declarations_change_the_plans_and_no_other_file(cefito, tmp_path, out):
    (tmp_path / "old/notes.txt").write_text("mine")
    before, old_id = files(tmp_path / "old"), Planner.load("old", "cpu").bundle_id
    assert cefito("amend", "old", "skills.yaml", "--out", out).splitlines()[:3] == [
        'Declared: "open door" cannot start with "switch lamp off" holding.',
        'Declared: "open door" costs 3.',
        'Taken back: "shut bolt" cannot be undone.',
    ]
    planner = Planner.load(out, "cpu")
    plan = planner.plan(OFF, ["open door"])
    assert (plan.actions, plan.cost, planner.irreversible) == (["switch lamp on", "open door"], 4, ())
    changed = {name for name, content in files(tmp_path / "old").items() if before.get(name) != content}
    assert changed == (set() if out == "new" else {"manifest.json"}) and planner.bundle_id != old_id
    assert "as before" in cefito("amend", out, "skills.yaml", "--out", out)
    assert Planner.load(out, "cpu").bundle_id == planner.bundle_id


def test_a_mistake_is_named_and_nothing_is_written(cefito, tmp_path):
    shutil.copytree("old", "other")
    before = files(tmp_path / "old")
    with pytest.raises(CefitoError, match="already exists"):
        cefito("amend", "old", "skills.yaml", "--out", "other")
    with pytest.raises(DataError, match="cannot be read"):
        cefito("amend", "old", "missing.yaml", "--out", "old")
    (tmp_path / "skills.yaml").write_text("irreversible: [opne door]")
    with pytest.raises(DataError, match="open door"):
        cefito("amend", "old", "skills.yaml", "--out", "old")
    assert files(tmp_path / "old") == files(tmp_path / "other") == before


def test_a_sequence_bundle_takes_costs_but_no_preconditions(cefito, tmp_path, toy_bundle):
    with pytest.raises(DataError, match="needs"):
        cefito("amend", toy_bundle, "skills.yaml", "--out", "new")
    (tmp_path / "skills.yaml").write_text("irreversible: [open door]")
    cefito("amend", toy_bundle, "skills.yaml", "--out", "new")
    assert Planner.load("new", "cpu").irreversible == ("open door",)


def test_it_needs_none_of_the_training_packages(cefito, tmp_path):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'filelock', 'safetensors']));"
        "from cefito_core.cli.main import main; main()"
    )
    subprocess.run([sys.executable, "-c", program, "amend", "old", "skills.yaml", "--out", "old"], check=True)
    assert read_manifest(tmp_path / "old").knowledge.costs == {"open door": 3}


def test_inspect_tells_operators_with_their_evidence_and_asks_until_it_is_answered(cefito, tmp_path):
    cell = believed.drawers(untried=["move nut to jig"])
    habit = believed.never(("lamp", "off")).model_copy(
        update={
            "text": "It needs that the lamp is on.",
            "question": "Must the lamp be on?",
            "evidence": Evidence(examples=45, lines=(7, 9), certainty=0.7),
        }
    )
    move, *others = cell.schema.operators
    move = move.model_copy(update={"preconditions": (habit,)})
    schema = cell.schema.model_copy(update={"operators": (move, *others)})
    (folder := tmp_path / "cell").mkdir()
    seal(folder, cell.manifest.model_copy(update={"cell": schema}))

    report = json.loads(cefito("inspect", "cell", "--json"))
    (question,) = report["questions"]
    assert report["objects"] == ["bolt", "nut"]
    assert question == {
        "text": "Must the lamp be on?",
        "skill": "move bolt to table",
        "fact": "the lamp is on",
        "holds": True,
    }
    assert [skill["name"] for skill in report["skills"]] == list(cell.manifest.actions)
    assert {
        "Places: table, jig, top, middle, bottom.",
        "move _ to _ (examples: 45)",
        "  The object is one of: bolt, nut.",
        "  It needs that the lamp is on "
        "(steps for it: 45, such as line 7 of steps.csv; against: 0; 70% certain).",
        "  Must the lamp be on?",
    } <= set(cefito("inspect", "cell").splitlines())

    (tmp_path / "skills.yaml").write_text(f"regardless_of: {{{question['skill']}: [{question['fact']}]}}")
    cefito("amend", "cell", "skills.yaml", "--out", "cell")
    assert json.loads(cefito("inspect", "cell", "--json"))["questions"] == []
    assert "Declared in skills.yaml" in cefito("inspect", "cell")
