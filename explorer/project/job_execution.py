"""How a project changes while a job runs."""

from typing import Any

from explorer.project.state import Project
from explorer.training.run import Run
from explorer.views.common.job_spec import JobStatus, ResultJobSpec


class JobExecution:
    """One execution of a job, whose results stream into a field of the project.

    The caller asks `discard_question` if there is one, cancels the running job with the same id,
    and calls `clear_result`. It then starts `job`, and passes its results to
    `store_partial_result` and `store_final_result`. Each of the three maps the current project to
    the next.

    Args:
        spec: The job's declaration.
        project: The project, which must have a graph.
        plan: The result of the job from `spec.create_plan`, if `spec` has one.
        reference_runs: Finished runs that stay in view before the runs of a training job.

    Attributes:
        job: The generator to run.
        discard_question: If not empty, the text with which to ask for confirmation first.
    """

    def __init__(
        self,
        spec: ResultJobSpec,
        project: Project,
        plan: Any = None,
        reference_runs: tuple[Run, ...] = (),
    ) -> None:
        launch = spec.create_launch(project.build_scene(), plan)
        self.job = launch.job
        self.discard_question = launch.discard_question
        self._spec = spec
        self._initial_result = launch.initial_result
        self._reference_runs = reference_runs
        self._previous_result: Any = None

    def clear_result(self, project: Project) -> Project:
        """Return `project` with the initial result, and keep the previous one for restoring."""
        if self._spec.archives_runs:
            project = project.with_archived_runs()
        self._previous_result = getattr(project, self._spec.result_field)
        return project.with_result(self._spec.result_field, self._initial_result)

    def store_partial_result(self, project: Project, result: Any) -> Project:
        """Return `project` with a partial `result` of the job."""
        return project.with_result(self._spec.result_field, self._prepend_reference_runs(result))

    def store_final_result(self, project: Project, result: Any, status: JobStatus) -> Project:
        """Return `project` with the job's last `result`, or the previous one if there is none."""
        result = self._prepend_reference_runs(result or self._previous_result)
        final_result = self._spec.finalize_result(result, status)
        return project.with_result(self._spec.result_field, final_result)

    def describe_result(self, result: Any) -> str:
        """Return the status message for the `result` of a job that is done, or ""."""
        return self._spec.describe_result(self._prepend_reference_runs(result))

    def _prepend_reference_runs(self, result: Any) -> Any:
        if self._spec.archives_runs:
            return (*self._reference_runs, *result)
        return result
