"""From window files with made-up features to five-seed figures."""

import json
import pickle
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from cefito_core import Planner

TRAINING = Path(__file__).parents[2] / "training"
SMALL = ("text_encoder=random", "blocks=1", "heads=2", "width=16", "negatives=4", "epochs=1")


def write_benchmark(folder):
    """Two tasks of three actions; the features around a step show its action."""
    rng = np.random.default_rng(0)
    for split, videos in (("train", 12), ("test", 4)):
        records = []
        for video in range(videos):
            actions = (3 * (video % 2) + rng.permutation(3)).tolist()
            features = np.eye(8)[np.repeat(actions, 4)] + 0.1 * rng.normal(size=(12, 8))
            (folder / f"{split}{video}.npy").write_bytes(pickle.dumps({"frames_features": features}))
            steps = [[4 * place + 1, 4 * place + 2, action] for place, action in enumerate(actions)]
            window = {"feature": f"{split}{video}.npy", "legal_range": steps, "task_id": video % 2}
            records.append({"id": window | {"actions": [f"action {action}" for action in actions]}})
        (folder / f"{split}.json").write_text(json.dumps(records))
    return folder / "train.json", folder / "test.json"


def test_five_seeds(cefito, tmp_path, monkeypatch, capsys):
    assert cefito("import", *write_benchmark(tmp_path), "--out", tmp_path / "data").status == 0
    main = runpy.run_path(str(TRAINING / "five_seeds.py"))["main"]
    commands = []

    def in_this_process(*arguments):  # Starting PyTorch five times would take most of the time.
        commands.append(arguments[0])
        result = cefito(*arguments)
        assert result.status == 0, result.err
        return result.out

    def run(*options):
        settings = [word for setting in (*SMALL, *options) for word in ("--set", setting)]
        arguments = [
            tmp_path / "data",
            "--recipe",
            TRAINING / "niv.yaml",
            "--steps",
            3,
            "--out",
            tmp_path / "runs",
        ]
        monkeypatch.setattr(sys, "argv", ["five_seeds.py", *map(str, arguments), *settings])
        main()
        return json.loads(capsys.readouterr().out)

    monkeypatch.setitem(main.__globals__, "cefito", in_this_process)
    figures = run()
    seeds = [
        Planner.load(bundle).manifest.settings["seed"] for bundle in sorted(tmp_path.glob("runs/seed-?"))
    ]
    assert (seeds, figures["windows"]) == ([0, 1, 2, 3, 4], [4] * 5)
    accuracy = figures["mean_accuracy"]
    assert accuracy["mean"] == pytest.approx(np.mean(accuracy["seeds"]), abs=0.01)
    assert accuracy["interval"][0] < accuracy["mean"] < accuracy["interval"][1]

    shutil.rmtree(tmp_path / "runs/seed-4")  # as after an interruption: only its checkpoint is there
    assert run() == figures
    assert commands.count("train") == 6
    with pytest.raises(SystemExit, match="other options"):
        run("epochs=2")
