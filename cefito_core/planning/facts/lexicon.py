"""The names by which a caller speaks of a domain. One skill may stand for several ground actions."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.manifest import Manifest
from cefito_core.domain.ground import UNTRIED, Domain, State
from cefito_core.errors import RequestError, UnknownActionError
from cefito_core.planning.vocabulary import Names, Vocabulary, gist, offer


class Want(NamedTuple):
    """A part of a goal in words. fault: why it has no facts, for a skill that was not learned."""

    text: str
    facts: tuple[int, ...]
    fault: str = ""


class Lexicon:
    """actions: the demonstrated skills, and the further pairings that `any_arguments` allows.

    named: [ground actions], the number of each one's name in `vocabulary`.
    grounds: the ground actions of each name. results: the fact of each name that has one fixed result.
    """

    def __init__(self, manifest: Manifest, domain: Domain) -> None:
        self._domain = domain
        self.grounds: dict[str, list[int]] = {}
        for number, skill in enumerate(domain.skills):
            self.grounds.setdefault(skill.name, []).append(number)
        self.vocabulary = Vocabulary(manifest, self.grounds)
        allowed = [skill.name for skill in domain.skills if not skill.fault]
        self.actions = tuple(dict.fromkeys((*manifest.actions, *allowed)))
        numbers = {name: number for number, name in enumerate(self.vocabulary.names)}
        self.named = np.array([numbers[skill.name] for skill in domain.skills], np.intp)
        self.results: dict[str, int] = {}
        for name, grounds in self.grounds.items():
            result, *others = {domain.skills[number].result for number in grounds}
            if result is not None and not others:
                self.results[name] = result

    def spelled(self, names: Iterable[str] | None) -> list[str]:
        return [self.vocabulary.names[number] for number in self.vocabulary.skills(names)]

    def marked(self, names: Iterable[str]) -> NDArray[np.bool_]:
        """[ground actions]: those of the skills `names`."""
        marks = np.zeros(len(self.vocabulary.names), bool)
        marks[list(self.vocabulary.skills(names))] = True
        return marks[self.named]

    def startable(self, state: State, name: str) -> int | None:
        """The ground action that the skill is in `state`; None if it has several and none can start."""
        grounds, domain = self.grounds[name], self._domain
        if len(grounds) == 1:
            return grounds[0]
        fitting = (
            n for n in grounds if not any(domain.holds(state, r.facts) for r in domain.skills[n].rules)
        )
        return next(fitting, None)

    def follow(self, state: State, names: Iterable[str] | None) -> tuple[int, ...]:
        """The ground actions that the skills are when run in turn from `state`, whether or not they can."""
        spelled, plan = self.spelled(names), []
        if all(len(self.grounds[name]) == 1 for name in spelled):
            return tuple(self.grounds[name][0] for name in spelled)
        for name in spelled:
            number = self.startable(state, name)
            plan.append(self.grounds[name][0] if number is None else number)
            state = self._domain.predict(state, self._domain.skills[plan[-1]])
        return tuple(plan)

    def want(self, text: str) -> Want:
        """A skill's result, a statement, or what a task's episodes brought about; the first that fits."""
        kinds = list(zip(self._wantable, (self._result, self._statement, self._job), strict=True))
        for find in (Names.exactly, Names.find):
            for names, make in kinds:
                if (number := find(names, text)) is not None:
                    return make(number)
        if (fact := self._aliases.get(_singular(text))) is not None:
            return self._statement(fact)
        known = [*self.actions, *(fact.name for fact in self._domain.facts), *self._domain.goals]
        raise UnknownActionError(
            f"The bundle has no action, fact or task {text!r}. {offer(text, list(dict.fromkeys(known)))}"
        )

    def _result(self, number: int) -> Want:
        name = self.vocabulary.names[number]
        if name in self.results:
            return Want(name, (self.results[name],))
        skills = [self._domain.skills[ground] for ground in self.grounds[name]]
        if all(skill.fault not in ("", UNTRIED) for skill in skills):
            return Want(name, (), skills[0].fault)
        facts = [fact for skill in skills for fact in (*skill.sets, *(new for _, new in skill.turns))]
        example = f', or a fact such as "{self._domain.facts[facts[0]].name}"' if facts else ""
        raise RequestError(
            f"{name!r} has no fixed result, so it cannot be wanted. Give a picture of the goal{example}."
        )

    def _statement(self, fact: int) -> Want:
        return Want(self._domain.facts[fact].name, (fact,))

    def _job(self, number: int) -> Want:
        task = self.vocabulary.tasks[number]
        if not self._domain.goals.get(task):
            raise RequestError(
                f"The episodes of task {task!r} have no result in common, so it cannot be wanted. "
                "Want the results of its skills, or give a picture of the goal."
            )
        return Want(task, self._domain.goals[task])

    @functools.cached_property
    def _wantable(self) -> tuple[Names, ...]:
        statements = [fact.name for fact in self._domain.facts]
        return Names(self.vocabulary.names), Names(statements), Names(self.vocabulary.tasks)

    @functools.cached_property
    def _aliases(self) -> dict[str, int]:
        """Other ways to name a fact: `one blank in the infeed`, and `place the cube on the mat` for `it`."""
        facts, things = self._domain.facts, self._domain.things
        counts = {
            text: number
            for number, fact in enumerate(facts)
            if things[fact.thing].kind == "count"
            for text in (fact.name, f"{fact.value} {things[fact.thing].name}")
        }
        spelled_out = {
            f"{before} {things[facts[skill.result].thing].name} {after}": skill.result
            for skill in self._domain.skills
            for before, pronoun, after in [f"{gist(skill.name)} ".partition(" it ")]
            if pronoun and skill.result is not None
        }
        return {_singular(text): fact for text, fact in (counts | spelled_out).items()}


def _singular(text: str) -> str:
    return re.sub(r"(?<=\w\w)e?s?\b", "", gist(text))
