"""Parsing of delimited text into a `Table`."""

import itertools
import re

import polars as pl

from explorer.core.errors import InputError
from explorer.core.limits import check_size_limits
from explorer.formats.tables import dialect
from explorer.formats.tables.table import Table

_MAX_SAMPLE_CHARACTERS = 2**20
_MAX_COMPARED_HEADER_CELLS = 50
_MAX_EXCERPT_LENGTH = 60
_MIN_ROWS_WITH_TOTALS = 3
_TOTALS_PATTERN = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def parse_table(text: str, title: str, header: str, decimal: str, delimiter: str = "") -> Table:
    """Parse delimited text, skipping title rows, comments, empty columns and a totals row.

    Args:
        text: The content, with line feeds as line breaks.
        title: The name of the file or sheet, for messages.
        header: Whether the first row has the column names: "yes", "no" or "auto".
        decimal: The decimal separator: "point", "comma" or "auto".
        delimiter: The cell delimiter, or "" to detect it.

    Raises:
        InputError: If there are no rows, a row has too many cells, or a quote is not closed.
    """
    text = _strip_code_fences(_replace_edge_dictionaries(text))
    sample = dialect.get_sample_text(text)
    if len(sample) < len(text) and not re.search(r"^[^#%\s]", sample, re.MULTILINE):
        sample = text[:_MAX_SAMPLE_CHARACTERS]  # The first lines are all comments.
    delimiter = delimiter or dialect.detect_delimiter(sample)
    sample_rows = list(dialect.iter_rows(sample, delimiter))
    if not sample_rows:
        raise InputError("the file has no rows")
    title_row_count = dialect.count_title_rows([row.cells for row in sample_rows])
    first_line_number, first_row = sample_rows[title_row_count]
    following_rows = [row.cells for row in sample_rows[title_row_count + 1 :]]
    if header == "auto":
        has_header = dialect.is_header(first_row, following_rows)
    else:
        has_header = header == "yes"
    width = max(len(first_row), dialect.compute_modal_width(following_rows))
    *preamble_lines, body = text.split("\n", first_line_number - 1)

    def get_line_number(row_index: int) -> int:
        rows = dialect.iter_rows(body, delimiter)
        if has_header:
            rows = (row for row in rows if row.cells != first_row)
        return first_line_number - 1 + next(itertools.islice(rows, row_index, None)).line_number

    check_size_limits(byte_count=(body.count("\n") + 1) * width)
    cells = _read_cells(body, delimiter, width, first_line_number)
    header_names: tuple[str, ...] = ()
    if has_header:
        # R writes no header cell for the first column, which has the row names.
        header_names = ("",) * (width - len(first_row)) + tuple(first_row)
        cells = _drop_header_rows(cells, first_row)

    overflow_column = cells.to_series(cells.width - 1)
    has_overflow = overflow_column.is_not_null()
    if has_overflow.any():
        row_index = int(has_overflow.arg_true()[0])
        raise InputError(
            f"line {get_line_number(row_index)}: {overflow_column[row_index]!r} is an extra cell; "
            f"expected {width} cells per row"
        )
    names = _build_unique_names(header_names or ("",) * width)
    cells = cells.drop(overflow_column.name).rename(dict(zip(cells.columns, names, strict=False)))

    if decimal == "auto" and delimiter == ";" and re.search(r"\d,\d", sample):
        decimal = "comma"
    table = Table(
        title=title,
        cells=cells,
        header=header_names,
        get_line_number=get_line_number,
        decimal=decimal,
        comments="\n".join(preamble_lines),
    )
    _drop_empty_outer_columns(table)
    _drop_totals_row(table)
    if title_row_count:
        table.notes.append(f"Passed over {title_row_count} title line(s) at the top of {title}.")
    return table


def _replace_edge_dictionaries(text: str) -> str:
    """Replace the dictionary that networkx appends to each edge, {'weight': 4}, by its weight."""
    if not re.match(r"(?:#.*\n)*.*[ ,;\t]\{('.*)?\}$", text, re.MULTILINE):
        return text
    pattern = r"(?m)\{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$"
    return str(pl.Series([text]).str.replace_all(pattern, "$1")[0])


