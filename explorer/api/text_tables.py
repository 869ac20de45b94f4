"""Plain-text tables for printed results."""

from collections.abc import Iterable, Mapping, Sequence

LINE_WIDTH = 98  # of wrapped paragraphs


def format_table(rows: Iterable[Sequence[object]]) -> str:
    """Format `rows` with the first column aligned left and the others aligned right.

    >>> print(format_table([("nodes", 2708), ("ratio", 0.123456)]))
    nodes   2,708
    ratio  0.1235
    """
    text_rows = [[_format_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*text_rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in text_rows
    )


def format_key_values(values: Mapping[str, object]) -> str:
    """Format `values` as a table with one row for each key.

    >>> print(format_key_values({"best_epoch": 12, "device": "cpu"}))
    best epoch   12
    device      cpu
    """
    return format_table((key.replace("_", " "), value) for key, value in values.items())


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.4g}"
    return str(value)
