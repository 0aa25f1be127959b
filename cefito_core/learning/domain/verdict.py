"""Whether a schema is usable, what it lacks, and what to record next."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cefito_core.bundle.verdict import Verdict
from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.grounding import ground
from cefito_core.domain.questions import questions
from cefito_core.domain.schema import Schema
from cefito_core.learning.domain.learn import learn_schema
from cefito_core.learning.domain.replay import NONE, replay
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.traces import UNKNOWN, Traces, Transition
from cefito_core.planning.facts.refusals import flaws
from cefito_core.planning.facts.trust import together

_FEWEST_STEPS = 8
_FEWEST_EPISODES = 5  # unless they are long
_LONG = 60  # steps in all
_LEAST_EXPLAINED = 0.7
_LEAST_READ = 0.5
_MOST_MISREAD = 0.1
_FOLDS = 3
_SHOWN = 3  # names in one sentence
_MOST_ADVICE = 6
_MOST_SUSPECTS = 200


class _Trial(NamedTuple):
    """Steps in states that the operators were not learned from: predicted rightly, wrongly, or ruled out."""

    right: int
    wrong: int
    refused: int


def give_verdict(schema: Schema, traces: Traces, min_confidence: float = 0.8) -> Verdict:
    """A bundle that is not usable refuses every request, and the summary's first sentence says why."""
    confidences = _confidences(schema)
    trusted = {name for name, confidence in confidences.items() if confidence >= min_confidence}
    fault, remedy = _fault(schema, traces, bool(confidences), bool(trusted))
    sentences = [fault] if fault else [_learned(schema, len(trusted)), *_checked(traces)]
    if not fault and (doubted := [name for name in confidences if name not in trusted]):
        sentences.append(f"It is too unsure of {_few(doubted)} to plan with that.")
    whole = together(2 * [one.reliability for one in schema.variables])
    if not fault and (whole < min_confidence or any(one.blind for one in schema.variables)):
        sentences.append("It cannot vouch for a whole goal picture: use wants, or `about`.")
    advice = [*filter(None, [remedy]), *_advice(schema, traces)]
    return Verdict(
        usable=not fault,
        summary=" ".join([*sentences, *_lacking(schema)]),
        record_next=tuple(advice[:_MOST_ADVICE]),
        suspects=schema.suspects[:_MOST_SUSPECTS],
    )


def leaves_marks(traces: Traces) -> bool:
    """Whether most steps change the scene in a way that their skill predicts, and that can outlast a step.

    Where every one of many skills overwrites what the last one left, the pictures show only the arm's pose.
    """
    steps = Steps(traces)
    marked = (replay(steps).behaviour != NONE) & ~steps.failed & steps.changed.any(axis=1)
    followed = (marked[:-1] & steps.follows[1:]).nonzero()[0]
    lasting = (steps.changed[followed] & ~steps.changed[followed + 1]).any(axis=1)
    fleeting = len(steps.skills) > 4 and lasting.sum() < 0.1 * len(lasting)
    return bool(2 * marked.sum() > (~steps.failed).sum() and not fleeting)


def error_bound(errors: int, cases: int) -> float:
    """The highest error rate that these counts allow at 95% confidence (Clopper and Pearson)."""
    rates, counts = np.arange(1, 1000)[:, None] / 1000, np.arange(errors + 1)
    ways = [math.lgamma(cases + 1) - math.lgamma(k + 1) - math.lgamma(cases - k + 1) for k in counts]
    chance = np.exp(ways + counts * np.log(rates) + (cases - counts) * np.log1p(-rates)).sum(axis=1)
    return float(rates[chance <= 0.05].min(initial=1.0))


def _fault(schema: Schema, traces: Traces, learned: bool, trusted: bool) -> tuple[str, str]:
    """Why it is not usable, and the remedy; both empty if it is."""
    done = [step for step in traces.transitions if not step.failed]
    episodes, explained = len({step.episode for step in done}), sum(map(len, schema.starts.values()))
    blind, (right, wrong, frames) = [one for one in schema.variables if one.blind], traces.read_rightly
    camera = "Record more jobs, with a fixed camera that shows the result of every step."
    if len(done) < _FEWEST_STEPS or (episodes < _FEWEST_EPISODES and len(done) < _LONG):
        return (
            f"{_some(len(done), 'step')} in {_some(episodes, 'episode')} cannot show what the skills need.",
            "Record about 30 jobs, from several different starts.",
        )
    if not learned:
        return "No skill was seen to change anything that can be read.", camera
    if 3 * len(blind) > len(schema.variables):
        return f"{len(blind)} of the {len(schema.variables)} things in the scene cannot be read.", camera
    if explained < _LEAST_EXPLAINED * len(done):
        return (
            f"Only {explained} of {len(done)} steps do what the other steps of their skill do.",
            "Check the labels of the suspect steps, and that their pictures are from before and after them.",
        )
    if right < _LEAST_READ * frames or wrong > _MOST_MISREAD * frames:
        return (
            f"Of {frames} pictures kept from training, it read {right} rightly and {wrong} wrongly.",
            camera,
        )
    if not trusted:
        return "Even a plan of one step would be too unsure to pass `min_confidence`.", camera
    return "", ""


def _confidences(schema: Schema) -> dict[str, float]:
    """For each demonstrated skill that may be planned, the most confidence that a plan of it can have."""
    domain, found = ground(schema), defaultdict[str, float](float)
    for skill, flaw in zip(domain.skills, flaws(domain), strict=True):
        changed = {domain.facts[fact].thing for fact in (*skill.sets, *(old for old, _ in skill.turns))}
        things = [domain.things[number] for number in changed]
        if skill.demonstrated and not flaw and not any(thing.blind for thing in things):
            confidence = skill.reliability * together([thing.reliability for thing in things])
            found[skill.name] = max(found[skill.name], confidence)
    return found


