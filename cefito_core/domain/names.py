"""Skill names as people write them, read as a template with arguments.

English commands are read by their grammar, and other names by how they differ from each other.
Names only propose objects, places and results; the pictures decide.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import combinations, product
from typing import NamedTuple

from cefito_core.domain import grammar
from cefito_core.domain.grammar import Command, Slot
from cefito_core.domain.words import Word, key_of, restyled, split_words

BLANK = "_"
ROLES = ("subject", "source", "destination")


class _Span(NamedTuple):
    """Where an argument stands in a name. Its preposition and article start at `lead`."""

    role: str
    lead: int
    start: int
    end: int


@dataclass(frozen=True)
class Phrase:
    """`Move the red vial to the tray.` has the template `move _ to _`, with `red vial` and `tray`.

    arguments: one for each slot of the template. One thing has one spelling in all phrases.
    subject, source, destination: the arguments in those roles; empty where the name does not tell.
    preposition: of the destination, such as `in` or `on`; `to` or empty where no name tells more.
    takes: the subject ends in the gripper.
    implicit: the object is left out, as in `place it on the mat`.
    result: equal for names that propose one result. The source and the arm are no part of it.
    verb, particle: `switch` and `on` for `switch on the lamp`; empty if the name is no English command.
    """

    name: str
    template: str
    arguments: tuple[str, ...] = ()
    subject: str = ""
    source: str = ""
    destination: str = ""
    preposition: str = ""
    takes: bool = False
    implicit: bool = False
    result: str = ""
    verb: str = ""
    particle: str = ""
    _spans: tuple[_Span, ...] = field(default=(), repr=False, compare=False)
    _siblings: Sequence[Phrase] = field(default=(), repr=False, compare=False)

    def spell(self, *, subject: str = "", source: str = "", destination: str = "") -> str:
        """This name for other arguments, as its writer would have it. A role that it lacks is ignored."""
        given = dict(zip(ROLES, (subject, source, destination), strict=True))
        changed = {
            role: text
            for role, text in given.items()
            if text and self._key(role) and key_of(text) != self._key(role)
        }
        wanted = [key_of(changed.get(role, getattr(self, role))) for role in ROLES]
        for other in (self, *self._siblings):
            if other.template == self.template and [other._key(role) for role in ROLES] == wanted:
                return other.name
        name = self.name
        for span in reversed(self._spans):
            if span.role in changed:
                name = name[: span.lead] + self._written(span, changed[span.role]) + name[span.end :]
        return self._translated(name, changed)

    def _translated(self, name: str, changed: dict[str, str]) -> str:
        """`name` with its half in another language changed too; without that half if no names show how."""
        start, end = grammar.english_half(name)
        other_half = _other_half(self.name)
        if not other_half:
            return name
        for role, text in changed.items():
            kept = [other for other in ROLES if other != role]
            edits = (
                _edit(_other_half(old.name), _other_half(new.name))
                for old, new in product(self._siblings, repeat=2)
                if (old._key(role), new._key(role)) == (self._key(role), key_of(text))
                and old.template == new.template
                and all(old._key(other) == new._key(other) for other in kept)
            )
            old_text, new_text = next(edits, ("", ""))
            if not old_text or other_half.count(old_text) != 1:
                return name[start:end].strip()
            other_half = other_half.replace(old_text, new_text)
        return other_half + name[start:] if start else name[:end] + other_half

    def _key(self, role: str) -> str:
        return key_of(getattr(self, role))

    def _written(self, span: _Span, text: str) -> str:
        """`text` with its preposition and article: as a name of the same verb has them, or as here."""
        for other in sorted(self._siblings, key=lambda other: other.template != self.template):
            if other.verb == self.verb and other._key(span.role) == key_of(text):
                return next(other.name[at.lead : at.end] for at in other._spans if at.role == span.role)
        lead = self.name[span.lead : span.start]
        if (words := split_words(lead)) and words[-1].key in ("a", "an"):
            vowel = text[0].lower() in "aeiou"
            lead = lead[: words[-1].start + 1] + "n" * vowel + lead[words[-1].end :]
        return lead + restyled(text, self.name, self.name[span.start : span.end])


def parse_names(names: Sequence[str]) -> list[Phrase]:
    """A phrase for each name. Give all of a dataset's names at once: each helps to read the others."""
    commands = {name: grammar.read_command(name) for name in names}
    english = {name: command for name, command in commands.items() if _is_english(command)}
    nouns = {_keys(slot.words) for command in english.values() for slot in command.slots.values()}
    english |= {name: command for name, command in commands.items() if _noun(command, "subject") in nouns}
    _find_left_out_objects(list(english.values()))
    commands |= _read_by_differences([name for name in commands if name not in english])

    spellings: dict[str, str] = {}
    prepositions = defaultdict(set)
    for role in ROLES:
        for name, command in commands.items():
            if slot := command.slots.get(role):
                text = name[slot.words[0].start : slot.words[-1].end]
                spellings.setdefault(key_of(text), text.replace("(", " "))
    for command in commands.values():
        if command.preposition in ("in", "on"):
            prepositions[_noun(command, "destination")].add(command.preposition)
    for command in commands.values():
        if command.preposition == "to" and len(usual := prepositions[_noun(command, "destination")]) == 1:
            (command.preposition,) = usual
    holds = any(_is_implicit(command) and "destination" in command.slots for command in commands.values())
    siblings: list[Phrase] = []
    siblings += [_phrase(name, command, spellings, holds, siblings) for name, command in commands.items()]
    by_name = {phrase.name: phrase for phrase in siblings}
    return [by_name[name] for name in names]


def _other_half(name: str) -> str:
    start, end = grammar.english_half(name)
    return name[:start] or name[end:]


