"""Applies what the user declares in `skills.yaml` to a schema, without training."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from cefito_core.data.knowledge import KNOWLEDGE_NAME, RELATIONS, Knowledge
from cefito_core.data.names import name_key, suggest
from cefito_core.domain.grounding import Grounder, bind
from cefito_core.domain.schema import Action, Assignment, Atom, Evidence, Operator, Precondition, Schema
from cefito_core.errors import DataError

_LINES_SHOWN = 10


def amend(schema: Schema, knowledge: Knowledge) -> Schema:
    """`schema` with the declarations of `knowledge` in place of any earlier ones.

    Raises `DataError` for a name that means nothing, and for a declaration that recorded steps contradict.
    """
    learned = schema.model_copy(update={"operators": tuple(map(_undeclared, schema.operators))})
    editor = _Editor(learned, knowledge.expanded(action.name for _, action in schema.actions))
    operators = [editor.declare(operator) for operator in learned.operators]
    if editor.contradictions:
        raise DataError("\n".join(dict.fromkeys(editor.contradictions)))
    settled = tuple(map(editor.settle, operators))
    return schema.model_copy(update={"operators": settled, "any_arguments": knowledge.any_arguments})


def results(schema: Schema) -> dict[str, set[Assignment]]:
    """For each skill, the fact that it brings about; none for a toggle, several for `place it on the mat`."""
    found: dict[str, set[Assignment]] = defaultdict(set)
    for operator, action in schema.actions:
        facts = found[action.name]
        if operator.result is not None and (effect := operator.effects[operator.result]).value is not None:
            facts.add((bind(effect.variable, action), bind(effect.value, action)))
    return dict(found)


def _undeclared(operator: Operator) -> Operator:
    blank = {"cost": 1.0, "irreversible": False, "preconditions": (), "regardless_of": ()}
    return operator.model_copy(
        update={
            "preconditions": tuple(one for one in operator.preconditions if not one.evidence.declared),
            "actions": tuple(action.model_copy(update=blank) for action in operator.actions),
        }
    )


class _Editor:
    """contradictions: a sentence for each declaration that the steps go against."""

    def __init__(self, schema: Schema, knowledge: Knowledge) -> None:
        self._schema, self._grounder = schema, Grounder(schema)
        self._variables = {variable.name: variable for variable in schema.variables}
        skills = results(schema)
        self._facts = {
            name_key(statement): {(variable.name, value)}
            for variable in schema.variables
            for value, statement in zip(variable.values, variable.statements, strict=True)
        }
        self._facts |= {name_key(name): facts for name, facts in skills.items()}
        spelled = {name_key(name): name for name in skills}

        def skill(name: str) -> str:
            if name_key(name) not in spelled:
                raise DataError(
                    f"{KNOWLEDGE_NAME} names {name!r}, which is no skill. {suggest(name, skills)}"
                )
            return spelled[name_key(name)]

        self._costs = {skill(name): cost for name, cost in knowledge.costs.items()}
        self._irreversible = set(map(skill, knowledge.irreversible))
        self._declared: dict[tuple[str, str], list[Assignment]] = defaultdict(list)
        for relation in RELATIONS:
            for name, facts in knowledge.entries(relation).items():
                self._declared[relation, skill(name)] += [self._fact(fact, name) for fact in facts]
        self._denied: set[str] = set()
        self._affirmed: set[str] = set()
        self.contradictions: list[str] = []

    def declare(self, operator: Operator) -> Operator:
        """What is declared alike for all of its actions becomes the operator's own."""
        actions = [self._action(operator, action) for action in operator.actions]
        shared = [
            one for one in actions[0].preconditions if all(one in other.preconditions for other in actions)
        ]
        actions = [
            action.model_copy(
                update={"preconditions": tuple(one for one in action.preconditions if one not in shared)}
            )
            for action in actions
        ]
        return operator.model_copy(
            update={"preconditions": (*operator.preconditions, *shared), "actions": tuple(actions)}
        )

    def settle(self, operator: Operator) -> Operator:
        """An answer for one skill stands for all that its question is about. Call it after `declare`."""
        lifted = [
            one.model_copy(update={"lifted": one.question in self._denied}) for one in operator.preconditions
        ]
        affirmed = [
            Precondition(never=one.never, evidence=Evidence(declared=True), text=one.text)
            for one in lifted
            if one.doubt and not one.lifted and one.question in self._affirmed
        ]
        return operator.model_copy(update={"preconditions": (*lifted, *affirmed)})

    def _fact(self, name: str, skill: str) -> Assignment:
        facts = self._facts.get(name_key(name), self._facts.get(name_key(name).removesuffix(".")))
        opening = f"{KNOWLEDGE_NAME} makes {skill!r} depend on {name!r}, which"
        statements = [statement for one in self._schema.variables for statement in one.statements]
        if facts is None:
            known = [*statements, *results(self._schema)]
            raise DataError(f"{opening} is neither a skill nor a fact. {suggest(name, known)}")
        if len(facts) != 1:
            raise DataError(
                f"{opening} has no fixed result. State the fact instead. {suggest(name, statements)}"
            )
        return next(iter(facts))

    def _action(self, operator: Operator, action: Action) -> Action:
        added = [
            self._added(action.name, fact, needed=relation == "needs")
            for relation in ("needs", "not_while")
            for fact in self._declared[relation, action.name]
        ]
        habits = self._declared["regardless_of", action.name]
        waived = [one for fact in habits for one in self._waived(operator, action, fact)]
        action = action.model_copy(
            update={
                "cost": self._costs.get(action.name, 1.0),
                "irreversible": action.name in self._irreversible,
                "preconditions": tuple(added),
                "regardless_of": tuple(dict.fromkeys(waived)),
            }
        )
        lifted = self._grounder.waived(operator, action)
        declared = {facts for one in added for facts in self._grounder.situations(operator, action, one)}
        for one in operator.preconditions if lifted or declared else ():
            situations = set(self._grounder.situations(operator, action, one))
            if situations & declared:
                self._affirmed |= {one.question} - {""}
            if situations & lifted:
                self._denied |= {one.question} - {""}
                if one.evidence.failed:
                    claim = f"{action.name!r} is free of this: {one.text.removesuffix('.')}"
                    self._contradict(claim, "failed without it", one.evidence.failed)
        return action

    def _added(self, skill: str, fact: Assignment, needed: bool) -> Precondition:
        variable = self._variables[fact[0]]
        column, value = self._schema.variables.index(variable) + 1, variable.values.index(fact[1])
        starts = [list(map(int, text.split())) for text in self._schema.starts.get(skill, ())]
        statement = variable.statements[value]
        claim = f"needs that {statement}" if needed else f"cannot start while {statement}"
        if lines := [one[0] for one in starts if one[column] >= 0 and (one[column] == value) != needed]:
            self._contradict(f"{skill!r} {claim}", "ran all the same", lines)
        atom = Atom(subject=fact[0], values=(fact[1],), negated=needed)
        return Precondition(never=(atom,), evidence=Evidence(declared=True), text=f"It {claim}.")

    def _waived(self, operator: Operator, action: Action, fact: Assignment) -> list[Assignment]:
        """A fact that bars the action no longer does. One that it seemed to need frees the whole variable."""
        barring = {
            facts
            for one in operator.preconditions
            for facts in self._grounder.situations(operator, action, one)
        }
        number = self._grounder.fact
        rivals = [(fact[0], value) for value in self._variables[fact[0]].values if value != fact[1]]
        if (number[fact],) in barring:
            return [fact]
        outright = [rival for rival in rivals if (number[rival],) in barring]
        return outright or ([fact] if any(number[fact] in facts for facts in barring) else rivals)

    def _contradict(self, claim: str, outcome: str, lines: Iterable[int]) -> None:
        lines = sorted(lines)
        shown = ", ".join(map(str, lines[:_LINES_SHOWN])) + " and more" * (len(lines) > _LINES_SHOWN)
        self.contradictions.append(
            f"{KNOWLEDGE_NAME} declares that {claim}, but it {outcome} in steps.csv, "
            f"line{'s' * (len(lines) > 1)} {shown}. "
            "Take the declaration back, or correct those steps and train again."
        )
