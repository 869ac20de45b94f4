"""The widget for one panel. It updates only what differs from the previous panel."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any, Literal, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QMouseEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QToolTip, QVBoxLayout

from explorer.core.axis import Axis
from explorer.core.figure import Curve, Mark, Panel, Points, Segments
from explorer.core.styles import BACKGROUND, FAINT, MUTED
from explorer.gui import theme
from explorer.gui.canvas import items
from explorer.gui.canvas.view_box import ViewBox
from explorer.gui.widgets.labels import Caption, create_plain_label, format_tooltip

type _Orientation = Literal["left", "bottom"]

# Sizes in pixels.
_AXIS_FONT_SIZE = 11
_TICK_LABEL_HEIGHT = 13
_TICK_LABEL_GAP = 2
_TICK_LABEL_OVERHANG = 14  # how far the outermost labels may extend beyond the axis, in total
_LEFT_AXIS_PADDING = 10
_BOTTOM_AXIS_HEIGHT = 18
_LABELED_LEFT_AXIS_PADDING = 28
_LABELED_BOTTOM_AXIS_HEIGHT = 34
_PLOT_MARGIN = 6


class _MarkItem(NamedTuple):
    """A vector mark and the graphics item that displays it."""

    mark: Mark
    item: Any


class _AxisItem(pg.AxisItem):
    """An axis that shows every n-th tick if not all tick labels fit."""

    _all_ticks: Sequence[tuple[float, str]] = ()
    _min_tick_spacing = 1

    def set_ticks(self, ticks: Sequence[tuple[float, str]], min_spacing: int) -> None:
        """Set the (position, label) pairs, of which each needs `min_spacing` pixels."""
        self._all_ticks = ticks
        self._min_tick_spacing = min_spacing
        self._subsample_ticks()

    def resizeEvent(self, event: object = None) -> None:
        super().resizeEvent(event)
        self._subsample_ticks()

    def _subsample_ticks(self) -> None:
        length = self.size().height() if self.orientation == "left" else self.size().width()
        required_length = len(self._all_ticks) * self._min_tick_spacing
        stride = 1 + int(required_length / (length + _TICK_LABEL_OVERHANG))
        self.setTicks([self._all_ticks[::stride]])


class PlotWidget(pg.GraphicsLayoutWidget):
    """The plot area of a panel, with tooltips for nodes and hit regions.

    Args:
        format_node_tooltip: Returns the tooltip for a node index.
    """

    def __init__(self, format_node_tooltip: Callable[[int], str]) -> None:
        super().__init__()
        self._format_node_tooltip = format_node_tooltip
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAcceptDrops(False)  # the main window handles dropped files
        self.setBackground(theme.get_color(BACKGROUND))
        self.view_box = ViewBox()
        self.ci.setSpacing(0)
        self.ci.addItem(self.view_box, row=0, col=1)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Show the tooltip of the node under the pointer, or else of the hit regions there."""
        super().mouseMoveEvent(event)
        if event.buttons():
            return
        position = self.view_box.mapFromScene(self.mapToScene(event.position().toPoint()))
        node = self.view_box.raster.find_node_at(position)
        if node is None:
            text = "\n".join(region.text for region in self.view_box.find_regions(position))
            tooltip = format_tooltip(text) if text else ""
        else:
            tooltip = self._format_node_tooltip(node)
        QToolTip.showText(event.globalPosition().toPoint(), tooltip, self)

    def leaveEvent(self, event: QEvent) -> None:
        QToolTip.hideText()
        super().leaveEvent(event)


