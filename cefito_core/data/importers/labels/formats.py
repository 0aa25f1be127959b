"""Which tool wrote a label file, told by its content."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from cefito_core.data.importers.labels.boris import boris_header, read_boris_project, read_boris_table
from cefito_core.data.importers.labels.cvat import read_cvat
from cefito_core.data.importers.labels.elan import read_eaf, read_elan_table, without_media_lines
from cefito_core.data.importers.labels.label_studio import (
    is_label_studio,
    read_label_studio,
    read_label_studio_table,
)
from cefito_core.data.importers.labels.marks import Track, read_table, read_text
from cefito_core.data.limits import MAX_TABLE_BYTES
from cefito_core.errors import DataError

_UNREAD = (".xlsx", ".xls", ".ods", ".html", ".srt", ".vtt", ".textgrid")
_SUFFIXES = (".csv", ".tsv", ".txt", ".xml", ".eaf", ".json", ".boris", ".zip", *_UNREAD)


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_tracks(path: Path) -> list[Track]:
    if path.suffix.lower() != ".zip" and path.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"'{path}' is larger than {MAX_TABLE_BYTES >> 20} MB, the limit. Export it in parts.")
    try:
        tracks = None if path.suffix.lower() in _UNREAD else _read(path)
    except (ElementTree.ParseError, zipfile.BadZipFile, json.JSONDecodeError, RecursionError) as error:
        raise DataError(f"label file '{path}' is damaged or cut short ({error}). Export it again.") from error
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DataError(
            f"label file '{path}' is not laid out as its tool exports it ({type(error).__name__}: {error}). "
            "Export it again, or copy its steps into a steps.csv."
        ) from error
    if tracks is None:
        raise DataError(
            f"'{path}' is no recording, and no label file that can be read. Export BORIS's events as TSV or "
            "CSV, CVAT's format 'CVAT for video', ELAN's .eaf or tab-delimited text, or Label Studio's JSON. "
            "Or write a steps.csv with the columns episode,action,recording,start,end."
        )
    return tracks


def _read(path: Path) -> list[Track] | None:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            files = [file for file in archive.infolist() if Path(file.filename).name == "annotations.xml"]
            if len(files) != 1 or files[0].file_size > MAX_TABLE_BYTES:
                return None
            return _read_xml(path, archive.read(files[0]))
    if path.suffix.lower() in (".xml", ".eaf"):
        return _read_xml(path, path.read_bytes())
    text = read_text(path)
    if path.suffix.lower() in (".json", ".boris"):
        content = json.loads(text)
        if isinstance(content, dict) and "behaviors_conf" in content:
            return read_boris_project(path, content)
        return read_label_studio(path, content) if is_label_studio(text) else None
    text, videos = without_media_lines(path, text)
    table = read_table(path, text)
    if (header := boris_header(table)) is not None:
        return read_boris_table(path, table, header)
    if (tracks := read_label_studio_table(path, table)) is not None:
        return tracks
    return read_elan_table(path, table, videos)


def _read_xml(path: Path, content: bytes) -> list[Track] | None:
    root = ElementTree.fromstring(content.lstrip())
    if root.tag == "ANNOTATION_DOCUMENT":
        return read_eaf(path)
    return read_cvat(root) if root.tag == "annotations" else None
