"""A simulated user who operates the main window with the mouse and the keyboard."""

from PySide6.QtCore import QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

from explorer.core.figure import Points
from explorer.views import get_view

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_BUTTON = Qt.MouseButton.NoButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier

TIMEOUT_MS = 90_000
POLL_INTERVAL_MS = 5
MOUSE_MOVE_INTERVAL_MS = 15  # pyqtgraph drops mouse moves that arrive faster.
SLIDER_HANDLE_WIDTH = 16


class User:
    """Sends input events to `window`, and waits for its jobs and redraws."""

    def __init__(self, qtbot, window):
        self.qtbot = qtbot
        self.window = window

    @property
    def project(self):
        return self.window.store.project

    @property
    def figure(self):
        return self.window.canvas.figure

    def get_setting(self, name):
        return self.project.settings.to_dict()[name]

    def wait_until(self, condition=None):
        """Run an event loop until `condition()` is true, by default until the window is idle.

        QTest's wait functions hold the GIL, which starves the job threads.
        """
        condition = condition or (lambda: self.window.is_idle)
        event_loop = QEventLoop()

        def poll_condition():
            if condition():
                event_loop.exit(1)

        poll_timer = QTimer(interval=POLL_INTERVAL_MS)
        poll_timer.timeout.connect(poll_condition)
        poll_timer.start()
        timeout_timer = QTimer(interval=TIMEOUT_MS)
        timeout_timer.timeout.connect(event_loop.quit)
        timeout_timer.start()
        is_satisfied = event_loop.exec()
        poll_timer.stop()
        timeout_timer.stop()
        assert is_satisfied, [
            thread.latest_progress.text for thread in self.window.jobs.running_threads
        ]

    def open_source(self, source):
        """Open `source` without the question about unsaved changes."""
        self.window.documents.mark_saved()
        self.window.graphs.open_source(source)
        self.wait_until()

    def get_action(self, action_id):
        return self.window.action_registry[action_id]

    def trigger_action(self, action_id):
        """Trigger the action `action_id`, and wait until the window is idle."""
        self.get_action(action_id).trigger()
        self.wait_until()

    def find_dialogs(self, dialog_type):
        """Return the visible dialogs of `dialog_type`."""
        return [dialog for dialog in self.window.findChildren(dialog_type) if dialog.isVisible()]

    def get_dialog(self, dialog_type):
        """Return the only visible dialog of `dialog_type`."""
        (dialog,) = self.find_dialogs(dialog_type)
        return dialog

    def get_dialog_button(self, label):
        """Return the button `label` of the visible message box."""
        buttons = self.get_dialog(QMessageBox).buttons()
        return next(button for button in buttons if button.text() == label)

    def click_dialog_button(self, label):
        self.click(self.get_dialog_button(label))
        self.wait_until()

    def accept_file_dialog(self, path):
        dialog = self.get_dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait_until()

    def drop_files(self, *paths):
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        for event_type in QDragEnterEvent, QDropEvent:
            event = event_type(
                QPointF(600, 300), Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, NO_MODIFIER
            )
            QApplication.sendEvent(self.window, event)
        self.wait_until()

    def click(self, widget, position=None, modifier=NO_MODIFIER):
        self.qtbot.mouseClick(widget, LEFT_BUTTON, modifier, position or widget.rect().center())

    def press_key(self, key, modifier=NO_MODIFIER):
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, modifier)

    def drag(self, widget, points, modifier=NO_MODIFIER):
        """Press the left button at `points[0]`, move through `points`, and release it."""
        self.qtbot.mouseMove(widget, points[0])
        self.qtbot.mousePress(widget, LEFT_BUTTON, modifier, points[0])
        for point in points[1:]:
            self.qtbot.wait(MOUSE_MOVE_INTERVAL_MS)
            self.send_mouse_move(widget, point, LEFT_BUTTON, modifier)
        self.qtbot.mouseRelease(widget, LEFT_BUTTON, modifier, points[-1])

    def send_mouse_move(self, widget, point, buttons=NO_BUTTON, modifier=NO_MODIFIER):
        local_position = QPointF(point)
        global_position = QPointF(widget.mapToGlobal(point))
        event = QMouseEvent(
            QMouseEvent.Type.MouseMove,
            local_position,
            global_position,
            NO_BUTTON,
            buttons,
            modifier,
        )
        QApplication.sendEvent(widget, event)

    def drag_slider(self, slider, start, end):
        """Drag the handle of `slider` from the value `start` to the value `end`."""
        track_width = slider.width() - SLIDER_HANDLE_WIDTH
        points = []
        for value in start, (start + end) / 2, end:
            x = SLIDER_HANDLE_WIDTH / 2 + track_width * value / slider.maximum()
            points.append(QPoint(round(x), slider.height() // 2))
        self.drag(slider, points)

    def click_tab(self, view_name):
        """Click the tab of `view_name`, and then its page if the tab has several."""
        tabs = self.window.tabs
        subtabs = self.window.subtabs
        parent_name = get_view(view_name).parent
        self.click(tabs, tabs.tabRect(tabs.view_names.index(parent_name or view_name)).center())
        if parent_name or view_name in subtabs.view_names:
            self.wait_until(lambda: view_name in subtabs.view_names)
            self.click(subtabs, subtabs.tabRect(subtabs.view_names.index(view_name)).center())

    def open_view(self, view_name):
        self.click_tab(view_name)
        self.wait_until()

    def set_settings(self, **settings):
        """Set `settings` in the store without an undo step, and wait until the window is idle."""
        self.window.store.set_project(self.project.with_settings(**settings))
        self.wait_until()

    def get_control(self, setting_name):
        """Return the editor widget of `setting_name` in the sidebar."""
        return self.window.sidebar.forms[self.project.view].controls[setting_name].editor

    def type_into_control(self, setting_name, text):
        self.qtbot.keyClicks(self.get_control(setting_name), text)

    def select_with_arrows(self, setting_name, text):
        """Select the item `text` in the combo box of `setting_name` with the arrow keys."""
        combo_box = self.get_control(setting_name)
        offset = combo_box.findText(text) - combo_box.currentIndex()
        for _ in range(abs(offset)):
            self.qtbot.keyClick(combo_box, Qt.Key.Key_Down if offset > 0 else Qt.Key.Key_Up)
        self.wait_until()
        assert combo_box.currentText() == text

    def get_panel(self, panel_index):
        """Return the widget of `figure.panels[panel_index]`."""
        return self.window.canvas.panels[self.figure.panels[panel_index].cell]

    def locate_region(self, panel_index, region):
        """Return the viewport of a panel, and the pixel position of the center of `region`."""
        return self._locate_point(panel_index, QPointF(sum(region.x) / 2, sum(region.y) / 2))

    def locate_node(self, panel_index, node):
        """Return the viewport of a panel, and the pixel position of `node` in it."""
        marks = self.get_panel(panel_index).panel.marks
        points = next(mark for mark in marks if isinstance(mark, Points))
        x, y = points.xy[list(points.nodes).index(node)].tolist()
        return self._locate_point(panel_index, QPointF(x, y))

    def _locate_point(self, panel_index, data_point):
        widget = self.get_panel(panel_index)
        position = widget.plot.mapFromScene(widget.view_box.mapViewToScene(data_point))
        return widget.plot.viewport(), position
