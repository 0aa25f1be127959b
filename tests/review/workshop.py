"""A hand-made bundle with its dataset, whose pictures code their state. Two names are HTML."""

import csv
import itertools

from PIL import Image

from cefito_core.bundle.folder import seal
from cefito_core.domain.schema import (
    Action,
    Atom,
    Effect,
    Evidence,
    Operator,
    Parameter,
    Precondition,
    Schema,
    Suspect,
)
from tests.planning.facts.believed import Cell, fixture, located, never, setting

NUT = "<b>nut</b>"
JAMMED = "close door <img src=x onerror=document.title=1>"
DOOR = "You always opened the door before moving a part. Must it be open?"
VALVE = "You always closed the valve before opening the door. Must it be closed?"
JIG = "Does the jig hold only one <i>part</i>?"
NOTES = "# Measured on the line\ncosts:\n    open door: 2   # it is slow\n"

# From line 2 on. The door was not open for the step on line 9, and line 11 closes the valve.
JOBS = {
    "monday": ["open door", "move bolt to jig", "move bolt to table", JAMMED, "open valve", "close valve"],
    "tuesday": ["open valve", f"move {NUT} to jig", f"move {NUT} to table", "open valve"],
}
SUSPECT = Suspect(line=11, episode="tuesday", label="open valve", looks_like="close valve")


def _asked(atom, text, question, lines, certainty, doubt=False):
    evidence = Evidence(examples=len(lines), lines=lines, certainty=certainty)
    return Precondition(never=(atom,), evidence=evidence, text=text, question=question, doubt=doubt)


def _schema(**fields):
    parts, places = ("bolt", NUT), ("table", "jig")
    one_fits = _asked(
        Atom(predicate="holds", subject="jig"), "Only one fits in the jig.", JIG, (3,), 0.1, True
    )
    move = Operator(
        template="move _ to _",
        parameters=(Parameter(role="object", type="part"), Parameter(role="destination", type="place")),
        preconditions=(
            never((0, 1)).model_copy(update={"text": "The object must not be there already."}),
            _asked(Atom(subject="door", values=("closed",)), "The door must be open.", DOOR, (3, 4), 0.7),
            one_fits.model_copy(
                update={"never": (Atom(predicate="equals", subject=1, values=("jig",)), *one_fits.never)}
            ),
        ),
        effects=(Effect(variable=0, value=1),),
        result=0,
        actions=tuple(
            Action(name=f"move {part} to {place}", arguments=(part, place), words=(part, place), examples=9)
            for part, place in itertools.product(parts, places)
        ),
    )
    closed = _asked(Atom(subject="valve", values=("open",)), "The valve must be closed.", VALVE, (2,), 0.7)
    operators = (
        move,
        setting("open door", "door", "open", closed),
        setting(JAMMED, "door", "closed"),
        setting("open valve", "valve", "open"),
        setting("close valve", "valve", "closed"),
    )
    variables = [located(part, places) for part in parts]
    variables += [fixture(name, "closed", "open") for name in ("door", "valve")]
    types = {"part": parts, "place": places}
    return Schema(variables=tuple(variables), operators=operators, types=types, **fields)


class Workshop:
    def __init__(self, folder):
        self.bundle, self.data = folder / "bundle", folder / "data"
        self.table, self.skills = self.data / "steps.csv", self.data / "skills.yaml"
        self.bundle.mkdir()
        self.data.mkdir()
        self.cell = Cell(_schema())
        self.cell = Cell(_schema(starts=self._record(), suspects=(SUSPECT,)))
        seal(self.bundle, self.cell.manifest)
        self.skills.write_text(NOTES)

    def picture(self, name, state=None, **values):
        Image.fromarray(self.cell.picture(state, **values)).save(self.data / f"{name}.png")
        return self.data / f"{name}.png"

    def _record(self):
        rows, starts, variables = [["episode", "action", "before", "after"]], {}, self.cell.schema.variables
        for episode, skills in JOBS.items():
            state = self.cell.state()
            for number, skill in enumerate(skills):
                before, line = self.picture(f"{episode}{number}", state), len(rows) + 1
                if line != SUSPECT.line:
                    values = " ".join(str(one.values.index(state[one.name])) for one in variables)
                    starts.setdefault(skill, []).append(f"{line} {values}")
                done = SUSPECT.looks_like if line == SUSPECT.line else skill
                result = next(one.result for one in self.cell.domain.skills if one.name == done)
                fact = self.cell.domain.facts[result]
                state = state | {variables[fact.thing].name: fact.value}
                rows.append([episode, skill, before.name, self.picture(f"{episode}{number + 1}", state).name])
        with self.table.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
        return starts
