"""The widget that renders a figure: its caption, its grid of panels and its legends."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QStackedLayout, QVBoxLayout, QWidget

from explorer.core.figure import Figure, GridCell, Panel, interpolate_figures
from explorer.gui.canvas.legend import LegendWidget
from explorer.gui.canvas.panel import PanelWidget
from explorer.gui.widgets.labels import Caption, create_plain_label
from explorer.views.common.page_layout import sort_panels

# Maps the name of each camera that the user has panned or zoomed to its view range.
Cameras = dict[str, QRectF]

_FRAME_MILLISECONDS = 16
_MIN_WIDE_ASPECT_RATIO = 1.35
_MAX_RELAYOUTS_PER_FRAME = 2


class _Transition(NamedTuple):
    """An animation from `start_figure` to the current figure."""

    start_figure: Figure
    start_time: float
    duration_seconds: float


class FigureCanvas(QWidget):
    """Displays either a figure or a message.

    Args:
        cameras: The view ranges, shared with other canvases and updated in place.
        format_node_tooltip: Returns the tooltip for a node index.

    Attributes:
        figure: The current figure in the layout that fits the canvas, or None.
        panels: The widget in each occupied grid cell.
        nodes_picked: Emits node indices, and whether they extend the selection.
        region_activated: Emits the clicked `HitRegion`.
        action_triggered: Emits the action of the panel whose button was clicked.
        clicked: Emits the node index (or None) and the position of a click on a graph panel.
    """

    nodes_picked = Signal(object, bool)
    region_activated = Signal(object)
    action_triggered = Signal(object)
    clicked = Signal(object, QPointF)

    def __init__(self, cameras: Cameras, format_node_tooltip: Callable[[int], str]) -> None:
        super().__init__()
        self._cameras = cameras
        self._format_node_tooltip = format_node_tooltip
        self.figure: Figure | None = None
        self.panels: dict[GridCell, PanelWidget] = {}
        self._source_figure: Figure | None = None  # before the wide layout is applied
        self._last_frame: Figure | None = None
        self._transition: _Transition | None = None
        self._frame_timer = QTimer(
            self, interval=_FRAME_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer
        )
        self._frame_timer.timeout.connect(self._draw_frame)

        self.caption = Caption(line_count=2)
        self.legend = LegendWidget()
        self.message = create_plain_label(name="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._grid = QGridLayout()
        self._grid.setSpacing(6)
        self._figure_page = QWidget()
        figure_layout = QVBoxLayout(self._figure_page)
        figure_layout.setContentsMargins(0, 0, 0, 0)
        figure_layout.addWidget(self.caption)
        figure_layout.addLayout(self._grid, 1)
        figure_layout.addWidget(self.legend)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.message)
        self._pages.addWidget(self._figure_page)

    @property
    def is_idle(self) -> bool:
        """Whether the figure is drawn at full quality and no frame is pending."""
        has_preview = any(widget.view_box.raster.is_preview for widget in self.panels.values())
        return not (has_preview or self._frame_timer.isActive())

    @property
    def panel_titles(self) -> list[str]:
        """The titles of the panels, in the order in which the exporter numbers them."""
        if self._source_figure is None:
            return []
        return [panel.title for panel in sort_panels(self._source_figure)]

    @property
    def _is_wide(self) -> bool:
        return self.width() > _MIN_WIDE_ASPECT_RATIO * self.height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Switch between the figure's default and wide layouts if the aspect ratio requires it."""
        if self.figure and self._source_figure and self._source_figure.wide_layout:
            uses_wide_layout = self.figure is not self._source_figure
            if uses_wide_layout != self._is_wide:
                self.show_figure(self._source_figure)

    def show_message(self, text: str) -> None:
        """Display `text` instead of a figure."""
        self.figure = None
        self._source_figure = None
        self._last_frame = None
        self._transition = None
        self.message.setText(text)
        self._pages.setCurrentWidget(self.message)

    def show_figure(self, figure: Figure, transition_seconds: float = 0) -> None:
        """Display `figure`, reusing the panel widgets of the previous one.

        Args:
            figure: The figure to display.
            transition_seconds: The duration of an animation of the points from their current
                positions. 0 disables the animation.
        """
        self._source_figure = figure
        if self._is_wide:
            figure = figure.to_wide_layout()
        if transition_seconds and self._last_frame:
            self._transition = _Transition(
                start_figure=self._last_frame,
                # Backdated by one frame, so that the first frame already shows motion.
                start_time=time.monotonic() - _FRAME_MILLISECONDS / 1000,
                duration_seconds=transition_seconds,
            )
        self._set_grid_stretch(figure)
        self._remove_panels(self.panels.keys() - {panel.cell for panel in figure.panels})
        self.figure = figure
        self.caption.setText(figure.caption)
        self.legend.show_legends(figure.legends)
        self.message.clear()
        self._pages.setCurrentWidget(self._figure_page)
        self._draw_frame()

    def clear_panels(self) -> None:
        """Delete all panel widgets. They read the theme's colors only when they are created."""
        self._remove_panels(set(self.panels))
        self.figure = None
        self.legend.show_legends(())

    def move_camera(self, zoom: float = 1, right: float = 0, up: float = 0) -> None:
        """Pan and zoom the focused panel, or else the first panel that has a camera.

        Args:
            zoom: The magnification factor.
            right: The horizontal offset, as a fraction of the visible width.
            up: The vertical offset, as a fraction of the visible height.
        """
        candidates = [widget for widget in self.panels.values() if widget.panel.camera]
        if not candidates:
            return
        target = next((widget for widget in candidates if widget.plot.hasFocus()), candidates[0])
        view_range = target.view_box.viewRect()
        target.view_box.translateBy((right * view_range.width(), up * view_range.height()))
        target.view_box.scaleBy((1 / zoom, 1 / zoom))
        self._store_camera(target.panel.cell)

    def _set_grid_stretch(self, figure: Figure) -> None:
        """Apply the figure's size ratios, and collapse the rows and columns beyond them."""
        heights, widths = figure.height_ratios, figure.width_ratios
        for row in range(max(self._grid.rowCount(), len(heights))):
            self._grid.setRowStretch(row, heights[row] if row < len(heights) else 0)
        for column in range(max(self._grid.columnCount(), len(widths))):
            self._grid.setColumnStretch(column, widths[column] if column < len(widths) else 0)

    def _remove_panels(self, cells: set[GridCell]) -> None:
        for cell in cells:
            widget = self.panels.pop(cell)
            widget.hide()
            widget.deleteLater()

    def _add_panel(self, cell: GridCell) -> None:
        widget = PanelWidget(self._format_node_tooltip)
        self.panels[cell] = widget
        widget.view_box.nodes_picked.connect(self.nodes_picked)
        widget.view_box.region_activated.connect(self.region_activated)
        widget.view_box.clicked.connect(self.clicked)
        widget.button.clicked.connect(lambda: self.action_triggered.emit(widget.panel.action))
        widget.view_box.reset_requested.connect(partial(self._reset_camera, cell))
        widget.view_box.sigRangeChangedManually.connect(lambda _: self._store_camera(cell))
        row, column, row_span, column_span = cell
        self._grid.addWidget(widget, row, column, row_span, column_span)

    def _store_camera(self, cell: GridCell) -> None:
        """Copy the view range of the panel in `cell` to all panels that use its camera."""
        widget = self.panels[cell]
        if widget.panel.camera:
            self._cameras[widget.panel.camera] = widget.view_box.viewRect()
            self._apply_cameras()

    def _reset_camera(self, cell: GridCell) -> None:
        """Restore the default view range of all panels that use the camera of `cell`."""
        camera = self.panels[cell].panel.camera
        if camera:
            self._cameras.pop(camera, None)
            self._apply_cameras()

    def _apply_cameras(self) -> None:
        for widget in self.panels.values():
            widget.set_view_range(self._cameras.get(widget.panel.camera))

    def _draw_frame(self) -> None:
        """Update the panel widgets, and schedule another frame if any work remains."""
        self._last_frame = self._advance_transition()
        panels = self._last_frame.panels if self._last_frame else ()
        deferred_panels = self._schedule_relayouts(panels)
        for panel in panels:
            if panel not in deferred_panels:
                self.panels[panel.cell].show_panel(panel, self._cameras.get(panel.camera))
        if self._transition or deferred_panels:
            # Restarting the interval keeps a slider step from being drawn twice in one frame.
            self._frame_timer.start()
        else:
            self._frame_timer.stop()

    def _advance_transition(self) -> Figure | None:
        """Return the figure to draw at the current time, and end a completed transition."""
        transition = self._transition
        if self.figure is None or transition is None:
            return self.figure
        fraction = (time.monotonic() - transition.start_time) / transition.duration_seconds
        if fraction >= 1:
            self._transition = None
        return interpolate_figures(transition.start_figure, self.figure, fraction)

    def _schedule_relayouts(self, panels: Sequence[Panel]) -> list[Panel]:
        """Create at most one panel widget, and return the panels deferred to a later frame.

        Creating a widget or changing its axes is slow. Doing so for all panels in one frame would
        block the event loop.
        """
        pending_panels = [
            panel
            for panel in panels
            if panel.cell not in self.panels or self.panels[panel.cell].needs_relayout(panel)
        ]
        if pending_panels and pending_panels[0].cell not in self.panels:
            self._add_panel(pending_panels[0].cell)
        return [
            panel
            for index, panel in enumerate(pending_panels)
            if index >= _MAX_RELAYOUTS_PER_FRAME or panel.cell not in self.panels
        ]
