import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cefito_core import Planner
from cefito_core.bundle.folder import _content_checksum, read_manifest, seal
from cefito_core.errors import BundleError
from tests import toy

FILES = [
    "manifest.json",
    "encoder.onnx",
    "classifier.onnx",
    "predictor_start.onnx",
    "predictor.onnx",
    "proposal.onnx",
]


@pytest.fixture
def bundle(toy_bundle, tmp_path):
    return shutil.copytree(toy_bundle, tmp_path / "bundle")


def edit_manifest(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_format_version_1_still_gives_the_plan_that_it_gave_when_written(toy_bundle):
    stored = json.loads((toy_bundle.parent / "plan_v1.json").read_text())
    plan = Planner.load(toy_bundle, "cpu").plan(
        toy.picture((False, False, True)), toy.picture((False, True, True), 1)
    )
    assert (plan.status, plan.actions) == ("planned", stored["actions"])
    assert (plan.energy, plan.confidence) == pytest.approx((stored["energy"], stored["confidence"]), abs=2e-3)


def test_format_1_gets_its_planning_settings_and_is_the_same_once_written_anew(toy_bundle, bundle):
    old = read_manifest(toy_bundle)
    assert (old.model, old.planning.width, old.settings["epochs"]) == ("sequence", 32, 100)
    seal(bundle, old)
    assert json.loads((bundle / "manifest.json").read_text())["format_version"] == 3
    ends = toy.picture(toy.STATES[0]), toy.picture(toy.STATES[-1])
    assert Planner.load(bundle, "cpu").plan(*ends) == Planner.load(toy_bundle, "cpu").plan(*ends)


def test_what_a_later_release_adds_does_not_make_a_bundle_look_damaged(bundle):
    seal(bundle, read_manifest(bundle))
    content = json.loads((bundle / "manifest.json").read_text())
    for part in (content, content["settings"], content["planning"], content["calibration"]):
        part["something_new"] = [1]
    content["settings"]["loss"] = "one that is not known yet"
    content["checksums"]["manifest.json"] = _content_checksum(content)
    edit_manifest(bundle, **content)
    assert Planner.load(bundle, "cpu").actions == toy.ACTIONS


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(bundle, name):
    (bundle / name).unlink()
    with pytest.raises(BundleError, match=name):
        Planner.load(bundle)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    edit_manifest(bundle, format_version=4, something_new=True)
    with pytest.raises(BundleError, match=r"version 4.*Upgrade"):
        Planner.load(bundle)


def test_reordered_actions_are_refused_but_other_line_ends_are_not(bundle):
    before = read_manifest(bundle)
    path = bundle / "manifest.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_manifest(bundle) == before
    edit_manifest(bundle, actions=before.actions[::-1])
    with pytest.raises(BundleError, match="edited or damaged"):
        Planner.load(bundle)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(FILES[:1] * 5 + FILES),
    at=st.floats(0, 1),
    cut=st.integers(0, 40),
    put=st.binary(max_size=4),
)
def test_any_damage_is_refused_or_harmless(toy_bundle, bundle, name, at, cut, put):
    original = (toy_bundle / name).read_bytes()
    index = int(at * len(original))
    (bundle / name).write_bytes(original[:index] + put + original[index + cut :])
    try:
        assert Planner.load(bundle, "cpu").manifest == read_manifest(toy_bundle)
        assert name == "manifest.json" or (bundle / name).read_bytes() == original
    except BundleError as error:
        assert name in str(error)
    finally:
        (bundle / name).write_bytes(original)


@pytest.mark.parametrize(
    "content",
    ["[]", "null", '{"format_version": "1"}', '{"format_version": 1}', pytest.param("[" * 10**5, id="deep")],
)
def test_other_json_is_refused(bundle, content):
    (bundle / "manifest.json").write_text(content)
    with pytest.raises(BundleError, match="damaged"):
        Planner.load(bundle)
