"""The action registry, keyboard navigation and help."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QMenuBar, QTextBrowser, QWidget

from explorer.gui.actions.registry import ActionRegistry, ActionSpec, MenuSpec
from explorer.gui.dialogs.help_dialog import get_help_text
from explorer.views import get_tab_pages, get_views

Key = Qt.Key
CONTROL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def menu_bar(qtbot):
    menu_bar = QMenuBar()
    qtbot.addWidget(menu_bar)
    return menu_bar


def is_tab_stop(widget):
    """Return whether the Tab key reaches `widget`, excluding the internal parts of Qt widgets."""
    is_internal = widget.focusProxy() or widget.objectName().startswith("qt_")
    return widget.isVisible() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not is_internal


def get_accessible_text(widget):
    if isinstance(widget, QAbstractButton):
        return widget.accessibleName() or widget.text()
    return widget.accessibleName()


def test_registry_invokes_callback_without_checked_argument(menu_bar):
    arguments = []

    def record_argument(value="default"):
        arguments.append(value)

    spec = ActionSpec(id="file.save", label="Save", callback=record_argument)
    registry = ActionRegistry(menu_bar, [MenuSpec(label="File", groups=[[spec]])])
    registry["file.save"].trigger()
    assert arguments == ["default"]


def test_registry_rejects_duplicate_id(menu_bar):
    spec = ActionSpec(id="file.save", label="Save", callback=lambda: None)
    with pytest.raises(ValueError, match=r"duplicate action id 'file\.save'"):
        ActionRegistry(menu_bar, [MenuSpec(label="File", groups=[[spec], [spec]])])


def test_keyboard_zooms_and_pans_camera(user):
    user.press_key(Key.Key_1, CONTROL)
    user.wait_until()
    user.press_key(Key.Key_Plus, CONTROL)
    user.press_key(Key.Key_Right, SHIFT)
    default_center = user.get_panel(0).view_box.default_range.center()
    assert user.window.store.cameras["graph"].center().x() > default_center.x()


def test_keyboard_reaches_every_view_and_controls_have_accessible_names(user):
    user.press_key(Key.Key_1, CONTROL)
    for view_name in get_views():
        assert user.project.view == view_name
        user.wait_until(lambda: not user.window._redraw_timer.isActive())
        for widget in filter(is_tab_stop, user.window.findChildren(QWidget)):
            assert get_accessible_text(widget), (view_name, widget)
        user.press_key(Key.Key_PageDown, CONTROL)


def test_every_tab_has_help_text(user):
    for tab_name in get_tab_pages(""):
        assert len(get_help_text(tab_name)) > 350, tab_name
    user.press_key(Key.Key_F1)
    assert "over-smoothing" in user.window.findChild(QTextBrowser, "help").toPlainText()
