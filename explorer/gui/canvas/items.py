"""Graphics items for the vector marks: curves, bands, lines, bars, images and text."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsLineItem, QGraphicsPolygonItem

from explorer.core.figure import Band, Bars, Curve, Image, Mark, Panel, Text, VerticalLine
from explorer.core.styles import BAND_OPACITY, unpack_colors
from explorer.gui import theme

# Maps a mark type to a function that creates an empty item for `update_item`.
ITEM_FACTORIES = {
    Curve: lambda: pg.PlotCurveItem(antialias=True, skipFiniteCheck=True),
    Band: QGraphicsPolygonItem,
    VerticalLine: QGraphicsLineItem,
    Bars: lambda: pg.BarGraphItem(x=[0], height=[0], width=0),
    Image: lambda: pg.ImageItem(axisOrder="row-major"),
    Text: pg.TextItem,
}

_COMPARISON_SAMPLE_SIZE = 64
_IMAGE_PIXELS = 512
_MIN_CELL_PIXELS = 8
_CELL_TO_GAP_RATIO = 16


def are_marks_equal(old: Mark, new: Mark) -> bool:
    """Return whether two marks have the same type and equal fields."""
    if old is new:
        return True
    if type(old) is not type(new):
        return False
    return all(map(_are_values_equal, vars(old).values(), vars(new).values(), strict=False))


def _are_values_equal(old: Any, new: Any) -> bool:
    if old is new:
        return True
    if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray)):
        return type(old) is type(new) and old == new
    if old.__array_interface__ == new.__array_interface__:  # views of the same memory
        return True
    # Most large arrays that differ already differ in a strided sample.
    stride = 1 + len(old) // _COMPARISON_SAMPLE_SIZE
    return np.array_equal(old[::stride], new[::stride]) and np.array_equal(old, new)


def update_item(item: Any, mark: Mark, panel: Panel) -> None:
    """Set the geometry and style of a graphics item.

    Args:
        item: An item from the entry of `ITEM_FACTORIES` for the type of `mark`.
        mark: The mark to display.
        panel: The panel whose axes map the mark's values to positions.
    """
    match mark:
        case Curve():
            _update_curve(item, mark, panel)
        case Band():
            _update_band(item, mark, panel)
        case VerticalLine():
            _update_vertical_line(item, mark, panel)
        case Bars():
            _update_bars(item, mark, panel)
        case Image():
            _update_image(item, mark)
        case Text():
            _update_text(item, mark, panel)


def _update_curve(item: pg.PlotCurveItem, curve: Curve, panel: Panel) -> None:
    style = Qt.PenStyle.DashLine if curve.dashed else Qt.PenStyle.SolidLine
    item.setData(
        panel.x.to_position(curve.x).astype(float),
        panel.y.to_position(curve.y).astype(float),
        pen=pg.mkPen(theme.get_color(curve.color), width=curve.width, style=style),
    )


def _update_band(item: QGraphicsPolygonItem, band: Band, panel: Panel) -> None:
    x = panel.x.to_position(np.r_[band.x, band.x[::-1]])
    y = panel.y.to_position(np.r_[band.low, band.high[::-1]])
    fill_color = theme.get_color(band.color)
    fill_color.setAlphaF(BAND_OPACITY)
    item.setBrush(fill_color)
    item.setPen(pg.mkPen(None))
    item.setPolygon(QPolygonF(list(map(QPointF, x.tolist(), y.tolist(), strict=True))))


def _update_vertical_line(item: QGraphicsLineItem, line: VerticalLine, panel: Panel) -> None:
    x = float(panel.x.to_position(line.x))
    bottom, top = panel.y.get_limits()
    item.setPen(QPen(theme.get_color(line.color), 0))
    item.setLine(x, bottom, x, top)


def _update_bars(item: pg.BarGraphItem, bars: Bars, panel: Panel) -> None:
    if isinstance(bars.colors, str):
        brushes = [theme.get_color(bars.colors)] * len(bars.x)
    else:
        brushes = [QColor.fromRgba(int(color)) for color in bars.colors]
    bottom, _ = panel.y.get_limits()
    item.setOpts(
        x=panel.x.to_position(bars.x),
        y0=bottom,
        width=bars.width,
        height=panel.y.to_position(bars.heights) - bottom,
        brushes=brushes,
        pen=pg.mkPen(None),
    )


def _update_image(item: pg.ImageItem, image: Image) -> None:
    """Upscale each matrix cell to a square of pixels, with a transparent gap between cells."""
    row_count, column_count = image.colors.shape
    cell_size = max(_IMAGE_PIXELS // max(row_count, column_count), _MIN_CELL_PIXELS)
    pixels = image.colors.repeat(cell_size, axis=0).repeat(cell_size, axis=1)
    for offset in range(max(cell_size // _CELL_TO_GAP_RATIO, 1)):
        pixels[offset::cell_size] = 0
        pixels[:, offset::cell_size] = 0
    item.setImage(unpack_colors(pixels), autoLevels=False)
    item.setRect(QRectF(-0.5, -0.5, column_count, row_count))


def _update_text(item: pg.TextItem, text: Text, panel: Panel) -> None:
    font = QFont()
    font.setPixelSize(theme.scale_pixels(text.size))
    item.setFont(font)
    item.setText(text.text, theme.get_color(text.color))
    item.setAnchor(text.anchor)
    item.setPos(float(panel.x.to_position(text.x)), float(panel.y.to_position(text.y)))
