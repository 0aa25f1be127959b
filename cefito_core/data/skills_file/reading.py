"""From `skills.yaml` to `Knowledge`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import yaml

from cefito_core.data.knowledge import (
    KNOWLEDGE_NAME,
    PLACEHOLDER,
    RELATIONS,
    Knowledge,
    Relation,
    arguments_of,
    spellings,
)
from cefito_core.data.names import clean_name, name_key, suggest
from cefito_core.data.problems import Problem
from cefito_core.data.skills_file.finding import (
    MAX_BYTES,
    PARTS,
    find_skills_files,
    mentions_a_part,
    part_key,
)
from cefito_core.data.skills_file.splicing import is_blank, items_of
from cefito_core.errors import DataError

_EXAMPLE = "such as `costs: {open lid: 2}` or `irreversible: [pour]`"
_STATEMENT = re.compile(r"\b(is|are|has|have|holds?)\b")
_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_Entries = dict[str, tuple[str, ...]]


def read_knowledge(file: Path, skills: Sequence[str]) -> Knowledge:
    """Read this file, whatever its name, as declarations about `skills`. Raises `DataError` for any fault."""
    errors: list[Problem] = []
    knowledge = _scan_file(file, skills, errors)
    if knowledge is None:
        raise DataError(f"{file}: it declares nothing about skills, {_EXAMPLE}.")
    if errors:
        raise DataError("\n".join(problem.describe(file) for problem in errors))
    return knowledge


def scan_knowledge(
    folder: Path, skills: Sequence[str], errors: list[Problem], warnings: list[Problem]
) -> Knowledge:
    """Read the folder's `skills.yaml`, if it has one, and add what is wrong with it to the two lists."""
    files, ignored = find_skills_files(folder)
    for file in ignored:
        fix = f"Move its lines to {files[0].name}" if files else f"Rename it to {KNOWLEDGE_NAME}"
        warnings.append(Problem(None, f"it is ignored because of its name. {fix} to use it.", file.name))
    if len(files) > 1:
        errors.append(Problem(None, f"there is also a {files[1].name}. Keep one.", files[0].name))
    elif files:
        if (knowledge := _scan_file(files[0], skills, errors)) is not None:
            return knowledge
        message = f"it is ignored, since it declares nothing about skills, {_EXAMPLE}."
        warnings.append(Problem(None, message, files[0].name))
    return Knowledge()


def _scan_file(file: Path, skills: Sequence[str], errors: list[Problem]) -> Knowledge | None:
    """None for a file that serves another purpose."""
    try:
        if file.stat().st_size > MAX_BYTES:
            errors.append(Problem(None, f"it is larger than {MAX_BYTES >> 20} MB, the limit.", file.name))
            return Knowledge()
        return scan_text(file.read_bytes(), file.name, skills, errors)
    except OSError as error:
        errors.append(Problem(None, f"it cannot be read: {error.strerror}.", file.name))
        return Knowledge()


def scan_text(text: bytes | str, name: str, skills: Sequence[str], errors: list[Problem]) -> Knowledge | None:
    """Read the content of the file `name`, adding its faults to `errors`. None if it is not about skills."""
    try:
        # Nodes keep their lines, and names such as `no` and `1` stay text.
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        fix = "Save it as UTF-8, indent with spaces, and put quotes around names with `:`, `#` or `*`."
        errors.append(Problem(mark and mark.line + 1, f"this is not YAML: {cause}. {fix}", name))
        return Knowledge()
    if root is None or is_blank(root):
        return Knowledge()
    return _Reader(name, skills, errors).read(root) if mentions_a_part(yaml.serialize(root)) else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name_key(name))


