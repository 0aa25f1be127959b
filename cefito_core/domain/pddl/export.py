"""What the writers of actions share, and what they hand to `files`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from cefito_core.domain.grounding import Grounder
from cefito_core.domain.pddl.names import Names
from cefito_core.domain.schema import Action, Effect, Operator, Precondition, Schema

_GRAVE = 0.05  # the certainty from which a doubt that plans go out of their way for is a precondition


@dataclass
class Written:
    """One PDDL action. parameters: with their types. can: the predicate of the arguments that may be planned.

    steps: for each list of arguments, the numbers of the ground skills that it stands for.
    """

    name: str
    title: str
    parameters: dict[str, str]
    conditions: list[str]
    effects: list[str]
    can: str = ""
    steps: dict[tuple[str, ...], list[int]] = field(default_factory=dict)


class Export:
    """certain: the certainty from which any doubt is a precondition, since PDDL has no confidence."""

    def __init__(self, schema: Schema, certain: float) -> None:
        self.schema, self.actions, self._certain = schema, schema.actions, certain
        self.names, self.grounder = Names(schema), Grounder(schema)
        self.variables = {variable.name: variable for variable in schema.variables}

    def binding(self, operator: Operator, action: Action) -> list[Precondition]:
        return [
            one
            for one in (*operator.preconditions, *action.preconditions)
            if not one.lifted
            if not one.doubt
            or one.evidence.certainty >= (min(_GRAVE, self._certain) if one.detour else self._certain)
        ]

    @staticmethod
    def effects(operator: Operator) -> list[Effect]:
        """A value that is set overrides a turn of the same variable."""
        fixed = {effect.variable for effect in operator.effects if effect.value is not None}
        return [one for one in operator.effects if one.value is not None or one.variable not in fixed]

    def offered(self, number: int) -> bool:
        """Whether the ground skill is written at all."""
        return self.actions[number][1].demonstrated or self.schema.any_arguments

    def write(
        self, title: str, parameters: dict[str, str], conditions: Sequence[str], effects: Sequence[str]
    ) -> Written:
        name = self.names.claim(title, "skill")
        can = self.names.claim(f"can {name}", "can")
        return Written(
            name, title, parameters, list(dict.fromkeys(conditions)), list(dict.fromkeys(effects)), can
        )
