"""`cefito evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from cefito_core.console import console
from cefito_core.errors import CefitoError, needs_extra


def evaluate(
    bundle: Annotated[Path, typer.Argument(help="The trained bundle.")],
    data: Annotated[Path, typer.Argument(help="A dataset folder, or its steps.csv.")],
    steps: Annotated[
        int | None, typer.Option(min=1, help="Score only windows of this length, and tell the planner so.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cuda or cpu.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a self-contained page.")
    ] = None,
) -> None:
    """Score a bundle on episodes that it did not learn from, beside three baselines."""
    from cefito_core.data.table.reading import read_dataset
    from cefito_core.evaluation.scoring import evaluate_bundle
    from cefito_core.evaluation.summary import summarise
    from cefito_core.planning.planner import Planner

    if report:
        if report.suffix.lower() not in (".html", ".htm") or report.is_dir():
            raise CefitoError(f"--report takes a file name that ends in .html, not '{report}'.")
        with needs_extra("train"):
            from cefito_core.evaluation.report import write_report
    dataset = read_dataset(data)
    planner = Planner.load(bundle, device=device)
    console.print(planner.device_note)
    evaluation = evaluate_bundle(planner, dataset, steps)
    figures = summarise(evaluation)
    for note in evaluation.notes:
        console.print(f"note: {note}", style="yellow")
    print(json.dumps(figures) if as_json else _as_text(figures))
    if report:
        write_report(evaluation, figures, report)
        console.print(f"Wrote {report}")


def _as_text(figures: dict[str, Any]) -> str:
    def line(label: str, value: float, key: str = "") -> str:
        interval = (figures["intervals"] | figures["answer_intervals"]).get(key)
        return f"  {label:<22}{value:5.1f}%" + (
            f"  ({interval[0]:.1f} to {interval[1]:.1f})" if interval else ""
        )

    told = "given" if figures["steps_given"] else "chosen by the planner"
    wrong = "wrong" if figures["model"] == "facts" else "another plan"
    lines = [
        *_verdict_lines(figures["verdict"]),
        f"{figures['windows']} windows from {figures['episodes']} test episodes; length {told}. "
        "95% intervals in brackets.",
        "What a robot would have been told",
        line("right", figures["answers"]["right"], "right"),
        line(wrong, figures["answers"]["wrong"], "wrong"),
        line("refused", figures["answers"]["refused"], "refused"),
        "The bundle's best plan, against the demonstration",
        line("success (exact match)", figures["success_rate"], "success_rate"),
        line("mean accuracy", figures["mean_accuracy"], "mean_accuracy"),
        line("set IoU", figures["set_iou"], "set_iou"),
        line("none left out better", figures["proven_optimal"]),
        "Success of the baselines",
        *(line(name.replace("_", " "), rate, name) for name, rate in figures["baselines"].items()),
        "Refusals (their best plans are scored above all the same)",
        *(line(name.replace("_", " "), rate) for name, rate in figures["refusals"].items()),
    ]
    return "\n".join(lines)


def _verdict_lines(verdict: dict[str, Any] | None) -> list[str]:
    if verdict is None:
        return []
    lines = [f"Training's verdict: {'usable' if verdict['usable'] else 'not usable'}. {verdict['summary']}"]
    lines += [f"  Record next: {advice}" for advice in verdict["record_next"]]
    if verdict["suspects"]:
        lines.append(f"  Suspected wrong labels: {len(verdict['suspects'])}. --report shows their pictures.")
    return lines
