"""Detection of a delimited file's dialect: its delimiter, title rows and header."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from explorer.core.errors import InputError
from explorer.formats.columns import normalize_name

# Normalized column names, in order of priority.
SOURCE_NAMES = (
    *("source", "src", "from", "sourceid", "sourcenode", "fromid", "fromnode", "fromnodeid"),
    *("startid", "node1", "nodea", "id1", "vertex1", "origin", "sender", "u"),
)
TARGET_NAMES = (
    *("target", "dst", "dest", "to", "targetid", "targetnode", "toid", "tonode", "tonodeid"),
    *("endid", "node2", "nodeb", "id2", "vertex2", "destination", "receiver", "recipient", "v"),
)
ID_NAMES = ("id", "nodeid", "node", "vertex", "key", "name")
_HEADER_NAMES = {*SOURCE_NAMES, *TARGET_NAMES, *ID_NAMES, "weight", "label", "class", "smiles"}

_NUMBER_PATTERN = re.compile(r"[-+]?(\d+([.,]\d*)*(?<!,)|\.\d+)([eE][-+]?\d+)?")
_WORD_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_DELIMITERS = "\t;,|"  # in order of priority; the space is a fallback
_SAMPLE_LINE_COUNT = 200
_MAX_TITLE_ROWS = 20
_MIN_DELIMITER_CONSISTENCY = 0.5
_MIN_NUMERIC_COLUMN_FRACTION = 0.9
_MAX_UNMATCHED_NAME_FRACTION = 0.25

type Row = list[str]


class NumberedRow(NamedTuple):
    """A row's cells, and the one-based number of the line on which it starts."""

    line_number: int
    cells: Row