class PanelWidget(QFrame):
    """Displays a `Panel`: its title, subtitle, plot or message, and action button.

    Args:
        format_node_tooltip: Returns the tooltip for a node index.
    """

    def __init__(self, format_node_tooltip: Callable[[int], str]) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._view_range: QRectF | None = None
        self._axes: dict[_Orientation, _AxisItem] = {}
        self._mark_items: list[_MarkItem] = []

        self.title = Caption("heading")
        self.plot = PlotWidget(format_node_tooltip)
        self.view_box = self.plot.view_box
        self.message = create_plain_label(name="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.hide()
        self.subtitle = create_plain_label(wrap=True)
        self.subtitle.hide()
        self.button = QPushButton()
        self.button.setObjectName("primary")
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.button.hide()

        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 5, 6, 4)
        layout.setSpacing(2)
        layout.addWidget(self.title)
        layout.addWidget(self.subtitle)
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.message, 1)
        layout.addWidget(self.button)

    @property
    def panel(self) -> Panel:
        """The displayed panel."""
        return self.view_box.panel

    def needs_relayout(self, panel: Panel) -> bool:
        """Return whether the axes or the message of `panel` differ from the displayed ones."""
        current = self.panel
        return (panel.x, panel.y, panel.message) != (current.x, current.y, current.message)

    def show_panel(self, panel: Panel, view_range: QRectF | None) -> None:
        """Display `panel`.

        Args:
            panel: The panel to display.
            view_range: The visible rectangle in axis positions. None shows the axes' limits.
        """
        previous = self.panel
        self.view_box.panel = panel
        self._update_labels(panel, previous)
        axes_changed = not self._view_range or (panel.x, panel.y, panel.camera) != (
            previous.x,
            previous.y,
            previous.camera,
        )
        if axes_changed:
            self._configure_axes(panel)
        self.set_view_range(view_range)
        raster_marks = [mark for mark in panel.marks if isinstance(mark, Points | Segments)]
        if raster_marks or self.view_box.raster.marks:
            self.view_box.raster.set_marks(raster_marks)
        vector_marks = [mark for mark in panel.marks if type(mark) in items.ITEM_FACTORIES]
        self._update_items(vector_marks, axes_changed)

    def set_view_range(self, view_range: QRectF | None) -> None:
        """Set the visible rectangle in axis positions. None shows the axes' limits."""
        view_range = view_range or self.view_box.default_range
        if view_range != self._view_range:
            self._view_range = view_range
            self.view_box.setRange(view_range, padding=0)

    def _update_labels(self, panel: Panel, previous: Panel) -> None:
        self.title.setText(panel.title)
        self.plot.setAccessibleName(panel.title)
        if panel.subtitle != previous.subtitle:
            self.subtitle.setText(panel.subtitle)
            self.subtitle.setVisible(bool(panel.subtitle))
        if panel.action is not previous.action:
            self.button.setText(panel.action.label if panel.action else "")
            self.button.setVisible(bool(panel.action))
        if panel.message != previous.message:
            self.message.setText(panel.message)
            self.message.setVisible(bool(panel.message))
            self.plot.setVisible(not panel.message)

    def _configure_axes(self, panel: Panel) -> None:
        left, right = panel.x.get_limits()
        bottom, top = panel.y.get_limits()
        has_camera = bool(panel.camera)
        self.view_box.default_range = QRectF(left, bottom, right - left, top - bottom).normalized()
        self.view_box.invertY(bottom > top)
        self.view_box.setAspectLocked(has_camera)
        self.view_box.setMouseEnabled(x=has_camera, y=has_camera)
        self._view_range = None
        margin = _PLOT_MARGIN if panel.x.label else 0
        self.plot.ci.setContentsMargins(0, margin, 2 * margin, 0)
        self._update_axis("bottom", panel.x)
        self._update_axis("left", panel.y)

    def _add_axis(self, orientation: _Orientation, font: QFont) -> None:
        item = _AxisItem(orientation, linkView=self.view_box, maxTickLength=3)
        item.setPen(theme.get_color(FAINT))
        item.setTextPen(theme.get_color(MUTED))
        item.setStyle(tickFont=font, hideOverlappingLabels=False, tickAlpha=255)
        item.enableAutoSIPrefix(False)
        item.setCacheMode(item.CacheMode.DeviceCoordinateCache)
        self._axes[orientation] = item
        if orientation == "bottom":
            self.plot.ci.addItem(item, row=1, col=1)
        else:
            self.plot.ci.addItem(item, row=0, col=0)

    def _update_axis(self, orientation: _Orientation, axis: Axis) -> None:
        """Update the label, ticks and size of one axis. An axis without a label is hidden."""
        font = QFont()
        font.setPixelSize(theme.scale_pixels(_AXIS_FONT_SIZE))
        if orientation not in self._axes:
            if not axis.label:
                return
            self._add_axis(orientation, font)
        item = self._axes[orientation]
        item.setVisible(bool(axis.label))
        label_html = escape(axis.label)
        if not axis.hide_label and item.labelText != label_html:
            style = {"color": theme.get_color(MUTED).name(), "font-size": f"{font.pixelSize()}px"}
            item.setLabel(label_html, **style)

        ticks = axis.compute_ticks()
        metrics = QFontMetrics(font)
        max_tick_width = max((metrics.horizontalAdvance(text) for _, text in ticks), default=0)
        if orientation == "left":
            item.set_ticks(ticks, min_spacing=theme.scale_pixels(_TICK_LABEL_HEIGHT))
            padding = _LEFT_AXIS_PADDING if axis.hide_label else _LABELED_LEFT_AXIS_PADDING
            item.setWidth(max_tick_width + theme.scale_pixels(padding))
        else:
            item.set_ticks(ticks, min_spacing=max_tick_width + _TICK_LABEL_GAP)
            height = _BOTTOM_AXIS_HEIGHT if axis.hide_label else _LABELED_BOTTOM_AXIS_HEIGHT
            item.setHeight(theme.scale_pixels(height))

    def _update_items(self, marks: list[Mark], axes_changed: bool) -> None:
        """Display the vector `marks`, reusing existing items in order where the types match."""
        reusable_items = self._mark_items
        self._mark_items = []
        for mark in marks:
            if reusable_items and type(reusable_items[0].mark) is type(mark):
                previous_mark, item = reusable_items.pop(0)
                if axes_changed or not items.are_marks_equal(previous_mark, mark):
                    items.update_item(item, mark, self.panel)
            else:
                item = self._add_item(mark)
            self._mark_items.append(_MarkItem(mark=mark, item=item))
        for unused in reusable_items:
            self.view_box.removeItem(unused.item)

    def _add_item(self, mark: Mark) -> Any:
        item = items.ITEM_FACTORIES[type(mark)]()
        if isinstance(mark, Curve):
            # Stroking a path is slow, and each move of a vertical line would repeat it.
            item.setCacheMode(item.CacheMode.DeviceCoordinateCache)
        self.view_box.addItem(item, ignoreBounds=True)
        items.update_item(item, mark, self.panel)
        return item
