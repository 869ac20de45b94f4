"""Per-node result tables, and CSV and LaTeX output that escapes user-supplied text."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from explorer.core.columns import Categories, Column
from explorer.core.graph import SPLIT_NAMES, Graph
from explorer.core.jobs import Job, Progress
from explorer.experiments.sweep.grid import SPLIT_CODES, GridPoint, Sweep
from explorer.tasks.classification import predict_classes

_CSV_CHUNK_SIZE = 50_000
_FORMULA_PATTERN = r"^\s*[=+\-@]"
_NUMBER_PATTERN = r"^[+-]?[\d.]+$"

_LATEX_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\n": " ",
    "∞": r"$_\infty$",
    "₀": "$_0$",
    "₁": "$_1$",
}
_LATEX_HEADER = ("Model", "Depth", "Filter", "Seeds", "Training", "Validation", "Test")
_LATEX_EMPTY_CELL = "--"


def to_series(column: Column) -> pl.Series:
    """Convert `column` to a polars series, with null for each missing value."""
    if isinstance(column, Categories):
        # Code -1 indexes the trailing None.
        return pl.Series([*column.names, None], dtype=pl.String).gather(column.codes)
    if column.dtype.kind == "T":
        return pl.Series(column.tolist(), dtype=pl.String)
    return pl.Series(column, nan_to_null=True)


def build_node_table(graph: Graph, columns: Mapping[str, Column]) -> pl.DataFrame:
    """Return a table with one row for each node: its identifying columns, then `columns`."""
    all_columns: dict[str, Column] = {"id": graph.ids}
    if graph.names is not None:
        all_columns["name"] = graph.names
    if graph.collection:
        all_columns["graph"] = graph.collection.ids[graph.membership]
        # A categorical graph attribute may be an identifier, such as a molecule's id.
        for name, column in graph.collection.attributes.items():
            if isinstance(column, Categories):
                all_columns[f"graph's {name}"] = column[graph.membership]
    all_columns.update(columns)
    return pl.DataFrame({name: to_series(column) for name, column in all_columns.items()})


def get_label_columns(graph: Graph) -> dict[str, Column]:
    """Return the node column "label" and, for a single graph, "split"; none if it is unlabeled."""
    if not graph.class_count:
        return {}
    columns: dict[str, Column] = {"label": graph.labels}
    if not graph.collection:
        # Shifting the codes turns UNUSED into a missing value.
        columns["split"] = Categories(graph.split - 1, SPLIT_NAMES[1:])
    return columns


def build_prediction_columns(
    class_names: tuple[str, ...], embeddings: np.ndarray, probabilities: np.ndarray
) -> dict[str, Column]:
    """Convert a model's outputs to node columns.

    Args:
        class_names: The name of each column of `probabilities`.
        embeddings: An array of shape (node_count, hidden_size).
        probabilities: An array of shape (node_count, class_count), with no columns if the model
            was trained without labels.

    Returns:
        "prediction" and "confidence" if there are classes, then "embedding 1", "embedding 2", ...
    """
    columns: dict[str, Column] = {}
    if probabilities.shape[1]:
        columns["prediction"] = Categories(predict_classes(probabilities), class_names)
        columns["confidence"] = probabilities.max(axis=1)
    for dimension, values in enumerate(embeddings.T, start=1):
        columns[f"embedding {dimension}"] = values
    return columns


def _escape_formulas(text: pl.Expr) -> pl.Expr:
    """Prefix "'" to text that a spreadsheet would evaluate as a formula, except signed numbers."""
    is_formula = text.str.contains(_FORMULA_PATTERN) & ~text.str.contains(_NUMBER_PATTERN)
    return pl.when(is_formula).then("'" + text).otherwise(text)


def write_csv(table: pl.DataFrame, path: Path) -> Job[None]:
    """Write `table` to `path` as CSV, escaping cells that a spreadsheet would evaluate."""
    # Select by index, because `pl.col` treats some names as patterns.
    escaped_columns = [
        _escape_formulas(pl.nth(index)).alias(name)
        for index, (name, dtype) in enumerate(table.schema.items())
        if dtype == pl.String
    ]
    row_count = max(len(table), 1)  # an empty table still gets its header
    with path.open("wb") as file:
        for start in range(0, row_count, _CSV_CHUNK_SIZE):
            yield Progress(f"Writing {path.name}", start / row_count)
            chunk = table.slice(start, _CSV_CHUNK_SIZE).with_columns(escaped_columns)
            chunk.write_csv(file, include_header=start == 0)


def format_sweep_latex(graph: Graph, sweep: Sweep) -> str:
    """Return the scores of `sweep` and its baselines as a LaTeX table that uses booktabs.

    The row with the best mean validation score, baselines excluded, is bold.
    """
    points = sweep.group_by_point(sweep.configs)
    best_point = sweep.find_best_point(points)
    model_rows = [_format_point_row(point, is_bold=point is best_point) for point in points]

    baseline_rows = [
        _format_point_row(point) for point in sweep.group_by_point(sweep.baseline_configs)
    ]
    majority_cells = ["Majority class", _LATEX_EMPTY_CELL, _LATEX_EMPTY_CELL, _LATEX_EMPTY_CELL]
    majority_cells += [
        _format_percentage(sweep.trivial_scores[split_name]) for split_name in SPLIT_CODES
    ]
    baseline_rows.append(_format_latex_row(majority_cells))

    graph_name = _escape_latex(graph.name)
    caption = f"{sweep.metric.title} in percent on {graph_name}: mean and standard deviation."
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        r"\begin{tabular}{lrlrrrr}",
        r"\toprule",
        _format_latex_row(_LATEX_HEADER),
        r"\midrule",
        *model_rows,
        r"\midrule",
        *baseline_rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _format_point_row(point: GridPoint, is_bold: bool = False) -> str:
    config = point.config
    seed_count = len(point.metrics)
    cells = [
        _escape_latex(config.model.title),
        str(config.propagation.depth),
        config.get_relevant_settings().get("filter", _LATEX_EMPTY_CELL),
        str(seed_count),
    ]
    for split_name in SPLIT_CODES:
        mean, std = point.compute_score_stats(split_name)
        cells.append(_format_percentage(mean, std if seed_count > 1 else None))
    if is_bold:
        cells = [rf"\textbf{{{cell}}}" for cell in cells]
    return _format_latex_row(cells)


def _format_latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _format_percentage(mean: float, std: float | None = None) -> str:
    if math.isnan(mean):
        return _LATEX_EMPTY_CELL
    if std is None:
        return f"{100 * mean:.1f}"
    return rf"{100 * mean:.1f} $\pm$ {100 * std:.1f}"


def _escape_latex(text: str) -> str:
    return "".join(_LATEX_ESCAPES.get(character, character) for character in text)
