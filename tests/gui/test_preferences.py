"""Preferences persist in `window.ini`."""

from PySide6.QtCore import Qt

from explorer.core.paths import get_state_directory
from explorer.gui.preferences import Preferences
from explorer.gui.window import MainWindow


def test_preferences_read_stored_keys():
    directory = get_state_directory()
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "window.ini").write_text(
        "[General]\nfacts=false\nlarge_type=true\nrecent=a.csv, b.csv\ntheme=dark\n"
    )
    preferences = Preferences()
    assert preferences.theme == "dark"
    assert preferences.uses_large_font is True
    assert preferences.shows_inspector is False
    assert preferences.recent_paths == ("a.csv", "b.csv")


def test_recent_paths_are_unique_and_limited_to_ten():
    preferences = Preferences()
    for index in (*range(12), 5):
        preferences.add_recent_path(f"{index}.csv")
    expected_indices = (5, 11, 10, 9, 8, 7, 6, 4, 3, 2)
    assert Preferences().recent_paths == tuple(f"{index}.csv" for index in expected_indices)


def test_new_window_restores_geometry_and_font_size(user):
    default_sidebar_width = user.window.sidebar.width()
    user.window.resize(1100, 640)
    user.press_key(Qt.Key.Key_L, Qt.KeyboardModifier.ControlModifier)
    user.wait_until()
    assert user.window.sidebar.width() > 1.25 * default_sidebar_width
    assert user.window.inspector.isHidden()
    user.window.close()

    new_window = MainWindow()
    assert new_window.preferences.uses_large_font
    assert new_window.preferences.geometry == user.window.saveGeometry()
    new_window.action_registry["view.toggle_large_font"].trigger()  # The font scale is global.
    new_window.close()
    new_window.deleteLater()
