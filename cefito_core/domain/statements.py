"""Facts as sentences that a newcomer reads: `the bread is in the source bin`, not `place it in the bin`."""

from __future__ import annotations

import re

from PIL import ImageColor

from cefito_core.domain import grammar
from cefito_core.domain.names import Phrase
from cefito_core.domain.words import spaced

_SURFACES = grammar.among(
    "table mat shelf plate counter floor pallet conveyor belt scale stove hook spot pad left right"
)
_CONTAINERS = grammar.among(
    "bin box tray drawer crate rack basket bowl cup sink fridge cabinet chuck slot holder gripper"
)


def named(noun: str) -> str:
    """`the red cube` for `red_cube`. Labels such as `spot 2`, `A` and `red` take no article."""
    noun = spaced(noun)
    label = re.search(r"(?:^| )(?:\w|\S*\d\S*)$", noun) or noun.lower() in ImageColor.colormap
    return noun if label or not noun.isascii() or noun.lower().startswith("the ") else f"the {noun}"


def located(subject: str, preposition: str, place: str) -> str:
    """`the bread is in the source bin`. With `to` or no preposition, the kind of place decides."""
    if preposition in ("", "to"):
        kind = spaced(place).lower().rpartition(" ")[2]
        preposition = "on" if kind in _SURFACES else "in" if kind in _CONTAINERS else "at"
    return f"{named(subject)} is {preposition} {named(place)}"


def state_of(phrase: Phrase, subject: str = "") -> tuple[str, str]:
    """A short name for what the skill brings about, and the statement: `open`, `the lid is open`.

    subject: what to call the thing, if not the phrase's own subject.
    """
    subject = subject or phrase.subject
    if not subject:
        return phrase.name, f'things are as "{phrase.name}" leaves them'
    thing = named(subject)
    if phrase.takes:
        return "gripper", located(subject, "in", "gripper")
    if phrase.destination and phrase.verb in grammar.SETS and phrase.preposition in ("to", "at"):
        link = "at" if re.match(r"[-+]?\d", phrase.destination) else "set to"
        return phrase.destination, f"{thing} is {link} {spaced(phrase.destination)}"
    if phrase.destination and phrase.verb in grammar.MOVES | grammar.GRASPS:
        return phrase.destination, located(subject, phrase.preposition, phrase.destination)
    state = grammar.OUTCOMES.get(phrase.verb, "")
    if not state and phrase.particle in grammar.STATES and phrase.verb not in grammar.RELEASES:
        state = grammar.OUTCOMES.get(phrase.particle, phrase.particle)
    if state and not phrase.destination:
        return state, f"{thing} is {state}"
    return phrase.name, f'{thing} is as "{phrase.name}" leaves it'
