"""From a yes or no to entries of `skills.yaml`, and from there into the bundle."""

from __future__ import annotations

import shlex
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cefito_core.bundle.amending import amended, declarations
from cefito_core.bundle.folder import read_manifest, reseal
from cefito_core.bundle.manifest import Manifest
from cefito_core.data.knowledge import Knowledge, Relation
from cefito_core.data.locking import alone_in
from cefito_core.data.names import name_key
from cefito_core.data.skills_file.editing import declare, skills_file_of
from cefito_core.data.skills_file.reading import read_knowledge
from cefito_core.domain.amend import results
from cefito_core.domain.grounding import Grounder
from cefito_core.domain.questions import Question
from cefito_core.domain.schema import Assignment, Schema
from cefito_core.errors import CefitoError, DataError
from cefito_core.files import atomic_file


class Entry(NamedTuple):
    relation: Relation
    skill: str
    fact: str

    def is_in(self, knowledge: Knowledge) -> bool:
        return name_key(self.fact) in map(name_key, knowledge.entries(self.relation).get(self.skill, ()))

    def lifted(self) -> Entry:
        return self._replace(relation="regardless_of")


def answer(bundle: Path, data: Path, question: Question, yes: bool) -> None:
    """Write the answer into the `skills.yaml` of the folder `data`, and amend the bundle with that file.

    It is tried on a copy first, so a `DataError` leaves both as they were.
    """
    file = skills_file_of(data).resolve()
    with alone_in(file.parent), tempfile.TemporaryDirectory() as scratch:
        manifest, copy, knowledge = read_manifest(bundle), Path(scratch) / file.name, Knowledge()
        if file.exists():
            knowledge = read_knowledge(file, manifest.actions)
            shutil.copy(file, copy)
        _check_nothing_is_dropped(manifest, knowledge, file, bundle)
        assert manifest.cell is not None
        entries = _entries(manifest.cell, question)
        if not yes:  # One lifted skill stands for its template, but an earlier yes is taken back whole.
            entries = [one.lifted() for one in entries if one is entries[0] or one.is_in(knowledge)]
        try:
            for entry in entries:
                knowledge = declare(copy, manifest.actions, *entry)
        except DataError as error:
            raise DataError(str(error).replace(str(copy), str(file))) from None
        new = amended(manifest, knowledge)
        with atomic_file(file) as draft:
            shutil.copy(copy, draft)
        try:
            reseal(bundle, new)
        except OSError as error:
            raise CefitoError(
                f"The answer is in {file}, but the bundle cannot be written ({error}). "
                "Apply it with `cefito amend`, to another --out."
            ) from error


def given(question: Question, knowledge: Knowledge) -> bool | None:
    """The answer that `knowledge` holds, if any."""
    entry = _example(question)
    return True if entry.is_in(knowledge) else False if entry.lifted().is_in(knowledge) else None


def _example(question: Question) -> Entry:
    return Entry("needs" if question.holds else "not_while", question.skill, question.fact)


def _entries(schema: Schema, question: Question) -> list[Entry]:
    """What a yes declares, the question's example first. "It holds only one" is about every object."""
    example, entries = _example(question), []
    named = results(schema).get(question.fact, set())
    for skill, barred in _barred(schema, question.text).items():
        for variable in schema.variables:
            facts = {
                (variable.name, value): question.fact if {(variable.name, value)} == named else statement
                for value, statement in zip(variable.values, variable.statements, strict=True)
            }
            allowed = [name for fact, name in facts.items() if fact not in barred]
            if question.holds and len(allowed) == 1 < len(facts):
                entries.append(Entry("needs", skill, allowed[0]))
            else:
                entries += [Entry("not_while", skill, name) for fact, name in facts.items() if fact in barred]
    return list(dict.fromkeys([example, *entries]))


def _barred(schema: Schema, text: str) -> dict[str, set[Assignment]]:
    """For each skill, the facts that the question is about.

    A declaration binds all ground actions of a name, so only what bars each of them counts.
    """
    grounder = Grounder(schema)
    asked: dict[str, set[int]] = defaultdict(set)
    always: dict[str, set[int]] = {}
    for operator, action in schema.actions:
        if action.fault or not (action.demonstrated or schema.any_arguments):
            continue
        barring = set()
        for one in operator.preconditions:
            alone = {facts[0] for facts in grounder.situations(operator, action, one) if len(facts) == 1}
            barring |= alone
            asked[action.name] |= alone if one.question == text else set()
        always[action.name] = always.get(action.name, barring) & barring
    return {
        name: {grounder.assignments[fact] for fact in facts & always[name]} for name, facts in asked.items()
    }


def _check_nothing_is_dropped(manifest: Manifest, knowledge: Knowledge, file: Path, bundle: Path) -> None:
    """The file replaces the bundle's declarations, which may have come from another one."""
    kept = declarations(amended(manifest, knowledge))
    if dropped := [sentence for sentence in declarations(manifest) if sentence not in kept]:
        command = shlex.join(map(str, ["cefito", "amend", bundle, file, "--out", bundle]))
        raise DataError(
            f"The bundle declares what {file} does not, and an answer would drop it:\n"
            + "\n".join(dropped)
            + f"\nAdd that to the file. To drop it on purpose, run: {command}"
        )