class _DelimiterScore(NamedTuple):
    """How well a delimiter fits. Scores compare as tuples.

    Attributes:
        consistency: The fraction of the rows that have the modal width.
        is_numeric: Whether those rows, apart from the first, contain only numbers.
    """

    consistency: float
    is_numeric: bool


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with a point or comma as decimal or group separator.

    >>> is_number("1,234.5"), is_number("-2e3"), is_number("1,"), is_number("nan")
    (True, True, False, False)
    """
    return bool(_NUMBER_PATTERN.fullmatch(cell))


def get_sample_text(text: str) -> str:
    """Return the first complete lines of `text`, enough to detect its dialect."""
    end = 0
    for _ in range(_SAMPLE_LINE_COUNT):
        end = text.find("\n", end) + 1
        if not end:
            return text
    return text[:end]


def iter_rows(text: str, delimiter: str) -> Iterator[NumberedRow]:
    """Yield the rows of `text` with stripped cells, skipping blank rows and # or % comments.

    Raises:
        InputError: If a row cannot be parsed.
    """
    lines = ("\n" if line.startswith(("#", "%")) else line for line in io.StringIO(text))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line_number = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield NumberedRow(line_number=line_number, cells=cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line_number}: {error}; check for an unclosed quote") from error


def compute_modal_width(rows: list[Row]) -> int:
    """Return the most frequent number of cells per row; the larger on a tie, 0 for no rows."""
    counts = Counter(len(row) for row in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def detect_delimiter(sample: str) -> str:
    r"""Return the delimiter that splits the most rows of `sample` into equally many cells.

    Excel's `sep=` directive on the first line overrides the detection.

    >>> detect_delimiter("a;b;1,5\nb;c;2\n"), detect_delimiter("1 2\n2 3\n")
    (';', ' ')
    """
    directive = re.match(r'"?sep=(.)', sample, re.IGNORECASE)
    if directive:
        return directive[1]

    scores = {delimiter: _score_delimiter(sample, delimiter) for delimiter in _DELIMITERS}
    best_delimiter = max(scores, key=lambda delimiter: scores[delimiter])
    best_score = scores[best_delimiter]
    # Spaces also occur inside cells, so they win only over a poor delimiter or between numbers.
    space_score = _score_delimiter(sample, " ")
    if best_score.consistency >= _MIN_DELIMITER_CONSISTENCY:
        prefers_space = space_score.is_numeric and not best_score.is_numeric
    else:
        prefers_space = space_score.is_numeric or space_score.consistency > best_score.consistency
    return " " if prefers_space else best_delimiter


def is_header(row: Row, data_rows: list[Row]) -> bool:
    """Return whether `row` has known column names, or differs in type from the `data_rows`.

    >>> is_header(["source", "target"], [["a", "b"]]), is_header(["a", "b"], [["b", "c"]])
    (True, False)
    """
    if _is_matrix_header(row, data_rows):
        return True
    data_rows = [data_row for data_row in data_rows if data_row != row]
    node_ids = {cell for data_row in data_rows for cell in data_row[:2]}
    has_node_id = any(cell in node_ids and not is_number(cell) for cell in row[:2] if cell)

    known_names = _find_known_names(row, node_ids)
    if len(known_names) > 1:
        return True
    if known_names and len(known_names[0]) > 1:
        return not has_node_id
    if has_node_id or any(is_number(cell) for cell in row):
        return False
    # pandas and R leave the index column unnamed.
    if not row[0] and len(row) > 2 and all(data_row[0] for data_row in data_rows):
        return True
    if len(row) > 1 and _are_endpoint_names(row[0], row[1]):
        id_prefixes = {_get_alphabetic_prefix(node_id) for node_id in node_ids}
        if _get_alphabetic_prefix(row[0]) not in id_prefixes:
            return True
    return any(name and _is_numeric_column(data_rows, index) for index, name in enumerate(row))


def count_title_rows(rows: list[Row]) -> int:
    """Return the number of leading rows that are titles or remarks, and not header or data."""
    width = compute_modal_width([row for row in rows if len(row) > 1] or rows)
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        following_rows = rows[index + 1 :]
        if _is_matrix_header(row, following_rows):
            return index
        if _count_filled_cells(row) <= 1:
            continue
        if all(is_number(cell) for cell in row if cell):
            break
        if index and sum(normalize_name(cell) in _HEADER_NAMES for cell in row) > 1:
            return index if is_header(row, following_rows) else 0

    first_row = rows[0]
    spans_table = _count_filled_cells(first_row) > 1 and len(first_row) >= width - 1
    if spans_table and is_header(first_row, rows[1:]):
        return 0
    remarks = list(itertools.takewhile(lambda row: _is_remark(row, width), rows[:-1]))
    if is_header(rows[len(remarks)], rows[len(remarks) + 1 :]):
        return len(remarks)
    # Without a header below it, a short row may be an isolated node, so only prose is skipped.
    irregular_rows = itertools.takewhile(lambda row: len(row) != width, remarks)
    return sum(_is_prose(row, width) for row in irregular_rows)


def _score_delimiter(sample: str, delimiter: str) -> _DelimiterScore:
    rows = [row.cells for row in iter_rows(sample, delimiter)]
    width = compute_modal_width([row for row in rows if len(row) > 1])
    regular_rows = [row for row in rows if len(row) == width]
    body_cells = [cell for row in regular_rows[1:] for cell in row]
    return _DelimiterScore(
        consistency=len(regular_rows) / len(rows) if regular_rows else 0.0,
        is_numeric=bool(body_cells) and all(map(is_number, body_cells)),
    )


def _is_matrix_header(row: Row, data_rows: list[Row]) -> bool:
    """Return whether `row` has nearly the same names as the first column of `data_rows`."""
    row_names = [data_row[0] for data_row in data_rows]
    min_row_count = max(2, min(len(row) - 1, _SAMPLE_LINE_COUNT // 2))
    if len(row_names) < min_row_count or len(set(row_names)) < len(row_names):
        return False
    unmatched_names = {name.casefold() for name in row_names} - {name.casefold() for name in row}
    if len(unmatched_names) > _MAX_UNMATCHED_NAME_FRACTION * len(row_names):
        return False
    return not all(map(is_number, row_names))


def _find_known_names(row: Row, node_ids: set[str]) -> list[str]:
    """Return the cells of `row` that are usual column names and do not resemble `node_ids`.

    For example, "node1" is a column name, unless a later row has the id "node7".
    """
    digits = "0123456789"
    id_stems = {node_id.rstrip(digits) for node_id in node_ids}
    return [
        cell
        for cell in row
        if normalize_name(cell) in _HEADER_NAMES and cell.rstrip(digits) not in id_stems
    ]


def _are_endpoint_names(first: str, second: str) -> bool:
    """Return whether two names form a pair such as from_user and to_user, or gene A and gene B."""
    first_words = set(_WORD_PATTERN.findall(first))
    second_words = set(_WORD_PATTERN.findall(second))
    first_only = {word.lower() for word in first_words - second_words}
    second_only = {word.lower() for word in second_words - first_words}
    if first_only & {"source", "from", "src"} and second_only & {"target", "to", "dst"}:
        return True
    has_paired_suffixes = (first_only, second_only) in (({"1"}, {"2"}), ({"a"}, {"b"}))
    return has_paired_suffixes and bool(first_words & second_words)


def _get_alphabetic_prefix(cell: str) -> str:
    return re.split(r"[\W_\d]", cell)[0]


def _is_numeric_column(rows: list[Row], index: int) -> bool:
    cells = [row[index] for row in rows if index < len(row) and row[index]]
    return bool(cells) and sum(map(is_number, cells)) >= _MIN_NUMERIC_COLUMN_FRACTION * len(cells)


def _count_filled_cells(row: Row) -> int:
    return sum(1 for cell in row if cell)


def _is_remark(row: Row, width: int) -> bool:
    """Return whether `row` starts with text and does not fill a table of `width` columns."""
    is_padded_title = width > 1 and _count_filled_cells(row) == 1
    return not is_number(row[0]) and (len(row) != width or is_padded_title)


def _is_prose(row: Row, width: int) -> bool:
    return len(row) > width + 1 or " " in row[0] or "=" in row[0]
