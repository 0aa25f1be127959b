"""Recipes: YAML files of settings, and `KEY=VALUE` overrides on top of them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from cefito_core.errors import SettingsError
from cefito_core.settings import Settings

_PACKAGE = Path(__file__).resolve().parent
# An install holds the recipes inside the package; a checkout holds them beside it.
_RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "training"


_Values = dict[str, tuple[Any, str]]  # each key's value, and the place where it was set


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the setting's own type to read. YAML would make `yes` 1 and `010` 8."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


def load_settings(recipe: str = "robot", overrides: Iterable[str] = (), steps: int | None = None) -> Settings:
    """The settings of a built-in recipe, `auto` or a file, with `KEY=VALUE` overrides and `--steps`."""
    values = _read_recipe(recipe)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise SettingsError(f"--set {override}: write it as KEY=VALUE, such as seed=1.")
        values[_key(key)] = (_parse_value(text, override), f"--set {override}")
    if steps is not None:
        values["min_steps"] = values["max_steps"] = (steps, f"--steps {steps}")
    return _validate(values)


def on_top_of(recipe: str, settings: Settings, stored: Mapping[str, Any] | None = None) -> Settings:
    """`recipe`'s model and values, then the `stored` ones of a bundle, then what `settings` set by name."""
    values = _read_recipe(recipe)
    for layer, place in ((stored or {}, "--from"), (settings.model_dump(exclude_unset=True), "Settings")):
        known = layer.keys() & Settings.model_fields.keys() - {"model"}
        values |= {key: (layer[key], place) for key in known}
    return _validate(values)


def _validate(values: _Values) -> Settings:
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


def _names() -> str:
    return ", ".join(["auto", *_built_in()])


def _read_recipe(recipe: str) -> _Values:
    if recipe.lower() == "auto":  # no values of its own: each model that it tries brings its recipe
        return {"model": ("auto", "recipe auto")}
    path = _built_in().get(recipe.lower(), Path(recipe))
    if not path.is_file():
        raise SettingsError(f"No recipe {recipe!r}. Give a YAML file or one of: {_names()}.")
    values: _Values = {}
    try:
        loader = _TextLoader(path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" "))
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
    if path == _built_in()["robot"]:
        return values
    base, place = values.pop("base", ("robot", ""))
    if str(base).lower() not in ("auto", *_built_in()):
        raise SettingsError(f"{place}: base is {base!r}, but must be one of: {_names()}.")
    return _read_recipe(base) | values


def _key(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def _fold_choice(key: str, value: Any) -> Any:
    """Letter case matters in an encoder's name, and nowhere else."""
    if not isinstance(value, str):
        return value
    if key.endswith("_encoder"):
        return value.strip()
    value = value.strip().lower()
    return None if key != "model" and value in ("auto", "none", "null", "~", "") else value


def _parse_value(text: str, override: str) -> Any:
    try:
        return _TextLoader(f"[{text}]" if "," in text and "[" not in text else text).get_single_data()
    except (yaml.YAMLError, ValueError):
        raise SettingsError(f"--set {override}: the value is not a number, a word or a list.") from None
