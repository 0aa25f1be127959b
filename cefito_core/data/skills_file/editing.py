"""Adding declarations to `skills.yaml` and taking them back, keeping the user's comments and layout."""

from __future__ import annotations

import codecs
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from cefito_core.data.knowledge import KNOWLEDGE_NAME, RELATIONS, Knowledge, Relation, spellings
from cefito_core.data.names import name_key
from cefito_core.data.problems import Problem
from cefito_core.data.skills_file import splicing
from cefito_core.data.skills_file.finding import find_skills_files, part_key
from cefito_core.data.skills_file.reading import read_knowledge, scan_text
from cefito_core.errors import DataError
from cefito_core.files import atomic_file


def skills_file_of(folder: Path) -> Path:
    """The file that holds a dataset's declarations, or would."""
    return next(iter(find_skills_files(folder)[0]), folder / KNOWLEDGE_NAME)


class Draft:
    """A file's text with changes that are not saved yet. Hold `alone_in` from making one to saving it.

    Raises `DataError` if the file has a fault. A missing one counts as empty.
    """

    def __init__(self, file: Path, skills: Sequence[str]) -> None:
        self._file, self._skills = file, skills
        self._spelled, self._saved = spellings(skills), self._on_disk()
        if self._saved:
            read_knowledge(file, skills)
        try:
            self._text = self._saved.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            raise DataError(f"{file} cannot be edited, since it is not UTF-8. Save it as that.") from error
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(self._text)):
            raise DataError(
                f"{file} cannot be edited: it repeats a part with a YAML alias, so one change could alter "
                "several skills. Write the part out, or use a template."
            )

    def knowledge(self) -> Knowledge:
        """All that it declares now. Raises `DataError` if a change brought a fault."""
        errors: list[Problem] = []
        knowledge = scan_text(self._text, self._file.name, self._skills, errors)
        if errors or knowledge is None:
            faults = " ".join(problem.message for problem in errors)
            raise DataError(f"{self._file} is left as it was: {faults}")
        return knowledge

    def declare(self, relation: Relation, skill: str, facts: Sequence[str]) -> None:
        """List `facts` for a skill or a template, and take back what else it says of the same two."""
        self.take_back(skill, facts, [other for other in RELATIONS if other != relation])
        root, part, entry = self._find(relation, skill)
        if entry:
            listed = {self._key(item.value) for item in splicing.items_of(entry[1])}
            if new := [fact for fact in facts if self._key(fact) not in listed]:
                self._text = splicing.extended(self._text, entry[1], new)
        elif part:
            self._text = splicing.with_items(self._text, part[1], [skill], facts)
        else:
            self._text = splicing.with_items(self._text, root, [relation, skill], facts)

    def take_back(self, skill: str, facts: Sequence[str], relations: Sequence[Relation] = RELATIONS) -> None:
        gone = set(map(self._key, facts))
        for relation in relations:
            while entry := self._find(relation, skill)[2]:
                item = next(
                    (one for one in splicing.items_of(entry[1]) if self._key(one.value) in gone), None
                )
                if item is None:
                    break
                self._text = splicing.without_item(self._text, entry, item)

    def save(self) -> None:
        self.knowledge()
        text = self._text.replace("\n", "\r\n") if b"\r\n" in self._saved else self._text
        with atomic_file(self._file.resolve()) as draft:
            draft.write_bytes(codecs.BOM_UTF8 * self._saved.startswith(codecs.BOM_UTF8) + text.encode())
            if self._on_disk() != self._saved:  # An editor takes no lock.
                raise DataError(f"{self._file} was saved by another program just now. Try again.")
            if self._file.exists():
                shutil.copymode(self._file, draft)

    def _key(self, name: str) -> str:
        return self._spelled.get(name_key(name), name_key(name))

    def _on_disk(self) -> bytes:
        return self._file.read_bytes() if self._file.exists() else b""

    def _find(
        self, relation: Relation, skill: str
    ) -> tuple[yaml.Node | None, splicing.Pair | None, splicing.Pair | None]:
        """The file's mapping, the relation's part in it, and the skill's entry in that."""
        try:
            root = yaml.compose(self._text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise DataError(f"{self._file} has a layout that cannot be edited. Edit it by hand.") from error
        part = _pair(root, part_key, relation)
        return (
            root if isinstance(root, yaml.MappingNode) else None,
            part,
            _pair(part[1], self._key, skill) if part else None,
        )


def _pair(node: yaml.Node | None, key_of: Callable[[str], str], name: str) -> splicing.Pair | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((pair for pair in pairs if key_of(pair[0].value) == key_of(name)), None)
