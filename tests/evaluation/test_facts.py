"""Evaluating a facts bundle, whose plans may rightly differ from the demonstration."""

import base64
import json

import numpy as np
import pytest
from PIL import Image

from cefito_core import Planner
from cefito_core.bundle.verdict import Verdict
from cefito_core.data.media.pictures import decode_picture
from cefito_core.data.table.reading import read_dataset
from cefito_core.domain.schema import Suspect
from cefito_core.errors import DataError
from cefito_core.evaluation.scoring import evaluate_bundle
from tests import toy
from tests.data.files import write_table
from tests.evaluation.test_report import Page
from tests.planning.facts import scripted

DARK, LIT, OPEN = (False, False, False), (True, False, False), (False, True, False)
PICTURES = {
    "dark": toy.picture(DARK),
    "lit": toy.picture(LIT),
    "open": toy.picture(OPEN),
    "hand": scripted.with_hand(toy.picture(LIT)),
}


def dataset(folder, *rows, cameras=("",)):
    """rows: episode, skill, the names of two pictures, and the outcome."""
    header = ",".join(f"before{camera},after{camera}" for camera in cameras)
    lines = [f"{e},{skill},{f'{a}.png,{b}.png,' * len(cameras)}{end}" for e, skill, a, b, end in rows]
    write_table(folder / "data", f"episode,action,{header},outcome", *lines)
    for name, rgb in PICTURES.items():
        Image.fromarray(rgb).save(folder / f"data/{name}.png")
    return read_dataset(folder / "data")


def planner(folder, **fields):
    return Planner.load(scripted.write_bundle(folder / "bundle", **fields), "cpu")


@pytest.mark.parametrize("cameras", [(), ("left", "right")])
def test_shortcuts_are_right_wrong_plans_are_not_refusals_and_failed_steps_are_skipped(tmp_path, cameras):
    data = dataset(
        tmp_path,
        ("detour", "switch lamp on", "dark", "lit", ""),
        ("detour", "switch lamp off", "lit", "dark", ""),
        ("detour", "open door", "dark", "dark", "failed"),
        ("misnamed", "switch lamp on", "dark", "open", ""),
        ("covered", "switch lamp on", "dark", "hand", ""),
        cameras=[f":{name}" for name in cameras] or [""],
    )
    evaluation = evaluate_bundle(planner(tmp_path, cameras=cameras), data)
    assert [(case.window.episode.name, case.plan.actions, case.answer) for case in evaluation.scored] == [
        ("detour", ["switch lamp on"], "right"),
        ("detour", ["switch lamp off"], "right"),
        ("detour", [], "right"),
        ("misnamed", ["open door"], "wrong"),
        ("covered", [], "refused"),
    ]
    assert any("1 test steps are marked as failed" in note for note in evaluation.notes)
    page = Page(evaluation, tmp_path / "report.html")
    assert evaluation.scored[-1].plan.reason in page.text
    assert len(page.addresses) == 2 * (len(cameras) or 1)  # only the misnamed step is a mistake


def test_other_cameras_are_named(tmp_path):
    data = dataset(tmp_path, ("one", "switch lamp on", "dark", "lit", ""))
    with pytest.raises(DataError, match=r"cameras are: left, right.*one without a name"):
        evaluate_bundle(planner(tmp_path, cameras=("left", "right")), data)


def test_the_verdict_comes_first_and_suspects_show_their_own_pictures(tmp_path, cefito):
    suspects = (
        Suspect(line=3, episode="old", label="open door", looks_like="switch lamp on"),
        Suspect(line=2, episode="old", label="since mended"),
    )
    verdict = Verdict(usable=False, summary="Too <few>.", record_next=("More doors.",), suspects=suspects)
    data = dataset(
        tmp_path,
        ("old", "close door", "open", "dark", ""),
        ("old", "open door", "dark", "lit", ""),
        ("new", "switch lamp off", "lit", "dark", ""),
    )
    evaluation = evaluate_bundle(planner(tmp_path, verdict=verdict, episodes={"train": ["old"]}), data)
    page = Page(evaluation, tmp_path / "report.html")
    order = ["Not usable", "Too <few>.", "More doors.", "Line 3", "Line 2", "has changed since", "By length"]
    assert sorted(order, key=page.text.index) == order
    shown = [decode_picture(base64.b64decode(address.partition(",")[2])) for address in page.addresses]
    assert [bool(np.mean(rgb[10:18, 10:18]) > 100) for rgb in shown] == [False, True]  # the lamp

    words = "evaluate", tmp_path / "bundle", tmp_path / "data", "--device", "cpu"
    assert cefito(*words).out.startswith("Training's verdict: not usable. Too <few>.")
    figures = json.loads(cefito(*words, "--steps", 1, "--json").out)
    assert (figures["answers"]["refused"], figures["refusal_causes"]) == (100, {"unusable": 1})
