"""Labels and tooltips that display user-supplied text literally, never as HTML."""

from html import escape

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from explorer.gui import theme

_WRAPPED_LINE_FILL = 0.93  # the fraction of a line's width that word-wrapped text occupies
_VERTICAL_PADDING = 2


def create_plain_label(text: str = "", name: str = "", wrap: bool = False) -> QLabel:
    """Create a plain-text label.

    Args:
        text: The initial text.
        name: The object name, which selects a rule of the style sheet.
        wrap: Whether to wrap the text at word boundaries.
    """
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setObjectName(name)
    label.setWordWrap(wrap)
    return label


def format_tooltip(text: str) -> str:
    """Escape `text` as rich text, because Qt interprets any tooltip that resembles HTML."""
    html = escape(text).replace("\n", "<br>")
    return f"<qt>{html}</qt>"


class Caption(QWidget):
    """Elided text whose size is independent of its content. The tooltip has the full text.

    Unlike a QLabel, it does not invalidate the window's layout when the text changes.

    Args:
        name: The object name, which selects a rule of the style sheet.
        line_count: The height in lines.
        width: The width in pixels before font scaling. 0 uses the available width.
        align_right: Whether to align the text to the right edge.
    """

    def __init__(
        self, name: str = "", line_count: int = 1, width: int = 0, align_right: bool = False
    ) -> None:
        super().__init__()
        self.setObjectName(name)
        self._text = ""
        self._line_count = line_count
        self._fixed_width = width
        self._alignment = Qt.AlignmentFlag.AlignRight if align_right else Qt.AlignmentFlag.AlignLeft
        horizontal_policy = QSizePolicy.Policy.Fixed if width else QSizePolicy.Policy.Ignored
        self.setSizePolicy(horizontal_policy, QSizePolicy.Policy.Fixed)

    def text(self) -> str:
        """Return the full text, as `QLabel.text` does."""
        return self._text

    def setText(self, text: str) -> None:
        """Set the text, repainting only if it has changed."""
        if text != self._text:
            self._text = text
            self.setAccessibleName(text)
            self.update()

    def sizeHint(self) -> QSize:
        height = self._line_count * self.fontMetrics().lineSpacing() + _VERTICAL_PADDING
        return QSize(theme.scale_pixels(self._fixed_width), height)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip:
            self.setToolTip(format_tooltip(self._text) if self._text else "")
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        max_text_width = self.width()
        if self._line_count != 1:
            max_text_width = int(_WRAPPED_LINE_FILL * self._line_count * self.width())
        elided_text = self.fontMetrics().elidedText(
            self._text, Qt.TextElideMode.ElideRight, max_text_width
        )
        flags = self._alignment | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap
        with QPainter(self) as painter:
            painter.drawText(self.rect(), flags, elided_text)
