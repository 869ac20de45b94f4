"""A figure as plain data: marks in a grid of panels. The window and the exporter both render it.

Sizes are in screen pixels. `styles` defines the color formats and the marker shapes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from explorer.core.axis import Axis, format_number
from explorer.core.styles import FOREGROUND, MUTED

_DEFAULT_AXIS = Axis(low=-1, high=1)
_MAX_INTERPOLATED_POINTS = 40_000


@dataclass(frozen=True, eq=False)
class Points:
    """A scatter plot. Later points are drawn over earlier ones.

    Attributes:
        xy: Axis positions, of shape (point_count, 2).
        colors: One packed color for each point, or one color for all.
        shapes: One marker shape for each point, or one for all.
        size: The marker diameter. 0 derives it from the number of points.
        nodes: Each point's node index. Only points with node indices can be selected.
        get_name: Maps a row of `xy` to a label, which is drawn when few points are visible.
        values: The data that the colors encode: a numeric array or `Categories`.
    """

    xy: np.ndarray
    colors: np.ndarray | str
    shapes: np.ndarray | int = 0
    size: float = 0
    nodes: np.ndarray | None = None
    get_name: Callable[[int], str] | None = None
    values: Any = None


@dataclass(frozen=True, eq=False)
class Segments:
    """Line segments. Each row of `endpoints` holds two row indices into the positions `xy`."""

    xy: np.ndarray
    endpoints: np.ndarray
    color: str = MUTED
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Curve:
    """A line through (x, y). `name` distinguishes curves that share a legend entry."""

    x: np.ndarray
    y: np.ndarray
    color: str
    dashed: bool = False
    width: float = 2.0
    name: str = ""


@dataclass(frozen=True, eq=False)
class Band:
    """The area between the curves `low` and `high`, filled with `color` at `BAND_OPACITY`."""

    x: np.ndarray
    low: np.ndarray
    high: np.ndarray
    color: str


@dataclass(frozen=True)
class VerticalLine:
    """A vertical line at `x` that spans the panel."""

    x: float
    color: str = MUTED


@dataclass(frozen=True, eq=False)
class Bars:
    """Vertical bars centered on `x`, from the lower limit of the y axis to `heights`."""

    x: np.ndarray
    heights: np.ndarray
    colors: np.ndarray | str
    width: float = 0.8


@dataclass(frozen=True, eq=False)
class Image:
    """A matrix of packed `colors`, which encode `values`.

    Cell (row, column) is a unit square centered on x = column, y = row.
    """

    colors: np.ndarray
    values: np.ndarray | None = None


@dataclass(frozen=True)
class Text:
    """A label at (x, y).

    `anchor` is the point of its bounding box at (x, y): (0, 0) is top left, (1, 1) bottom right.
    """

    x: float
    y: float
    text: str
    color: str = FOREGROUND
    anchor: tuple[float, float] = (0.5, 0.5)
    size: float = 11


type Mark = Points | Segments | Curve | Band | VerticalLine | Bars | Image | Text
type GridCell = tuple[int, int, int, int]  # (row, column, row_span, column_span)


@dataclass(frozen=True, eq=False)
class HitRegion:
    """A rectangle that responds to the mouse.

    Attributes:
        x: The half-open interval of x positions, as `Axis.to_position` returns them.
        y: The half-open interval of y positions.
        text: The tooltip.
        nodes: The node indices that a click selects.
        settings: The setting values that a click applies.
    """

    x: tuple[float, float]
    y: tuple[float, float]
    text: str
    nodes: np.ndarray | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class TrainAction:
    """A button that starts training with `settings`, and keeps `reference_run` displayed."""

    label: str
    settings: Mapping[str, Any]
    reference_run: Any = None


@dataclass(frozen=True, eq=False)
class Panel:
    """One plot of a figure.

    Attributes:
        title: The heading.
        cell: The location in the figure's grid.
        marks: The marks, in drawing order.
        x: The horizontal axis.
        y: The vertical axis.
        camera: The name of a pan and zoom state, shared by all panels that have this name.
            A panel with a camera has equal x and y scales.
        message: Text shown in place of marks that cannot be drawn.
        subtitle: Text between the title and the marks.
        regions: The rectangles that respond to the mouse.
        action: The panel's button.
        short_title: The heading without the timeline's value, for a row of a filmstrip.
    """

    title: str
    cell: GridCell
    marks: tuple[Mark, ...] = ()
    x: Axis = _DEFAULT_AXIS
    y: Axis = _DEFAULT_AXIS
    camera: str = ""
    message: str = ""
    subtitle: str = ""
    regions: tuple[HitRegion, ...] = ()
    action: TrainAction | None = None
    short_title: str = ""

    def find_regions(self, x: float, y: float) -> list[HitRegion]:
        """Return the hit regions that contain the position (x, y)."""
        return [
            region
            for region in self.regions
            if region.x[0] <= x < region.x[1] and region.y[0] <= y < region.y[1]
        ]


@dataclass(frozen=True)
class LegendEntry:
    """One item of a legend. `marker` is a marker shape, a line style, or "none" for text only."""

    label: str
    color: str
    marker: int | Literal["line", "dashes", "none"] = 0


@dataclass(frozen=True)
class Legend:
    """A legend for categorical colors, marker shapes and line styles."""

    title: str
    entries: tuple[LegendEntry, ...]


@dataclass(frozen=True)
class Colorbar:
    """A color bar through the colors `stops`. Values outside [low, high] are clipped.

    `extremes` are the minimum and maximum of the drawn values, if known. The label of a clipped
    end names them.
    """

    title: str
    low: float
    high: float
    stops: tuple[str, ...]
    log_scale: bool = False
    extremes: tuple[float, float] | None = None

    def with_extremes(self, values: np.ndarray) -> "Colorbar":
        """Return this color bar with the minimum and maximum of `values`, ignoring NaN."""
        if not values.size:
            return self
        minimum, maximum = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        return replace(self, extremes=(float(minimum), float(maximum)))

    def format_limits(self) -> tuple[str, str]:
        """Return the labels of the lower and the upper limit."""
        low, high = format_number(self.low), format_number(self.high)
        minimum, maximum = self.extremes or (self.low, self.high)
        if minimum < self.low and format_number(minimum) != low:
            low = f"≤ {low} (min {format_number(minimum)})"
        if maximum > self.high and format_number(maximum) != high:
            high = f"≥ {high} (max {format_number(maximum)})"
        return low, f"{high} (log scale)" if self.log_scale else high


type Legends = tuple[Legend | Colorbar, ...]


@dataclass(frozen=True, eq=False)
class GridLayout:
    """An alternative grid for a figure. `cells` maps each panel's cell to its new cell."""

    cells: Mapping[GridCell, GridCell]
    height_ratios: tuple[int, ...]
    width_ratios: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Figure:
    """A grid of panels with a caption and legends.

    Attributes:
        caption: A description of what the figure shows, computed from the data.
        panels: The plots.
        legends: The legends and color bars of all panels.
        height_ratios: The relative height of each row of the grid.
        width_ratios: The relative width of each column of the grid.
        aspect: The grid's height divided by its width when exported. 0 leaves it unconstrained.
        wide_layout: The grid to use in an area that is much wider than tall.
    """

    caption: str
    panels: tuple[Panel, ...]
    legends: Legends = ()
    height_ratios: tuple[int, ...] = (1,)
    width_ratios: tuple[int, ...] = (1,)
    aspect: float = 0
    wide_layout: GridLayout | None = None

    def to_wide_layout(self) -> "Figure":
        """Return the figure arranged by `wide_layout`, or unchanged if it has none."""
        layout = self.wide_layout
        if layout is None:
            return self
        return Figure(
            caption=self.caption,
            panels=tuple(replace(panel, cell=layout.cells[panel.cell]) for panel in self.panels),
            legends=self.legends,
            height_ratios=layout.height_ratios,
            width_ratios=layout.width_ratios,
        )


