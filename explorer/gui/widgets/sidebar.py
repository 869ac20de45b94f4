"""The sidebar: the settings form of the current view, its description and its start button."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QVBoxLayout, QWidget

from explorer.core.settings import Option, Settings
from explorer.gui.widgets.form import SettingsForm
from explorer.gui.widgets.labels import create_plain_label, format_tooltip
from explorer.project import Project
from explorer.propagation.filter_specs import PropagationSettings
from explorer.training.config import ModelPairSettings
from explorer.views import get_view
from explorer.views.common.job_spec import JobSpec
from explorer.views.common.view import View


class Sidebar(QWidget):
    """Displays the controls of the current view.

    Attributes:
        edited: Emitted with the name and the new value of a setting.
        forms: The form of each view that has been shown, by view name.
        start_button: Starts the job of the current view. Hidden if it declares none.
    """

    edited = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.forms: dict[str, SettingsForm] = {}
        self.start_button = QPushButton()
        self.start_button.setObjectName("primary")
        self.start_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.start_button.hide()
        self.description_label = create_plain_label(name="muted", wrap=True)
        self._display_key: tuple[object, ...] = ()

        scroll_content = QWidget()
        scroll_content.setObjectName("controls")
        self._form_layout = QVBoxLayout(scroll_content)
        self._form_layout.setContentsMargins(12, 12, 6, 12)
        self._form_layout.setSpacing(14)
        self._form_layout.addWidget(self.description_label)
        self._form_layout.addStretch()
        scroll_area = QScrollArea(widgetResizable=True)
        scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll_area.setWidget(scroll_content)
        # The button is outside the scroll area, so that a long form does not hide it.
        footer = QVBoxLayout()
        footer.setContentsMargins(12, 0, 6, 8)
        footer.addWidget(self.start_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(scroll_area)
        layout.addLayout(footer)

    def show_project(
        self, project: Project, options: Mapping[str, Option], is_job_running: bool
    ) -> None:
        """Display the settings of `project` for its current view.

        Args:
            project: The current state.
            options: The options to display. The view's timeline is left to the playback bar.
            is_job_running: Whether the view's job is running.
        """
        view = get_view(project.view)
        if view.name not in self.forms:
            self._add_form(view)
        form_options = {name: option for name, option in options.items() if name != view.timeline}
        self.forms[view.name].show_values(form_options, project.settings.to_dict())

        # This runs on every frame, so the remaining widgets change only with their inputs.
        filter_spec = project.settings[PropagationSettings].filter_spec
        model_names = project.settings[ModelPairSettings].model_names
        display_key = (project.graph, view.name, filter_spec, model_names, is_job_running)
        if display_key == self._display_key:
            return
        self._display_key = display_key
        for view_name, form in self.forms.items():
            form.setVisible(view_name == view.name)
        self._update_start_button(view.get_job(project.graph), project, is_job_running)
        self.description_label.setText(view.description.format(filter=filter_spec.formula))

    def _add_form(self, view: View) -> None:
        form = SettingsForm(Settings(view.settings), view.advanced_settings)
        form.edited.connect(self.edited)
        self.forms[view.name] = form
        self._form_layout.insertWidget(0, form)

    def _update_start_button(self, job: JobSpec | None, project: Project, is_running: bool) -> None:
        self.start_button.setVisible(job is not None)
        if job is None:
            return
        error = job.get_start_error(project.graph, project.settings)
        label = job.restart_label if is_running else job.get_start_label(project.settings)
        self.start_button.setEnabled(not error)
        self.start_button.setText(label)
        self.start_button.setToolTip(format_tooltip(error or job.tooltip))