def _learned(schema: Schema, skills: int) -> str:
    kinds = Counter(variable.kind for variable in schema.variables if not variable.blind)
    found = [_some(count, {"count": "count of parts"}.get(kind, kind)) for kind, count in kinds.items()]
    shown = {action.name for _, action in schema.actions if action.demonstrated}
    return f"It learned {skills} of {_some(len(shown), 'skill')}, and reads {', '.join(found)}."


def _checked(traces: Traces) -> Iterable[str]:
    right, wrong, frames = traces.read_rightly
    if frames:
        yield (
            f"Of {frames} pictures kept from training, it read {right} rightly and {wrong} wrongly, "
            f"which bounds wrong readings at {error_bound(wrong, frames):.1%}."
        )
    trial = _cross_validate(traces)
    if tried := trial.right + trial.wrong:
        yield (
            f"Of {sum(trial)} steps in states that it had not learned from, it predicted {trial.right} "
            f"rightly and {trial.wrong} wrongly, and would not have planned {trial.refused}. That bounds "
            f"wrong predictions at {error_bound(trial.wrong, tried):.1%} of steps, at 95% confidence."
        )
    else:
        yield "The recordings repeat each other, so nothing shows how it does in new states."


def _cross_validate(traces: Traces) -> _Trial:
    """Episodes that repeat each other stay together, and each step in a new state counts once."""
    episodes: dict[str, list[Transition]] = defaultdict(list)
    for step in traces.transitions:
        episodes[step.episode].append(step)
    distinct: dict[object, int] = {}
    fold = {
        name: distinct.setdefault(tuple((one.skill, one.before) for one in steps), len(distinct)) % _FOLDS
        for name, steps in episodes.items()
    }
    first = np.cumsum([0, *(len(variable.values) for variable in traces.variables)])[:-1]
    outcomes: Counter[str] = Counter()
    for number in range(_FOLDS if len(distinct) >= _FOLDS else 0):
        known = [step for step in traces.transitions if fold[step.episode] != number]
        domain = ground(learn_schema(replace(traces, transitions=known), Knowledge()))
        seen, skills = {step.before for step in known}, defaultdict(list)
        for skill in domain.skills:
            skills[skill.name].append(skill)
        new = {
            (step.skill, step.before): step.after
            for step in traces.transitions
            if fold[step.episode] == number and not step.failed
            if step.before not in seen and UNKNOWN not in (*step.before, *step.after)
        }
        for (name, before), after in new.items():
            start, end = tuple((first + before).tolist()), tuple((first + after).tolist())
            able = [skill for skill in skills[name] if domain.can_start(start, skill)]
            outcomes[
                "refused" if not able else "right" if domain.predict(start, able[0]) == end else "wrong"
            ] += 1
    return _Trial(outcomes["right"], outcomes["wrong"], outcomes["refused"])


def _lacking(schema: Schema) -> Iterable[str]:
    if blind := [variable.name for variable in schema.variables if variable.blind]:
        yield f"It cannot read {_few(blind)}, and refuses requests that depend on that."
    if faulty := [action.name for _, action in schema.actions if action.fault]:
        yield f"It never plans {_few(faulty)}."
    if schema.suspects:
        yield f"It left out {_some(len(schema.suspects), 'step')} whose pictures do not fit the label."
    if asked := questions(schema):
        yield f"The steps cannot tell a habit from a need in {_some(len(asked), 'case')}: see the questions."


def _advice(schema: Schema, traces: Traces) -> Iterable[str]:
    """What is never planned or read, then what no demonstrated skill brings back, then the open questions."""
    for variable in [variable for variable in schema.variables if variable.blind][:2]:
        yield f"Show {variable.name!r} larger or more often: {variable.blind}."
    for action in [action for _, action in schema.actions if action.fault][:2]:
        yield f"Record {action.name!r} a few more times: {action.fault}."
    starts = {step.episode: step.before for step in reversed(traces.transitions)}
    if 3 * len(set(starts.values())) <= len(starts) and questions(schema):
        yield (
            f"Start some jobs from other states. All {len(starts)} start from "
            f"{_some(len(set(starts.values())), 'state')}, so a habit looks like a need."
        )
    untried = list(dict.fromkeys(action.name for _, action in schema.actions if not action.demonstrated))
    if untried and not schema.any_arguments:
        yield f"Record {_few(untried)}, or allow them with `any_arguments: true` in skills.yaml."
    skills = {action.name for _, action in schema.actions}
    for question in questions(schema)[:2]:
        if question.fact in skills:
            situation = f"{'without' if question.holds else 'after'} {question.fact!r}"
        else:
            situation = f"while {'it is not so that ' * question.holds}{question.fact}"
        yield f"Try {question.skill!r} {situation}; if it fails, record it as failed."
    wide = (one for each in schema.operators for one in each.preconditions if one.doubt and not one.question)
    for text in list(dict.fromkeys(one.text for one in wide))[:1]:
        yield f"Record a step against this if it is untrue: {text}"


def _some(count: int, noun: str) -> str:
    head, *rest = noun.split(" ", 1)
    return " ".join([str(count), head + "s" * (count != 1), *rest])


def _few(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" * (len(names) > _SHOWN)
    return ", ".join(map(repr, names[:_SHOWN])) + more