def _strip_code_fences(text: str) -> str:
    """Blank the Markdown fences around a table that was pasted from a chat or a wiki."""
    if not text.lstrip().startswith("```"):
        return text
    return re.sub(r"(?m)^```\w*$", "", text)


def _normalize_body(body: str, delimiter: str) -> str:
    """Remove the padding that polars would misread, and turn % comments into # comments."""
    if delimiter == " ":
        body = body.replace("\t", " ")
        if "  " in body or "\n " in body or body.startswith(" "):
            body = pl.Series([body]).str.replace_all(r"(?m)^ +|( ) +", "$1")[0]
    elif '"' in body and f'{delimiter} "' in body:
        body = re.sub(rf'{re.escape(delimiter)} +"', f'{delimiter}"', body)
    if "%" in body:
        body = re.sub(r"(?m)^%", "#", body)
    return body


def _read_cells(body: str, delimiter: str, width: int, first_line_number: int) -> pl.DataFrame:
    """Read the non-blank rows into `width` columns and one more, which detects overlong rows."""
    body = _normalize_body(body, delimiter)
    has_quoted_cells = body.startswith('"') or (
        '"' in body and bool(re.search(rf'[\n{re.escape(delimiter)}]"', body))
    )
    placeholder_header = delimiter.join(map(str, range(width + 1)))
    try:
        cells = pl.read_csv(
            f"{placeholder_header}\n{body}".encode(),
            separator=delimiter,
            comment_prefix="#" if "#" in body else None,
            quote_char='"' if has_quoted_cells else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise _build_quote_error(body, first_line_number) from error
    if has_quoted_cells or any(space in body for space in " \t\u00a0" if space != delimiter):
        stripped = pl.all().str.strip_chars()
        cells = cells.select(pl.when(stripped != "").then(stripped))
    if cells.to_series(0).has_nulls():
        cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    return cells


def _build_quote_error(body: str, first_line_number: int) -> InputError:
    """Build an error that names the first line with an odd number of quotes, if there is one."""
    for line_number, line in enumerate(body.split("\n"), first_line_number):
        if line.count('"') % 2:
            excerpt = line[:_MAX_EXCERPT_LENGTH]
            return InputError(f"line {line_number}: {excerpt!r} has an unclosed quote")
    return InputError("the table has an unclosed quote")


def _drop_header_rows(cells: pl.DataFrame, header_row: dialect.Row) -> pl.DataFrame:
    """Drop the header and any repetition of it, as in concatenated files."""
    matches = [
        pl.nth(index).eq_missing(name or None)
        for index, name in enumerate(header_row[:_MAX_COMPARED_HEADER_CELLS])
    ]
    return cells.filter(~pl.all_horizontal(matches))


def _build_unique_names(header: tuple[str, ...]) -> list[str]:
    """Name each blank column by its position, and append the position to each duplicate name."""
    names: dict[str, None] = {}  # an ordered set
    for position, cell in enumerate(header, 1):
        name = cell or f"column {position}"
        if name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def _drop_empty_outer_columns(table: Table) -> None:
    """Drop the unnamed, empty columns that a spreadsheet adds to the left and right of the data."""
    cells = table.cells
    if not cells.height:
        return
    header = table.header or ("",) * cells.width
    used_indices = [
        index for index, name in enumerate(header) if name or cells.to_series(index).count()
    ]
    if not used_indices:
        return
    start = used_indices[0]
    stop = used_indices[-1] + 1
    if stop - start < cells.width:
        table.cells = cells[:, start:stop]
        table.header = table.header[start:stop]
        if not table.header:
            table.cells.columns = _build_unique_names(("",) * table.cells.width)


def _drop_totals_row(table: Table) -> None:
    """Drop a last row of numbers that starts with a word such as "Total" that is no node id."""
    cells = table.cells
    if cells.height < _MIN_ROWS_WITH_TOTALS:
        return
    first_cell, *other_cells = cells.row(-1)
    if not _TOTALS_PATTERN.fullmatch(first_cell or ""):
        return
    is_numeric = all(cell is None or dialect.is_number(cell) for cell in other_cells)
    if is_numeric and sum((column == first_cell).sum() for column in cells[:, :2]) == 1:
        table.cells = cells[:-1]
        table.notes.append(f"Passed over the row of totals in {table.title}.")
