"""The tool bar at the top of the main window."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QToolBar, QToolButton, QWidget


def _create_spacer() -> QWidget:
    spacer = QWidget()
    spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return spacer


def _create_tool_button(action: QAction) -> QToolButton:
    button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setDefaultAction(action)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


def create_tool_bar(
    left: Sequence[QAction | QWidget], center: QWidget, right: Sequence[QAction | QWidget]
) -> QToolBar:
    """Return a fixed tool bar with `center` between two groups of actions and widgets."""
    tool_bar = QToolBar("Main")
    tool_bar.setMovable(False)
    tool_bar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
    for item in (*left, _create_spacer(), center, _create_spacer(), *right):
        tool_bar.addWidget(_create_tool_button(item) if isinstance(item, QAction) else item)
    return tool_bar
