"""`cefito inspect`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from cefito_core.bundle.folder import read_manifest, read_part
from cefito_core.cli import scenes
from cefito_core.planning.audit import audit
from cefito_core.planning.graphs import file_of

_MOST_SUSPECTS = 10


def inspect(bundle: scenes.Bundle, as_json: scenes.AsJson = False) -> None:
    """Print the verdict, and what the bundle has learned about each skill."""
    folder = bundle.expanduser()
    manifest = read_manifest(folder)
    for graph in manifest.graphs:
        read_part(folder, manifest, file_of(graph))  # a damaged bundle must not pass an audit
    report = audit(manifest)
    print(json.dumps(report) if as_json else "\n".join([*_overview(report), *_skills(report)]))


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
    if report["model"] != "facts":
        yield "\nThis model keeps what skills need and do inside its networks. Recipe `facts` can list that."
        for skill in report["skills"]:
            yield f"  {skill['name']} (cost {skill['cost']:g}{', irreversible' * skill['irreversible']})"
        return
    for skill in report["skills"]:
        figures = (
            f"examples: {skill['examples']}, {skill['reliability']:.0%} reliable, cost {skill['cost']:g}"
        )
        yield f"\n{skill['name']} ({figures})"
        for part in ("warnings", "effects", "preconditions", "doubts"):
            yield from (f"  {sentence}" for sentence in skill[part])
