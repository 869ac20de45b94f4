"""Color roles, packed colors and marker geometry, shared by the window and the exporter.

A single color is "#rrggbb" or a role, which each renderer resolves through its theme. An array of
colors holds packed 0xAARRGGBB integers.
"""

import math
from typing import NamedTuple

import numpy as np

FOREGROUND = "ink"
MUTED = "muted"
FAINT = "faint"
BACKGROUND = "paper"

# A marker shape is an index into this tuple, or HOLLOW_CIRCLE, which never encodes a category.
MARKER_SHAPES = ("circle", "square", "up", "diamond", "down", "plus", "pentagon", "cross")
HOLLOW_CIRCLE = len(MARKER_SHAPES)

BAND_OPACITY = 0.16

_MIN_MARKER_SIZE = 2.0
_MAX_MARKER_SIZE = 13.0
_MIN_EDGE_OPACITY = 0.08
_MAX_EDGE_OPACITY = 0.85
_OPAQUE_ALPHA = 0xFF000000
_RGBA_BIT_OFFSETS = np.array([16, 8, 0, 24], np.uint32)


class _RegularPolygon(NamedTuple):
    side_count: int
    rotation: float  # in full turns
    radius: float


_POLYGONS = {
    "circle": _RegularPolygon(side_count=32, rotation=0, radius=0.5),
    "square": _RegularPolygon(side_count=4, rotation=1 / 8, radius=0.62),
    "up": _RegularPolygon(side_count=3, rotation=1 / 4, radius=0.68),
    "diamond": _RegularPolygon(side_count=4, rotation=0, radius=0.62),
    "down": _RegularPolygon(side_count=3, rotation=3 / 4, radius=0.68),
    "pentagon": _RegularPolygon(side_count=5, rotation=1 / 4, radius=0.56),
}
# The vertices of the right arm of the "plus" marker, as complex numbers x + iy.
_PLUS_ARM = np.array([0.19 - 0.19j, 0.58 - 0.19j, 0.58 + 0.19j])


def compute_marker_size(point_count: int, panel_size: float) -> float:
    """Return a marker diameter at which `point_count` points rarely overlap.

    Args:
        point_count: The number of points in the panel.
        panel_size: The panel's shorter side, in pixels.

    Returns:
        The diameter in pixels.
    """
    diameter = 2.6 * panel_size**0.7 / math.sqrt(max(point_count, 1))
    return min(max(diameter, _MIN_MARKER_SIZE), _MAX_MARKER_SIZE)


def compute_edge_opacity(edge_count: int) -> float:
    """Return an opacity that decreases with `edge_count`, so that dense regions stay legible."""
    return min(_MAX_EDGE_OPACITY, max(_MIN_EDGE_OPACITY, 4 / (edge_count + 1) ** 0.3))


def compute_marker_vertices(shape: int) -> np.ndarray:
    """Return the vertices of a marker that looks as large as a circle of diameter 1.

    Args:
        shape: An index into `MARKER_SHAPES`, or `HOLLOW_CIRCLE`.

    Returns:
        An array of shape (vertex_count, 2), centered on the origin, with y pointing up.
    """
    name = "circle" if shape == HOLLOW_CIRCLE else MARKER_SHAPES[shape]
    vertices: np.ndarray
    if name in _POLYGONS:
        polygon = _POLYGONS[name]
        turns = np.arange(polygon.side_count) / polygon.side_count + polygon.rotation
        vertices = polygon.radius * np.exp(2j * np.pi * turns)
    else:
        vertices = np.outer(1j ** np.arange(4), _PLUS_ARM).ravel()
        if name == "cross":
            vertices = vertices * 1j**0.5  # rotate by 45 degrees
    return np.column_stack([vertices.real, vertices.imag])


def pack_color(color: str) -> int:
    """Convert "#rrggbb" to an opaque 0xAARRGGBB integer.

    >>> hex(pack_color("#1f7fc4"))
    '0xff1f7fc4'
    """
    return _OPAQUE_ALPHA | int(color[1:], 16)


def unpack_colors(colors: np.ndarray) -> np.ndarray:
    """Convert packed colors of shape (...) to RGBA bytes of shape (..., 4)."""
    return (colors[..., None] >> _RGBA_BIT_OFFSETS).astype(np.uint8)
