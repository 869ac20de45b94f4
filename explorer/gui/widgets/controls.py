"""The control for one setting: a slider, combo box, check boxes, spin box, text box or button."""

from collections.abc import Sequence
from typing import Any, ClassVar

from PySide6.QtCore import QEvent, QLocale, QObject, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QLineEdit,
    QPushButton,
    QSlider,
    QStyle,
    QWidget,
)

from explorer.core.settings import Option, get_value_type
from explorer.gui.widgets.labels import Caption, create_plain_label, format_tooltip

_FLOAT_DECIMALS = 6
_MAX_VISIBLE_CHOICES = 20
_TEXT_COLUMN_COUNT = 2  # of a check box group
_NUMBER_COLUMN_COUNT = 3

# Sizes in pixels.
_SLIDER_HANDLE_WIDTH = 16
_VALUE_LABEL_WIDTH = 60
_POPUP_PADDING = 24


def find_step_index(steps: Sequence[Any], value: Any) -> int:
    """Return the index of `value` among the `steps` of a slider or combo box.

    A number that is not a step maps to the last step below it. Any other value maps to 0.
    """
    if value in steps:
        return steps.index(value)
    if isinstance(value, str):
        return 0
    return max(sum(step <= value for step in steps) - 1, 0)


class Slider(QSlider):
    """A horizontal slider that jumps to the pointer and ignores the mouse wheel.

    Attributes:
        current_gesture: A token for the drag in progress on any slider, or None. Changes with the
            same token form one undo step.
    """

    current_gesture: ClassVar[object] = None

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setPageStep(1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Move the handle to the pointer, so that a drag can start anywhere on the track."""
        Slider.current_gesture = object()
        offset = round(event.position().x()) - _SLIDER_HANDLE_WIDTH // 2
        track_length = self.width() - _SLIDER_HANDLE_WIDTH
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), offset, track_length))
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        Slider.current_gesture = None

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the form must not change a setting


class _NumberBox(QDoubleSpinBox):
    """A spin box. If the number is optional, a sentinel below the lower bound represents None."""

    edited = Signal(object)

    def __init__(self, is_integer: bool, is_optional: bool) -> None:
        super().__init__(decimals=0 if is_integer else _FLOAT_DECIMALS)
        self._is_optional = is_optional
        self.setKeyboardTracking(False)
        self.setLocale(QLocale.c())
        if not is_integer:
            self.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.valueChanged.connect(self._emit_number)

    def set_bounds(self, low: float, high: float) -> None:
        """Set the inclusive range of valid numbers."""
        if self._is_optional:
            low -= 10.0 ** -self.decimals()
        self.setRange(low, high)

    def show_number(self, number: float | None) -> None:
        """Display `number`, or the default label for None."""
        value = self.minimum() if number is None else number
        if self.value() != value:
            self.setValue(value)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if self._is_unset():
            QTimer.singleShot(0, self, self.selectAll)  # so that typing replaces the default label

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._unset_if_blank()
        super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._unset_if_blank()
        super().focusOutEvent(event)

    def textFromValue(self, value: float) -> str:
        return f"{value:f}".rstrip("0").rstrip(".")

    def _is_unset(self) -> bool:
        return self._is_optional and self.value() == self.minimum()

    def _unset_if_blank(self) -> None:
        """Set an optional number to None if the text is empty or a prefix of the default label."""
        if self._is_optional and self.specialValueText().startswith(self.text().strip()):
            self.setValue(self.minimum())

    def _emit_number(self, value: float) -> None:
        self.edited.emit(None if self._is_unset() else value)


class _CheckBoxGroup(QWidget):
    """One check box for each allowed value of a tuple setting. At least one stays checked."""

    edited = Signal(object)

    def __init__(self, option: Option) -> None:
        super().__init__()
        values: Sequence[Any] = option.choices or option.slider_values
        labels = option.choice_labels or values
        self.boxes = {
            value: QCheckBox(str(label)) for value, label in zip(values, labels, strict=True)
        }
        self._current_values: tuple[Any, ...] = ()

        if option.full_width:
            column_count = 1
        elif isinstance(values[0], str):
            column_count = _TEXT_COLUMN_COUNT
        else:
            column_count = _NUMBER_COLUMN_COUNT
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 3, 0, 0)
        layout.setSpacing(2)
        for index, box in enumerate(self.boxes.values()):
            row, column = divmod(index, column_count)
            layout.addWidget(box, row, column)
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.clicked.connect(self._emit_checked_values)

    def show_values(self, values: tuple[Any, ...]) -> None:
        """Check the boxes of `values`, and uncheck all others."""
        self._current_values = values
        for value, box in self.boxes.items():
            box.setChecked(value in values)

    def _emit_checked_values(self) -> None:
        checked_values = tuple(value for value, box in self.boxes.items() if box.isChecked())
        self.edited.emit(checked_values or self._current_values)


class SettingControl(QWidget):
    """The label and editor of one setting. `show_value` must be called before it is displayed.

    Args:
        option: The setting's metadata.
        value: A value of the setting. Together with `option`, it determines the type of editor.

    Attributes:
        option: The metadata last passed to `show_value`.
        editor: The input widget.
        value_label: The text of a slider's value.
        edited: Emits the value that the user has entered. A button emits True for a bool setting,
            and the current value plus one for an int setting.
    """

    edited = Signal(object)

    def __init__(self, option: Option, value: Any) -> None:
        super().__init__()
        self.option = Option(label="", help="")
        self._value_type = get_value_type(option, value)
        self._click_count = 0
        self._name_label = create_plain_label()
        self.value_label = Caption("value", width=_VALUE_LABEL_WIDTH, align_right=True)
        self.editor: Any = self._create_editor(option, value)
        self._build_layout(option)
        if not isinstance(self.editor, _NumberBox | QLineEdit | _CheckBoxGroup):
            # A click must not take the focus, so that the playback shortcuts keep working.
            self.editor.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.editor.installEventFilter(self)

    def show_value(self, option: Option, value: Any) -> None:
        """Display `value` with the label and range of `option`, without emitting `edited`."""
        editor = self.editor
        with QSignalBlocker(editor):
            if option != self.option:
                self._apply_option(option)
            if isinstance(editor, QCheckBox):
                editor.setChecked(value)
            elif isinstance(editor, Slider):
                editor.setValue(find_step_index(option.slider_values, value))
                uses_zero_label = option.zero_label and not value
                self.value_label.setText(option.zero_label if uses_zero_label else f"{value:g}")
            elif isinstance(editor, QComboBox):
                editor.setCurrentIndex(find_step_index(option.choices, value))
            elif isinstance(editor, QPushButton):
                self._click_count = value
            elif isinstance(editor, _CheckBoxGroup):
                editor.show_values(value)
            elif isinstance(editor, _NumberBox):
                editor.show_number(value)
            elif editor.text() != value:
                editor.setText(value)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Give the focused editor priority over shortcuts without modifiers, except for Escape."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(not event.modifiers() and event.key() != Qt.Key.Key_Escape)
        return False

    def _create_editor(self, option: Option, value: Any) -> QWidget:
        editor: Any
        if option.button:
            editor = QPushButton(option.label)
            editor.clicked.connect(self._emit_click)
        elif isinstance(value, bool):
            editor = QCheckBox(option.label)
            editor.toggled.connect(self._emit_value)
        elif isinstance(value, tuple):
            editor = _CheckBoxGroup(option)
            editor.edited.connect(self.edited)
        elif option.slider_values:
            editor = Slider()
            editor.valueChanged.connect(self._emit_slider_value)
        elif option.free_text:
            editor = QLineEdit()
            editor.textEdited.connect(self._emit_value)
        elif isinstance(value, str) or option.choice_labels:
            editor = QComboBox(maxVisibleItems=_MAX_VISIBLE_CHOICES)
            editor.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            editor.currentIndexChanged.connect(self._emit_choice)
        else:
            editor = _NumberBox(is_integer=self._value_type is int, is_optional=option.optional)
            editor.edited.connect(self._emit_value)
        return editor

    def _build_layout(self, option: Option) -> None:
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(0)
        if isinstance(self.editor, QCheckBox | QPushButton):  # these display their own label
            layout.addWidget(self.editor)
            return
        layout.addWidget(self._name_label, 0, 0)
        if isinstance(self.editor, Slider):
            layout.addWidget(self.value_label, 0, 1)
            layout.addWidget(self.editor, 1, 0, 1, 2)
        elif option.full_width or isinstance(self.editor, _CheckBoxGroup):
            layout.addWidget(self.editor, 1, 0)
        else:
            layout.addWidget(self.editor, 0, 1)
            self.editor.setObjectName("narrow")

    def _apply_option(self, option: Option) -> None:
        """Update the label, the tooltip, and the editor's range or choices."""
        self.option = option
        self._name_label.setText(option.label)
        self.setToolTip(format_tooltip(option.help))
        editor = self.editor
        editor.setAccessibleName(option.label)
        if isinstance(editor, Slider):
            editor.setMaximum(len(option.slider_values) - 1)
        elif isinstance(editor, QComboBox):
            editor.clear()
            editor.addItems(list(option.choice_labels or option.choices))
            popup = editor.view()
            popup.setMinimumWidth(popup.sizeHintForColumn(0) + _POPUP_PADDING)
        elif isinstance(editor, _NumberBox) and option.bounds:
            editor.setSpecialValueText(option.default_label if option.optional else "")
            low, high = option.bounds
            editor.set_bounds(low, high)

    def _emit_click(self) -> None:
        self._emit_value(True if self._value_type is bool else self._click_count + 1)

    def _emit_slider_value(self, index: int) -> None:
        self._emit_value(self.option.slider_values[index])

    def _emit_choice(self, index: int) -> None:
        self._emit_value(self.option.choices[index])

    def _emit_value(self, value: Any) -> None:
        self.edited.emit(None if value is None else self._value_type(value))
