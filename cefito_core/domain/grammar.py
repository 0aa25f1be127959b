"""A shallow grammar of English commands: a verb, what it acts on, from where, and to where."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise

from cefito_core.domain.words import Word, split_words


def among(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = among("the a an one another")
GRASPS = among("pick pickup grasp grab grip take unstack")
# These leave the object in the gripper only in a cell in which another skill puts it down.
FETCHES = among("lift get fetch remove retrieve collect hold")
RELEASES = among("put putdown place drop release lay deposit stack insert")
MOVES = RELEASES | among("move set bring carry transfer return store stow load unload pack push slide shove")
SETS = among("set turn switch rotate dial adjust toggle flip power")
# What a verb leaves its subject as.
OUTCOMES = {
    "open": "open", "close": "closed", "shut": "closed", "lock": "locked", "unlock": "unlocked",
    "start": "running", "stop": "stopped", "fill": "full", "empty": "empty", "free": "free",
    "raise": "up", "lower": "down", "enable": "on", "disable": "off", "activate": "on", "deactivate": "off",
    "clamp": "clamped", "unclamp": "unclamped", "cover": "covered", "uncover": "uncovered",
}  # fmt: skip
VERBS = GRASPS | MOVES | SETS | frozenset(OUTCOMES) | among("press pull lift remove hang pour wipe go")
STATES = among("on off open closed shut up down")
# These move nothing, so in `open the lid on the left bin` all that follows is the subject.
_IN_PLACE = among("open close shut lock unlock start stop press enable disable activate deactivate")
_PARTICLES = STATES | among("in out away back over clockwise counterclockwise anticlockwise")
_SIDES = among("left right forward forwards backward backwards")
_PRONOUNS = among("it them this that everything")
_FROM = ("out of", "off of", "away from", "from", "off")
_TO = {
    "on top of": "on", "on to": "on", "in to": "in", "inside of": "in", "onto": "on", "upon": "on",
    "into": "in", "inside": "in", "in front of": "in front of", "next to": "next to", "close to": "close to",
    **{word: word for word in among("on in to at under behind beside near above below")},
}  # fmt: skip
_LANDMARKS = ("next to", "close to", "in front of")
_TOOL = re.compile(r"\b(?:using|with|by) (?:\S+ ){0,3}?(?:gripper|hand|arm)s?\b")
_CALL = re.compile(r"\s*[\w .-]+\((.*)\)[\s;.]*")


@dataclass
class Slot:
    """An argument's words, and the preposition and article that lead up to them."""

    words: list[Word]
    lead: list[Word] = field(default_factory=list)


@dataclass
class Command:
    """`slots` has the keys `subject`, `source` and `destination`, as far as the name gives them."""

    words: list[Word]
    verb: str = ""
    particle: str = ""
    preposition: str = ""
    pronoun: bool = False
    slots: dict[str, Slot] = field(default_factory=dict)
    tool: list[Word] = field(default_factory=list)


def english_half(name: str) -> tuple[int, int]:
    """Where the English starts and ends in a name in two languages; for any other, the whole name."""
    if joint := re.search(r"[@|]| / ", name):
        halves = [(0, joint.start()), (joint.end(), len(name))]
        keys = [[word.key for word in split_words(name[start:end])] for start, end in halves]
        english = [len(half) > 1 and (half[0] in VERBS or "the" in half) for half in keys]
        if sum(english) == 1 and all(len(half) > 1 for half in keys):
            return halves[english.index(True)]
    return 0, len(name)


def read_command(name: str) -> Command:
    """What `name` says if it is an English command. The caller judges whether it is one."""
    start, end = english_half(name)
    words = _with_implied_prepositions(
        name, [word for word in split_words(name) if start <= word.start < end]
    )
    command = Command(words)
    text = " ".join(word.key for word in words)
    if tool := _TOOL.search(text):
        command.tool = words[text[: tool.start()].count(" ") : text[: tool.end()].count(" ") + 1]
    words = [word for word in words if word not in command.tool and word.key != "please"]
    if len(words) > 1 and words[0].key not in VERBS | FETCHES and words[-1].key in {*STATES, *OUTCOMES}:
        last = words[-1].key  # the noun comes first: `lamp on`, `lid_open`
        command.verb, command.particle = (last, "") if last in OUTCOMES else ("", last)
        command.slots["subject"] = _slot([], words[:-1])
        return command
    for number, clause in enumerate(_clauses(words)):
        if number and not (command.verb in GRASPS | FETCHES and _continues(clause, command)):
            return Command(command.words, tool=command.tool)  # two deeds in one name
        _read_clause(clause, command)
    return command


