"""What a `facts` bundle knows: variables, and operators with parameters, each part with its evidence.

Training writes a schema, `amend` edits it, `ground` turns it into search's tables and PDDL prints it.
"""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from cefito_core.domain.variables import ABSENT, Variable

Term = int | str  # the number of one of the operator's parameters, or a name
Assignment = tuple[str, str]  # a variable and one of its values


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Evidence(_Frozen):
    """declared: by the user, not learned. examples: the steps that bear it out; `lines` has the first few.

    seen: the steps that went against it. expected: how many would have by chance.
    failed: the lines of the failed steps that it explains. certainty: the probability that it is real.
    """

    declared: bool = False
    examples: int = 0
    lines: tuple[int, ...] = ()
    failed: tuple[int, ...] = ()
    seen: int = 0
    expected: float = 0.0
    certainty: float = Field(default=1.0, ge=0, le=1)


class Atom(_Frozen):
    """A predicate with its arguments.

    `is`: the variable `subject` has one of `values`, or with `negated` none of them.
    `equals`: the parameter `subject` is one of `values`.
    `holds`: `count` parts or more lie in or on `subject`, beside an object that the operator moves.
    """

    predicate: Literal["is", "equals", "holds"] = "is"
    subject: Term
    values: tuple[Term, ...] = ()
    negated: bool = False
    count: int = Field(default=1, ge=1)


class Precondition(_Frozen):
    """The operator cannot start while all of `never` hold.

    doubt: too uncertain to forbid it. Plans avoid the situation, and lose confidence if they cannot.
    detour: for a doubt, how many more steps that is worth.
    text: the precondition in plain words. question: what to ask the user, if the data leaves it open.
    lifted: the user declared it a habit for one skill, which makes it a slight doubt for the others.
    """

    never: tuple[Atom, ...] = Field(min_length=1)
    evidence: Evidence = Evidence()
    doubt: bool = False
    detour: float = Field(default=0.0, ge=0)
    text: str = ""
    question: str = ""
    lifted: bool = False


class Effect(_Frozen):
    """`variable` gets `value`. Without one it `turns` from the first value of a pair to the second."""

    variable: Term
    value: Term | None = None
    turns: tuple[tuple[str, str], ...] = ()
    evidence: Evidence = Evidence()


class Parameter(_Frozen):
    """role: the object that moves, where it comes from, or where it goes. type: one of the schema's."""

    role: Literal["object", "source", "destination"]
    type: str


class Action(_Frozen):
    """An operator with a value for each parameter, under the name that the robot knows it by.

    words: the arguments as the name has them, one for each slot of the template.
    demonstrated: some step had this name. examples: how many bear out its effects.
    fault: why it is never planned, or empty. reliability: the probability that its effects are as listed.
    preconditions: for this action alone, beside the operator's.
    regardless_of: facts that bar it only by habit, as the user declared.
    """

    name: str
    arguments: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    demonstrated: bool = True
    examples: int = 0
    fault: str = ""
    reliability: float = Field(default=1.0, ge=0, le=1)
    cost: float = Field(default=1.0, gt=0)
    irreversible: bool = False
    preconditions: tuple[Precondition, ...] = ()
    regardless_of: tuple[Assignment, ...] = ()


class Operator(_Frozen):
    """template: such as `put _ in _`. result: the number of the effect that its skills are wanted for."""

    template: str
    parameters: tuple[Parameter, ...] = ()
    preconditions: tuple[Precondition, ...] = ()
    effects: tuple[Effect, ...] = ()
    result: int | None = None
    actions: tuple[Action, ...] = Field(min_length=1)


class Suspect(_Frozen):
    """A step whose pictures do not fit its label. `line` is its line in steps.csv.

    looks_like: the skill that the pictures show instead; empty where none fits.
    """

    line: int
    episode: str
    label: str
    looks_like: str = ""


class Schema(_Frozen):
    """types: the objects or places of each. goals: for each task, what its episodes brought about.

    starts: for each skill, one text for each step that bears it out: its line, then for each variable the
        number of its value before the step, or -1. Declarations are checked against them.
    suspects: the steps that were not learned from.
    """

    variables: tuple[Variable, ...]
    types: dict[str, tuple[str, ...]] = {}
    operators: tuple[Operator, ...]
    goals: dict[str, tuple[Assignment, ...]] = {}
    any_arguments: bool = False
    starts: dict[str, tuple[str, ...]] = {}
    suspects: tuple[Suspect, ...] = ()

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables if variable.kind == "object")

    @property
    def places(self) -> tuple[str, ...]:
        """Where objects and counted parts can lie, but for other objects."""
        values = [value for one in self.variables if one.kind == "object" for value in one.values]
        values += [variable.place for variable in self.variables if variable.place]
        return tuple(value for value in dict.fromkeys(values) if value not in (*self.objects, ABSENT))

    @property
    def actions(self) -> list[tuple[Operator, Action]]:
        """In the order of the ground form's skills."""
        return [(operator, action) for operator in self.operators for action in operator.actions]
