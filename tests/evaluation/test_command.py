"""`cefito evaluate` with a real bundle."""

import json
import subprocess
import sys

import pytest

from cefito_core import Planner
from cefito_core.data.episodes import cut_windows
from cefito_core.data.media.pictures import read_picture
from cefito_core.data.table.reading import read_dataset
from tests import toy
from tests.release.stored import DATASET

# The command, where none of the `train` extra's packages can be imported.
BASE_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "jinja2", "av", "rosbags", "pyarrow"]))
from cefito_core.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """The bundle's own 60 episodes, and 10 more."""
    return toy.write_dataset(tmp_path_factory.mktemp("toy") / "data", episodes=70)


def on_base_install(*arguments):
    return subprocess.run(
        [sys.executable, "-c", BASE_INSTALL, *map(str, arguments)], capture_output=True, text=True
    )


def test_the_base_install_reports_what_the_library_plans(toy_bundle, grown):
    done = on_base_install("evaluate", toy_bundle, grown, "--steps", 2, "--device", "cpu", "--json")
    assert done.returncode == 0, done.stderr
    figures, planner = json.loads(done.stdout), Planner.load(toy_bundle, "cpu")
    unseen = {*planner.manifest.episodes["test"], *(f"toy-{number}" for number in range(60, 70))}
    windows = cut_windows(
        [episode for episode in read_dataset(grown).episodes if episode.name in unseen], 2, 2
    )
    right = [
        planner.rank(read_picture(w.start.path), read_picture(w.goal.path), 2)[0][0].actions
        == list(w.actions)
        for w in windows
    ]
    assert figures["windows"] == len(windows)
    assert figures["success_rate"] == pytest.approx(100 * sum(right) / len(right), abs=0.01)
    assert figures["baselines"]["logistic_regression"] > 2 * figures["baselines"]["commonest_sequence"]


def test_the_base_install_names_the_extra_that_a_report_needs(toy_bundle, grown, tmp_path):
    done = on_base_install("evaluate", toy_bundle, grown, "--report", tmp_path / "report.html")
    assert (done.returncode, "[train]" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_text_and_report_for_every_length(cefito, toy_bundle, tmp_path):
    result = cefito("evaluate", toy_bundle, DATASET, "--report", tmp_path / "new/report.html")
    assert result.status == 0
    assert "length chosen by the planner" in result.out
    assert "nearest neighbour" in result.out
    assert "data:image/jpeg" in (tmp_path / "new/report.html").read_text("utf-8")


def test_a_report_does_not_replace_another_kind_of_file(cefito, toy_bundle, grown):
    assert "ends in .html" in cefito("evaluate", toy_bundle, grown, "--report", grown / "steps.csv").err
    assert len(read_dataset(grown).episodes) == 70
