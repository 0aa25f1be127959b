"""What the docs of release 3fc8d6b import, run or name.

Its ROS nodes' names are in `tests/ros/test_released_names.py`.
"""

import ast
import inspect
import json
import re
import runpy
import shlex
import sys
import warnings
from importlib import import_module
from pathlib import Path

import pytest
import typer.main

from cefito_core import CefitoError, Observation, Plan, Planner, Request, Status, errors
from cefito_core.cli.main import build_app
from cefito_core.data.pictures import read_picture
from cefito_core.recipe import load_settings
from tests import toy
from tests.planning.facts import scripted
from tests.release.stored import DATASET, FIXTURES, RESULTS

ROOT = Path(__file__).parents[2]
START, GOAL = DATASET / "frames/1_0.png", DATASET / "frames/1_3.png"

_OPTIONS = "task=None, forbidden=(), deadline_s=None, cancelled=None, exhaustive=False, prefer=None"
_MORE = "wants=(), about=(), screen=False"
_BEHAVIOUR = "name, goal=None, *, plan_key='plan', action_name=None, server_timeout_s=10"
SIGNATURES = {
    "cefito_core:Planner.load": "bundle, device='auto', *, threads=None, fp16=False, tensorrt=False",
    "cefito_core:Planner.encode": "self, observation",
    "cefito_core:Planner.plan": f"self, start, goal, steps=None, *, min_confidence=None, {_OPTIONS}, {_MORE}",
    "cefito_core:Planner.answer": "self, start, goal, request",
    "cefito_core:Planner.unmet": "self, before, skill, after",
    "cefito_core.data.pictures:read_picture": "path",
    "cefito_ros.images:to_image": "rgb, header=None",
    "cefito_core:Planner.rank": f"self, start, goal, steps=None, *, {_OPTIONS}",
    "cefito_core:Planner.decide": "self, start, goal, candidates, optimal, min_confidence=None",
    "cefito_ros.adapters.btcpp:to_xml": "plan, nodes=None",
    "cefito_ros.adapters.plansys2:to_items": "plan, pddl_actions, duration_s=1.0",
    "cefito_ros.adapters.behaviours:PlanForGoal": _BEHAVIOUR,
    "cefito_ros.adapters.behaviours:AchieveGoal": _BEHAVIOUR,
}
ERRORS = {"CefitoError": "RequestError SearchCancelledError DeadlineError SearchTooLargeError"}
COMMANDS = [
    "check DATA --json",
    "train DATA --out B --recipe paper --set a=1 --set b=2 --steps 3 --resume --overwrite --device cpu",
    "evaluate B DATA --steps 3 --device cpu --json --report r.html",
    "plan B START GOAL --json --picture p.png --steps 3 --task t --forbid a --forbid b --deadline 0.5",
    "plan B START GOAL --min-confidence 0.2 --exhaustive --device cpu",
    "plan B START --want a --want b --screen",
    "plan B left=a.png,right=b.png left=c.png,right=d.png --about red",
    "train DATA --from B --out BETTER",
    "see B START --picture p.png --json",
    "inspect B --json",
    "pddl B START GOAL --out pddl --want a --about red --task t --forbid b --no-costs --overwrite",
    "import one --out DATA --one-step --skill s --tier t --ignore i --fps 30",
    "goal left=a.jpg right=b.jpg --about red --want a",
    "demo --scene",
    "bench",
    "bench B DATA --json --fp16 --device cpu --threads 2",
    "import one two --out DATA --camera top --task t --step-topic step",
    "import train.json test.json --features folder --taxonomy taxonomy.json --out DATA",
    "demo --bundle B --picture p.png",
    "demo --sim --task 5 --seed 1 --animation a.gif",
    "record-scene OUT --episodes 300 --seed 0",
    "goal p.jpg --topic /goal_image --timeout 30",
    "doctor",
]
SCRIPTS = """
    scripts/demo scripts/test .ci/run examples/skill_server.py examples/reach_goal_tree.py
    examples/export_plan.py
    training/five_seeds.py training/niv.yaml launch/fastdds.xml launch/planner.yaml benchmarks/gpu.sh
    benchmarks/ablation.py benchmarks/ros_latency.py benchmarks/ros_soak.py benchmarks/scaling.py
    benchmarks/scene.py benchmarks/scene_ros.py benchmarks/search_time.py
"""
LAUNCH_ARGUMENTS = {
    "planner": "bundle image cameras goal_image image_transport image_reliability device steps autostart "
    "use_sim_time namespace params_file",
    "recorder": "dataset task step image cameras image_transport image_reliability namespace",
    "robot": "bundle dry_run confirm_steps",
    "scene": "bundle task seed",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_call_binds_as_it_did(name):
    module, _, path = name.partition(":")
    found = import_module(module)
    for part in path.split("."):
        found = getattr(found, part)
    was, now = inspect.signature(eval(f"lambda {SIGNATURES[name]}: None")), inspect.signature(found)
    positional = [key for key, old in was.parameters.items() if old.kind != old.KEYWORD_ONLY]
    assert list(now.parameters)[: len(positional)] == positional
    now.bind(**dict.fromkeys(was.parameters))
    now.bind(*(key for key, old in was.parameters.items() if old.default is old.empty))
    for key, old in was.parameters.items():
        if old.default is not old.empty and key in now.parameters:
            assert now.parameters[key].default == old.default, key


def test_errors_and_statuses():
    for base, names in ERRORS.items():
        assert all(issubclass(getattr(errors, name), getattr(errors, base)) for name in names.split())
    assert CefitoError is errors.CefitoError
    assert {status.name.lower(): status for status in Status} == {
        name: name for name in ("planned", "goal_reached", "unfamiliar_scene", "uncertain")
    }


def test_the_library_as_documented(toy_bundle):
    planner = Planner.load(toy_bundle, device="cpu", threads=1)
    start, goal = planner.encode(read_picture(START)), planner.encode(read_picture(GOAL))
    options = {"task": "default", "forbidden": ["close door"], "deadline_s": 60, "exhaustive": True}
    options |= {"cancelled": lambda: False, "prefer": RESULTS["plan"]["actions"]}
    candidates, optimal = planner.rank(start, goal, 3, **options)
    plan = planner.plan(start, goal, 3, min_confidence=0.1, **options)
    assert plan == planner.decide(start, goal, candidates, optimal, 0.1)
    assert (type(goal), type(plan), plan.alternatives[0].task) == (Observation, Plan, "default")
    assert (plan.status, plan.to_dict()["actions"]) == ("planned", RESULTS["plan"]["actions"])
    assert (planner.device, planner.tasks, len(planner.actions)) == ("cpu", ("default",), 6)
    assert "CPU" in planner.device_note


def test_the_library_as_documented_for_facts(tmp_path):
    planner = Planner.load(scripted.write_bundle(tmp_path), "cpu")
    shut, ajar = toy.picture((False, False, False)), toy.picture((True, True, False))
    plan = planner.plan(shut, ["Open  door"])
    assert (planner.model, planner.cameras, planner.irreversible) == ("facts", (), ())
    assert (plan.actions, plan.cost, plan.cause, plan.irreversible) == (["open door"], 1, "", [])
    assert len(plan.differences) == len(plan.explanation) == 1
    assert planner.plan(shut, ajar, about=["door"]).actions == ["open door"]
    assert planner.answer(shut, ajar, Request(wants=["switch lamp off"])).actions == ["open door"]
    assert planner.see(ajar)["open door"] > 0.9 and planner.encode(ajar).familiar
    assert planner.locate(ajar)["open door"] == ("", pytest.approx(0.8, abs=0.1), pytest.approx(0.4, abs=0.1))
    assert [planner.unmet(shut, "open door", after) for after in (ajar, shut)] == [[], ["open door"]]
    assert set() < set(planner.experiments(shut)) <= set(planner.actions)
    assert set(planner.to_pddl(shut, ajar)) == {"domain.pddl", "problem.pddl", "skills.json"}


def test_the_export_example(toy_bundle):
    from cefito_ros.adapters import btcpp, plansys2

    planner = Planner.load(toy_bundle, "cpu")
    plan = planner.plan(read_picture(START), read_picture(GOAL))
    xml = btcpp.to_xml(plan, nodes={"open door": "OpenDoor"})
    assert re.findall(r'<Action ID="(\w+)" name="(.*?)"', xml)[:2] == [
        ("OpenDoor", "open door"),
        ("ExecuteSkill", "shut bolt"),
    ]
    items = plansys2.to_items(plan, {name: name.replace(" ", "_") for name in planner.actions}, duration_s=5)
    assert dict(**items[0]) == {"time": 0, "action": "(open_door)", "duration": 5}


@pytest.fixture(scope="module")
def commands():
    return typer.main.get_command(build_app()).commands


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_line_is_understood(commands, line):
    name, *words = shlex.split(line)
    assert commands[name].make_context(name, words).args == []


@pytest.mark.parametrize("module", ["cefito_core", "cefito_core.worlds", "cefito_ros.demo.rebuild"])
def test_a_module_runs(module, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [module, "--help"])
    with pytest.raises(SystemExit) as stopped, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # another test may have imported it
        runpy.run_module(module, run_name="__main__")
    assert (stopped.value.code, "Usage" in capsys.readouterr().out) == (0, True)


def test_the_named_files_exist():
    assert [name for name in SCRIPTS.split() if not (ROOT / name).is_file()] == []


@pytest.mark.parametrize("recipe", RESULTS["recipes"])
def test_every_setting_can_be_set_and_the_published_recipes_are_unchanged(recipe):
    was = RESULTS["recipes"][recipe]
    given = [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in was.items()]
    assert load_settings(recipe, given).model_dump(mode="json").items() >= was.items()
    if recipe != "robot":
        used = {
            key: value for key, value in was.items() if key != "feature_depth"
        }  # their features are pooled
        assert load_settings(recipe).model_dump(mode="json").items() >= used.items()


def test_the_documented_spellings_of_values():
    settings = load_settings("robot", ["crop=0.2,0.3,0.8,1", "epochs=auto", "proposal=false"])
    assert (settings.crop, settings.epochs, settings.proposal) == ((0.2, 0.3, 0.8, 1), None, False)


def shape(value):
    """Every path of keys in a JSON value, with the type at its end."""
    if isinstance(value, dict):
        return {(key, *path) for key, part in value.items() for path in shape(part)}
    if isinstance(value, list):
        return {("list",), *(("item", *path) for part in value[:1] for path in shape(part))}
    return {()} if value is None else {(), ("text" if isinstance(value, str) else "number",)}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("check", [DATASET]),
        ("plan", [FIXTURES / "bundle_v1", START, GOAL, "--device", "cpu"]),
        ("evaluate", [FIXTURES / "bundle_v1", DATASET, "--steps", 2, "--device", "cpu"]),
    ],
)
def test_json_keeps_its_keys(cefito, name, words):
    assert shape(RESULTS[name]) - shape(json.loads(cefito(name, *words, "--json").out)) == set()


def test_the_interfaces_keep_their_fields_and_constants():
    for name, was in json.loads(Path(__file__).with_name("interfaces.json").read_text()).items():
        lines = (ROOT / "interfaces" / name).read_text().splitlines()
        now = (" ".join(line.partition("#")[0].split()) for line in lines)
        assert [line for line in was if line not in now] == [], name  # in order, so each stays in its part


@pytest.mark.parametrize("name", LAUNCH_ARGUMENTS)
def test_a_launch_file_keeps_its_arguments(name):
    nodes = ast.walk(ast.parse((ROOT / f"launch/{name}.launch.py").read_text()))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    declared = {
        ast.unparse(call.args[0]) for call in calls if ast.unparse(call.func) == "DeclareLaunchArgument"
    }
    assert declared >= set(map(repr, LAUNCH_ARGUMENTS[name].split()))
