"""`cefito inspect`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from cefito_core.bundle.amending import declarations
from cefito_core.bundle.folder import check_parts, read_manifest
from cefito_core.cli import scenes
from cefito_core.planning.audit import audit

_MOST_SUSPECTS = 10
_MOST_QUESTIONS = 10


def inspect(bundle: scenes.Bundle, as_json: scenes.AsJson = False) -> None:
    """Print the verdict, what the bundle has learned, and its open questions."""
    folder = bundle.expanduser()
    manifest = read_manifest(folder)
    check_parts(folder, manifest)  # a damaged bundle must not pass an audit
    report = audit(manifest) | {"declared": declarations(manifest)}
    parts = _overview, _things, _skills, _declared, _questions
    print(json.dumps(report) if as_json else "\n".join(line for part in parts for line in part(report)))


def _overview(report: dict[str, Any]) -> Iterator[str]:
    if verdict := report["verdict"]:
        yield f"Verdict: {'usable' if verdict['usable'] else 'NOT usable'}. {verdict['summary']}"
        yield from (f"  Record next: {advice}" for advice in verdict["record_next"])
        for one in verdict["suspects"][:_MOST_SUSPECTS]:
            instead = (
                f'looks like "{one["looks_like"]}"' if one["looks_like"] else "does not fit its pictures"
            )
            yield f'  Check line {one["line"]} of steps.csv: "{one["label"]}" {instead}.'
        if verdict["suspects"][_MOST_SUSPECTS:]:
            yield f"  --json lists all {len(verdict['suspects'])} suspected labels."
    else:
        yield "Verdict: none is stored. Train the bundle again to get one."
    cameras = f" from {', '.join(report['cameras'])}" * bool(report["cameras"])
    yield f"Model: {report['model']}, on {report['kind']}{cameras}."
    yield f"Episodes: {', '.join(f'{count} {split}' for split, count in report['episodes'].items())}."
    yield from (f"Validation {name}: {value:.4g}" for name, value in report["validation"].items())
    if len(report["tasks"]) > 1:
        yield from (f"Task {task}: {', '.join(skills)}" for task, skills in report["tasks"].items())


def _things(report: dict[str, Any]) -> Iterator[str]:
    for part in ("objects", "places"):
        if report[part]:
            yield f"{part.capitalize()}: {', '.join(report[part])}."
    yield from (
        f'Wanting "{task}" asks that {"; ".join(facts)}.' for task, facts in report["goals"].items() if facts
    )
    if report["things"]:
        yield "\nThings, and the facts of which one holds at a time:"
    for thing in report["things"]:
        reading = (
            f"CANNOT BE READ: {thing['blind']}"
            if thing["blind"]
            else f"read {thing['reliability']:.1%} right"
        )
        yield f"  {thing['name']} ({reading}): {' | '.join(thing['facts'])}"


def _skills(report: dict[str, Any]) -> Iterator[str]:
    if not report["operators"]:
        yield "\nThis model keeps what skills need and do inside its networks. Recipe `facts` can list that."
        for skill in report["skills"]:
            yield f"  {skill['name']} (cost {skill['cost']:g}{', irreversible' * skill['irreversible']})"
        return
    skills = {skill["name"]: skill for skill in report["skills"]}
    for operator in report["operators"]:
        own = [skills[name] for name in operator["skills"] if name in skills]
        if len(own) == 1 and not operator["untried"]:
            yield f"\n{_heading(own[0])}"
            yield from (f"  {warning}" for warning in own[0]["warnings"])
            yield from (
                f"  {sentence}"
                for part in ("effects", "preconditions", "doubts")
                for sentence in operator[part]
            )
        else:
            yield from _operator(operator, own)


def _operator(operator: dict[str, Any], skills: list[dict[str, Any]]) -> Iterator[str]:
    yield f"\n{operator['template']} (examples: {operator['examples']})"
    yield from (
        f"  The {one['role']} is one of: {', '.join(one['values'])}." for one in operator["parameters"]
    )
    yield from (f'  For "{operator["example"]}": {effect}' for effect in operator["effects"])
    yield from (f"  {sentence}" for sentence in (*operator["preconditions"], *operator["doubts"]))
    yield from (" ".join([f"    {_heading(skill)}", *skill["warnings"]]) for skill in skills)
    if untried := operator["untried"]:
        use = "may use them" if operator["untried_allowed"] else "use them only with `any_arguments: true`"
        yield f'    Pairings never demonstrated: {len(untried)}, such as "{untried[0]}". Plans {use}.'


def _heading(skill: dict[str, Any]) -> str:
    figures = f"examples: {skill['examples']}, {skill['reliability']:.0%} reliable, cost {skill['cost']:g}"
    return f"{skill['name']} ({figures})"


def _declared(report: dict[str, Any]) -> Iterator[str]:
    if report["declared"]:
        yield "\nDeclared in skills.yaml, which overrides what was learned:"
        yield from (f"  {sentence}" for sentence in report["declared"])


def _questions(report: dict[str, Any]) -> Iterator[str]:
    if questions := report["questions"]:
        yield "\nQuestions that the data leaves open. Answer them in skills.yaml, and run `cefito amend`:"
        for question in questions[:_MOST_QUESTIONS]:
            skill, fact = (json.dumps(question[key], ensure_ascii=False) for key in ("skill", "fact"))
            yes = "needs" if question["holds"] else "not_while"
            yield f"  {question['text']}"
            yield f"    Under `{yes}` for yes, or `regardless_of` for no:  {skill}: [{fact}]"
        if questions[_MOST_QUESTIONS:]:
            yield f"  --json lists all {len(questions)}."
