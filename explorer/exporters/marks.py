"""Draws a panel's marks on matplotlib axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from explorer.core.figure import (
    Band,
    Bars,
    Curve,
    Image,
    Mark,
    Panel,
    Points,
    Segments,
    Text,
    VerticalLine,
)
from explorer.core.jobs import raise_if_canceled
from explorer.core.styles import (
    BACKGROUND,
    BAND_OPACITY,
    FAINT,
    FOREGROUND,
    HOLLOW_CIRCLE,
    MARKER_SHAPES,
    MUTED,
    compute_marker_size,
    compute_marker_vertices,
    pack_color,
    unpack_colors,
)
from explorer.kernels import level_of_detail

POINTS_PER_INCH = 72
_POINTS_PER_PIXEL = 0.62  # converts a figure's screen sizes to typographic points
_ROLE_COLORS = {FOREGROUND: "#1c1f24", MUTED: "#6f7680", FAINT: "#c3c8d0", BACKGROUND: "#ffffff"}

# A mark with more elements is rasterized, because a vector file would be too slow to open.
_MAX_VECTOR_ELEMENTS = 15_000
_RASTER_DPI = 240
_MIN_RASTER_SIZE = 2
_MIN_CULLED_POINTS = 200  # a smaller mark is drawn in full, including points outside the axes
_MIN_THIN_SEGMENTS = 500  # a mark with at least this many segments gets thinner lines

_HORIZONTAL_ALIGNMENTS = ("left", "center", "right")
_VERTICAL_ALIGNMENTS = ("top", "center_baseline", "bottom")


def resolve_color(color: str) -> str:
    """Return `color` as "#rrggbb", resolving a role to its color on white paper."""
    return _ROLE_COLORS.get(color, color)


def _to_matplotlib_colors(colors: np.ndarray | str) -> np.ndarray | str:
    return resolve_color(colors) if isinstance(colors, str) else unpack_colors(colors) / 255


def build_marker_path(shape: int) -> Path:
    """Return the outline of the marker `shape`, with a nominal diameter of 1."""
    if shape == HOLLOW_CIRCLE or MARKER_SHAPES[shape] == "circle":
        return Path.circle(radius=0.5)
    vertices = compute_marker_vertices(shape)
    return Path(np.vstack([vertices, vertices[:1]]), closed=True)


def draw_marks(axes: Axes, panel: Panel) -> None:
    """Draw the marks of `panel`. The position of `axes` on the page must be final."""
    if panel.camera:
        _equalize_scales(axes)
    x_limits = axes.get_xlim()
    y_limits = axes.get_ylim()
    for index, mark in enumerate(panel.marks):
        raise_if_canceled()
        # Marks keep their order, and stay below matplotlib's spines and ticks.
        _draw_mark(axes, panel, mark, zorder=1 + index / 1000)
        # Some plotting methods change the limits.
        axes.set(xlim=x_limits, ylim=y_limits)


def _equalize_scales(axes: Axes) -> None:
    """Extend the limits of one axis so that x and y have the same scale."""
    left, right = axes.get_xlim()
    bottom, top = axes.get_ylim()
    units_per_pixel = max((right - left) / axes.bbox.width, (top - bottom) / axes.bbox.height)
    half_width = units_per_pixel / 2 * axes.bbox.width
    half_height = units_per_pixel / 2 * axes.bbox.height
    center_x = (left + right) / 2
    center_y = (bottom + top) / 2
    axes.set_xlim(center_x - half_width, center_x + half_width)
    axes.set_ylim(center_y - half_height, center_y + half_height)


def _draw_mark(axes: Axes, panel: Panel, mark: Mark, zorder: float) -> None:
    to_x = panel.x.to_position
    to_y = panel.y.to_position
    match mark:
        case Points():
            _draw_points(axes, mark, zorder)
        case Segments():
            _draw_segments(axes, mark, zorder)
        case Curve():
            axes.plot(
                to_x(mark.x),
                to_y(mark.y),
                "--" if mark.dashed else "-",
                color=resolve_color(mark.color),
                linewidth=mark.width * _POINTS_PER_PIXEL,
                zorder=zorder,
            )
        case Band():
            axes.fill_between(
                to_x(mark.x),
                to_y(mark.low),
                to_y(mark.high),
                linewidth=0,
                facecolor=resolve_color(mark.color),
                alpha=BAND_OPACITY,
                zorder=zorder,
            )
        case VerticalLine():
            axes.axvline(
                float(to_x(mark.x)), color=resolve_color(mark.color), linewidth=0.6, zorder=zorder
            )
        case Bars():
            bottom, _ = panel.y.get_limits()
            axes.bar(
                to_x(mark.x),
                height=to_y(mark.heights) - bottom,
                width=mark.width,
                bottom=bottom,
                color=_to_matplotlib_colors(mark.colors),
                zorder=zorder,
            )
        case Image():
            row_count, column_count = mark.colors.shape
            axes.pcolormesh(
                np.arange(column_count + 1) - 0.5,
                np.arange(row_count + 1) - 0.5,
                _to_matplotlib_colors(mark.colors),
                edgecolors="white",
                linewidth=0.4,
                zorder=zorder,
            )
        case Text():
            anchor_x, anchor_y = mark.anchor
            axes.text(
                float(to_x(mark.x)),
                float(to_y(mark.y)),
                mark.text,
                color=resolve_color(mark.color),
                fontsize=mark.size * _POINTS_PER_PIXEL,
                ha=_HORIZONTAL_ALIGNMENTS[round(2 * anchor_x)],
                va=_VERTICAL_ALIGNMENTS[round(2 * anchor_y)],
                clip_on=True,
                zorder=zorder,
            )


def _compute_raster_geometry(axes: Axes) -> tuple[np.ndarray, level_of_detail.ImageShape]:
    """Return the transform and the shape of an image that covers `axes` at `_RASTER_DPI`."""
    left, right = axes.get_xlim()
    bottom, top = axes.get_ylim()
    size = np.multiply(axes.bbox.size, _RASTER_DPI / axes.figure.dpi)
    width, height = np.maximum(size, _MIN_RASTER_SIZE).astype(int).tolist()
    scale_x = width / (right - left)
    scale_y = height / (bottom - top)
    return np.array([scale_x, scale_y, -scale_x * left, -scale_y * top]), (height, width)


def _draw_raster(axes: Axes, pixels: np.ndarray, zorder: float) -> None:
    """Stretch an image of packed colors over the whole of `axes`."""
    extent = (*axes.get_xlim(), *axes.get_ylim())
    axes.imshow(
        unpack_colors(pixels), extent=extent, aspect="auto", interpolation="none", zorder=zorder
    )


def _draw_segments(axes: Axes, mark: Segments, zorder: float) -> None:
    if len(mark.endpoints) > _MAX_VECTOR_ELEMENTS:
        _draw_raster(axes, _rasterize_segments(axes, mark), zorder)
        return
    line_width = 0.9 if len(mark.endpoints) < _MIN_THIN_SEGMENTS else 0.6
    lines = LineCollection(
        mark.xy[mark.endpoints],
        colors=resolve_color(mark.color),
        alpha=mark.opacity,
        linewidths=_POINTS_PER_PIXEL * line_width,
        zorder=zorder,
    )
    axes.add_collection(lines, autolim=False)


def _rasterize_segments(axes: Axes, mark: Segments) -> np.ndarray:
    """Return packed pixels in the color of `mark`, with the line coverage as their alpha."""
    transform, shape = _compute_raster_geometry(axes)
    # The kernel writes opaque pixels, so draw blue on black and read coverage from that channel.
    blue = 0xFF
    pixels = np.zeros(shape, np.uint32)
    for _ in level_of_detail.rasterize_edges(pixels, mark, transform, blue):
        raise_if_canceled()
    alpha = pixels & blue
    rgb = pack_color(resolve_color(mark.color)) & 0xFFFFFF
    return (alpha << 24) | rgb


def _draw_points(axes: Axes, mark: Points, zorder: float) -> None:
    """Draw `mark` as markers or, above `MAX_MARKERS` visible points, as a density image."""
    if not len(mark.xy):
        return
    transform, shape = _compute_raster_geometry(axes)
    is_large = len(mark.xy) > level_of_detail.MAX_MARKERS
    if (
        is_large
        and level_of_detail.estimate_visible_count(mark.xy, transform, shape)
        > level_of_detail.MAX_MARKERS
    ):
        _draw_raster(axes, _rasterize_points(mark, transform, shape), zorder)
        return

    if len(mark.xy) < _MIN_CULLED_POINTS:
        rows = np.arange(len(mark.xy))
    else:
        rows = np.flatnonzero(level_of_detail.compute_visibility_mask(mark.xy, transform, shape))
    diameter = _compute_marker_diameter(axes, mark, visible_count=len(rows))
    axes.add_collection(_build_markers(axes, mark, rows, diameter, zorder), autolim=False)
    if mark.get_name is None:
        return
    for row in level_of_detail.select_labeled_rows(mark, transform, shape):
        axes.annotate(
            mark.get_name(row),
            xy=tuple(mark.xy[row]),
            xytext=(diameter / 2 + 1.5, 0),
            xycoords="data",
            textcoords="offset points",
            va="center",
            clip_on=True,
        )


def _rasterize_points(
    mark: Points, transform: np.ndarray, shape: level_of_detail.ImageShape
) -> np.ndarray:
    """Return a density image of `mark`, at half the resolution of `shape`."""
    colors = pack_color(resolve_color(mark.colors)) if isinstance(mark.colors, str) else mark.colors
    point_colors = level_of_detail.to_kernel_array(colors, np.uint32, len(mark.xy))
    height, width = shape
    return level_of_detail.rasterize_density(
        mark.xy, point_colors, transform / 2, (height // 2, width // 2)
    )


def _compute_marker_diameter(axes: Axes, mark: Points, visible_count: int) -> float:
    """Return the diameter in typographic points. Named points grow as a zoom hides the others."""
    if mark.size:
        return mark.size * _POINTS_PER_PIXEL
    panel_size = min(axes.bbox.size) * POINTS_PER_INCH / axes.figure.dpi / _POINTS_PER_PIXEL
    point_count = visible_count if mark.get_name else len(mark.xy)
    return compute_marker_size(point_count, panel_size) * _POINTS_PER_PIXEL


def _build_markers(
    axes: Axes, mark: Points, rows: np.ndarray, diameter: float, zorder: float
) -> PathCollection:
    paths_by_shape = [build_marker_path(shape) for shape in range(HOLLOW_CIRCLE + 1)]
    shapes = [mark.shapes] if isinstance(mark.shapes, int) else mark.shapes[rows]
    is_hollow = isinstance(mark.shapes, int) and mark.shapes == HOLLOW_CIRCLE
    colors = _to_matplotlib_colors(
        mark.colors if isinstance(mark.colors, str) else mark.colors[rows]
    )
    return PathCollection(
        [paths_by_shape[shape] for shape in shapes],
        sizes=[diameter**2],
        offsets=mark.xy[rows],
        offset_transform=axes.transData,
        transform=IdentityTransform(),
        facecolors="none" if is_hollow else colors,
        edgecolors=colors if is_hollow else "none",
        linewidths=0.9 if is_hollow else 0.0,
        rasterized=len(rows) > _MAX_VECTOR_ELEMENTS,
        zorder=zorder,
    )
