"""Draws a figure's legends and color bars with matplotlib, wrapped into rows."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, HPacker, TextArea, VPacker
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.transforms import Affine2D

from explorer.core.figure import Colorbar, Legend, LegendEntry, Legends
from explorer.core.styles import HOLLOW_CIRCLE
from explorer.exporters.marks import build_marker_path, resolve_color

# In inches.
LEGEND_ROW_HEIGHT = 0.17
_BOTTOM_MARGIN = 0.06
_HORIZONTAL_PADDING = 0.1

# In typographic points.
_SWATCH_HEIGHT = 6
_MARKER_DIAMETER = 5
_LINE_SWATCH_WIDTH = 16
_COLORBAR_WIDTH = 64

_COLORBAR_STEP_COUNT = 32


def add_legends(page: MatplotlibFigure, legends: Legends) -> float:
    """Draw `legends` at the bottom of `page`, and return the height that they need in inches."""
    items = [item for legend in legends for item in _build_items(legend)]
    rows = _wrap_items(page, items)
    if rows:
        row_boxes: list[Artist] = [
            HPacker(children=row, sep=7, pad=0, align="center") for row in rows
        ]
        page.add_artist(
            AnchoredOffsetbox(
                "lower center",
                child=VPacker(children=row_boxes, sep=4, pad=0, align="center"),
                frameon=False,
                bbox_to_anchor=page.bbox,
                borderpad=0.1,
            )
        )
    return _BOTTOM_MARGIN + LEGEND_ROW_HEIGHT * len(rows)


def _wrap_items(page: MatplotlibFigure, items: list[HPacker]) -> list[list[Artist]]:
    """Distribute `items` in order over rows that fit the width of `page`."""
    max_row_width = page.get_figwidth() - _HORIZONTAL_PADDING
    rows: list[list[Artist]] = []
    row_width = 0.0
    for item in items:
        item.set_figure(page)
        item_width = item.get_tightbbox().width / page.dpi + _HORIZONTAL_PADDING  # type: ignore[union-attr]
        if not rows or row_width + item_width > max_row_width:
            rows.append([])
            row_width = 0.0
        rows[-1].append(item)
        row_width += item_width
    return rows


def _build_items(legend: Legend | Colorbar) -> list[HPacker]:
    """Return the boxes of `legend` between which a row may wrap. The first holds the title."""
    groups: list[list[Artist]]
    if isinstance(legend, Colorbar):
        low_label, high_label = legend.format_limits()
        groups = [[TextArea(low_label), _build_gradient(legend), TextArea(high_label)]]
    else:
        groups = [_build_entry_artists(entry) for entry in legend.entries]
    if legend.title:
        groups[0].insert(0, TextArea(legend.title, textprops={"fontweight": "bold"}))
    return [HPacker(children=group, sep=3, pad=0, align="center") for group in groups]


def _build_gradient(colorbar: Colorbar) -> DrawingArea:
    area = DrawingArea(_COLORBAR_WIDTH, _SWATCH_HEIGHT)
    colormap = LinearSegmentedColormap.from_list("", colorbar.stops)
    step_width = _COLORBAR_WIDTH // _COLORBAR_STEP_COUNT
    for step, color in enumerate(colormap(np.linspace(0, 1, _COLORBAR_STEP_COUNT))):
        # Each rectangle extends to the right end, so no seam shows between two colors.
        left = step_width * step
        area.add_artist(
            Rectangle((left, 0), _COLORBAR_WIDTH - left, _SWATCH_HEIGHT, facecolor=color)
        )
    return area


def _build_entry_artists(entry: LegendEntry) -> list[Artist]:
    """Return the swatch of `entry`, if it has one, and its label."""
    label = TextArea(entry.label)
    if entry.marker == "none":
        return [label]
    color = resolve_color(entry.color)
    if isinstance(entry.marker, int):
        return [_build_marker_swatch(entry.marker, color), label]
    return [_build_line_swatch(color, is_dashed=entry.marker == "dashes"), label]


def _build_marker_swatch(shape: int, color: str) -> DrawingArea:
    center = _SWATCH_HEIGHT / 2
    transform = Affine2D().scale(_MARKER_DIAMETER).translate(center, center)
    path = build_marker_path(shape).transformed(transform)
    is_hollow = shape == HOLLOW_CIRCLE
    area = DrawingArea(_SWATCH_HEIGHT, _SWATCH_HEIGHT)
    area.add_artist(
        PathPatch(path, color=color, fill=not is_hollow, linewidth=0.8 if is_hollow else 0.0)
    )
    return area


def _build_line_swatch(color: str, is_dashed: bool) -> DrawingArea:
    y = _SWATCH_HEIGHT / 2
    line = Line2D([0, _LINE_SWATCH_WIDTH], [y, y], color=color, linewidth=1.3)
    line.set_linestyle("--" if is_dashed else "-")
    area = DrawingArea(_LINE_SWATCH_WIDTH, _SWATCH_HEIGHT)
    area.add_artist(line)
    return area
