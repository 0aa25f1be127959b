"""Open and seal bundle folders."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cefito_core.bundle.manifest import FORMAT_VERSION, Manifest
from cefito_core.errors import BundleError
from cefito_core.files import atomic_file

MANIFEST = "manifest.json"
_RECOPY = "Copy the whole bundle again, or train it again."


def read_manifest(folder: Path) -> Manifest:
    """The manifest, checked against its format and its own checksum."""
    path = folder / MANIFEST
    if not path.is_file():
        raise BundleError(
            f"{folder} is not a bundle: it has no {MANIFEST}. Give the --out of `cefito train`."
        )
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if version > FORMAT_VERSION:
            raise BundleError(
                f"{path} has format version {version}, newer than this release reads "
                f"({FORMAT_VERSION}). Upgrade CEFITO."
            )
        manifest = Manifest.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        raise BundleError(f"{path} is damaged at {field!r}: {problem['msg']}. {_RECOPY}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise BundleError(f"{path} is damaged: {error!r}. {_RECOPY}") from None
    # Action names are matched to network outputs by position, so an edit would change plans silently.
    if manifest.checksums.get(MANIFEST) != _content_checksum(content):
        raise BundleError(f"{path} was edited or damaged: its checksum does not match. {_RECOPY}")
    return manifest


def read_part(folder: Path, manifest: Manifest, name: str) -> bytes:
    """The content of one of the bundle's files, checked against the manifest."""
    path = folder / name
    if not path.is_file():
        raise BundleError(f"{path} is missing. {_RECOPY}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != manifest.checksums.get(name):
        raise BundleError(f"{path} is damaged: its checksum does not match {MANIFEST}. {_RECOPY}")
    return content


def check_parts(folder: Path, manifest: Manifest) -> None:
    """Raise `BundleError` if a file that planning reads is missing or damaged."""
    for name in manifest.checksums:
        if name.endswith((".onnx", ".npz")):
            read_part(folder, manifest, name)


def seal(folder: Path, manifest: Manifest) -> None:
    """Write the manifest into a draft folder, with a checksum of itself and of every file there."""
    files = sorted(path for path in folder.iterdir() if path.name != MANIFEST)
    checksums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    (folder / MANIFEST).write_text(_text(manifest, checksums), encoding="utf-8")


def reseal(folder: Path, manifest: Manifest) -> None:
    """Replace a bundle's manifest by an edited copy of it, in one step. No other file is touched."""
    with atomic_file(folder / MANIFEST) as draft:
        draft.write_text(_text(manifest, _parts(manifest)), encoding="utf-8")


def copy_bundle(source: Path, manifest: Manifest, folder: Path) -> None:
    """Fill a draft folder with the files of `source`, under an edited copy of its manifest."""
    for path in source.iterdir():
        if path.name in _parts(manifest):
            (folder / path.name).write_bytes(read_part(source, manifest, path.name))
    seal(folder, manifest)


def _parts(manifest: Manifest) -> dict[str, str]:
    return {name: checksum for name, checksum in manifest.checksums.items() if name != MANIFEST}


def _text(manifest: Manifest, checksums: dict[str, str]) -> str:
    content = manifest.model_dump(mode="json") | {"checksums": checksums}
    content["checksums"] = checksums | {MANIFEST: _content_checksum(content)}
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def _content_checksum(content: dict[str, Any]) -> str:
    """Of the values, not the bytes, so that other line ends or indentation do no harm."""
    others = {name: value for name, value in content.get("checksums", {}).items() if name != MANIFEST}
    return hashlib.sha256(json.dumps(content | {"checksums": others}).encode()).hexdigest()
