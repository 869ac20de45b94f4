"""The main window: its minimum size, and the release of a replaced graph."""

import gc
import weakref

from PySide6.QtWidgets import QToolBar


def test_window_releases_previous_graph_in_view_without_figure(user):
    previous_graph = weakref.ref(user.project.graph)
    user.open_view("sweep")
    user.open_source("blocks")
    assert user.figure is None
    gc.collect()
    assert previous_graph() is None


def test_toolbar_shows_every_widget_at_the_minimum_window_size(user):
    user.window.resize(user.window.minimumSize())
    user.wait_until()
    toolbar = user.window.findChild(QToolBar)
    widgets = [toolbar.widgetForAction(action) for action in toolbar.actions()]
    assert [widget for widget in widgets if not widget.isVisible()] == []
