"""From a yes or no to entries of `skills.yaml`, and from there into the bundle."""

from __future__ import annotations

import shlex
from pathlib import Path

from cefito_core.bundle.amending import amended, declarations
from cefito_core.bundle.folder import read_manifest, reseal
from cefito_core.bundle.manifest import Manifest
from cefito_core.data.knowledge import Knowledge, Relation
from cefito_core.data.locking import alone_in
from cefito_core.data.names import name_key
from cefito_core.data.skills_file.editing import Draft, skills_file_of
from cefito_core.domain.questions import Question
from cefito_core.errors import CefitoError, DataError
from cefito_core.review.entries import entries_for


def answer(bundle: Path, data: Path, question: Question, yes: bool) -> None:
    """Write the answer into the `skills.yaml` of the folder `data`, and amend the bundle with that file.

    A `DataError` leaves both as they were.
    """
    file = skills_file_of(data)
    with alone_in(file.resolve().parent):
        manifest = read_manifest(bundle)
        assert manifest.cell is not None
        draft = Draft(file, manifest.actions)
        _check_nothing_is_dropped(manifest, draft.knowledge(), file, bundle)
        draft.take_back(question.skill, [question.fact])
        for (relation, skill), facts in entries_for(manifest.cell, question).items():
            if yes:
                draft.declare(relation, skill, facts)
            else:
                draft.take_back(skill, facts, [relation])
        if given(question, draft.knowledge()) != yes:  # One lifted skill stands for all that are asked about.
            draft.declare(_relation(question) if yes else "regardless_of", question.skill, [question.fact])
        new = amended(manifest, draft.knowledge())
        if read_manifest(bundle).checksums != manifest.checksums:
            raise DataError(f"{bundle} was written by another program just now. Answer again.")
        draft.save()
        try:
            reseal(bundle, new)
        except OSError as error:
            raise CefitoError(
                f"The answer is in {file}, but the bundle cannot be written ({error}). "
                "Apply it with `cefito amend`, to another --out."
            ) from error


def given(question: Question, knowledge: Knowledge) -> bool | None:
    """The answer that `knowledge` holds, if any."""

    def lists(relation: Relation) -> bool:
        return name_key(question.fact) in map(name_key, knowledge.entries(relation).get(question.skill, ()))

    return True if lists(_relation(question)) else False if lists("regardless_of") else None


def _relation(question: Question) -> Relation:
    return "needs" if question.holds else "not_while"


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
