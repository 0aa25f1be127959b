"""`cefito check`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def check(
    data: Annotated[Path, typer.Argument(help="A dataset folder, or its steps.csv.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """List all of a dataset's errors, and what would weaken training. Fails only on errors."""
    from cefito_core.data.checking import check_dataset

    findings = check_dataset(data)
    counts = findings.counts()
    if as_json:
        errors, warnings = (
            [{"line": p.line, "message": p.message, **({"file": p.file} if p.file else {})} for p in part]
            for part in (findings.errors, findings.warnings)
        )
        print(json.dumps({"format_version": 1, **counts, "errors": errors, "warnings": warnings}))
    else:
        for kind, problems in (("error", findings.errors), ("warning", findings.warnings)):
            for problem in problems:
                typer.echo(f"{kind}: {problem.describe(findings.dataset.path)}")
        typer.echo(", ".join(f"{key}: {value}" for key, value in counts.items()))
        typer.echo(f"errors: {len(findings.errors)}, warnings: {len(findings.warnings)}")
    if findings.errors:
        raise typer.Exit(1)
