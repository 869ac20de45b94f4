"""A table of string cells, and the parsing of its columns as numbers, ids or categories."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from explorer.core.columns import STRING_DTYPE, Categories, Column
from explorer.core.errors import InputError
from explorer.formats.columns import MISSING_VALUES
from explorer.formats.file_format import TablePreview
from explorer.formats.tables.factorization import factorize_strings, sort_factorization

_PREVIEW_ROW_COUNT = 30
_DECIMAL_POINT_PATTERN = (
    r"^[-+]?(\d+|[1-9]\d{0,2}([, '\u00a0\u202f]\d{3})+)(\.\d*)?([eE][-+]?\d+)?$"
)
_DECIMAL_COMMA_PATTERN = r"^[-+]?(\d+|[1-9]\d{0,2}([. '\u00a0\u202f]\d{3})+)(,\d*)?([eE][-+]?\d+)?$"
_FLOAT_ID_PATTERN = r"^\d+[.,]\d+(e[-+]\d+)?$"
_FLOAT_ID_SAMPLE_SIZE = 9
_MAX_EXACT_INTEGER = 2**53  # of float64

# A column with some non-numeric cells is a numeric column with typos if those cells are rare and
# the numbers vary: they have many unique values, or a few that rarely repeat.
_MAX_TYPO_FRACTION = 0.1
_MIN_UNIQUE_NUMBERS = 9
_MIN_UNIQUE_NUMBERS_WITHOUT_REPEATS = 4

# Spelling variants are merged only in a column of repeating categories.
_MAX_MERGED_CATEGORIES = 256
_MAX_MERGED_UNIQUE_FRACTION = 0.7
_MIN_MERGED_NAME_LENGTH = 3


class _ParsedNumbers(NamedTuple):
    """A column's float64 values, and the mask of cells that are neither numbers nor missing."""

    values: pl.Series
    is_invalid: pl.Series