class _Reader:
    def __init__(self, file: str, skills: Sequence[str], errors: list[Problem]) -> None:
        self._file = file
        self._skills = spellings(skills)
        self._names = list(skills)
        self._words = {word for skill in skills for word in _words(skill)}
        self._errors = errors
        self._parts: dict[str, yaml.Node] = {}

    def read(self, root: yaml.Node) -> Knowledge:
        for key, value in self._pairs(root, f"the file must hold parts {_EXAMPLE}."):
            part = part_key(str(key.value))
            if part not in PARTS:
                self._fault(key, f"there is no part {key.value!r}. {suggest(part, PARTS)}")
            elif self._parts.setdefault(part, value) is not value:
                self._fault(key, f"{part} is given twice. Join the two.")
        any_arguments = self._any_arguments()
        own: dict[Relation, _Entries] = {relation: {} for relation in RELATIONS}
        templates: dict[Relation, _Entries] = {}
        for relation in RELATIONS:
            for skill, node in self._by_skill(relation, any_arguments).items():
                if facts := self._facts(node, skill):
                    table = templates.setdefault(relation, {}) if self._is_template(skill) else own[relation]
                    table[skill] = facts
        knowledge = Knowledge(
            costs={skill: self._cost(skill, node) for skill, node in self._by_skill("costs").items()},
            irreversible=self._irreversible(),
            any_arguments=any_arguments,
            needs=own["needs"],
            not_while=own["not_while"],
            regardless_of=own["regardless_of"],
            templates=templates,
        ).expanded(self._names)
        self._find_contradictions(knowledge)
        return knowledge

    def _fault(self, node: yaml.Node, message: str) -> None:
        self._errors.append(Problem(node.start_mark.line + 1, message, self._file))

    def _find_contradictions(self, knowledge: Knowledge) -> None:
        for skill, needed in knowledge.needs.items():
            if skill in needed:
                self._fault(self._parts["needs"], f"{skill!r} needs its own result. Name other skills.")
        for first, second in combinations(RELATIONS, 2):
            for skill, facts in knowledge.entries(first).items():
                others = set(map(name_key, knowledge.entries(second).get(skill, ())))
                for fact in (fact for fact in facts if name_key(fact) in others):
                    clash = (
                        f"both needs {fact!r} and rules it out"
                        if second == "not_while"
                        else f"has {fact!r} under both {first} and {second}"
                    )
                    self._fault(self._parts[second], f"{skill!r} {clash}. Keep one.")

    def _pairs(self, node: yaml.Node, otherwise: str) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        if isinstance(node, yaml.MappingNode):
            yield from node.value
        elif not is_blank(node):
            self._fault(node, otherwise)

    def _by_skill(self, part: str, pairings: bool = False) -> dict[str, yaml.Node]:
        found: dict[str, yaml.Node] = {}
        form = (
            f"{part} must hold one indented line `skill: ...` for each skill, with a space after the colon."
        )
        for key, value in self._pairs(self._parts[part], form) if part in self._parts else ():
            text = self._text(key)
            if part in RELATIONS and self._is_template(text):
                skill = self._template(key, text)
            else:
                skill = self._skill(key, text, or_itself=pairings and self._may_be_a_pairing(text))
            if skill in found:
                self._fault(key, f"{part} lists {skill!r} twice. Keep one.")
            elif skill:
                found[skill] = value
        return found

    def _any_arguments(self) -> bool:
        node = self._parts.get("any_arguments")
        if node is None or is_blank(node):
            return False
        if (truth := _TRUTH.get(name_key(str(node.value)))) is None:
            self._fault(node, "any_arguments must be true or false.")
        return bool(truth)

    def _irreversible(self) -> tuple[str, ...]:
        node = self._parts.get("irreversible")
        if node is None or is_blank(node):
            return ()
        items = items_of(node)
        return tuple(dict.fromkeys(name for item in items if (name := self._skill(item, self._text(item)))))

    def _facts(self, node: yaml.Node, owner: str) -> tuple[str, ...]:
        items = items_of(node)
        return tuple(dict.fromkeys(fact for item in items if (fact := self._fact(item, owner))))

    def _fact(self, node: yaml.Node, owner: str) -> str:
        """A name that is no skill passes only if it can be a statement or a pairing; else it is a typo."""
        text = self._text(node)
        if self._is_template(text):
            count = len(PLACEHOLDER.findall(owner)) if self._is_template(owner) else 0
            numbers = [int(number or count == 1) for number in PLACEHOLDER.findall(text)]
            if not all(1 <= number <= count for number in numbers):
                fix = "Write *1 for the first, *2 for the second." if count else "Name the fact in full."
                self._fault(node, f"{text!r} does not say which argument of {owner!r} is meant. {fix}")
                return ""
        fixed = PLACEHOLDER.sub(" ", text)
        stated = bool(_STATEMENT.search(name_key(fixed)))
        return self._skill(node, text, or_itself=stated or self._may_be_a_pairing(fixed))

    def _may_be_a_pairing(self, text: str) -> bool:
        return len(_words(text)) > 0 and self._words.issuperset(_words(text))

    def _is_template(self, text: str) -> bool:
        return name_key(text) not in self._skills and bool(PLACEHOLDER.search(text))

    def _template(self, node: yaml.Node, text: str) -> str:
        if any(arguments_of(text, skill) for skill in self._names):
            return text
        self._fault(node, f"no skill matches the template {text!r}. {suggest(text, self._names)}")
        return ""

    def _text(self, node: yaml.Node) -> str:
        text = clean_name(node.value) if isinstance(node, yaml.ScalarNode) else ""
        if not text:
            self._fault(node, "a skill's name is expected here. Put quotes around a name with `:` or `#`.")
        return text

    def _skill(self, node: yaml.Node, text: str, or_itself: bool = False) -> str:
        if name_key(text) in self._skills:
            return self._skills[name_key(text)]
        if text and not or_itself:
            self._fault(node, f"no step has the skill {text!r}. {suggest(text, self._names)}")
            return ""
        return text

    def _cost(self, skill: str, node: yaml.Node) -> float:
        try:
            cost = float(node.value)
        except (TypeError, ValueError):
            cost = math.nan
        if not 0 < cost < math.inf:
            self._fault(node, f"the cost of {skill!r} must be a number above zero, such as 2 or 0.5.")
            return 1.0
        return cost
