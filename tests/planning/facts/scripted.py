"""A facts bundle for `tests/toy.py`'s pictures, made by hand in milliseconds.

    planner = Planner.load(scripted.write_bundle(tmp_path / "bundle"), "cpu")

Its reader is a real ONNX graph that looks for each fact's colour in its place. `with_hand`, `without_lamp`
and `other_camera` spoil a picture so that it is refused as `covered`, `unseen` and `camera`.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from cefito_core.bundle.folder import seal
from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.verdict import Verdict
from cefito_core.domain.ground import Domain, Fact, Rule, Skill, Thing
from tests import toy

SIZE, GRID = 64, 16
THINGS = ("lamp", "door", "bolt")
# The skill whose result it is: its thing, its colour, and the row and column where it shows.
FACTS = {
    "switch lamp off": (0, (25, 25, 25), (3, 3)),
    "switch lamp on": (0, (255, 230, 60), (3, 3)),
    "close door": (1, (200, 90, 40), (6, 12)),
    "open door": (1, (10, 10, 10), (6, 12)),
    "draw bolt": (2, (40, 210, 90), (9, 4)),
    "shut bolt": (2, (230, 30, 40), (9, 4)),
}


def domain(**changes):
    """The toy's true rules. `changes` alter skills: `open_door={"cost": 3}`."""
    number = {name: index for index, name in enumerate(FACTS)}
    skills = []
    for name in toy.ACTIONS:
        barring = [name, "shut bolt"] if "door" in name else [name]
        fields = {
            "name": name,
            "template": name,
            "examples": 20,
            "result": number[name],
            "sets": (number[name],),
            "rules": tuple(Rule(facts=(number[fact],), expected=10) for fact in barring),
        }
        skills.append(Skill(**fields | changes.get(name.replace(" ", "_"), {})))
    return Domain(
        things=tuple(Thing(name=name, reliability=0.999) for name in THINGS),
        facts=tuple(Fact(name=name, thing=at[0], subject=THINGS[at[0]]) for name, at in FACTS.items()),
        skills=tuple(skills),
    )


def manifest_of(rules, **fields):
    """The manifest of a facts bundle with the ground domain `rules`, migrated from format 2."""
    actions = tuple(skill.name for skill in rules.skills)
    defaults = {
        "model": "facts",
        "kind": "pictures",
        "input_size": SIZE,
        "latent_size": len(rules.facts),
        "actions": actions,
        "tasks": {"default": actions},
        "format_version": 2,
        "domain": rules.model_dump() | {"strange_above": 0.5},
        "verdict": Verdict(usable=True, summary="Every validation step was predicted rightly."),
        "episodes": {"train": [], "val": [], "test": []},
    }
    return Manifest(**defaults | fields)


def write_bundle(folder, rules=None, cameras=(), **fields):
    """With `cameras`, the first sees the lamp and the last the rest. `fields` are the manifest's."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "encoder.onnx").write_bytes(_reader(len(cameras) or 1))
    seal(folder, manifest_of(rules or domain(), cameras=tuple(cameras), **fields))
    return folder


def with_hand(rgb):
    covered = rgb.copy()
    covered[44:64, 0:20] = (200, 60, 220)
    return covered


def without_lamp(rgb):
    bare = rgb.copy()
    bare[4:25, 4:25] = rgb[0, 0]
    return bare


def other_camera(rgb):
    return 255 - rgb


def _reader(cameras):
    cell = SIZE // GRID
    elsewhere = np.full((len(FACTS), cameras, GRID, GRID), -30.0)
    for number, (thing, _, place) in enumerate(FACTS.values()):
        elsewhere[(number, -1 if thing else 0, *place)] = 10.0
    pictures = [toy.picture(state, seed) for state in toy.STATES for seed in range(5)]
    colours = np.stack(pictures).reshape(-1, GRID, cell, GRID, cell, 3).mean(axis=(2, 4))
    low, high = colours.min(axis=0), colours.max(axis=0)
    low[-3:], high[-3:] = (170, 150, 120), (240, 240, 240)  # the toy's own hand rests anywhere there
    low[:7, :7], high[:7, :7] = (
        np.minimum(low[:7, :7], (70, 80, 100)),
        np.maximum(high[:7, :7], (70, 80, 100)),
    )
    constants = {
        "colours": np.array([colour for _, colour, _ in FACTS.values()]).reshape(-1, 1, 3, 1, 1),
        "elsewhere": elsewhere,
        "low": low.transpose(2, 0, 1),
        "high": high.transpose(2, 0, 1),
        "fading": np.array(6.0),
        "usual": np.array(60.0),
    }
    steps = [
        ("Cast", ["observation"], "numbers", {"to": TensorProto.FLOAT}),
        ("Transpose", ["numbers"], "planes", {"perm": [0, 3, 1, 2]}),
        ("AveragePool", ["planes"], "grid", {"kernel_shape": [cell] * 2, "strides": [cell] * 2}),
        ("Sub", ["grid", "colours"], "off", {}),
        ("ReduceL2", ["off"], "distance", {"axes": [2], "keepdims": 0}),
        ("Div", ["distance", "fading"], "loss", {}),
        ("Sub", ["elsewhere", "loss"], "maps", {}),
        ("ReduceMax", ["maps"], "logits", {"axes": [1, 2, 3], "keepdims": 0}),
        ("Sub", ["low", "grid"], "under", {}),
        ("Sub", ["grid", "high"], "over", {}),
        ("Max", ["under", "over"], "outside", {}),
        ("ReduceMax", ["outside"], "furthest", {"axes": [1], "keepdims": 0}),
        ("Div", ["furthest", "usual"], "strangeness", {}),
    ]
    graph = helper.make_graph(
        [helper.make_node(kind, inputs, [output], **options) for kind, inputs, output, options in steps],
        "reader",
        [helper.make_tensor_value_info("observation", TensorProto.UINT8, [cameras, SIZE, SIZE, 3])],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("logits", "maps", "strangeness")
        ],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    ).SerializeToString()