def interpolate_figures(start: Figure, end: Figure, fraction: float) -> Figure:
    """Return one frame of an animated transition between two figures.

    Args:
        start: The figure at `fraction` 0.
        end: The figure at `fraction` 1.
        fraction: The progress of the transition.

    Returns:
        `end`, with its points and vertical lines linearly interpolated from those of `start`.
        A mark that has no counterpart in `start` is unchanged.
    """
    if fraction >= 1 or len(start.panels) != len(end.panels):
        return end
    panels = tuple(
        _interpolate_panel(start_panel, end_panel, fraction)
        for start_panel, end_panel in zip(start.panels, end.panels, strict=True)
    )
    return replace(end, panels=panels)


def _interpolate_panel(start: Panel, end: Panel, fraction: float) -> Panel:
    if len(start.marks) != len(end.marks) or start.camera != end.camera:
        return end
    marks = tuple(
        _interpolate_mark(start_mark, end_mark, fraction)
        for start_mark, end_mark in zip(start.marks, end.marks, strict=True)
    )
    return replace(end, marks=marks)


def _interpolate_mark(start: Mark, end: Mark, fraction: float) -> Mark:
    if start is end:
        return end
    if isinstance(start, VerticalLine) and isinstance(end, VerticalLine):
        return replace(end, x=start.x + fraction * (end.x - start.x))
    if isinstance(start, Points) and isinstance(end, Points):
        return _interpolate_points(start, end, fraction)
    return end


def _interpolate_points(start: Points, end: Points, fraction: float) -> Points:
    if len(end.xy) > _MAX_INTERPOLATED_POINTS or start.xy.shape != end.xy.shape:
        return end
    if start.nodes is not end.nodes and not np.array_equal(start.nodes, end.nodes):  # type: ignore[arg-type]
        return end
    colors = end.colors
    if isinstance(start.colors, np.ndarray) and isinstance(end.colors, np.ndarray):
        colors = _interpolate_colors(start.colors, end.colors, fraction)
    xy = end.xy
    if start.xy is not end.xy:
        xy = start.xy + np.float32(fraction) * (end.xy - start.xy)
    return replace(end, xy=xy, colors=colors)


def _interpolate_colors(start: np.ndarray, end: np.ndarray, fraction: float) -> np.ndarray:
    """Interpolate each channel of packed colors, in 8-bit fixed point."""
    end_weight = np.uint16(256 * fraction)
    weighted_sum = start.view(np.uint8) * (256 - end_weight) + end.view(np.uint8) * end_weight
    return (weighted_sum >> 8).astype(np.uint8).view(np.uint32)
