"""A panel's view range and its mouse interaction: pan, zoom, click and lasso selection."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QGraphicsPolygonItem

from explorer.core.figure import HitRegion, Panel
from explorer.gui import theme
from explorer.gui.canvas.raster import RasterItem

_LASSO_LINE_WIDTH = 1.5
_LASSO_FILL_ALPHA = 30


class ViewBox(pg.ViewBox):
    """A pyqtgraph view box that translates clicks and Shift-drags into selections.

    Attributes:
        default_range: The view range without pan or zoom.
        panel: The displayed panel.
        raster: The item that draws the panel's points and segments.
        nodes_picked: Emits node indices, and whether they extend the selection.
        region_activated: Emits the clicked `HitRegion`.
        clicked: Emits the node index (or None) and the position of a click on a graph panel.
        reset_requested: Emitted on a double click.
    """

    nodes_picked = Signal(object, bool)
    region_activated = Signal(object)
    clicked = Signal(object, QPointF)
    reset_requested = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.disableAutoRange()
        self.default_range = QRectF(-1, -1, 2, 2)
        self.panel = Panel(title="", cell=(0, 0, 1, 1))
        self.raster = RasterItem(self)
        self._lasso_vertices: list[QPointF] = []
        self._lasso_item = QGraphicsPolygonItem(self)

    def get_zoom_factor(self) -> float:
        """Return the magnification relative to `default_range`."""
        view_range = self.viewRect()
        return max(
            self.default_range.width() / view_range.width(),
            self.default_range.height() / view_range.height(),
        )

    def find_regions(self, position: QPointF) -> list[HitRegion]:
        """Return the panel's hit regions that contain the pixel `position`."""
        axis_position = self.mapToView(position)
        return self.panel.find_regions(axis_position.x(), axis_position.y())

    def mouseClickEvent(self, event: Any) -> None:
        """Emit the signal that corresponds to a left click or double click."""
        if event.button() != Qt.MouseButton.LeftButton:
            return
        event.accept()
        clickable_regions = [
            region
            for region in self.find_regions(event.pos())
            if region.nodes is not None or region.settings
        ]
        node = self.raster.find_node_at(event.pos())
        if event.double():
            self.reset_requested.emit()
        elif clickable_regions:
            self.region_activated.emit(clickable_regions[0])
        elif self.panel.camera == "graph" and not event.modifiers():
            self.clicked.emit(node, self.mapToView(event.pos()))
        elif self.raster.marks and self.panel.camera and not self.panel.regions:
            self.nodes_picked.emit([] if node is None else [node], bool(event.modifiers()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        """Extend the lasso if the drag started with Shift pressed, and otherwise pan."""
        if not self._lasso_vertices:
            is_shift_pressed = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            if not (event.isStart() and is_shift_pressed and self.raster.marks):
                super().mouseDragEvent(event, axis)
                return
            self._lasso_vertices.append(QPointF(event.buttonDownPos()))
        event.accept()
        self._lasso_vertices.append(QPointF(event.pos()))
        if event.isFinish():
            self.nodes_picked.emit(self.raster.find_nodes_in_lasso(self._lasso_vertices), False)
            self._lasso_vertices = []
        self._update_lasso_item()

    def _update_lasso_item(self) -> None:
        color = theme.get_color(theme.ACCENT)
        self._lasso_item.setPen(pg.mkPen(color, width=_LASSO_LINE_WIDTH))
        color.setAlpha(_LASSO_FILL_ALPHA)
        self._lasso_item.setBrush(color)
        self._lasso_item.setPolygon(QPolygonF(self._lasso_vertices))