@dataclass
class Table:
    """A table whose cells are not yet converted from strings.

    Attributes:
        title: The name of the file or sheet, for messages.
        cells: The data rows, with unique column names. Blank cells are null.
        header: The header as spelled in the file; empty if there is none.
        get_line_number: Maps a row index to its one-based line number in the file, for messages.
        decimal: The decimal separator: "point", "comma" or "auto".
        comments: The text above the first row.
        notes: The import notes that parsing has produced.
    """

    title: str
    cells: pl.DataFrame
    header: tuple[str, ...]
    get_line_number: Callable[[int], int]
    decimal: str = "auto"
    comments: str = ""
    notes: list[str] = field(default_factory=list)

    def build_cell_error(self, name: str, is_invalid: pl.Series, problem: str) -> InputError:
        """Build an error with the line and value of the first invalid cell of the column `name`."""
        row = int(is_invalid.arg_true()[0])
        return InputError(
            f"line {self.get_line_number(row)}: {self.cells[name][row]!r} in column "
            f"{name!r} {problem}"
        )

    def build_preview(
        self, kind: Literal["edges", "nodes", "matrix"], roles: dict[str, str] | None = None
    ) -> TablePreview:
        """Return the first rows for the import dialog, with the column `roles` known so far."""
        return TablePreview(
            kind=kind,
            title=self.title,
            columns=tuple(self.cells.columns),
            rows=tuple(self.cells.head(_PREVIEW_ROW_COUNT).fill_null("").rows()),
            roles=roles or {},
        )

    def parse_ids(self, name: str) -> pl.Series:
        """Return the column `name` as string ids.

        pandas and numpy write integers as floats, so in a column of those, 7.0 becomes "7".
        """
        strings = self.cells[name]
        # Testing a sample first avoids a full scan of most columns.
        for sample in (strings.head(_FLOAT_ID_SAMPLE_SIZE), strings):
            if not sample.str.contains(_FLOAT_ID_PATTERN).all():
                return strings
        values = strings.str.replace(",", ".").cast(pl.Float64)
        if (
            strings.str.contains(r"[.,]0$|e").all()
            and (values == values.round()).all()
            and (values < _MAX_EXACT_INTEGER).all()
        ):
            return values.cast(pl.Int64).cast(pl.String)
        return strings

    def parse_numbers(self, name: str) -> np.ndarray:
        """Return the column `name` as float64, with NaN for a missing value.

        Raises:
            InputError: If a cell is not a number, or its decimal separator is ambiguous.
        """
        values, is_invalid = self._try_parse_numbers(name)
        if is_invalid.any():
            raise self.build_cell_error(name, is_invalid, "is not a number")
        return values.to_numpy(writable=True)

    def parse_matrix(
        self, names: list[str], start_row: int = 0, require_complete: bool = False
    ) -> np.ndarray:
        """Return several columns as a float64 matrix, with NaN for a missing value.

        Args:
            names: The columns to parse.
            start_row: The index of the first row to include.
            require_complete: Whether a missing value is an error.

        Returns:
            An array of shape (row_count - start_row, len(names)).

        Raises:
            InputError: If a cell is not a number, or is missing despite `require_complete`.
        """
        body = replace(
            self,
            cells=self.cells[start_row:],
            get_line_number=lambda row: self.get_line_number(row + start_row),
        )
        cast_columns = body._cast_numeric_columns(names)
        matrix = np.empty((body.cells.height, len(names)), order="F")
        for index, name in enumerate(names):
            if name in cast_columns:
                matrix[:, index] = cast_columns[name]
            else:
                matrix[:, index] = body.parse_numbers(name)
        if require_complete:
            is_incomplete = np.isnan(matrix).any(axis=1)
            if is_incomplete.any():
                line_number = body.get_line_number(int(is_incomplete.argmax()))
                raise InputError(f"line {line_number}: the row is truncated or has a missing value")
        return matrix

    def parse_columns(self, names: list[str]) -> dict[str, Column]:
        """Return `parse_column` of each of `names`, with a fast path for numeric columns."""
        cast_columns = self._cast_numeric_columns(names)
        return {
            name: cast_columns[name] if name in cast_columns else self.parse_column(name)
            for name in names
        }

    def parse_column(self, name: str, strict: bool = True) -> Column:
        """Return the column `name` as numbers if all its cells are numeric, else as categories.

        Args:
            name: The column to parse.
            strict: Whether to raise for a column that is numeric except for a few cells, or whose
                decimal separator is ambiguous. Otherwise such a column is categorical.

        Raises:
            InputError: In the cases above.
        """
        try:
            parsed = self._try_parse_numbers(name)
        except InputError:
            if strict:
                raise
            return self._parse_categories(name)
        if not parsed.is_invalid.any():
            return parsed.values.to_numpy(writable=True)
        if strict and _is_numeric_with_typos(parsed):
            problem = f"is not a number, unlike the other cells; correct it, or ignore {name!r}"
            raise self.build_cell_error(name, parsed.is_invalid, problem)
        return self._parse_categories(name)

    def _cast_numeric_columns(self, names: list[str]) -> dict[str, np.ndarray]:
        """Cast all `names` to float64 at once, and return the columns for which that succeeds.

        A table may have thousands of columns, which are slow to parse one by one.
        """
        if self.decimal == "comma" or not names:
            return {}
        # Select by index, because polars reads a name such as * or ^a$ as a pattern.
        indices_by_name = {name: index for index, name in enumerate(self.cells.columns)}
        strings = self.cells.select(pl.nth([indices_by_name[name] for name in names]))
        values = strings.cast(pl.Float64, strict=False)
        is_numeric = np.equal(values.null_count().row(0), strings.null_count().row(0))
        matrix = values.to_numpy(order="fortran")
        return {name: matrix[:, index] for index, name in enumerate(names) if is_numeric[index]}

    def _parse_categories(self, name: str) -> Categories:
        strings = self.cells[name]
        is_missing = strings.str.to_lowercase().is_in(MISSING_VALUES).fill_null(False)
        unsorted = factorize_strings(self._merge_spellings(name, strings.set(is_missing, None)))
        names, codes = sort_factorization(unsorted, unsorted.uniques)
        return Categories(codes=codes, names=tuple(names.to_list()))

    def _merge_spellings(self, name: str, strings: pl.Series) -> pl.Series:
        """Replace variants such as "oslo" and "OSLO." with the most frequent spelling.

        Short names such as "A" and "a" stay distinct.
        """
        counts = strings.drop_nulls().value_counts(sort=True, name=f"{name} count")
        if len(counts) > min(_MAX_MERGED_CATEGORIES, _MAX_MERGED_UNIQUE_FRACTION * strings.count()):
            return strings
        frequencies = dict(counts.rows())
        spellings_by_key: dict[str, str] = {}
        replacements = {}
        for spelling in sorted(frequencies, key=lambda value: (-frequencies[value], value)):
            key = unicodedata.normalize("NFKC", spelling).casefold().rstrip(".")
            if len(key) < _MIN_MERGED_NAME_LENGTH:
                continue
            canonical = spellings_by_key.setdefault(key, spelling)
            if canonical != spelling:
                replacements[spelling] = canonical
                self.notes.append(f"Read {spelling!r} as {canonical!r} in column {name!r}.")
        return strings.replace(replacements) if replacements else strings

    def _try_parse_numbers(self, name: str) -> _ParsedNumbers:
        """Parse the numeric cells of a column, with the given or detected decimal separator.

        Raises:
            InputError: If both decimal separators parse every cell, to different values.
        """
        strings = self.cells[name]
        cast_values = strings.cast(pl.Float64, strict=False)
        if cast_values.null_count() == strings.null_count() and self.decimal != "comma":
            return _ParsedNumbers(cast_values, pl.repeat(False, len(strings), eager=True))
        if not strings.str.contains(r"^[-+\u2212]?[\d.,]").any() and not cast_values.count():
            return _ParsedNumbers(cast_values, strings.is_not_null())

        is_present = ~strings.str.to_lowercase().is_in((*MISSING_VALUES, "-", "?")).fill_null(True)
        strings = strings.str.replace("\u2212", "-", literal=True)
        point_values = _parse_localized(strings, _DECIMAL_POINT_PATTERN, ",", cast_values)
        comma_values = _parse_localized(strings, _DECIMAL_COMMA_PATTERN, ".", cast_values)
        if self.decimal == "auto":
            is_ambiguous = (point_values != comma_values).fill_null(False)
            if (
                is_ambiguous.any()
                and point_values.count() == comma_values.count() == is_present.sum()
                and strings.filter(is_present).str.contains(_DECIMAL_COMMA_PATTERN).all()
            ):
                problem = "has an ambiguous decimal separator; set decimal to point or comma"
                raise self.build_cell_error(name, is_ambiguous, problem)
            uses_comma = comma_values.count() > point_values.count()
        else:
            uses_comma = self.decimal == "comma"
        values = comma_values if uses_comma else point_values
        return _ParsedNumbers(values, is_present & values.is_null())


def to_string_array(strings: pl.Series) -> np.ndarray:
    """Convert a polars column to a numpy array of variable-width strings."""
    return np.array(strings.to_list(), STRING_DTYPE)


def _parse_localized(
    strings: pl.Series, pattern: str, group_separator: str, fallback: pl.Series
) -> pl.Series:
    """Parse the `strings` that match `pattern` as float64, and take the others from `fallback`."""
    ungrouped = strings.str.replace_all(rf"[{group_separator} '\u00a0\u202f]", "")
    values = ungrouped.str.replace(",", ".").cast(pl.Float64, strict=False)
    return values.zip_with(strings.str.contains(pattern).fill_null(False), fallback)


def _is_numeric_with_typos(parsed: _ParsedNumbers) -> bool:
    """Return whether the numbers vary like measurements, and the invalid cells are rare."""
    number_count = parsed.values.count()
    unique_count = parsed.values.drop_nulls().n_unique()
    is_continuous = unique_count >= _MIN_UNIQUE_NUMBERS or (
        unique_count >= _MIN_UNIQUE_NUMBERS_WITHOUT_REPEATS and unique_count > number_count / 2
    )
    return is_continuous and parsed.is_invalid.sum() <= max(_MAX_TYPO_FRACTION * number_count, 1)
