"""Single cells of `steps.csv`: times, row numbers, and text that a spreadsheet must not run."""

from __future__ import annotations

import math
import re
import unicodedata

from cefito_core.errors import DataError

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SECONDS = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:\.\d*)?)", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([ '])\d{3}(?:[.,]\d+)?|([.,])\d{3}(?!\2)[.,]\d+)")


def quote_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unquote_formula(cell: str) -> str:
    """The inverse of `quote_formula`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def parse_seconds(cell: str, *, decimal_comma: bool = False) -> float:
    """Read `83.5`, `83,5`, `83.5 s`, `1:23.5` or `0:01:23.5`.

    decimal_comma: the file writes decimals with a comma, so `1.234` is in doubt and `1,234` is not.
    """
    text = _plain(cell).removesuffix("s").rstrip()
    if _MAYBE_THOUSANDS.fullmatch(text) and ("," in text) != decimal_comma:
        whole, rest = re.split("[.,]", text)
        raise DataError(f"{cell!r} may mean {whole}.{rest}0 or {whole}{rest}. Write one of these.")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    text = text.replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return round(3600 * hours + 60 * minutes + seconds, 9)
    if _SECONDS.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    raise DataError(f"{cell!r} is not a time. Write seconds from the recording's beginning: 83.5 or 1:23.5.")


def has_decimal_comma(cell: str) -> bool:
    """Whether this is a number whose comma cannot be a thousands separator."""
    return bool(re.search(r"\d,\d+$", cell)) and not _MAYBE_THOUSANDS.fullmatch(cell)


def format_seconds(seconds: float, *, beside_decimal_commas: bool = False) -> str:
    """To the microsecond, in a form that `parse_seconds` does not doubt."""
    text = f"{seconds:.6f}".rstrip("0").rstrip(".")
    return f"{text}0" if beside_decimal_commas and _MAYBE_THOUSANDS.fullmatch(text) else text


def parse_row_number(cell: str) -> int:
    """Read `12`, `12.0` or `1.2e1`; `1.000` is refused, since it may mean a thousand."""
    text = _plain(cell)
    in_doubt = _MAYBE_THOUSANDS.fullmatch(text)
    text = text.replace(",", ".")
    if _SECONDS.fullmatch(text) and float(text).is_integer() and not in_doubt:
        return int(float(text))
    raise DataError(
        f"{cell!r} is not a row number. Write a whole number, counted from 0, without a thousands separator."
    )


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower()
