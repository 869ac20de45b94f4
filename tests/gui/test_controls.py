import pytest
from PySide6.QtWidgets import QPushButton

from explorer.core.settings import Option
from explorer.gui.widgets.controls import SettingControl, find_step_index


@pytest.mark.parametrize(("value", "expected"), [(False, True), (True, True), (0, 1), (4, 5)])
def test_button_click_emits_true_for_a_bool_and_increments_an_int(qtbot, value, expected):
    option = Option(label="Run", help="Start the computation.", button=True)
    control = SettingControl(option, value)
    qtbot.addWidget(control)
    control.show_value(option, value)
    emitted_values = []
    control.edited.connect(emitted_values.append)
    assert isinstance(control.editor, QPushButton)
    control.editor.click()
    assert emitted_values == [expected]
    assert type(emitted_values[0]) is type(expected)


@pytest.mark.parametrize(("value", "expected_index"), [(4, 1), (7, 1), (1, 0), (99, 2), ("x", 0)])
def test_find_step_index_rounds_down_and_clamps(value, expected_index):
    assert find_step_index((2, 4, 8), value) == expected_index
