"""`cefito amend`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cefito_core.bundle.amending import amended, declarations
from cefito_core.bundle.folder import check_parts, copy_bundle, read_manifest, reseal
from cefito_core.cli import scenes
from cefito_core.data.skills_file.reading import read_knowledge
from cefito_core.errors import CefitoError
from cefito_core.files import atomic_folder, is_occupied


def amend(
    bundle: scenes.Bundle,
    skills_yaml: Annotated[Path, typer.Argument(help="All declarations; they replace the bundle's own.")],
    out: Annotated[Path, typer.Option(help="The folder to write; it may be BUNDLE itself.")],
) -> None:
    """Apply skills.yaml to a bundle, without training."""
    folder, out = bundle.expanduser(), out.expanduser()
    old = read_manifest(folder)
    check_parts(folder, old)
    new = amended(old, read_knowledge(skills_yaml.expanduser(), old.actions))
    if out.exists() and out.samefile(folder):
        reseal(folder, new)
    elif is_occupied(out):
        raise CefitoError(
            f"{out} already exists. Choose another --out, or amend it in place by naming it twice."
        )
    else:
        with atomic_folder(out) as draft:
            copy_bundle(folder, new, draft)
    before, after = declarations(old), declarations(new)
    changes = [f"Declared: {sentence}" for sentence in after if sentence not in before]
    changes += [f"Taken back: {sentence}" for sentence in before if sentence not in after]
    print("\n".join([*(changes or ["The declarations are as before."]), f"Wrote {out}."]))
