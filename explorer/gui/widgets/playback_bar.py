"""The playback controls for a view's timeline setting, such as the depth, round or stage."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QToolButton, QWidget

from explorer.core.settings import Option
from explorer.gui import theme
from explorer.gui.widgets.controls import Slider, find_step_index
from explorer.gui.widgets.labels import Caption, format_tooltip

_SPEED_FACTORS = (0.25, 0.5, 1, 2, 4)
_STEP_SECONDS = 0.5  # at a speed factor of 1
_MANUAL_TRANSITION_SECONDS = 0.12
_VALUE_LABEL_WIDTH = 140


class PlaybackBar(QWidget):
    """A slider with buttons that step through or play the values of one setting.

    Attributes:
        buttons: The buttons "back", "play" and "forward".
        edited: Emits the setting's name, its new value, and a gesture token. The token is the same
            throughout one drag or playback, which is therefore one undo step.
    """

    edited = Signal(str, object, object)

    def __init__(self) -> None:
        super().__init__()
        self._setting_name = ""
        self._option: Option | None = None
        self._steps: Sequence[Any] = ()
        self._playback_gesture = object()
        self._step_timer = QTimer(self)
        self._step_timer.timeout.connect(self._advance_playback)

        self.slider = Slider()
        self.slider.valueChanged.connect(self._emit_step)
        self.slider.sliderPressed.connect(self.pause)
        self.value_label = Caption("value", width=_VALUE_LABEL_WIDTH)
        self.speed_box = QComboBox()
        self.speed_box.addItems([f"{factor:g}×" for factor in _SPEED_FACTORS])
        self.speed_box.setCurrentIndex(_SPEED_FACTORS.index(1))
        self.speed_box.setToolTip("Playback speed")
        self.speed_box.setAccessibleName("Playback speed")
        self.speed_box.currentIndexChanged.connect(self._update_step_interval)
        self.buttons = {
            "back": _create_button("Step back (←)", lambda: self.move_by_steps(-1)),
            "play": _create_button("Play or pause (Space)", self.toggle_playback),
            "forward": _create_button("Step forward (→)", lambda: self.move_by_steps(1)),
        }

        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for button in self.buttons.values():
            layout.addWidget(button)
        layout.addSpacing(6)
        layout.addWidget(self.value_label)
        layout.addWidget(self.slider, 1)
        layout.addWidget(self.speed_box)
        for widget in *self.buttons.values(), self.slider, self.speed_box:
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._update_step_interval()

    @property
    def is_playing(self) -> bool:
        """Whether playback is running."""
        return self._step_timer.isActive()

    @property
    def transition_seconds(self) -> float:
        """The duration of the animation between two steps."""
        if self.is_playing:
            return self._step_timer.interval() / 1000
        return _MANUAL_TRANSITION_SECONDS

    def show_value(self, name: str, option: Option | None, value: Any) -> None:
        """Display a setting without emitting `edited`.

        Args:
            name: The setting's name. A change of name pauses playback.
            option: The setting's metadata. None hides the bar.
            value: The setting's current value.
        """
        if name != self._setting_name:
            self._setting_name = name
            self.pause()
        should_show = option is not None
        if self.isHidden() == should_show:
            self.setVisible(should_show)
        with QSignalBlocker(self.slider):
            if option != self._option:
                self._apply_option(option)
            if option is not None:
                index = find_step_index(self._steps, value)
                self.slider.setValue(index)
                if not isinstance(value, str) and index >= len(self._steps) - 1:
                    value = self._steps[-1]  # the label is clamped to the slider's range
                self.value_label.setText(f"{option.label}: {value}")

    def update_icons(self) -> None:
        """Render the buttons' icons for the current theme and playback state."""
        for name, button in self.buttons.items():
            shows_pause = self.is_playing and button is self.buttons["play"]
            button.setIcon(theme.render_icon("pause" if shows_pause else name))

    def move_by_steps(self, step_count: int) -> None:
        """Pause playback and move the slider by `step_count`, which may be negative."""
        self.pause()
        self.slider.setValue(self.slider.value() + step_count)

    def toggle_playback(self) -> None:
        """Start or pause playback. At the last step, playback restarts from the first."""
        if self.is_playing or not self._steps:
            self.pause()
            return
        self._playback_gesture = object()
        self._step_timer.start()
        self.update_icons()
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        else:
            self._advance_playback()

    def pause(self) -> None:
        """Pause playback if it is running."""
        if self.is_playing:
            self._step_timer.stop()
            self.update_icons()

    def _apply_option(self, option: Option | None) -> None:
        self._option = option
        self._steps = (option.slider_values or option.choices) if option else ()
        self.slider.setMaximum(max(len(self._steps) - 1, 0))
        self.slider.setAccessibleName(option.label if option else "")
        self.slider.setToolTip(format_tooltip(option.help) if option else "")

    def _emit_step(self, index: int) -> None:
        gesture = self._playback_gesture if self.is_playing else Slider.current_gesture
        self.edited.emit(self._setting_name, self._steps[index], gesture)

    def _update_step_interval(self) -> None:
        speed_factor = _SPEED_FACTORS[self.speed_box.currentIndex()]
        self._step_timer.setInterval(round(1000 * _STEP_SECONDS / speed_factor))

    def _advance_playback(self) -> None:
        if self.slider.value() == self.slider.maximum():
            self.pause()
        else:
            self.slider.setValue(self.slider.value() + 1)


def _create_button(tooltip: str, on_click: Callable[[], None]) -> QToolButton:
    button = QToolButton()
    button.setToolTip(tooltip)
    button.setAccessibleName(tooltip)
    button.clicked.connect(on_click)
    return button
