"""User preferences that persist between launches of the application."""

from typing import Any

from PySide6.QtCore import QByteArray, QSettings

from explorer.core.paths import get_state_directory

MAX_RECENT_PATHS = 10


class _SettingsFile:
    """An INI file whose values are read once and written through.

    The cache keeps the changes of another process from altering a window that is open.
    """

    def __init__(self, path: str) -> None:
        self._settings = QSettings(path, QSettings.Format.IniFormat)
        self._cache: dict[str, Any] = {}

    def load_value(self, key: str, default: Any) -> None:
        """Cache the value stored under `key`, converted to the type of `default`."""
        if self._settings.contains(key):
            self._cache[key] = self._settings.value(key, type=type(default))
        else:
            self._cache[key] = default

    def get_value(self, key: str) -> Any:
        """Return the cached value of `key`."""
        return self._cache[key]

    def set_value(self, key: str, value: Any) -> None:
        """Cache `value` under `key`, and write it to the file."""
        self._cache[key] = value
        self._settings.setValue(key, value)
        self._settings.sync()


class Preferences:
    """The window's preferences. Assigning to a property writes `window.ini`."""

    def __init__(self) -> None:
        self._file = _SettingsFile(str(get_state_directory() / "window.ini"))
        # These keys are in users' files, and must not be renamed.
        self._file.load_value("geometry", QByteArray())
        self._file.load_value("theme", "system")
        self._file.load_value("large_type", False)
        self._file.load_value("facts", True)
        self._file.load_value("recent", [])

    @property
    def geometry(self) -> QByteArray:
        """The window geometry, as returned by `QWidget.saveGeometry`."""
        return self._file.get_value("geometry")

    @geometry.setter
    def geometry(self, value: QByteArray) -> None:
        self._file.set_value("geometry", value)

    @property
    def theme(self) -> str:
        """The color theme: "system", "light" or "dark"."""
        return self._file.get_value("theme")

    @theme.setter
    def theme(self, value: str) -> None:
        self._file.set_value("theme", value)

    @property
    def uses_large_font(self) -> bool:
        """Whether text and controls are scaled up for a projector."""
        return self._file.get_value("large_type")

    @uses_large_font.setter
    def uses_large_font(self, value: bool) -> None:
        self._file.set_value("large_type", value)

    @property
    def shows_inspector(self) -> bool:
        """Whether the inspector is visible."""
        return self._file.get_value("facts")

    @shows_inspector.setter
    def shows_inspector(self, value: bool) -> None:
        self._file.set_value("facts", value)

    @property
    def recent_paths(self) -> tuple[str, ...]:
        """The recently opened or saved paths, newest first."""
        return tuple(self._file.get_value("recent"))

    def add_recent_path(self, path: str) -> None:
        """Move `path` to the front of `recent_paths`."""
        unique_paths = list(dict.fromkeys((path, *self.recent_paths)))
        self._file.set_value("recent", unique_paths[:MAX_RECENT_PATHS])
