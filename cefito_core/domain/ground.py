"""The ground form of a schema: the things in the scene, their facts, and what each action needs and does.

Exactly one fact of each thing holds at a time, so a state is one fact number for each thing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

State = tuple[int, ...]
UNTRIED = "it was never demonstrated. Record it, or put `any_arguments: true` into skills.yaml"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Fact(_Frozen):
    """One value of one thing. Facts are numbered through the things in order.

    name: its statement, such as `the red vial is in the tray`. value: such as `tray`.
    subject: the word by which a goal may be limited to it, such as `red vial`; may be empty.
    """

    name: str
    thing: int = Field(ge=0)
    value: str = ""
    subject: str = ""


class Thing(_Frozen):
    """A part of the scene with several facts, of which exactly one holds, such as where the red vial is.

    name: in the dataset's words, such as `red vial`.
    reliability: the probability that a clear reading of it is right.
    blind: why it cannot be read, or empty. A request that depends on a blind thing is refused.
    """

    name: str
    kind: Literal["object", "fixture", "count"] = "fixture"
    reliability: float = Field(default=1.0, ge=0, le=1)
    blind: str = ""


class Rule(_Frozen):
    """A precondition: the skill cannot start while all of `facts` hold.

    expected: how many demonstrations would have started so by chance. seen: how many did.
    certainty: the probability that the rule is real. declared: the user gave it.
    detour: for a doubt, how many more steps a plan should take to avoid it, beyond what its certainty asks.
    """

    facts: tuple[int, ...] = Field(min_length=1)
    expected: float = 0.0
    seen: int = 0
    certainty: float = Field(default=1.0, ge=0, le=1)
    declared: bool = False
    detour: float = Field(default=0.0, ge=0)


class Skill(_Frozen):
    """A ground action. Several may share a name, such as `place it on the mat` for each object that may be
    held; at most one of them can start in a state.

    template, arguments: `move _ vial to _` and (`red`, `tray`); the name and () without arguments.
    result: the fact that it always brings about, which is also in `sets`; None for a toggle.
    sets: facts that hold afterwards, each in place of its thing's other facts.
    turns: (from, to) for facts of one thing: where `from` held before, `to` holds afterwards.
    rules: where it never starts. doubts: rules too uncertain to forbid it; they lower confidence.
    reliability: the probability that its effects are as listed.
    fault: why it is never planned, such as being seen too seldom; empty for a usable skill.
    irreversible: the user declared that it cannot be undone.
    demonstrated: false for a pairing whose name no step had. Without `any_arguments` its fault is `UNTRIED`.
    """

    name: str
    template: str
    arguments: tuple[str, ...] = ()
    examples: int = 0
    result: int | None = None
    sets: tuple[int, ...] = ()
    turns: tuple[tuple[int, int], ...] = ()
    rules: tuple[Rule, ...] = ()
    doubts: tuple[Rule, ...] = ()
    reliability: float = Field(default=1.0, ge=0, le=1)
    fault: str = ""
    cost: float = Field(default=1.0, gt=0)
    irreversible: bool = False
    demonstrated: bool = True


class Domain(_Frozen):
    """goals: for each task, the facts that its episodes brought about."""

    things: tuple[Thing, ...]
    facts: tuple[Fact, ...]
    skills: tuple[Skill, ...]
    goals: dict[str, tuple[int, ...]] = {}

    def facts_of(self, thing: int) -> list[int]:
        return [number for number, fact in enumerate(self.facts) if fact.thing == thing]

    def holds(self, state: State, facts: Sequence[int]) -> bool:
        """Whether all of `facts` hold."""
        return all(state[self.facts[fact].thing] == fact for fact in facts)

    def can_start(self, state: State, skill: Skill) -> bool:
        return not skill.fault and not any(self.holds(state, rule.facts) for rule in skill.rules)

    def predict(self, state: State, skill: Skill) -> State:
        """The predictor: the state after `skill`, whether or not it can start."""
        turns = dict(skill.turns)
        after = [turns.get(fact, fact) for fact in state]
        for fact in skill.sets:
            after[self.facts[fact].thing] = fact
        return tuple(after)
