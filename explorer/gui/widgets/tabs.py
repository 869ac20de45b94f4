"""The tab bar that selects a view."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QTabBar

from explorer.views.common.view import View


class ViewTabBar(QTabBar):
    """A tab bar with one tab for each view. It is hidden if it has fewer than two tabs.

    Attributes:
        view_names: The name of the view in each tab.
        view_selected: Emits the name of the view that the user has selected.
    """

    view_selected = Signal(str)

    def __init__(self) -> None:
        super().__init__(drawBase=False, expanding=False, usesScrollButtons=False, autoHide=True)
        self.view_names: list[str] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.currentChanged.connect(lambda index: self.view_selected.emit(self.view_names[index]))

    def show_views(self, views: Mapping[str, View], current: str) -> None:
        """Display tabs for `views` and select the view named `current`, without a signal."""
        with QSignalBlocker(self):
            if list(views) != self.view_names:
                self.view_names = list(views)
                while self.count():
                    self.removeTab(0)
                for view in views.values():
                    self.addTab(view.title)
            if current in views:
                self.setCurrentIndex(self.view_names.index(current))
