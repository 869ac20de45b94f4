"""A panel's points and segments, rasterized by compiled kernels into one image.

A large mark is first drawn as a preview that takes less than one frame. When the marks and the
camera stop changing, a timer draws it at full quality, in steps that keep the event loop running.

A `transform` is the array (sx, sy, tx, ty) that maps a position (x, y) to the pixel
(sx·x + tx, sy·y + ty).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QTimer
from PySide6.QtGui import QFont, QImage, QPainter, QPainterPath, QPen

from explorer.core.figure import Points, Segments
from explorer.core.styles import BACKGROUND, FOREGROUND, HOLLOW_CIRCLE, compute_marker_size
from explorer.gui import theme
from explorer.gui.canvas import items
from explorer.gui.canvas.markers import CIRCLE, render_sprites
from explorer.kernels import level_of_detail, picking, raster
from explorer.kernels.level_of_detail import ImageShape, to_kernel_array

_MAX_SYNCHRONOUS_EDGES = 6000  # more edges are rasterized incrementally
_MAX_PREVIEW_POINTS = 70_000
_MAX_FULL_QUALITY_POINTS = 2_000_000
_REFINEMENT_DELAY_MILLISECONDS = 70
_MIN_HIGH_DPI_RATIO = 2
_MIN_LABEL_ZOOM = 1.2
_SPRITE_SIZES_PER_PIXEL = 4  # diameters are quantized, so that cached sprites are reused
_Z_VALUE = -1000  # below all vector items

# Sizes in pixels.
_PICK_RADIUS = 9.0
_MIN_IMAGE_SIZE = 2
_MIN_SHAPE_DIAMETER = 3  # smaller markers are indistinguishable from circles
_LABEL_FONT_SIZE = 11
_LABEL_GAP = 3
_LABEL_BASELINE_OFFSET = 4
_LABEL_OUTLINE_WIDTH = 3


def compile_kernels() -> None:
    """Compile each drawing and picking kernel, with the argument types that the canvas passes."""
    pixels = np.zeros((1, 1), np.uint32)
    coverage = np.zeros((1, 1), np.float32)
    xy = np.zeros((0, 2), np.float32)
    transform = np.zeros(4)
    colors = np.zeros(3, np.uint32)
    edges = np.zeros((0, 2), np.int32)
    sprite_indices = np.zeros(0, np.uint8)
    sprites = np.zeros((1, 1, 1, 1, 1), np.uint16)
    vertices = np.zeros((0, 2))

    raster.accumulate_line_coverage(coverage, xy, transform, edges)
    raster.blend_line_coverage(pixels, coverage, np.uint32(0), 1.0)
    raster.draw_sprites(pixels, xy, transform, colors, sprite_indices, sprites)
    raster.blend_image(pixels, level_of_detail.rasterize_density(xy, colors, transform, (1, 1)), 0)
    raster.compute_viewport_mask(xy, transform, 1, 1)
    for dtype in np.float32, np.float64:
        raster.apply_colormap(np.zeros(0, dtype), 0.0, 1.0, colors)
    picking.find_nearest_point(xy, transform, 0.0, 0.0, 0.0)
    picking.compute_polygon_mask(xy, transform, vertices, 1)


@dataclass(frozen=True)
class _BackgroundKey:
    """The inputs that determine the image below the points."""

    edges: Segments | None
    transform: tuple[float, ...]
    shape: ImageShape
    color: int


class _Background(NamedTuple):
    """The image below the points: the background color with the edges on it."""

    key: _BackgroundKey
    pixels: np.ndarray


class _PendingBackground(NamedTuple):
    """A background whose edges are complete once `steps` is exhausted."""

    background: _Background
    steps: Iterator[None]


def _create_empty_background(key: _BackgroundKey) -> _Background:
    return _Background(key=key, pixels=np.full(key.shape, key.color, np.uint32))


def _wrap_as_image(pixels: np.ndarray) -> QImage:
    """Return a QImage that shares the memory of `pixels`."""
    height, width = pixels.shape
    return QImage(pixels.data, width, height, QImage.Format.Format_RGB32)


def _iter_edge_steps(pixels: np.ndarray, edges: Segments, transform: np.ndarray) -> Iterator[None]:
    """Return an iterator that draws `edges` onto `pixels` incrementally."""
    color = theme.get_color(edges.color).rgb()
    return level_of_detail.rasterize_edges(pixels, edges, transform, color)


def _draw_edges(pixels: np.ndarray, edges: Segments, transform: np.ndarray) -> None:
    for _ in _iter_edge_steps(pixels, edges, transform):
        pass


class RasterItem(pg.GraphicsObject):
    """A graphics item that covers `view_box` with an image of points and segments.

    If the first mark is `Segments`, its image is cached until the camera changes.

    Attributes:
        marks: The marks, in drawing order.
    """

    def __init__(self, view_box: pg.ViewBox) -> None:
        super().__init__()
        self._view_box = view_box
        self.marks: Sequence[Points | Segments] = ()
        self._pixels = np.zeros((0, 0), np.uint32)
        self._rendered_key: _BackgroundKey | None = None  # None while `_pixels` is stale
        self._background = _create_empty_background(
            _BackgroundKey(edges=None, transform=(), shape=(0, 0), color=0)
        )
        self._pending_background: _PendingBackground | None = None
        self._is_full_quality_requested = False
        self._refinement_timer = QTimer(self, singleShot=True)
        self._refinement_timer.timeout.connect(self._refine_image)
        self.setParentItem(view_box)
        self.setZValue(_Z_VALUE)
        view_box.sigResized.connect(lambda: self.prepareGeometryChange())
        view_box.sigRangeChanged.connect(lambda: self.update())

    @property
    def is_preview(self) -> bool:
        """Whether a full-quality image is still to be drawn."""
        return self._refinement_timer.isActive()

    def set_marks(self, marks: Sequence[Points | Segments]) -> None:
        """Display `marks`, repainting only if they differ from the current ones."""
        if len(marks) == len(self.marks) and all(
            map(items.are_marks_equal, self.marks, marks, strict=True)
        ):
            return
        self.marks = marks
        self._rendered_key = None
        self._is_full_quality_requested = False
        self.setVisible(bool(marks))
        self.update()

    def find_node_at(self, position: QPointF) -> int | None:
        """Return the index of the node nearest to the pixel `position`, or None if none is near."""
        for xy, nodes in self._iter_selectable_points():
            row = picking.find_nearest_point(
                xy, self._compute_transform(), position.x(), position.y(), _PICK_RADIUS
            )
            if row >= 0:
                return int(nodes[row])
        return None

    def find_nodes_in_lasso(self, lasso: Sequence[QPointF]) -> np.ndarray:
        """Return the indices of the visible nodes inside the polygon `lasso`, given in pixels."""
        vertices = np.array([(point.x(), point.y()) for point in lasso])
        vertices[:, 0] = vertices[:, 0].clip(0, self._view_box.width())
        transform = self._compute_transform()
        height = int(self._view_box.height()) + 1
        enclosed_nodes = [
            nodes[picking.compute_polygon_mask(xy, transform, vertices, height)]
            for xy, nodes in self._iter_selectable_points()
        ]
        return np.concatenate([np.zeros(0, np.intp), *enclosed_nodes])

    def boundingRect(self) -> QRectF:
        return self._view_box.rect()

    def paint(self, painter: QPainter, *_: object) -> None:
        """Draw the image, rendering it first if the marks, camera, size or theme have changed."""
        pixel_ratio = painter.device().devicePixelRatioF()
        height = int(self._view_box.height() * pixel_ratio)
        width = int(self._view_box.width() * pixel_ratio)
        if min(height, width) < _MIN_IMAGE_SIZE or not self.marks:
            return
        key = _BackgroundKey(
            edges=self.marks[0] if isinstance(self.marks[0], Segments) else None,
            transform=tuple(self._compute_transform(pixel_ratio)),
            shape=(height, width),
            color=theme.get_color(BACKGROUND).rgb(),
        )
        if key != self._rendered_key:
            self._render_image(key, pixel_ratio)
        image = _wrap_as_image(self._pixels)
        image.setDevicePixelRatio(pixel_ratio)
        painter.drawImage(0, 0, image)

    def _compute_transform(self, pixel_ratio: float = 1.0) -> np.ndarray:
        (left, right), (bottom, top) = self._view_box.viewRange()
        x_scale = self._view_box.width() / (right - left)
        y_scale = self._view_box.height() / (bottom - top)
        y_origin = top
        if self._view_box.yInverted():
            y_scale = -y_scale
            y_origin = bottom
        return pixel_ratio * np.array([x_scale, y_scale, -x_scale * left, -y_scale * y_origin])

    def _iter_selectable_points(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions and node indices of each selectable mark, topmost first."""
        for mark in reversed(self.marks):
            if isinstance(mark, Points) and mark.nodes is not None:
                yield to_kernel_array(mark.xy, np.float32), mark.nodes

    def _render_image(self, key: _BackgroundKey, pixel_ratio: float) -> None:
        """Draw all marks into `_pixels`, and schedule a refinement if any is a preview."""
        full_quality = self._is_full_quality_requested
        self._is_full_quality_requested = False
        self._rendered_key = key
        transform = np.array(key.transform)
        is_complete = self._draw_background(key)
        foreground_marks = self.marks[1:] if key.edges else self.marks
        for mark in foreground_marks:
            if isinstance(mark, Segments):
                _draw_edges(self._pixels, mark, transform)
            elif len(mark.xy):
                is_complete &= self._draw_points(mark, transform, pixel_ratio, full_quality)
        if not is_complete:
            self._refinement_timer.start(_REFINEMENT_DELAY_MILLISECONDS)

    def _draw_background(self, key: _BackgroundKey) -> bool:
        """Fill `_pixels` with the background for `key`.

        Returns:
            False if the edges are too many to draw within a frame, so that the result is a preview.
        """
        edges = key.edges
        is_incremental = edges is not None and len(edges.endpoints) > _MAX_SYNCHRONOUS_EDGES
        if self._background.key != key and not is_incremental:
            self._background = _create_empty_background(key)
            if edges:
                _draw_edges(self._background.pixels, edges, np.array(key.transform))
        if self._pixels.shape != key.shape:
            self._pixels = np.empty(key.shape, np.uint32)
        if self._background.key == key:
            self._pixels[:] = self._background.pixels
            return True
        self._pixels[:] = key.color
        cached_edges = self._background.key.edges
        if edges and cached_edges and cached_edges.endpoints is edges.endpoints:
            self._draw_resampled_background(key)
        return False

    def _draw_resampled_background(self, key: _BackgroundKey) -> None:
        """Draw the cached background, scaled and translated to the camera of `key`."""
        cached_key = self._background.key
        zoom = np.divide(key.transform[:2], cached_key.transform[:2])
        left, top = key.transform[2:] - zoom * cached_key.transform[2:]
        width, height = zoom * cached_key.shape[::-1]
        image = _wrap_as_image(self._pixels)  # must outlive the painter, which holds no reference
        with QPainter(image) as painter:
            painter.drawImage(
                QRectF(left, top, width, height), _wrap_as_image(self._background.pixels)
            )

    def _refine_image(self) -> None:
        """Run one step of drawing the edges, or request a full-quality repaint after the last."""
        key = self._rendered_key
        if key is None:
            return  # a repaint is pending, and it restarts the timer
        if key.edges and key != self._background.key:
            pending = self._pending_background
            if pending is None or pending.background.key != key:
                background = _create_empty_background(key)
                steps = _iter_edge_steps(background.pixels, key.edges, np.array(key.transform))
                pending = _PendingBackground(background=background, steps=steps)
                self._pending_background = pending
            try:
                next(pending.steps)
            except StopIteration:
                self._background = pending.background
                self._pending_background = None
            else:
                self._refinement_timer.start(0)
                return
        self._rendered_key = None
        self._is_full_quality_requested = True
        self.update()

    def _draw_points(
        self, mark: Points, transform: np.ndarray, pixel_ratio: float, full_quality: bool
    ) -> bool:
        """Draw `mark` as markers, or as a density image if too many points are visible.

        Returns:
            False if the result is a preview.
        """
        point_count = len(mark.xy)
        xy = to_kernel_array(mark.xy, np.float32)
        colors = to_kernel_array(
            theme.get_color(mark.colors).rgb() if isinstance(mark.colors, str) else mark.colors,
            np.uint32,
            point_count,
        )
        visible_count = point_count
        if point_count > level_of_detail.MAX_MARKERS:
            visible_count = level_of_detail.estimate_visible_count(
                xy, transform, self._pixels.shape
            )
        if visible_count > level_of_detail.MAX_MARKERS:
            # A preview and a high-DPI screen each halve the resolution.
            log2_scale = 0 if full_quality else 1
            if pixel_ratio >= _MIN_HIGH_DPI_RATIO:
                log2_scale += 1
            max_points = _MAX_FULL_QUALITY_POINTS if full_quality else _MAX_PREVIEW_POINTS
            stride = 1 + visible_count // max_points
            self._draw_density(xy, colors, transform, log2_scale, stride)
            return full_quality

        panel_size = min(self._view_box.width(), self._view_box.height())
        zoom = self._view_box.get_zoom_factor()
        diameter = mark.size or compute_marker_size(point_count, panel_size * zoom)
        shapes = mark.shapes if diameter >= _MIN_SHAPE_DIAMETER else CIRCLE
        shape_range = range(shapes, shapes + 1) if isinstance(shapes, int) else range(HOLLOW_CIRCLE)
        sprite_diameter = (
            round(_SPRITE_SIZES_PER_PIXEL * diameter * pixel_ratio) / _SPRITE_SIZES_PER_PIXEL
        )
        sprites = render_sprites(sprite_diameter, shape_range)
        sprite_indices = to_kernel_array(shapes, np.uint8, point_count)
        raster.draw_sprites(self._pixels, xy, transform, colors, sprite_indices, sprites)
        if zoom > _MIN_LABEL_ZOOM:
            self._draw_labels(mark, transform, pixel_ratio, diameter)
        return True

    def _draw_density(
        self,
        xy: np.ndarray,
        colors: np.ndarray,
        transform: np.ndarray,
        log2_scale: int,
        stride: int,
    ) -> None:
        """Draw every `stride`-th point into a density image downsampled by 2^`log2_scale`."""
        height, width = self._pixels.shape
        shape = 1 + (height >> log2_scale), 1 + (width >> log2_scale)
        density_image = level_of_detail.rasterize_density(
            xy, colors, transform / 2**log2_scale, shape, stride
        )
        raster.blend_image(self._pixels, density_image, log2_scale)

    def _draw_labels(
        self, mark: Points, transform: np.ndarray, pixel_ratio: float, diameter: float
    ) -> None:
        """Draw the name of each visible point, if few are visible."""
        if mark.get_name is None:
            return
        rows = level_of_detail.select_labeled_rows(mark, transform, self._pixels.shape)
        if not rows:
            return
        font = QFont()
        font.setPixelSize(theme.scale_pixels(_LABEL_FONT_SIZE * pixel_ratio))
        offset = pixel_ratio * np.array([diameter / 2 + _LABEL_GAP, _LABEL_BASELINE_OFFSET])
        text_path = QPainterPath()
        for row in rows:
            x, y = mark.xy[row] * transform[:2] + transform[2:] + offset
            text_path.addText(x, y, font, mark.get_name(row))
        outline_pen = QPen(theme.get_color(BACKGROUND), _LABEL_OUTLINE_WIDTH * pixel_ratio)
        image = _wrap_as_image(self._pixels)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.strokePath(text_path, outline_pen)
            painter.fillPath(text_path, theme.get_color(FOREGROUND))
