"""Non-blocking confirmation dialogs, shown before user data is discarded or overwritten."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

ButtonRole = QMessageBox.ButtonRole


class Answer(NamedTuple):
    """A button of a confirmation dialog, and the callback that a click on it invokes."""

    label: str
    role: ButtonRole
    callback: Callable[[], object] | None = None


CANCEL = Answer("Cancel", ButtonRole.RejectRole)


def ask_question(parent: QWidget, text: str, answers: Sequence[Answer]) -> None:
    """Show `text` with a button for each of `answers`. The first button is the default."""
    message_box = QMessageBox(QMessageBox.Icon.Question, "Hopscope", text, parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    buttons = [message_box.addButton(answer.label, answer.role) for answer in answers]
    message_box.setDefaultButton(buttons[0])

    def invoke_callback() -> None:
        for answer, button in zip(answers, buttons, strict=True):
            if button is message_box.clickedButton() and answer.callback:
                answer.callback()

    message_box.finished.connect(invoke_callback)
    message_box.open()


def confirm_destructive(
    parent: QWidget, text: str, label: str, callback: Callable[[], object]
) -> None:
    """Call `callback` if the user clicks the button `label`. The default button is Cancel."""
    ask_question(parent, text, [CANCEL, Answer(label, ButtonRole.DestructiveRole, callback)])
