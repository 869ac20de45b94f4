"""Colorblind-safe palettes for light and dark backgrounds, and the legends that explain them.

Categories differ in marker shape as well as in color, and two compared models in line style.
"""

import math
from collections.abc import Sequence
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from explorer.core.columns import Categories
from explorer.core.figure import Colorbar, Legend, LegendEntry
from explorer.core.styles import MARKER_SHAPES, pack_color, unpack_colors
from explorer.kernels.level_of_detail import to_kernel_array
from explorer.kernels.raster import apply_colormap

# The Okabe-Ito palette, with a darker yellow, and purple instead of black.
CATEGORY_COLORS = (
    "#1f7fc4",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#8462c4",
    "#b3a800",
)
BLUE = CATEGORY_COLORS[0]
GREEN = CATEGORY_COLORS[2]
ORANGE = CATEGORY_COLORS[5]
GRAY = "#a4a9b1"
MODEL_COLORS = (ORANGE, BLUE)  # For two compared models. The first one's lines are also dashed.
DIVERGING = ("#1458b8", "#4a9be0", "#a3a4a9", "#f0913a", "#cc3311")
SEQUENTIAL = ("#b4b9c2", "#62bcc0", "#3a93c2", "#5b55b5", "#b0288c")
BLUES = ("#dde6f0", "#7fb2dd", "#1458b8")
GREENS = ("#e0efe8", "#7cc6ac", "#05684c")
# For text over a filled cell, whose color does not depend on the theme.
DARK_TEXT = "#1c1f24"
LIGHT_TEXT = "#ffffff"
DISTINCT_STYLE_COUNT = len(CATEGORY_COLORS) * len(MARKER_SHAPES)

_MAX_LEGEND_ENTRIES = 12
_COLOR_TABLE_SIZE = 256
_PERCENTILE_SAMPLE_SIZE = 50_000
_RGB_MASK = 0xFFFFFF

_STYLE_CACHE: WeakKeyDictionary[Categories, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def _build_style_tables() -> tuple[np.ndarray, np.ndarray]:
    """Return the packed color and the marker shape of each code, with a last entry for code -1."""
    colors = [pack_color(color) for color in (*CATEGORY_COLORS * len(MARKER_SHAPES), GRAY)]
    codes = np.arange(DISTINCT_STYLE_COUNT)
    shapes = (codes + codes // len(CATEGORY_COLORS)) % len(MARKER_SHAPES)
    return np.array(colors, np.uint32), np.append(shapes, 0).astype(np.uint8)


_COLOR_BY_CODE, _SHAPE_BY_CODE = _build_style_tables()


def compute_marker_styles(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the packed color and the marker shape of each category code.

    Code -1 is a gray circle. Styles repeat after `DISTINCT_STYLE_COUNT` codes.
    """
    if len(codes) and codes.max() >= DISTINCT_STYLE_COUNT:
        codes = np.where(codes < 0, -1, codes % DISTINCT_STYLE_COUNT)
    return _COLOR_BY_CODE.take(codes), _SHAPE_BY_CODE.take(codes)


def get_column_styles(column: Categories) -> tuple[np.ndarray, np.ndarray]:
    """Return the colors and shapes of `column`, cached for its lifetime: every frame needs them."""
    if column not in _STYLE_CACHE:
        _STYLE_CACHE[column] = compute_marker_styles(column.codes)
    return _STYLE_CACHE[column]


def build_legend_entry(label: str, code: int) -> LegendEntry:
    """Return a legend entry with the color and the marker shape of the category `code`."""
    colors, shapes = compute_marker_styles(np.array([code]))
    return LegendEntry(label, f"#{colors[0] & _RGB_MASK:06x}", int(shapes[0]))


def build_model_legend(titles: Sequence[str], *extra_entries: LegendEntry) -> Legend:
    """Return a legend with the line styles of up to two models, followed by `extra_entries`."""
    model_entries = [
        LegendEntry(title, MODEL_COLORS[index], "dashes" if index == 0 else "line")
        for index, title in enumerate(titles)
    ]
    return Legend("", (*model_entries, *extra_entries))


def build_overflow_entries(category_count: int, listed_count: int) -> list[LegendEntry]:
    """Return an entry that counts the categories omitted from a legend, if there are any."""
    if category_count <= listed_count:
        return []
    label = f"and {category_count - listed_count:,} more"
    if category_count > DISTINCT_STYLE_COUNT:
        label += "; styles repeat"
    return [LegendEntry(label, GRAY, "none")]


def build_legend(title: str, column: Categories, missing_label: str = "none") -> Legend:
    """Return the legend of a categorical column. `missing_label` names its missing values."""
    names = column.names[:_MAX_LEGEND_ENTRIES]
    entries = [build_legend_entry(truncate_text(name), code) for code, name in enumerate(names)]
    entries += build_overflow_entries(len(column.names), len(names))
    if column.codes.min() < 0:
        entries.append(LegendEntry(missing_label, GRAY))
    return Legend(truncate_text(title), tuple(entries))


def truncate_text(text: str, max_length: int = 28) -> str:
    """Collapse whitespace in `text` and truncate it to `max_length` characters.

    >>> truncate_text("graph  neural network", 12)
    'graph neura…'
    """
    text = " ".join(text.split())
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def pack_channels(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """Pack uint32 channel values from 0 to 255 into 0xAARRGGBB colors."""
    return alpha << 24 | red << 16 | green << 8 | blue


@cache
def build_color_table(stops: tuple[str, ...]) -> np.ndarray:
    """Return 256 packed colors interpolated through `stops`, followed by the gray for NaN."""
    stop_channels = unpack_colors(np.array([pack_color(stop) for stop in stops], np.uint32))
    positions = np.linspace(0, len(stops) - 1, _COLOR_TABLE_SIZE)
    red, green, blue, alpha = (
        np.interp(positions, range(len(stops)), channel).round().astype(np.uint32)
        for channel in stop_channels.T
    )
    return np.append(pack_channels(red, green, blue, alpha), np.uint32(pack_color(GRAY)))


def map_colors(values: np.ndarray, colorbar: Colorbar) -> np.ndarray:
    """Return the packed color of each value on `colorbar`, in the same shape. NaN is gray."""
    low, high = colorbar.low, colorbar.high
    if colorbar.log_scale:
        values = np.log(np.maximum(values, low))
        low, high = math.log(low), math.log(high)
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    flat_values = to_kernel_array(values.ravel(), dtype)
    colors = apply_colormap(flat_values, float(low), float(high), build_color_table(colorbar.stops))
    return colors.reshape(values.shape)


def fit_colorbar(title: str, values: np.ndarray, stops: tuple[str, ...] = SEQUENTIAL) -> Colorbar:
    """Return a color bar from the 1st to the 99th percentile of the finite `values`."""
    sample = values[:: 1 + len(values) // _PERCENTILE_SAMPLE_SIZE]
    sample = sample[np.isfinite(sample)]
    low, high = 0, 1
    if len(sample):
        low, high = np.percentile(sample, (1, 99), method="nearest")
        if low == high:
            low, high = sample.min(), sample.max()
    if high <= low:
        high = low + 1
    colorbar = Colorbar(title=truncate_text(title), low=float(low), high=float(high), stops=stops)
    return colorbar.with_extremes(values)
