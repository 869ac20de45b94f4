"""The marker styles of filters and the heatmap of their GFD scores."""

from collections.abc import Mapping

import numpy as np

from explorer.core.axis import Axis, format_number
from explorer.core.figure import Colorbar, Curve, GridCell, LegendEntry, Panel
from explorer.core.styles import FOREGROUND
from explorer.propagation.filter_specs import FILTER_TYPES, FilterSpec
from explorer.views.common import palette
from explorer.views.common.depth_curves import build_log_axis
from explorer.views.common.heatmap import build_cell_region, build_heatmap

SCORE_LEGEND_ENTRIES = (
    LegendEntry("★ highest score", FOREGROUND, "none"),
    LegendEntry("selected", palette.ORANGE, "line"),
)

_SCORE_LABEL = "GFD score"
_MAX_LINEAR_RATIO = 30  # of the highest to the lowest score on a linear scale
_MIN_AXIS_FRACTION = 1e-6  # of the highest score, on a log axis
_MAX_COLORBAR_RATIO = 1e4  # of the limits of a log color bar
_MIN_COLORBAR_HIGH = 1e-9
_OUTLINE_OFFSETS = 0.47 * np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])


def get_filter_style(filter_name: str) -> LegendEntry:
    """Return the color and marker of a filter. The first filter, the identity, is gray."""
    return palette.build_legend_entry(filter_name, list(FILTER_TYPES).index(filter_name) - 1)


def build_score_axis(scores: np.ndarray) -> Axis:
    """Return an axis for GFD `scores`, logarithmic if they span a wide range."""
    if scores.max() > _MAX_LINEAR_RATIO * scores.min() > 0:
        return build_log_axis(np.maximum(scores, _MIN_AXIS_FRACTION * scores.max()), _SCORE_LABEL)
    return Axis(0, 1.08 * scores.max() or 1, _SCORE_LABEL)


def _build_score_colorbar(scores: np.ndarray) -> Colorbar:
    high = max(np.nanmax(scores), _MIN_COLORBAR_HIGH)
    is_log_scale = build_score_axis(scores[np.isfinite(scores)]).scale == "log"
    low = max(np.nanmin(scores), high / _MAX_COLORBAR_RATIO) if is_log_scale else 0.0
    colorbar = Colorbar(
        title=_SCORE_LABEL, low=low, high=high, stops=palette.BLUES, log_scale=is_log_scale
    )
    return colorbar.with_extremes(scores)


def _build_cell_outline(row: int, column: int) -> Curve:
    x_offsets, y_offsets = _OUTLINE_OFFSETS
    return Curve(x=column + x_offsets, y=row + y_offsets, color=palette.ORANGE, width=2.5)


def build_score_heatmap(
    scores: Mapping[FilterSpec, float], selected_spec: FilterSpec, cell: GridCell
) -> tuple[Panel, Colorbar]:
    """Return a heatmap with one row per filter and one column per order, and its color bar.

    A click on a cell selects its filter and order.

    Args:
        scores: The GFD score of each filter, including the identity.
        selected_spec: The filter whose cell is outlined.
        cell: The panel's location in the figure.
    """
    scored_names = {spec.filter for spec in scores}
    filter_names = [name for name in FILTER_TYPES if name in scored_names]
    max_order = max(spec.order for spec in scores)
    values = np.full((len(filter_names), max_order), np.nan)
    cell_labels = np.full(values.shape, "", object)
    unfiltered_score = scores[FilterSpec("identity")]
    best_spec = max(scores, key=scores.__getitem__)
    regions = []
    outlines = []
    for spec, score in scores.items():
        row, column = filter_names.index(spec.filter), spec.order - 1
        values[row, column] = score
        cell_labels[row, column] = format_number(score) if score >= 0.01 else f"{score:.3f}"
        if spec == best_spec:
            cell_labels[row, column] += "★"
        gain = score - unfiltered_score
        tooltip = f"{spec.title}: score {score:,.2f}, gain {gain:+,.2f}. Click to use it."
        regions.append(
            build_cell_region(row, column, tooltip, filter=spec.filter, order=spec.order)
        )
        if spec == selected_spec:
            outlines.append(_build_cell_outline(row, column))
    colorbar = _build_score_colorbar(values)
    panel = build_heatmap(
        title=_SCORE_LABEL,
        cell=cell,
        values=values,
        colorbar=colorbar,
        texts=cell_labels.tolist(),
        rows=("Filter", filter_names),
        columns=("Order", [str(order) for order in range(1, max_order + 1)]),
        regions=regions,
        overlays=outlines,
    )
    return panel, colorbar