def _with_implied_prepositions(name: str, words: list[Word]) -> list[Word]:
    """A call's words as a sentence's: `move(cup, sink, shelf)` is `move cup from sink to shelf`."""
    call = _CALL.fullmatch(name)
    if not call or not words or words[0].start >= call.start(1):
        return words
    head = [word for word in words if word.start < call.start(1)]
    cuts = [call.start(1), *(at for at in range(*call.span(1)) if name[at] == ","), call.end(1)]
    arguments = [
        [word for word in words if max(start, name.rfind("=", start, end)) <= word.start < end]
        for start, end in pairwise(cuts)
    ]
    link = "from" if head[0].key in GRASPS and not any(word.key in MOVES for word in head) else "to"
    if len(arguments) > 1 and len(head) > 1 and head[-1].key in _TO:
        link = head.pop().key
    links = {2: ["", link], 3: ["", "from", link]}.get(len(arguments), [""] * len(arguments))
    head = head[:1] + [word for word in head[1:] if word.key not in ("object", "obj", "item")]
    if len(arguments) == 1 and head[-1].key not in {*_TO, *_PARTICLES}:
        places = ("place", "put", "stack") if len(head) == 1 else MOVES | SETS
        links = ["to" if head[0].key in places else ""]
    for link, argument in zip(links, arguments, strict=True):
        if link and argument:
            head.append(Word(link, argument[0].start, argument[0].start))
        head += argument
    return head


def _clauses(words: list[Word]) -> list[list[Word]]:
    """`and` starts a clause only before a verb: `the salt and pepper` is one noun phrase."""
    clauses: list[list[Word]] = [[]]
    for at, word in enumerate(words):
        after = [other.key for other in words[at + 1 : at + 3]] + ["", ""]
        if word.key in ("and", "then") and (after[0] in VERBS | {"then"} or after[1] in _PRONOUNS):
            clauses.append([])
        else:
            clauses[-1].append(word)
    return [clause for clause in clauses if clause]


def _continues(clause: list[Word], command: Command) -> bool:
    """Whether this clause is about the object that the first one picked up."""
    if "subject" not in command.slots or len(clause) < 2:
        return True
    named = [word.key for word in clause[1:] if word.key not in ARTICLES]
    subject = [word.key for word in command.slots["subject"].words]
    return clause[1].key in {*_PRONOUNS, *_TO, *_PARTICLES} or named[: len(subject)] == subject


def _read_clause(clause: list[Word], command: Command) -> None:
    command.verb, command.particle, rest = clause[0].key, "", clause[1:]
    if len(rest) > 1 and rest[0].key in _PARTICLES:
        places = command.verb in MOVES - SETS or (command.verb, rest[0].key) == ("set", "in")
        if not (places and _preposition_at(rest, 0)):
            command.particle, rest = rest[0].key, rest[1:]
    in_place = command.verb in _IN_PLACE or (command.verb in SETS and command.particle in ("on", "off"))
    runs = [([], rest)] if in_place else _split_at_prepositions(rest)
    noun = runs[0][1]
    if len(noun) > 1 and noun[-2].key not in ARTICLES - {"a"} and noun[-1].key in _PARTICLES:
        command.particle, noun = noun[-1].key, noun[:-1]
    elif len(noun) > 1 and len(runs) == 1 and noun[-1].key in _SIDES and command.verb in MOVES | SETS:
        command.slots["destination"], command.preposition, noun = Slot(noun[-1:]), "to", noun[:-1]
    if len(noun) == 1 and noun[0].key in _PARTICLES:
        command.particle = noun[0].key
    elif len(noun) == 1 and noun[0].key in _PRONOUNS:
        command.pronoun = True
    elif noun:
        command.slots.setdefault("subject", _slot([], noun))
    for lead, noun in runs[1:]:
        link = " ".join(word.key for word in lead)
        arrives = link in ("to", "into", "onto") or "source" in command.slots
        if link in _FROM or (command.verb in GRASPS | FETCHES and not arrives):
            command.slots["source"] = _slot(lead, noun)
        else:
            command.slots["destination"], command.preposition = _slot(lead, noun), _TO[link]


def _preposition_at(words: list[Word], at: int) -> str:
    """The longest preposition that starts here and has a noun after it."""
    keys = [word.key for word in words[at:-1]]
    return next((link for size in (3, 2, 1) if (link := " ".join(keys[:size])) in (*_FROM, *_TO)), "")


def _split_at_prepositions(words: list[Word]) -> list[tuple[list[Word], list[Word]]]:
    """The object, then each preposition with its noun phrase. A landmark stays with its noun."""
    runs: list[tuple[list[Word], list[Word]]] = [([], [])]
    at = 0
    while at < len(words):
        link = _preposition_at(words, at)
        size = len(link.split()) or 1
        lead, noun = runs[-1]
        current = " ".join(word.key for word in lead)
        awaits_noun = bool(lead and not noun) or [word.key for word in noun] == ["the"]
        if current in _FROM:
            starts = link in _TO and link not in _LANDMARKS
            starts &= link in ("to", "into", "onto") or all(word.key != "to" for word in words[at + size :])
        else:
            starts = link in _FROM if current else bool(link)
        if starts and not awaits_noun:
            runs.append((words[at : at + size], []))
        else:
            noun += words[at : at + size]
        at += size
    return runs


def _slot(lead: list[Word], noun: list[Word]) -> Slot:
    if len(noun) > 1 and noun[0].key in ARTICLES:
        return Slot(noun[1:], [*lead, noun[0]])
    return Slot(noun, lead)
