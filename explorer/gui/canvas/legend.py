"""A figure's legends and color bars, laid out in wrapping lines."""

from collections.abc import Iterator

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QLinearGradient,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from explorer.core.figure import Colorbar, Legend, LegendEntry
from explorer.core.styles import FOREGROUND, MUTED
from explorer.gui import theme
from explorer.gui.canvas.markers import draw_marker

# Sizes in pixels.
_LINE_HEIGHT = 20
_ITEM_SPACING = 12
_COLORBAR_WIDTH = 84
_COLORBAR_HEIGHT = 10
_COLORBAR_MARGIN = 5
_MARKER_DIAMETER = 9
_MARKER_SWATCH_WIDTH = 15
_LINE_SWATCH_WIDTH = 28

_TEXT_ALIGNMENT = Qt.AlignmentFlag.AlignVCenter

type _LegendItem = str | LegendEntry | Colorbar  # a string is a title


class LegendWidget(QWidget):
    """Paints legends and color bars. Its height follows the number of wrapped lines."""

    def __init__(self) -> None:
        super().__init__()
        self.legends: tuple[Legend | Colorbar, ...] = ()
        self.setFixedHeight(_LINE_HEIGHT)

    @property
    def _title_font(self) -> QFont:
        font = QFont(self.font())
        font.setWeight(QFont.Weight.DemiBold)
        return font

    def show_legends(self, legends: tuple[Legend | Colorbar, ...]) -> None:
        """Display `legends`, repainting only if they differ from the current ones."""
        if legends != self.legends:
            self.legends = legends
            self._update_height()
            self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_height()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for item, bounds in self._iter_item_bounds():
                painter.setFont(self._title_font if isinstance(item, str) else self.font())
                painter.setPen(theme.get_color(FOREGROUND))
                if isinstance(item, str):
                    painter.drawText(bounds, _TEXT_ALIGNMENT, item)
                elif isinstance(item, Colorbar):
                    self._draw_colorbar(painter, item, bounds)
                else:
                    _draw_entry(painter, item, bounds)

    def _update_height(self) -> None:
        bottoms = (bounds.bottom() for _, bounds in self._iter_item_bounds())
        self.setFixedHeight(int(max(bottoms, default=_LINE_HEIGHT)))

    def _measure_item_width(self, item: _LegendItem) -> int:
        if isinstance(item, str):
            return QFontMetrics(self._title_font).horizontalAdvance(item)
        metrics = self.fontMetrics()
        if isinstance(item, Colorbar):
            text_width = sum(metrics.horizontalAdvance(text) for text in item.format_limits())
            return text_width + _COLORBAR_WIDTH + 2 * _COLORBAR_MARGIN
        return _get_swatch_width(item) + metrics.horizontalAdvance(item.label)

    def _iter_item_bounds(self) -> Iterator[tuple[_LegendItem, QRectF]]:
        """Yield each title, entry and color bar with its bounding rectangle."""
        line_height = theme.scale_pixels(_LINE_HEIGHT)
        x = y = 0
        for legend in self.legends:
            items = _list_items(legend)
            widths = [self._measure_item_width(item) for item in items]
            # A title stays on the same line as the first item after it.
            leading_width = sum(width + _ITEM_SPACING for width in widths[:2])
            if x > 0 and x + leading_width > self.width():
                x = 0
                y += line_height
            for item, width in zip(items, widths, strict=True):
                if x > 0 and x + width > self.width():
                    x = 0
                    y += line_height
                yield item, QRectF(x, y, width + 1, line_height)
                x += width + _ITEM_SPACING
            x += _ITEM_SPACING

    def _draw_colorbar(self, painter: QPainter, colorbar: Colorbar, bounds: QRectF) -> None:
        low_label, high_label = colorbar.format_limits()
        painter.drawText(bounds, _TEXT_ALIGNMENT, low_label)
        painter.drawText(bounds, _TEXT_ALIGNMENT | Qt.AlignmentFlag.AlignRight, high_label)
        left = bounds.left() + self.fontMetrics().horizontalAdvance(low_label) + _COLORBAR_MARGIN
        top = bounds.center().y() - _COLORBAR_HEIGHT / 2
        gradient = QLinearGradient(left, 0, left + _COLORBAR_WIDTH, 0)
        for index, color in enumerate(colorbar.stops):
            gradient.setColorAt(index / (len(colorbar.stops) - 1), theme.get_color(color))
        painter.fillRect(QRectF(left, top, _COLORBAR_WIDTH, _COLORBAR_HEIGHT), gradient)


def _list_items(legend: Legend | Colorbar) -> list[_LegendItem]:
    items: list[_LegendItem] = [legend.title] if legend.title else []
    if isinstance(legend, Colorbar):
        items.append(legend)
    else:
        items.extend(legend.entries)
    return items


def _get_swatch_width(entry: LegendEntry) -> int:
    if entry.marker == "none":
        return 0
    return _MARKER_SWATCH_WIDTH if isinstance(entry.marker, int) else _LINE_SWATCH_WIDTH


def _draw_entry(painter: QPainter, entry: LegendEntry, bounds: QRectF) -> None:
    """Draw the label of `entry`, preceded by its marker or line swatch."""
    painter.setPen(theme.get_color(MUTED if entry.marker == "none" else FOREGROUND))
    text_bounds = bounds.adjusted(_get_swatch_width(entry), 0, 0, 0)
    painter.drawText(text_bounds, _TEXT_ALIGNMENT, entry.label)
    origin = QPointF(bounds.left(), bounds.center().y())
    if isinstance(entry.marker, int):
        painter.setBrush(theme.get_color(entry.color))
        draw_marker(painter, entry.marker, origin + QPointF(6, 0), _MARKER_DIAMETER)
    elif entry.marker != "none":
        style = Qt.PenStyle.DashLine if entry.marker == "dashes" else Qt.PenStyle.SolidLine
        painter.setPen(QPen(theme.get_color(entry.color), 2, style))
        painter.drawLine(origin + QPointF(1, 0), origin + QPointF(22, 0))
