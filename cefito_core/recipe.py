"""Recipes: YAML files of settings, and `KEY=VALUE` overrides on top of them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from cefito_core.errors import SettingsError
from cefito_core.settings import Settings

_PACKAGE = Path(__file__).resolve().parent
# An install holds the recipes inside the package; a checkout holds them beside it.
_RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "training"


def load_settings(recipe: str = "robot", overrides: Iterable[str] = (), steps: int | None = None) -> Settings:
    """The settings of a built-in recipe or a recipe file, with `KEY=VALUE` overrides and `--steps`."""
    values = _read_recipe(recipe)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise SettingsError(f"--set {override}: write it as KEY=VALUE, such as seed=1.")
        values[_key(key)] = (_parse_value(text, override), f"--set {override}")
    if steps is not None:
        values["min_steps"] = values["max_steps"] = (steps, f"--steps {steps}")
    for key, (_, place) in values.items():
        if key not in Settings.model_fields:
            close = difflib.get_close_matches(key, Settings.model_fields, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(Settings.model_fields)}."
            raise SettingsError(f"{place}: there is no setting {key!r}. {advice}")
    try:
        return Settings.model_validate({key: _fold_choice(key, value) for key, (value, _) in values.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:
            raise SettingsError(f"Settings conflict: {problem['ctx']['error']}.") from None
        key = str(problem["loc"][0])
        value, place = values[key]
        raise SettingsError(f"{place}: {key} cannot be {value!r}. {problem['msg']}.") from None


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_RECIPES.glob("*.yaml"))}


def _read_recipe(recipe: str) -> dict[str, tuple[Any, str]]:
    """Each key's value, and the place where it was set."""
    path = _built_in().get(recipe.lower(), Path(recipe))
    if not path.is_file():
        raise SettingsError(f"No recipe {recipe!r}. Give a YAML file or one of: {', '.join(_built_in())}.")
    values: dict[str, tuple[Any, str]] = {}
    try:
        loader = yaml.SafeLoader(path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" "))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise SettingsError(f"{path}: this holds no settings. Write one `key: value` on each line.")
        for name, node in root.value:
            key, place = _key(str(name.value)), f"{path}, line {name.start_mark.line + 1}"
            if key in values:
                raise SettingsError(f"{place}: {key} is set twice. Remove one.")
            values[key] = (loader.construct_object(node, deep=True), place)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(
            f"{path}{line}: not valid YAML ({error.problem}). Write `key: value` lines."
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise SettingsError(
            f"{path} is not valid YAML; save it as UTF-8 `key: value` lines. {error}"
        ) from None
    if "base" not in values:
        return values
    base, place = values.pop("base")
    if str(base).lower() not in _built_in():
        raise SettingsError(f"{place}: base is {base!r}, but must be one of: {', '.join(_built_in())}.")
    return _read_recipe(base) | values


def _key(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def _fold_choice(key: str, value: Any) -> Any:
    """Letter case matters in an encoder's name, and nowhere else."""
    if not isinstance(value, str):
        return value
    if key.endswith("_encoder"):
        return value.strip()
    return None if value.lower() in ("auto", "none") else value.strip().lower()


def _parse_value(text: str, override: str) -> Any:
    try:
        return yaml.safe_load(f"[{text}]" if "," in text and "[" not in text else text)
    except (yaml.YAMLError, ValueError):
        raise SettingsError(f"--set {override}: the value is not a number, a word or a list.") from None
