"""Import options, shared by the import dialog, the command line flags and `explorer.load`."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass

from explorer.core.settings import option

# The value of a column option that disables auto-detection and selects no column.
NO_COLUMN = "none"


@dataclass(frozen=True)
class ImportOptions:
    """The options that control how a file is converted to a graph.

    An empty column option means auto-detection. Each field's help text describes it.
    """

    nodes: str = option("", "Node table", "A table with one row per node: id, label, features.")
    record: str = option(
        "", "Layer activations", "An .npz file of a model's layer activations, one row per node."
    )
    beside: str = option("", "Second graph", "A second graph that forms a pair with this one.")
    label: str = option("", "Label", "The column of class labels, or 'none'.")
    source: str = option("", "Source", "The edge column of source node ids.")
    target: str = option("", "Target", "The edge column of target node ids.")
    weight: str = option("", "Weight", "The edge column of weights, or 'none'.")
    id: str = option("", "Id", "The node table's column of node ids.")
    features: str = option(
        "", "Features", "The only columns to use as features, separated by commas, or 'none'."
    )
    split_column: str = option(
        "", "Split column", "The column with the values train, validation and test, or 'none'."
    )
    ignore: str = option("", "Ignore", "The columns to exclude, separated by commas.")
    split: int = option(
        0, "Split", "The zero-based index of the split, if the file has several.", bounds=(0, 9999)
    )
    scale: str = option(
        "auto",
        "Scale features",
        "rows: each row sums to 1. standard: each column has mean 0 and variance 1 on the "
        "training nodes. auto: rows for sparse non-negative features, else standard.",
        choices=("auto", "rows", "standard", "none"),
    )
    edge_weights: str = option(
        "auto",
        "Edge weights",
        "auto: use the weights if all are positive. off: ignore them. absolute: use their "
        "absolute values. drop: remove the edges whose weight is not positive.",
        choices=("auto", "off", "absolute", "drop"),
    )
    table: str = option(
        "auto",
        "Table layout",
        "edges: an edge list, one row per edge. matrix: an adjacency matrix.",
        choices=("auto", "edges", "matrix"),
    )
    header: str = option(
        "auto",
        "Header row",
        "Whether the first row of the edge table contains the column names.",
        choices=("auto", "yes", "no"),
    )
    decimal: str = option(
        "auto",
        "Decimal mark",
        "The decimal separator, which resolves ambiguous numbers such as 1,234.",
        choices=("auto", "point", "comma"),
    )


def parse_name_list(text: str) -> list[str]:
    """Parse a comma-separated list of column names, with CSV quoting.

    >>> parse_name_list('age,"town, state"'), parse_name_list("a, b")
    (['age', 'town, state'], ['a', 'b'])
    """
    rows = csv.reader([text], skipinitialspace=True)
    return [name for row in rows for name in row if name]


def format_name_list(names: Iterable[str]) -> str:
    """Format column names as the comma-separated list that `parse_name_list` reads.

    >>> format_name_list(["age", "town, state"])
    'age,"town, state"'
    """
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(names)
    return buffer.getvalue()