def _edit(old: str, new: str) -> tuple[str, str]:
    """What is left of both without the start and the end that they share."""
    while old and old[:1] == new[:1]:
        old, new = old[1:], new[1:]
    while old and old[-1:] == new[-1:]:
        old, new = old[:-1], new[:-1]
    return old, new


def _keys(words: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.key for word in words)


def _noun(command: Command, role: str) -> tuple[str, ...]:
    return _keys(command.slots[role].words) if role in command.slots else ()


def _is_english(command: Command) -> bool:
    marks = {"the", "it", "to", "on", "off", "into", "onto", "from"}
    return command.verb in grammar.VERBS or not marks.isdisjoint(_keys(command.words))


def _is_implicit(command: Command) -> bool:
    return "subject" not in command.slots and (command.pronoun or command.verb in grammar.RELEASES)


def _find_left_out_objects(commands: list[Command]) -> None:
    """Beside `pick_cube`, `place_tray` names a destination, since nothing ever picks the tray up."""
    taken = {_noun(one, "subject") for one in commands if one.verb in grammar.GRASPS | grammar.FETCHES}
    for command in commands:
        bare = (
            command.verb in grammar.RELEASES and list(command.slots) == ["subject"] and not command.particle
        )
        if taken and bare and not command.slots["subject"].lead and _noun(command, "subject") not in taken:
            command.slots = {"destination": command.slots["subject"]}


def _read_by_differences(names: list[str]) -> dict[str, Command]:
    """An argument is a run of words, never the first, in which alone two names differ."""
    commands = {name: Command(split_words(name)) for name in names}
    runs: dict[str, set[range]] = defaultdict(set)
    for first, second in combinations(names, 2):
        one, other = _keys(commands[first].words), _keys(commands[second].words)
        if one[:1] == other[:1]:
            edits = [edit for edit in SequenceMatcher(None, one, other).get_opcodes() if edit[0] != "equal"]
            if len(edits) == 1 and edits[0][0] == "replace":
                runs[first].add(range(*edits[0][1:3]))
                runs[second].add(range(*edits[0][3:5]))
    known = {_keys(commands[name].words[run.start : run.stop]) for name in runs for run in runs[name]}
    for name, command in commands.items():
        words = command.words
        # An argument of other names counts here too, though this name's neighbours were never recorded.
        spans = (range(*ends) for ends in combinations(range(1, len(words) + 1), 2))
        found = runs[name] | {run for run in spans if _keys(words[run.start : run.stop]) in known}
        chosen: list[range] = []
        for run in sorted(found, key=lambda run: (run not in runs[name], len(run), run.start)):
            if all(set(run).isdisjoint(other) for other in chosen):
                chosen.append(run)
        chosen.sort(key=lambda run: run.start)
        roles = {1: ROLES[:1], 2: ROLES[::2], 3: ROLES}.get(len(chosen), ())
        if len(chosen) == 1 and chosen[0].start > 3:
            roles = ()  # so late in a sentence, it may as well be a place
        roles += tuple(f"argument {number}" for number in range(len(chosen) - len(roles)))
        command.slots = {
            role: Slot(words[run.start : run.stop]) for role, run in zip(roles, chosen, strict=True)
        }
    return commands


def _phrase(
    name: str, command: Command, spellings: dict[str, str], holds: bool, siblings: list[Phrase]
) -> Phrase:
    slots = dict(sorted(command.slots.items(), key=lambda entry: entry[1].words[0].start))
    spans = tuple(
        _Span(role, (slot.lead or slot.words)[0].start, slot.words[0].start, slot.words[-1].end)
        for role, slot in slots.items()
    )
    texts = {span.role: name[span.start : span.end] for span in spans}
    texts = {role: spellings.get(key_of(text), text) for role, text in texts.items()}
    if "destination" in texts and len(_noun(command, "subject")) > 1:
        # In `put red block on blue`, blue is the blue block.
        whole = f"{key_of(texts['destination'])} {_noun(command, 'subject')[-1]}"
        if command.preposition == "on":
            texts["destination"] = spellings.get(whole, texts["destination"])
    subject, source, destination = (texts.get(role, "") for role in ROLES)
    grasps = command.verb in grammar.GRASPS or (holds and command.verb in grammar.FETCHES)
    takes = grasps and bool(subject) and not destination and (holds or command.particle != "off")
    return Phrase(
        name=name,
        template=_template(command) if slots else name,
        arguments=tuple(texts.values()),
        subject=subject,
        source=source,
        destination=destination,
        preposition=command.preposition,
        takes=takes,
        implicit=_is_implicit(command),
        result=_result(command, subject, destination, takes) or name,
        verb=command.verb,
        particle=command.particle,
        _spans=spans,
        _siblings=siblings,
    )


def _template(command: Command) -> str:
    firsts = {slot.words[0] for slot in command.slots.values()}
    inside = {word for slot in command.slots.values() for word in slot.words}
    inside |= {word for slot in command.slots.values() for word in slot.lead if word.key in grammar.ARTICLES}
    kept = (word for word in command.words if word in firsts or word not in inside)
    return " ".join(BLANK if word in firsts else word.key for word in kept)


def _result(command: Command, subject: str, destination: str, takes: bool) -> str:
    if takes:
        return f"hold {key_of(subject)}"
    if destination and command.verb:
        verb = "put" if command.verb in grammar.MOVES | grammar.GRASPS else command.verb
        particle = "" if command.particle in ("back", "away", "out", "up") else command.particle
        parts = (verb, particle, key_of(subject), command.preposition, key_of(destination))
    elif subject and (command.verb or command.particle):
        parts = (command.verb, command.particle, key_of(subject), "", "")
    else:
        return " ".join(word.key for word in command.words if word not in command.tool)
    return " ".join(filter(None, parts))
