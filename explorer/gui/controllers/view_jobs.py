"""Run the jobs that views declare, and stream their results into the project."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from explorer.core.figure import TrainAction
from explorer.gui.controllers.graphs import GraphController
from explorer.gui.job_runner import JobRunner, call_on_success
from explorer.gui.jobs import JobResult
from explorer.gui.questions import confirm_destructive
from explorer.gui.store import Store
from explorer.project.job_execution import JobExecution
from explorer.training.run import Run
from explorer.views import get_view
from explorer.views.common.job_spec import JobSpec, ResultJobSpec, SourceJobSpec
from explorer.views.common.jobs import get_training_job


class ViewJobController:
    """Starts a job from its `JobSpec`, asking before it discards a previous result."""

    def __init__(
        self, window: QWidget, *, store: Store, runner: JobRunner, graphs: GraphController
    ) -> None:
        self._window = window
        self._store = store
        self._runner = runner
        self._graphs = graphs

    @property
    def current_job(self) -> JobSpec | None:
        """The job that the current view declares for the open graph, or None."""
        project = self._store.project
        return get_view(project.view).get_job(project.graph)

    @property
    def is_current_job_running(self) -> bool:
        """Whether the job of the current view is running."""
        spec = self.current_job
        return spec is not None and self._runner.is_running(spec.id)

    def start_current_job(self) -> None:
        """Start the job of the current view, if it declares one."""
        spec = self.current_job
        if isinstance(spec, SourceJobSpec):
            self._graphs.open_source(spec.get_source(self._store.project.settings))
        elif isinstance(spec, ResultJobSpec):
            self.start_job(spec)

    def start_training(self, reference_runs: tuple[Run, ...] = ()) -> None:
        """Start the training job for the open graph. The `reference_runs` stay displayed."""
        self.start_job(get_training_job(self._store.project.graph), reference_runs)

    def run_train_action(self, action: TrainAction) -> None:
        """Apply the settings of a panel's `action`, and train with them in the Train view."""
        self._store.commit_change(self._store.project.with_settings(**action.settings))
        self._store.show_view("train")
        self.start_training((action.reference_run,) if action.reference_run else ())

    def start_job(self, spec: ResultJobSpec, reference_runs: tuple[Run, ...] = ()) -> None:
        """Start the job that `spec` declares, after its planning job if it has one.

        Args:
            spec: The declaration of the job.
            reference_runs: Finished runs that stay displayed before those of a training job.
        """
        project = self._store.project
        if project.graph is None:
            return
        if spec.create_plan is None:
            self._confirm_execution(spec, reference_runs, plan=None)
            return
        self._runner.start_job(
            spec.id,
            spec.create_plan(project.graph, project.settings),
            call_on_success(partial(self._confirm_execution, spec, reference_runs)),
            is_training=True,
        )

    def _confirm_execution(
        self, spec: ResultJobSpec, reference_runs: tuple[Run, ...], plan: Any
    ) -> None:
        execution = JobExecution(spec, self._store.project, plan, reference_runs)
        start_execution = partial(self._start_execution, spec.id, execution)
        if execution.discard_question:
            confirm_destructive(
                self._window, execution.discard_question, "Discard", start_execution
            )
        else:
            start_execution()

    def _start_execution(self, job_id: str, execution: JobExecution) -> None:
        store = self._store

        def store_partial_result(value: Any) -> None:
            store.set_project(execution.store_partial_result(store.project, value))

        def store_final_result(result: JobResult) -> None:
            store.set_project(
                execution.store_final_result(store.project, result.value, result.status)
            )
            if result.status == "done" and (message := execution.describe_result(result.value)):
                self._runner.reported.emit(message)

        # A running job with the same id must store its final result before the field is cleared.
        self._runner.cancel_job(job_id)
        store.set_project(execution.clear_result(store.project))
        self._runner.start_job(
            job_id, execution.job, store_final_result, store_partial_result, is_training=True
        )
