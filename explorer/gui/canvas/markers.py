"""Marker shapes, painted individually or prerendered as sprites for the raster kernels."""

import math
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QPainter, QPen

from explorer.core.styles import HOLLOW_CIRCLE, MARKER_SHAPES, compute_marker_vertices
from explorer.kernels.raster import SUBPIXEL_COUNT

CIRCLE = MARKER_SHAPES.index("circle")

_MAX_POLYGON_EXTENT = 1.36  # relative to the diameter
_SPRITE_PADDING = 0.75  # in pixels, for the subpixel offsets
_MIN_SPRITE_SIZE = 4  # four pixels fill one SIMD vector, which is faster than three
_COVERAGE_PER_ALPHA = 256 / 255


def draw_marker(painter: QPainter, shape: int, center: QPointF, diameter: float) -> None:
    """Draw one marker with the painter's current brush.

    Args:
        painter: An active painter. Its state is preserved.
        shape: An index into `MARKER_SHAPES`, or `HOLLOW_CIRCLE`.
        center: The position in the painter's coordinates.
        diameter: The size in the painter's coordinates.
    """
    painter.save()
    if shape == HOLLOW_CIRCLE:
        painter.setPen(QPen(painter.brush(), 1 + diameter / 30))
        painter.setBrush(Qt.BrushStyle.NoBrush)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
    if shape in (CIRCLE, HOLLOW_CIRCLE):
        painter.drawEllipse(center, diameter / 2, diameter / 2)
    else:
        vertices = compute_marker_vertices(shape)
        painter.drawPolygon([center + QPointF(x, -y) * diameter for x, y in vertices])
    painter.restore()


@lru_cache(512)
def render_sprites(diameter: float, shapes: range) -> np.ndarray:
    """Render antialiased markers at every subpixel offset.

    Args:
        diameter: The marker diameter in device pixels.
        shapes: The shapes to render. The sprites of all other shapes are empty.

    Returns:
        The pixel coverage from 0 to 256, as uint16 of shape
        (HOLLOW_CIRCLE + 1, SUBPIXEL_COUNT, SUBPIXEL_COUNT, sprite_size, sprite_size).
    """
    extent = 1 if shapes == range(CIRCLE, CIRCLE + 1) else _MAX_POLYGON_EXTENT
    sprite_size = max(math.ceil(diameter * extent + _SPRITE_PADDING), _MIN_SPRITE_SIZE)
    sprites = np.zeros(
        (HOLLOW_CIRCLE + 1, SUBPIXEL_COUNT, SUBPIXEL_COUNT, sprite_size, sprite_size), np.uint16
    )
    for shape in shapes:
        # One supersampled image gives all offsets, by shifting and box filtering.
        coverage = _render_supersampled_marker(shape, diameter, sprite_size)
        for row_offset, column_offset in np.ndindex(SUBPIXEL_COUNT, SUBPIXEL_COUNT):
            shifted = np.roll(coverage, (row_offset, column_offset), (0, 1))
            blocks = shifted.reshape(sprite_size, SUBPIXEL_COUNT, sprite_size, SUBPIXEL_COUNT)
            sprites[shape, row_offset, column_offset] = blocks.mean(axis=(1, 3)).round()
    return sprites


def _render_supersampled_marker(shape: int, diameter: float, sprite_size: int) -> np.ndarray:
    """Return a marker's coverage from 0 to 256, at `SUBPIXEL_COUNT` times the resolution."""
    image_size = sprite_size * SUBPIXEL_COUNT
    image = QImage(image_size, image_size, QImage.Format.Format_Alpha8)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.GlobalColor.black)
        painter.scale(SUBPIXEL_COUNT, SUBPIXEL_COUNT)
        center = (sprite_size - 1) / 2 + 0.5 / SUBPIXEL_COUNT
        draw_marker(painter, shape, QPointF(center, center), diameter)
    alpha = np.frombuffer(image.constBits(), np.uint8).reshape(image_size, image_size)
    return alpha * _COVERAGE_PER_ALPHA
