"""The light and dark color themes, the font scale and the icons."""

import re
from dataclasses import dataclass
from importlib import resources
from string import Template

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from explorer.core.styles import BACKGROUND, FAINT, FOREGROUND, MUTED

# Color roles in addition to those of figures. Each role is also a variable in window.qss.
WINDOW_BACKGROUND = "window_background"
BORDER = "border"
ACCENT = "accent"
ERROR_BACKGROUND = "error_background"

LIGHT_COLORS = {
    FOREGROUND: "#1c1f24",
    MUTED: "#68707b",
    FAINT: "#bcc2cb",
    BACKGROUND: "#ffffff",
    WINDOW_BACKGROUND: "#f2f4f7",
    BORDER: "#dde1e7",
    ACCENT: "#1b6fb8",
    ERROR_BACKGROUND: "#fdeae4",
}
DARK_COLORS = {
    FOREGROUND: "#e7e9ed",
    MUTED: "#99a1ad",
    FAINT: "#535b68",
    BACKGROUND: "#1b1e24",
    WINDOW_BACKGROUND: "#111318",
    BORDER: "#2d323b",
    ACCENT: "#2f81c9",
    ERROR_BACKGROUND: "#4d251c",
}
LARGE_FONT_SCALE = 1.3

_Role = QPalette.ColorRole
# Maps an argument of `get_color` to the palette roles that have that color.
_PALETTE_ROLES: dict[str, tuple[QPalette.ColorRole, ...]] = {
    FOREGROUND: (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    MUTED: (_Role.PlaceholderText,),
    BACKGROUND: (_Role.Base, _Role.Button, _Role.ToolTipBase),
    WINDOW_BACKGROUND: (_Role.Window, _Role.AlternateBase),
    ACCENT: (_Role.Highlight, _Role.Accent),
    "#ffffff": (_Role.HighlightedText,),
}

# Each icon is a list of polygons on a square grid of `_ICON_GRID_SIZE` units.
_ICON_GRID_SIZE = 16
_ICON_PIXELS = 64
_ICON_POLYGONS: dict[str, list[tuple[tuple[float, float], ...]]] = {
    "play": [((5, 3), (14, 8), (5, 13))],
    "pause": [((x, 3), (x + 3, 3), (x + 3, 13), (x, 13)) for x in (4, 9.5)],
    "forward": [((3, 4), (10, 8), (3, 12)), ((11, 4), (13, 4), (13, 12), (11, 12))],
    "back": [((13, 4), (6, 8), (13, 12)), ((3, 4), (5, 4), (5, 12), (3, 12))],
}


@dataclass
class _Theme:
    colors: dict[str, str]
    font_scale: float


_current_theme = _Theme(colors=LIGHT_COLORS, font_scale=1.0)


def get_color(name: str) -> QColor:
    """Return the current theme's color for a role, or parse `name` if it is "#rrggbb"."""
    return QColor(_current_theme.colors.get(name, name))


def scale_pixels(size: float) -> int:
    """Return the pixel `size` multiplied by the current font scale."""
    return round(size * _current_theme.font_scale)


def is_system_dark() -> bool:
    """Return whether the operating system uses a dark color scheme."""
    return QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark


def apply_theme(window: QWidget, dark: bool, large: bool) -> None:
    """Set the application's font and palette, and the style sheet of `window`.

    Args:
        window: The main window.
        dark: Whether to use `DARK_COLORS` instead of `LIGHT_COLORS`.
        large: Whether to scale fonts and widths by `LARGE_FONT_SCALE`.
    """
    font_scale = LARGE_FONT_SCALE if large else 1.0
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * font_scale / _current_theme.font_scale)
    _current_theme.font_scale = font_scale
    QApplication.setFont(font)
    _current_theme.colors = DARK_COLORS if dark else LIGHT_COLORS
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("fusion")
    QApplication.setPalette(_build_palette())
    window.setStyleSheet(_build_style_sheet(font.pointSizeF()))


def _build_palette() -> QPalette:
    palette = QPalette(get_color(WINDOW_BACKGROUND))
    for color_name, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(role, get_color(color_name))
    for role in _PALETTE_ROLES[FOREGROUND]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, get_color(FAINT))
    return palette


def _build_style_sheet(font_point_size: float) -> str:
    """Return window.qss with its variables substituted and its width limits scaled."""
    template = (resources.files("explorer.resources") / "window.qss").read_text("utf-8")
    template = re.sub(r"(?<=-width: )\d+", lambda match: str(scale_pixels(int(match[0]))), template)
    return Template(template).substitute(
        _current_theme.colors, font_size=f"{font_point_size:.1f}pt"
    )


def load_application_icon() -> QIcon:
    """Load the application's icon from the resources."""
    return QIcon(str(resources.files("explorer.resources") / "icon.svg"))


def render_icon(name: str) -> QIcon:
    """Render the icon "play", "pause", "forward" or "back" in the foreground color."""
    scale = _ICON_PIXELS / _ICON_GRID_SIZE
    pixmap = QPixmap(_ICON_PIXELS, _ICON_PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(get_color(FOREGROUND))
        for vertices in _ICON_POLYGONS[name]:
            painter.drawPolygon([QPointF(scale * x, scale * y) for x, y in vertices])
    return QIcon(pixmap)
