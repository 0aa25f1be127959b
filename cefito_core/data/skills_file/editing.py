"""Adding a declaration to `skills.yaml`, keeping the user's comments and layout."""

from __future__ import annotations

import io
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from cefito_core.data.knowledge import KNOWLEDGE_NAME, RELATIONS, Knowledge, Relation
from cefito_core.data.locking import alone_in
from cefito_core.data.names import clean_name, name_key
from cefito_core.data.problems import Problem
from cefito_core.data.skills_file.finding import find_skills_files, part_key
from cefito_core.data.skills_file.reading import read_knowledge, scan_text
from cefito_core.errors import DataError
from cefito_core.files import atomic_file


def skills_file_of(folder: Path) -> Path:
    """The file that holds a dataset's declarations, or would."""
    return next(iter(find_skills_files(folder)[0]), folder / KNOWLEDGE_NAME)


def declare(file: Path, skills: Sequence[str], relation: Relation, skill: str, fact: str) -> Knowledge:
    """List `fact` for `skill`, or for a template, under `relation`. Returns all that the file now declares.

    An earlier answer about the same two is taken back. A missing file is created. If the file has a fault,
    or would have one, this raises `DataError` and changes nothing.
    """
    with alone_in(file.resolve().parent):
        saved = b""
        if file.exists():
            read_knowledge(file, skills)
            saved = file.read_bytes()
        try:
            old = saved.decode("utf-8-sig").replace("\r\n", "\n")
            new = _with_entry(old, relation, clean_name(skill), clean_name(fact))
        except (UnicodeDecodeError, YAMLError) as error:
            raise DataError(f"{file} cannot be edited ({error}). Save it as plain YAML in UTF-8.") from error
        errors: list[Problem] = []
        knowledge = scan_text(new, file.name, skills, errors)
        if errors or knowledge is None:
            raise DataError(f"{file} is left as it was: {' '.join(problem.message for problem in errors)}")
        new = new.replace("\n", "\r\n") if b"\r\n" in saved else new
        with atomic_file(file.resolve()) as draft:
            draft.write_bytes(new.encode("utf-8-sig" if saved.startswith(b"\xef\xbb\xbf") else "utf-8"))
            if file.exists():
                shutil.copymode(file, draft)
    return knowledge


def _with_entry(text: str, relation: Relation, skill: str, fact: str) -> str:
    yaml = _in_the_style_of(text)
    root = yaml.load(text)
    kept = "" if root is not None else "".join(re.findall(r"(?m)^\s*#.*\n", f"{text}\n"))
    root = CommentedMap() if root is None else root
    parts = {part_key(str(key)): key for key in root}
    for other in RELATIONS:
        entries = root.get(parts.get(other)) or CommentedMap()
        key = next((key for key in entries if _same(key, skill)), skill)
        listed = entries.get(key, [])
        facts = listed if isinstance(listed, list) else [listed]
        others = [item for item in facts if not _same(item, fact)]
        if other == relation and len(others) == len(facts):
            if isinstance(listed, CommentedSeq) and listed:
                # A comment on what follows the list hangs on its last item, so that one stays last.
                listed.insert(len(listed) if listed.fa.flow_style() else 0, fact)
            elif key in entries:
                entries[key] = _one_line([*facts, fact])
            else:
                entries.insert(0, key, _one_line([fact]))
                root[parts.get(other, other)] = entries
        elif other != relation and len(others) < len(facts):
            entries[key] = _one_line(others)
    stream = io.StringIO()
    yaml.dump(root, stream)
    new = kept + stream.getvalue()
    # The comments of an item that was taken back.
    return new + "".join(f"{note}\n" for note in re.findall(r"(?<!\S)#.*", text) if note not in new)


def _in_the_style_of(text: str) -> YAML:
    yaml = YAML(pure=True)
    yaml.preserve_quotes, yaml.width = True, 2**16
    yaml.explicit_start = bool(re.search(r"(?m)^---", text))
    key = re.search(r"(?m)^( +)[^\s#-]", text)
    item = re.search(r"(?m)^( *)[^\s#-].*\n(?:\s*#.*\n)*\1( *)- ", text)
    offset = len(item[2]) if item else 0
    yaml.indent(mapping=len(key[1]) if key else 2, sequence=offset + 2, offset=offset)
    return yaml


def _same(item: Any, name: str) -> bool:
    return name_key(str(item)) == name_key(name)


def _one_line(items: list[Any]) -> CommentedSeq:
    sequence = CommentedSeq(items)
    sequence.fa.set_flow_style()
    return sequence
