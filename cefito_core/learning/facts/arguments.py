"""Arguments in plain skill names, so that what is learned about one block holds for the others."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cefito_core.data.names import name_key

BLANK = "_"
_WORD = re.compile(r"[^\s_(),:;/-]+")
# Where a thing comes from is a condition of the skill, and no part of its result.
_ORIGIN = re.compile(r" from .+?(?= (?:to|into|onto) )")


@dataclass(frozen=True)
class Phrase:
    """`move red vial to tray` has the template `move _ vial to _` and the arguments `red` and `tray`."""

    name: str
    template: str
    arguments: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.arguments[0] if self.arguments else ""


def words_of(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(name_key(name))) or (name,)


def parse_names(names: Sequence[str]) -> list[Phrase]:
    """A word, never the first, is an argument where two names differ in it alone."""
    sentences = [words_of(name) for name in names]
    blanked = Counter(_blank(words, {place}) for words in set(sentences) for place in range(1, len(words)))
    places = [
        {place for place in range(1, len(words)) if blanked[_blank(words, {place})] > 1}
        for words in sentences
    ]
    # A name that fits a wider template takes it, though its own neighbours were never demonstrated.
    templates = {_blank(words, own): own for words, own in zip(sentences, places, strict=True)}
    widest_first = sorted(templates.items(), key=lambda entry: (-len(entry[1]), entry[0]))
    known = {words[place] for words, own in zip(sentences, places, strict=True) for place in own}
    phrases = []
    for name, words, own in zip(names, sentences, places, strict=True):
        own = next(wide for template, wide in widest_first if own <= wide and _blank(words, wide) == template)
        # `discard green vial` has no neighbour, but green is an argument elsewhere.
        own = own or {place for place in range(1, len(words)) if words[place] in known}
        template = " ".join(_blank(words, own)) if own else name
        phrases.append(Phrase(name, template, tuple(words[place] for place in sorted(own))))
    return phrases


def result_name(name: str) -> str:
    """Equal for skills that differ only in where they start, such as `move cup from sink to shelf`."""
    return _ORIGIN.sub("", " ".join(words_of(name)))


def word_kinds(phrases: Sequence[Phrase]) -> dict[str, int]:
    """Equal numbers for arguments that fill the same places: a block can be moved, and the table cannot."""
    roles = defaultdict(set)
    for phrase in phrases:
        for place, word in enumerate(phrase.arguments):
            roles[word].add(place)
    kinds: dict[frozenset[int], int] = {}
    return {word: kinds.setdefault(frozenset(places), len(kinds)) for word, places in roles.items()}


def pattern(first: Phrase, second: Phrase) -> tuple[str, str, tuple[int, ...]]:
    """Two templates, and which of their arguments are equal."""
    words = first.arguments + second.arguments
    return first.template, second.template, tuple(map(words.index, words))


def shared_words(names: Sequence[str]) -> str:
    """What the names have in common after their verbs, such as `red vial`; empty if nothing."""
    common = set.intersection(*(set(words_of(name)[1:]) for name in names))
    kept = [word for word in words_of(names[0])[1:] if word in common]
    linking = [
        place for place, word in enumerate(kept) if place and word in ("to", "on", "in", "into", "onto")
    ]
    return " ".join(kept[: min(linking, default=len(kept))])


def _blank(words: tuple[str, ...], places: set[int]) -> tuple[str, ...]:
    return tuple(BLANK if place in places else word for place, word in enumerate(words))
