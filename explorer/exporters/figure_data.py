"""Extracts the data plotted in a figure as one table in long format."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from explorer.core.axis import Axis
from explorer.core.figure import Band, Bars, Curve, Figure, Image, Legend, Mark, Panel, Points
from explorer.core.graph import Graph
from explorer.exporters.tables import to_series

_SCHEMA: dict[str, Any] = {
    "panel": pl.String,
    "series": pl.String,
    "node": pl.String,
    "x": pl.Float64,
    "y": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
    "value": pl.Float64,
    "category": pl.String,
    "x name": pl.String,
    "y name": pl.String,
}


def extract_figure_data(graph: Graph, figure: Figure) -> pl.DataFrame:
    """Return a table with one row for each point, curve sample, bar and image cell of `figure`.

    Args:
        graph: The graph that supplies the node ids.
        figure: The figure to extract the data from.

    Returns:
        The column "panel", and each other column of `_SCHEMA` that has a non-null value.
    """
    tables = [pl.DataFrame(schema=_SCHEMA), *_iter_mark_tables(graph, figure)]
    table = pl.concat(tables, how="diagonal")
    return table.select(
        column for column in table if column.name == "panel" or column.null_count() < len(table)
    )


def _iter_mark_tables(graph: Graph, figure: Figure) -> Iterator[pl.DataFrame]:
    """Yield a table for each mark that shows data, with the panels in reading order."""
    for panel in sorted(figure.panels, key=lambda panel: panel.cell):
        title = " ".join(panel.title.split())
        for mark in panel.marks:
            columns = _extract_columns(graph, panel, mark)
            if not columns:
                continue
            table = pl.DataFrame(columns).cast({name: _SCHEMA[name] for name in columns})
            series_name = _format_series_name(figure, mark) or None
            table = table.with_columns(panel=pl.lit(title), series=pl.lit(series_name, pl.String))
            for name, axis in (("x", panel.x), ("y", panel.y)):
                if axis.tick_labels and name in columns:
                    table = table.with_columns(_map_to_tick_labels(name, axis))
            yield table


def _extract_columns(graph: Graph, panel: Panel, mark: Mark) -> dict[str, Any]:
    """Return the data of `mark` by column name. A mark that is only an annotation has none."""
    # In a graph drawing or a heatmap, curves and points without nodes are annotations.
    is_chart = not panel.camera and not any(isinstance(other, Image) for other in panel.marks)
    match mark:
        case Points() if mark.nodes is not None or is_chart:
            return _extract_point_columns(graph, panel, mark)
        case Curve() if is_chart:
            return {"x": mark.x, "y": mark.y}
        case Band():
            return {"x": mark.x, "low": mark.low, "high": mark.high}
        case Bars():
            return {"x": mark.x, "y": mark.heights}
        case Image() if mark.values is not None:
            rows, columns = np.nonzero(~np.isnan(mark.values))
            return {"x": columns, "y": rows, "value": mark.values[rows, columns]}
    return {}


def _extract_point_columns(graph: Graph, panel: Panel, mark: Points) -> dict[str, Any]:
    columns: dict[str, Any] = {
        "x": panel.x.to_value(mark.xy[:, 0]),
        "y": panel.y.to_value(mark.xy[:, 1]),
    }
    if mark.nodes is not None:
        columns["node"] = to_series(graph.ids[mark.nodes])
    if mark.values is not None:
        name = "value" if isinstance(mark.values, np.ndarray) else "category"
        columns[name] = to_series(mark.values)
    return columns


def _format_series_name(figure: Figure, mark: Mark) -> str:
    """Return the legend label of `mark`, followed by its own name if it is a named curve."""
    names = [_find_legend_label(figure, mark)]
    if isinstance(mark, Curve):
        names.append(mark.name)
    return ", ".join(name for name in names if name)


def _find_legend_label(figure: Figure, mark: Mark) -> str:
    """Return the label of the legend entry in the color of `mark`, or "" if there is none.

    Among entries of that color, one that also has the mark's shape or line style is preferred.
    """
    color = mark.colors if isinstance(mark, Points | Bars | Image) else mark.color
    if not isinstance(color, str):
        return ""
    entries = [
        entry
        for legend in figure.legends
        if isinstance(legend, Legend)
        for entry in legend.entries
        if entry.color == color and entry.marker != "none"
    ]
    marker = _get_legend_marker(mark)
    for entry in entries:
        if entry.marker == marker:
            return entry.label
    return entries[0].label if entries else ""


def _get_legend_marker(mark: Mark) -> int | str | None:
    """Return the `LegendEntry.marker` that depicts `mark`, or None if it has several shapes."""
    if isinstance(mark, Points):
        return None if isinstance(mark.shapes, np.ndarray) else mark.shapes
    if isinstance(mark, Curve) and mark.dashed:
        return "dashes"
    return "line"


def _map_to_tick_labels(column_name: str, axis: Axis) -> pl.Expr:
    """Return an expression for the tick label of each value in `column_name`, or null."""
    labels_by_value = {float(value): label for value, label in axis.tick_labels}
    return (
        pl.col(column_name)
        .replace_strict(labels_by_value, default=None, return_dtype=pl.String)
        .alias(f"{column_name} name")
    )
