"""What was found in the pictures as variables, in the dataset's words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cefito_core.domain.names import Phrase
from cefito_core.domain.statements import located, named, state_of
from cefito_core.domain.variables import ABSENT, HAND, Variable
from cefito_core.domain.words import spaced
from cefito_core.learning.perception.fixtures import FoundFixture
from cefito_core.learning.perception.kinds import likely_name
from cefito_core.learning.perception.objects import Found
from cefito_core.learning.perception.places import Layout
from cefito_core.learning.perception.steps import NONE, Steps
from cefito_core.perception.regions import Regions
from cefito_core.perception.scene import Fixture, Kind

_NOVELTY = 0.115  # what new states and days add to the spread of episodes that repeat the same jobs
_NUMBERS = (
    "no",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)


class Namer:
    """Collects `variables`, each under a name of its own."""

    def __init__(self, steps: Steps, shape: Sequence[int]) -> None:
        self._steps, self._shape = steps, shape
        self._prepositions = {phrase.destination: phrase.preposition for phrase in steps.phrases}
        self.variables: list[Variable] = []

    def kinds(self, found: Sequence[Found], layout: Layout, optional: Sequence[Found]) -> tuple[Kind, ...]:
        """optional: the objects that some episodes do without."""
        regions = {place: Regions(regions) for place, regions in layout.places.items()}
        tallies = [
            {
                place: np.array([(table.odds(peaks[:, :2]) > 1).any(axis=1).sum() for peaks in kind.peaks])
                for place, table in regions.items()
            }
            if kind.many or not kind.candidate.name
            else {}
            for kind in found
        ]
        most = int(
            np.max(sum(tally for kind in tallies for tally in kind.values()), initial=1)
        )  # parts at once
        held = (HAND,) * any(phrase.takes for phrase in self._steps.phrases)
        kinds = []
        for kind, tally in zip(found, tallies, strict=True):
            name = kind.candidate.name
            # What names send about may go to any place that they name. Other things keep to where they were.
            places = [p for p in layout.places if not tally or tally[p].any() or (name and p in layout.named)]
            if kind.many:
                sizes = [
                    most if np.quantile(tally[place], 0.99) > 1 or not tally[place].any() else 1
                    for place in places
                ]
                counts = [
                    self._count(kind, *pair) for pair in zip((*places, *held), (*sizes, 1), strict=False)
                ]
                kinds.append(Kind(name=name, places=(*places, *held), reach=kind.reach, counts=tuple(counts)))
            else:
                values = (*places, *(base for base in layout.bases if name and base != name), *held)
                values += (ABSENT,) * any(kind is one for one in optional)
                name = name or self._unused(likely_name(kind.candidate, self._steps), *layout.places)
                kinds.append(
                    Kind(name=name, places=values, reach=kind.reach, variable=self._object(name, values))
                )
        return tuple(kinds)

    def fixture(self, found: FoundFixture, carried: Sequence[str] = ()) -> Fixture:
        """carried: the places of a feature vector's objects, which look to it like fixtures."""
        leading = [self._leading_to(found, look) for look in range(found.shown.max() + 1)]
        subjects = Counter(phrase.subject for phrase in leading if phrase and phrase.subject)
        if not subjects and len(phrases := self._changing(found)) == 1:
            subjects.update(filter(None, [phrases[0].subject]))
        subject = subjects.most_common(1)[0][0] if subjects else self._by_position(found)
        name = self._unused(subject)
        places = [
            phrase.destination or f'where "{phrase.name}" leads' if phrase else f"start of {name}"
            for phrase in leading
        ]
        if len(subjects) == 1 and len(set(places)) == len(places) > 1 and len(set(places) & set(carried)) > 1:
            values = tuple(dict.fromkeys(place for place in (*carried, *places) if place != name))
            number, looks = self._object(name, values), tuple(map(values.index, places))
        else:
            said = [
                state_of(phrase, subject) if phrase else self._unnamed_look(name, look, leading)
                for look, phrase in enumerate(leading)
            ]
            if name != subject:  # a drawer may be both open and locked
                name = self._unused(f"{subject} ({' or '.join(value for value, _ in said)})")
            number, looks = self._add(name, "fixture", *zip(*said, strict=True)), tuple(range(len(said)))
        cells = tuple(np.flatnonzero(found.cells).tolist())
        spread = round(float(np.hypot(found.spread, _NOVELTY)), 3)
        return Fixture(variable=number, values=looks, spread=spread, cells=cells)

    def unreadable(self, name: str, why: str) -> None:
        """Something that skills change and pictures do not show. Left out, goals would be blind to it."""
        name = self._unused(name)
        statements = (f"{named(name)} is as it was", f"{named(name)} has changed")
        self._add(name, "fixture", ("as it was", "changed"), statements, blind=why)

    def _object(self, name: str, places: Sequence[str]) -> int:
        return self._add(name, "object", places, [f"{named(name)} is {self._at(place)}" for place in places])

    def _count(self, kind: Found, place: str, most: int) -> int:
        one = spaced(kind.candidate.name) or "part"
        several = one + ("es" if one.endswith(("s", "x", "ch", "sh")) else "s")
        words = [*_NUMBERS, *map(str, range(len(_NUMBERS), most + 1))]
        statements = [
            f"{words[n]} {f'{one} is' if n == 1 else f'{several} are'} {self._at(place)}"
            for n in range(most + 1)
        ]
        values = [str(n) for n in range(most + 1)]
        return self._add(
            self._unused(f"{several} {self._at(place)}"), "count", values, statements, place=place
        )

    def _at(self, place: str) -> str:
        """`in the tray`."""
        if place == ABSENT or place.startswith('where "'):
            return place
        return located("it", self._prepositions.get(place, ""), place).partition(" is ")[2]

    def _add(
        self, name: str, kind: str, values: Sequence[str], statements: Sequence[str], **rest: str
    ) -> int:
        fields = {
            "name": name,
            "kind": kind,
            "values": _distinct(values),
            "statements": _distinct(statements),
        }
        self.variables.append(Variable.model_validate(fields | rest))
        return len(self.variables) - 1

    def _unused(self, name: str, *taken: str) -> str:
        return _distinct([*taken, *(variable.name for variable in self.variables), name])[-1]

    def _changing(self, found: FoundFixture) -> list[Phrase]:
        steps = self._steps
        changed = (found.shown[steps.before] != found.shown[steps.after])[~steps.failed]
        skills = steps.skill[~steps.failed]
        return [
            steps.phrases[skill]
            for skill in np.flatnonzero(np.bincount(skills, changed) > np.bincount(skills) / 2)
        ]

    def _leading_to(self, found: FoundFixture, look: int) -> Phrase | None:
        """The commonest skill that mostly brings the look about."""
        steps, best, most = self._steps, None, 0
        for skill in sorted(found.skills):
            own = steps.of_skills([skill]) & (found.shown[steps.after] != NONE)
            ends = found.shown[steps.after[own]] == look
            if found.sets and ends.sum() > max(most, 0.6 * len(ends)):
                best, most = steps.phrases[skill], ends.sum()
        return best

    def _unnamed_look(self, name: str, look: int, leading: Sequence[Phrase | None]) -> tuple[str, str]:
        if len(leading) == 2 and (other := leading[1 - look]):
            value, statement = state_of(other, name)
            return f"not {value}", statement.replace(" is ", " is not ", 1)
        return f"state {look + 1}", f"{named(name)} is in state {look + 1}"

    def _by_position(self, found: FoundFixture) -> str:
        rows, columns = np.nonzero(found.cells.reshape(self._shape))
        if self._shape[0] == 1:
            return f"feature {columns[0]}"
        across, down = (columns.mean() + 0.5) / self._shape[1], (rows.mean() + 0.5) / self._shape[0]
        return f"fixture {across:.0%} across and {down:.0%} down"


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """A name that came before gets a number."""
    unique: list[str] = []
    for name in names:
        offers = (f"{name} {number}" if number > 1 else name for number in range(1, len(names) + 2))
        unique.append(next(offer for offer in offers if offer not in unique))
    return tuple(unique)
