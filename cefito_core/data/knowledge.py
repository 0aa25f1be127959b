"""What the user declares about skills in `skills.yaml`, beside `steps.csv`."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict

from cefito_core.data.names import name_key, suggest
from cefito_core.data.problems import Problem

KNOWLEDGE_NAME = "skills.yaml"
_MAX_BYTES = 2**22
_EXAMPLE = "such as `costs: {open lid: 2}` or `irreversible: [pour]`"


class Knowledge(BaseModel):
    """Skills are named in the dataset's spelling.

    costs: above zero; a skill that is not listed costs 1.
    irreversible: the skills that cannot be undone.
    needs: for a skill, the skills whose results must hold before it runs.
    not_while: for a skill, the skills whose results must not hold.
    """

    model_config = ConfigDict(frozen=True)

    costs: dict[str, float] = {}
    irreversible: tuple[str, ...] = ()
    needs: dict[str, tuple[str, ...]] = {}
    not_while: dict[str, tuple[str, ...]] = {}


def scan_knowledge(
    folder: Path, skills: Sequence[str], errors: list[Problem], warnings: list[Problem]
) -> Knowledge:
    """Read the folder's `skills.yaml`, if it has one, and add what is wrong with it to the two lists."""
    files = [file for file in sorted(folder.iterdir()) if file.name.lower() in (KNOWLEDGE_NAME, "skills.yml")]
    if not files:
        return Knowledge()
    file = files[0]
    reader = _Reader(file.name, skills, errors)
    if len(files) > 1:
        reader.fault(None, f"there is also a {files[1].name}. Keep one.")
    elif file.stat().st_size > _MAX_BYTES:
        reader.fault(None, f"it is larger than {_MAX_BYTES >> 20} MB, the limit.")
    else:
        try:
            # Nodes keep their lines, and names such as `no` and `1` stay text.
            root = yaml.compose(file.read_bytes(), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
            fix = "Save it as UTF-8, indent with spaces, and put quotes around names with `:` or `#`."
            errors.append(Problem(mark and mark.line + 1, f"this is not YAML: {cause}. {fix}", file.name))
        else:
            if root is None or _is_blank(root):
                return Knowledge()
            if _is_about_skills(root):
                return reader.read(root)
            message = f"it is ignored, since it declares nothing about skills, {_EXAMPLE}."
            warnings.append(Problem(None, message, file.name))
    return Knowledge()


def _is_about_skills(root: yaml.Node) -> bool:
    """A dataset may have had a file of this name for another purpose."""
    words = set(re.findall(r"\w+", yaml.serialize(root).lower()))
    return any(difflib.get_close_matches(part, words, 1, 0.75) for part in Knowledge.model_fields)


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


class _Reader:
    def __init__(self, file: str, skills: Sequence[str], errors: list[Problem]) -> None:
        self._file = file
        self._skills = {name_key(skill): skill for skill in skills}
        self._errors = errors

    def read(self, root: yaml.Node) -> Knowledge:
        parts: dict[str, yaml.Node] = {}
        for key, value in self._pairs(root, f"the file must hold parts {_EXAMPLE}."):
            part = re.sub("[ -]", "_", name_key(str(key.value)))
            if part not in Knowledge.model_fields:
                self.fault(key, f"there is no part {key.value!r}. {suggest(part, Knowledge.model_fields)}")
            elif parts.setdefault(part, value) is not value:
                self.fault(key, f"{part} is given twice. Join the two.")
        costs = {skill: self._cost(skill, node) for skill, node in self._by_skill(parts, "costs").items()}
        needs, not_while = (
            {skill: self._names(node, skill) for skill, node in self._by_skill(parts, part).items()}
            for part in ("needs", "not_while")
        )
        for skill, needed in needs.items():
            if skill in needed:
                self.fault(parts["needs"], f"{skill!r} needs its own result. Name other skills.")
            for other in set(needed).intersection(not_while.get(skill, ())):
                self.fault(parts["not_while"], f"{skill!r} both needs {other!r} and rules it out. Keep one.")
        irreversible = self._names(parts["irreversible"]) if "irreversible" in parts else ()
        return Knowledge(costs=costs, irreversible=irreversible, needs=needs, not_while=not_while)

    def fault(self, node: yaml.Node | None, message: str) -> None:
        self._errors.append(Problem(node.start_mark.line + 1 if node else None, message, self._file))

    def _pairs(self, node: yaml.Node, otherwise: str) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        if isinstance(node, yaml.MappingNode):
            yield from node.value
        elif not _is_blank(node):
            self.fault(node, otherwise)

    def _by_skill(self, parts: dict[str, yaml.Node], part: str) -> dict[str, yaml.Node]:
        found: dict[str, yaml.Node] = {}
        form = (
            f"{part} must hold one indented line `skill: ...` for each skill, with a space after the colon."
        )
        for key, value in self._pairs(parts[part], form) if part in parts else ():
            if (skill := self._name(key)) in found:
                self.fault(key, f"{part} lists {skill!r} twice. Keep one.")
            elif skill:
                found[skill] = value
        return found

    def _names(self, node: yaml.Node, owner: str = "") -> tuple[str, ...]:
        if _is_blank(node) and not owner:
            return ()
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return tuple(dict.fromkeys(name for item in items if (name := self._name(item))))

    def _name(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or not node.value:
            self.fault(node, "a skill's name is expected here. Put quotes around a name with `:` or `#`.")
        elif name_key(node.value) not in self._skills:
            self.fault(
                node, f"no step has the skill {node.value!r}. {suggest(node.value, self._skills.values())}"
            )
        else:
            return self._skills[name_key(node.value)]
        return ""

    def _cost(self, skill: str, node: yaml.Node) -> float:
        try:
            cost = float(node.value)
        except (TypeError, ValueError):
            cost = math.nan
        if not 0 < cost < math.inf:
            self.fault(node, f"the cost of {skill!r} must be a number above zero, such as 2 or 0.5.")
            return 1.0
        return cost
