"""The words of a skill's name, whether it is a sentence, snake_case, kebab-case, CamelCase or a call."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces: each character is a word
_LETTER = rf"[^\s_\-.,:;!?()\[\]{{}}\"'`/|@=。、,{_UNSPACED}]"
_SIGN = r"(?:(?<![^\s_(,=:-])-(?=\d))?"
_JOINT = r"(?<=\d)\.(?=\d)|'(?=[a-z])"
_WORD = re.compile(rf"[{_UNSPACED}]|{_SIGN}{_LETTER}+(?:(?:{_JOINT}|-){_LETTER}+)*")
_KEBAB_WORD = re.compile(rf"[{_UNSPACED}]|{_SIGN}{_LETTER}+(?:(?:{_JOINT}){_LETTER}+)*")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=-?\d)")


class Word(NamedTuple):
    """`key` is the word in lower case. A word that the name only implies has `start == end`."""

    key: str
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    words = []
    for found in (_WORD if re.search(r"[\s_]", text) else _KEBAB_WORD).finditer(text):
        start = found.start()
        humped = " " not in text.split("(")[0].strip() and re.search("[a-z0-9][A-Z]", found[0])
        for part in _HUMP.split(found[0]) if humped else [found[0]]:
            words.append(Word(unicodedata.normalize("NFKC", part).casefold(), start, start + len(part)))
            start += len(part)
    return words


def key_of(text: str) -> str:
    """Equal for `red_cube`, `RedCube` and `Red cube`."""
    return re.sub(r"(?<=\w)-(?=\w)", " ", " ".join(word.key for word in split_words(text)))


def spaced(text: str) -> str:
    """`red cube` for `red_cube` or `RedCube`. Labels such as `A1` keep their case."""
    if " " in text or re.search(f"[{_UNSPACED}]", text) or len(split_words(text)) < 2:
        return text
    parts = [text[word.start : word.end] for word in split_words(text)]
    return " ".join(part.lower() if part[1:].islower() else part for part in parts) or text


def restyled(text: str, name: str, replaced: str) -> str:
    """`text` as it would be written in `name`, in place of the argument `replaced`."""
    parts = spaced(text).split()
    if name.isupper():
        parts = [part.upper() for part in parts]
    model = replaced if len(split_words(replaced)) > 1 else name.replace(", ", ",")
    for joint in " _-":
        if re.search(rf"\w{joint}+\w", model):
            return joint.join(parts)
    if replaced[:1].isupper() and "(" not in name:
        return "".join(part[:1].upper() + part[1:] for part in parts)
    return "_".join(parts) if "(" in name else text
