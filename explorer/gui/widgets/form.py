"""A form with one control for each setting, generated from the settings' metadata."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from explorer.core.settings import Option, Settings
from explorer.gui.widgets.controls import SettingControl


class SettingsForm(QWidget):
    """A column of controls, with the advanced ones in a collapsible section.

    Args:
        settings: The settings to create controls for.
        advanced_names: The names of further settings for the collapsible section.

    Attributes:
        controls: The control of each setting, by name. All are hidden until `show_values`.
        advanced_button: The button that expands the collapsible section.
        edited: Emits a setting's name and the value that the user has entered.
    """

    edited = Signal(str, object)

    def __init__(self, settings: Settings, advanced_names: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.controls: dict[str, SettingControl] = {}
        self.advanced_button = QPushButton("More settings")
        self.advanced_button.setCheckable(True)
        self.advanced_button.setObjectName("flat")
        advanced_section = QWidget()
        main_layout = QVBoxLayout(self)
        advanced_layout = QVBoxLayout(advanced_section)
        for layout in main_layout, advanced_layout:
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(8)

        for name, option, value in settings.iter_options():
            control = SettingControl(option, value)
            control.edited.connect(partial(self.edited.emit, name))
            if option.advanced or name in advanced_names:
                advanced_layout.addWidget(control)
            else:
                main_layout.addWidget(control)
            control.hide()
            self.controls[name] = control

        main_layout.addWidget(self.advanced_button)
        main_layout.addWidget(advanced_section)
        advanced_section.hide()
        self.advanced_button.setVisible(advanced_layout.count() > 0)
        self.advanced_button.toggled.connect(advanced_section.setVisible)

    def show_values(self, options: Mapping[str, Option], values: Mapping[str, Any]) -> None:
        """Display the `values` of the settings in `options`, and hide all other controls."""
        for name, control in self.controls.items():
            should_show = name in options
            if should_show:
                control.show_value(options[name], values[name])
            if control.isHidden() == should_show:
                control.setVisible(should_show)
