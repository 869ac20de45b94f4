"""Table readers for delimited text, Parquet files and the sheets of workbooks."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl

from explorer.core.errors import InputError
from explorer.core.limits import check_size_limits
from explorer.formats.archives import check_zip_file
from explorer.formats.tables.parsing import parse_table
from explorer.formats.tables.table import Table
from explorer.formats.text import read_text

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# Parses one table, given the `header` and `decimal` import options. It may be called repeatedly.
type TableReader = Callable[[str, str], Table]
type TableKind = Literal["edges", "nodes"]

_PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_SHEET_NAME_PATTERNS = {
    "edges": re.compile("edge|link|connection|matrix", re.IGNORECASE),
    "nodes": re.compile("node|vertices|vertex|element", re.IGNORECASE),
}
_SHEET_SAMPLE_ROW_COUNT = 50


def create_table_reader(path: Path, kind: TableKind) -> TableReader:
    """Create a reader for the table in a file.

    Args:
        path: A file of delimited text, a Parquet file or a workbook.
        kind: Selects a workbook's sheet by name. If no name matches, the only non-empty sheet that
            is not named for the other kind is used.

    Raises:
        InputError: If the file is corrupt, or the sheet is ambiguous.
    """
    suffix = path.suffix.lower()
    if suffix in _PARQUET_SUFFIXES:
        return lambda header, decimal: _read_parquet(path)
    if suffix not in _WORKBOOK_SUFFIXES:
        return partial(parse_table, read_text(path), path.name)

    workbook = _open_workbook(path)
    sheet_names = _find_sheet_names(workbook, kind)
    if not sheet_names:
        excluded_names = _find_sheet_names(workbook, "nodes" if kind == "edges" else "edges")
        sheet_names = [
            name
            for name in workbook.sheet_names
            if name not in excluded_names
            and _read_sheet(workbook, name, _SHEET_SAMPLE_ROW_COUNT).height
        ]
    if len(sheet_names) != 1:
        raise InputError(
            f"cannot identify the sheet of {kind} among {', '.join(workbook.sheet_names)}; "
            f"rename it to {kind!r}"
        )
    return _create_sheet_reader(workbook, sheet_names[0])


def create_node_sheet_reader(path: Path) -> TableReader | None:
    """Create a reader for a workbook's sheet of nodes, or return None if `path` has none."""
    if path.suffix.lower() not in _WORKBOOK_SUFFIXES:
        return None
    workbook = _open_workbook(path)
    sheet_names = _find_sheet_names(workbook, "nodes")
    return _create_sheet_reader(workbook, sheet_names[0]) if sheet_names else None


def _open_workbook(path: Path) -> "ExcelReader":
    import fastexcel

    if path.suffix.lower() != ".xls":
        check_zip_file(path)
    try:
        return fastexcel.read_excel(path)
    except fastexcel.FastExcelError as error:
        raise InputError("the workbook is corrupt or password-protected") from error


def _find_sheet_names(workbook: "ExcelReader", kind: TableKind) -> list[str]:
    """Return the sheet names that equal `kind` or, if there are none, that suggest it."""
    matches = [name for name in workbook.sheet_names if _SHEET_NAME_PATTERNS[kind].search(name)]
    exact_matches = [name for name in matches if name.lower() in (kind, "vertices")]
    return exact_matches or matches


def _read_sheet(workbook: "ExcelReader", name: str, row_count: int | None = None) -> pl.DataFrame:
    """Read the first `row_count` rows of a sheet, or all of them, as strings."""
    import fastexcel

    try:
        sheet = workbook.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=row_count, dtypes="string"
        )
        return sheet.to_polars()
    except fastexcel.FastExcelError as error:
        raise InputError(f"the sheet {name!r} is corrupt") from error


def _create_sheet_reader(workbook: "ExcelReader", name: str) -> TableReader:
    """Convert a sheet to text, so that titles, blank rows and headers are detected as in a CSV."""
    text = _read_sheet(workbook, name).write_csv(include_header=False, separator="\t")
    return partial(parse_table, text, f"sheet {name}", delimiter="\t")


def _read_parquet(path: Path) -> Table:
    try:
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        row_count = scan.select(pl.len()).collect().item()
        check_size_limits(edge_count=row_count, byte_count=row_count * len(scan.collect_schema()))
        columns = [strings for column in scan.collect() for strings in _to_string_columns(column)]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"cannot read the Parquet file: {str(error).splitlines()[0]}") from error
    # pandas stores an unnamed index as the column __index_level_0__.
    cells = pl.DataFrame(
        [column for column in columns if not column.name.startswith("__index_level")]
    )
    return Table(
        title=path.name,
        cells=cells,
        header=tuple(cells.columns),
        get_line_number=lambda row: row + 1,
        decimal="point",
    )


def _to_string_columns(column: pl.Series) -> list[pl.Series]:
    """Cast `column` to strings, with one column per component for vectors of equal length.

    Other nested columns, and binary and duration columns, are dropped.
    """
    if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric():
        vectors = column.cast(pl.List(pl.Float64)).list
        lengths = vectors.len().drop_nulls().unique()
        if len(lengths) == 1:
            return [
                vectors.get(index).cast(pl.String).alias(f"{column.name} {index + 1}")
                for index in range(lengths[0])
            ]
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return []
    return [column.cast(pl.String).str.normalize("NFC").replace("", None)]
