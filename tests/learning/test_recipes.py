import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cefito_core import recipe
from cefito_core.errors import SettingsError
from cefito_core.recipe import load_settings, on_top_of
from cefito_core.settings import Settings


def from_text(tmp_path, text):
    (tmp_path / "mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(str(tmp_path / "mine.yaml"))


def test_robot_is_the_default_and_paper_is_as_published():
    assert load_settings() == Settings()
    paper = load_settings("paper", steps=4)
    assert (paper.blocks, paper.heads, paper.width, paper.negatives, paper.hard_share) == (4, 6, 384, 50, 0.8)
    assert (paper.learning_rate, paper.weight_decay, paper.min_steps, paper.max_steps) == (5e-4, 1e-3, 4, 4)
    for name in ("crosstask", "coin", "niv"):
        assert load_settings(name).width == 384


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/training.md").read_text()
    assert set(Settings.model_fields) <= set(re.findall(r"`(\w+)`", page))


@pytest.mark.parametrize(
    "text",
    [
        "base:\xa0paper\nlearning_rate: 0.001\ntriplet_average: violated",
        "\ufeff# mine\r\n\r\nBase: Paper\r\nLearning Rate: 1e-3\r\ntriplet-average: Violated \r\n",
        "---\nbase: 'paper'\nlearning_rate: '0.001'  # faster\ntriplet_average: VIOLATED\n".encode("utf-16"),
    ],
)
def test_a_recipe_as_people_type_it(tmp_path, text):
    assert from_text(tmp_path, text) == load_settings(
        "paper", ["learning_rate=1e-3", "triplet_average=violated"]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nepoch: 3", "line 2: there is no setting 'epoch'. Did you mean epochs"),
        ("\nlearning_rate: 0,001", "line 2: learning_rate cannot be '0,001'"),
        ("seed: 1\nSeed: 2", "line 2: seed is set twice"),
        ("seed = 1", "one `key: value` on each line"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("base: mine", "must be one of"),
        ("base:", "line 1: base is ''"),
        ("epochs: yes", "line 1: epochs cannot be 'yes'"),
        ("latent_noise: off", "line 1: latent_noise cannot be 'off'"),
        ("epochs: 1:30", "line 1: epochs cannot be '1:30'"),
        ("crop: [no, no, yes, yes]", "line 1: crop cannot be"),
        ("", "holds no settings"),
        ("```yaml\nseed: 1\n```", "line 1: not valid YAML"),
        ("loss: triplet", "give --steps"),
    ],
)
def test_a_bad_recipe_names_the_line(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message):
        from_text(tmp_path, text)


def test_a_value_is_read_as_its_settings_type(tmp_path):
    loaded = from_text(tmp_path, "seed: 010\nproposal: no\nviews: ~\nmodel: Auto")
    assert (loaded.seed, loaded.proposal, loaded.views, loaded.model) == (10, False, None, "auto")


def test_a_recipe_without_a_base_starts_from_robots_file(tmp_path, monkeypatch):
    (tmp_path / "robot.yaml").write_text("beam_width: 7\nseed: 5")
    monkeypatch.setattr(recipe, "_RECIPES", tmp_path)
    loaded = from_text(tmp_path, "seed: 1")
    assert (loaded.beam_width, loaded.seed) == (7, 1)


def test_each_model_that_auto_tries_brings_its_recipe_under_the_users_values():
    chosen = load_settings("auto", ["seed=3"])
    assert on_top_of("facts", chosen) == load_settings("facts", ["seed=3"])
    assert on_top_of("robot", chosen, {"seed": 9, "width": 64, "later": 1}) == Settings(seed=3, width=64)
    assert on_top_of("facts", load_settings("auto", ["min_confidence=0.5"])).min_confidence == 0.5


def test_only_the_published_recipes_need_clip():
    assert "MiniLM" in load_settings("robot").text_encoder
    assert load_settings("niv").text_encoder == "open_clip:ViT-B-32-quickgelu/openai"


def test_overrides():
    assert load_settings(overrides=["crop=0,0.1,1,0.9", "epochs=auto"]).crop == (0, 0.1, 1, 0.9)
    for override, message in {
        "seed": "KEY=VALUE",
        "epochs=true": "epochs cannot be",
        "width=30": "multiple of heads",
        "ema_decay=nan": "ema_decay",
    }.items():
        with pytest.raises(SettingsError, match=message):
            load_settings(overrides=[override])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([*Settings.model_fields, "base"]), st.text("01.-e[]{},:&*!'a \n", max_size=8))
def test_any_value_is_accepted_or_refused_with_a_message(tmp_path, key, value):
    try:
        loaded = from_text(tmp_path, f"{key}: {value}")
    except SettingsError as error:
        assert "mine.yaml" in str(error) or "conflict" in str(error)
    else:
        assert Settings.model_validate_json(loaded.model_dump_json()) == loaded
