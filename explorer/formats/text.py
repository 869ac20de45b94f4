"""Reading of text files and numeric CSV files, and lookup of the files of a dataset."""

import logging
import unicodedata
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from explorer.core.errors import InputError

_MAX_CELL_EXCERPT_LENGTH = 40
_MAX_LINE_EXCERPT_LENGTH = 60

# The decoder warns about replacement characters, for which `read_text` raises an error anyway.
logging.getLogger("bs4.dammit").setLevel("ERROR")


def read_text(path: Path) -> str:
    """Decode a text file, and normalize it to line feeds and to Unicode NFC.

    Raises:
        InputError: If the encoding is not UTF-8, UTF-16 or Windows-1252.
    """
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        raise InputError("the file is not text in UTF-8, UTF-16 or Windows-1252")
    text = unicodedata.normalize("NFC", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text


def parse_number(text: str) -> float:
    """Parse `text` as a float, or raise an `InputError` that quotes it."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text[:_MAX_CELL_EXCERPT_LENGTH]!r} is not a number") from None


def read_numeric_csv(
    path: Path, as_integers: bool = False, allow_missing: bool = False
) -> np.ndarray:
    """Read a machine-written CSV file of numbers, without a header.

    Args:
        path: The file.
        as_integers: Whether to parse int64 values and not float64.
        allow_missing: Whether to read a blank cell as NaN.

    Returns:
        An array of shape (row_count, column_count), which may be empty.

    Raises:
        InputError: If a cell is invalid, or the rows have unequal lengths.
    """
    dtype = np.int64 if as_integers else np.float64
    try:
        with warnings.catch_warnings(action="ignore"):  # numpy warns about an empty file
            return np.loadtxt(path, dtype, delimiter=",", ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        _check_numeric_lines(path, as_integers=as_integers, allow_missing=allow_missing)
        if allow_missing:
            return np.loadtxt(path, delimiter=",", ndmin=2, converters=_parse_optional_number)
        raise InputError(f"{path.name}: {error}") from error


def find_sibling_file(path: Path, name: str) -> Path | None:
    """Return the file `name` in the directory of `path`, matched case-insensitively, or None."""
    for candidate in path.parent.iterdir():
        if candidate.name.lower() == name.lower():
            return candidate
    return None


def require_sibling_file(path: Path, name: str) -> Path:
    """Return `find_sibling_file(path, name)`, or raise `InputError` if there is no such file."""
    sibling_path = find_sibling_file(path, name)
    if sibling_path is None:
        raise InputError(f"{name} is missing; expected it in the same directory")
    return sibling_path


def _parse_optional_number(cell: str) -> float:
    return float(cell.strip('" \n') or "nan")


def _check_numeric_lines(path: Path, as_integers: bool, allow_missing: bool) -> None:
    """Raise an `InputError` for the first invalid line. numpy's errors count rows, not lines."""
    parse_cell: Callable[[str], float] = int if as_integers else float
    if allow_missing:
        parse_cell = _parse_optional_number
    width = 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line_number, line in enumerate(file, 1):
            if not line.strip() or line.startswith("#"):
                continue
            cells = line.split(",")
            width = width or len(cells)
            if len(cells) != width or not _can_parse_cells(cells, parse_cell):
                value_type = "integer" if as_integers else "number"
                excerpt = line.strip()[:_MAX_LINE_EXCERPT_LENGTH]
                raise InputError(
                    f"{path.name}: line {line_number}: {excerpt!r} is not {width} {value_type}(s)"
                ) from None


def _can_parse_cells(cells: list[str], parse_cell: Callable[[str], float]) -> bool:
    try:
        for cell in cells:
            parse_cell(cell)
    except ValueError:
        return False
    return True
