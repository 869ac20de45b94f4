"""Heatmap panels, with a text annotation in each cell if the matrix is small."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import Colorbar, GridCell, HitRegion, Image, Mark, Panel, Text
from explorer.core.styles import unpack_colors
from explorer.views.common import palette

_MAX_ANNOTATED_SIZE = 12
_MAX_TICK_COUNT = 14
_MAX_ROW_LABEL_LENGTH = 12
_MIN_COLUMN_LABEL_LENGTH = 3
_TOTAL_COLUMN_LABEL_LENGTH = 44
# A cell is dark, and gets light text, if its green channel is below this value.
_DARK_CELL_THRESHOLD = 150
_GREEN_CHANNEL = 1
_TRANSPARENT = np.uint32(0)


def build_cell_region(
    row: int, column: int, text: str, nodes: np.ndarray | None = None, **settings: Any
) -> HitRegion:
    """Return the hit region of a cell, where a click selects `nodes` and applies `settings`."""
    return HitRegion(
        x=(column - 0.5, column + 0.5),
        y=(row - 0.5, row + 0.5),
        text=text,
        nodes=nodes,
        settings=settings,
    )


def build_heatmap(
    title: str,
    cell: GridCell,
    values: np.ndarray,
    colorbar: Colorbar,
    texts: Sequence[Sequence[str]],
    rows: tuple[str, Sequence[str]],
    columns: tuple[str, Sequence[str]],
    regions: Sequence[HitRegion] = (),
    overlays: Sequence[Mark] = (),
) -> Panel:
    """Return a panel that shows a matrix as colored cells.

    Args:
        title: The panel's title.
        cell: The panel's location in the figure's grid.
        values: The matrix, of shape (row_count, column_count). A NaN cell is transparent.
        colorbar: The mapping from values to colors.
        texts: The annotation of each cell. They are omitted if the matrix is large.
        rows: The label of the y axis, and the name of each row.
        columns: The label of the x axis, and the name of each column.
        regions: The hit regions.
        overlays: Marks to draw over the cells.
    """
    colors = np.where(np.isnan(values), _TRANSPARENT, palette.map_colors(values, colorbar))
    marks: list[Mark] = [Image(colors, values)]
    if max(values.shape) <= _MAX_ANNOTATED_SIZE:
        marks += _build_annotations(texts, colors)

    row_count, column_count = values.shape
    y_label, row_names = rows
    x_label, column_names = columns
    max_name_length = max(_TOTAL_COLUMN_LABEL_LENGTH // column_count, _MIN_COLUMN_LABEL_LENGTH)
    x_ticks = _build_tick_labels(column_names, max_name_length)
    y_ticks = _build_tick_labels(row_names, _MAX_ROW_LABEL_LENGTH)
    return Panel(
        title=title,
        cell=cell,
        marks=(*marks, *overlays),
        x=Axis(low=-0.5, high=column_count - 0.5, label=x_label, tick_labels=x_ticks),
        y=Axis(low=row_count - 0.5, high=-0.5, label=y_label, tick_labels=y_ticks),
        regions=tuple(regions),
    )


def _build_annotations(texts: Sequence[Sequence[str]], colors: np.ndarray) -> list[Text]:
    """Return a mark for each non-empty text, in a color that contrasts with its cell."""
    is_dark = unpack_colors(colors)[..., _GREEN_CHANNEL] < _DARK_CELL_THRESHOLD
    return [
        Text(
            x=column,
            y=row,
            text=text,
            color=palette.LIGHT_TEXT if is_dark[row, column] else palette.DARK_TEXT,
        )
        for row, row_texts in enumerate(texts)
        for column, text in enumerate(row_texts)
        if text
    ]


def _build_tick_labels(names: Sequence[str], max_length: int) -> tuple[tuple[float, str], ...]:
    """Return evenly spaced ticks with `names` truncated to `max_length` characters."""
    indices = range(0, len(names), 1 + len(names) // _MAX_TICK_COUNT)
    return tuple((index, palette.truncate_text(names[index], max_length)) for index in indices)
