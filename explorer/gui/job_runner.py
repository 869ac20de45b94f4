"""Run the jobs that the user starts, at most one for each job id."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from explorer.core.jobs import Job
from explorer.gui.jobs import EndCallback, JobManager, JobResult, JobThread, PartialResultCallback


def call_on_success(callback: Callable[[Any], object]) -> EndCallback:
    """Return an end callback that passes the value of a job that is done to `callback`."""

    def handle_end(result: JobResult) -> None:
        if result.status == "done":
            callback(result.value)

    return handle_end


class JobRunner(QObject):
    """Keys user-started jobs by id, and reports their errors and status messages.

    Attributes:
        started: Emitted before a job starts.
        changed: Emitted after a job has started or ended.
        failed: Emitted with an error message for the banner.
        reported: Emitted with a message for the status bar.
        threads: The thread of each running job by job id, oldest first.
    """

    started = Signal()
    changed = Signal()
    failed = Signal(str)
    reported = Signal(str)

    def __init__(self, jobs: JobManager) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self._training_job_ids: set[str] = set()
        self.threads: dict[str, JobThread] = {}

    @property
    def is_training(self) -> bool:
        """Whether a job that trains on the open graph is running."""
        return bool(self._training_job_ids)

    def is_running(self, job_id: str) -> bool:
        """Return whether a job with `job_id` is running."""
        return job_id in self.threads

    def start_job(
        self,
        job_id: str,
        job: Job[Any],
        on_end: EndCallback,
        on_partial: PartialResultCallback | None = None,
        *,
        is_training: bool = False,
    ) -> None:
        """Start `job`, after canceling the running job with the same id.

        Args:
            job_id: The key of the job in `threads`.
            job: The generator to run.
            on_end: Called once with the final state.
            on_partial: Called with each new partial result.
            is_training: Whether `cancel_training_jobs` cancels the job.
        """

        def handle_end(result: JobResult) -> None:
            del self.threads[job_id]
            self._training_job_ids.discard(job_id)
            if result.status == "failed":
                self.failed.emit(result.error)
            on_end(result)
            self.changed.emit()

        self.cancel_job(job_id)
        self.started.emit()
        self.threads[job_id] = self._jobs.start_job(job, handle_end, on_partial)
        if is_training:
            self._training_job_ids.add(job_id)
        self.changed.emit()

    def cancel_job(self, job_id: str) -> None:
        """Cancel the job with `job_id`, if one is running."""
        self._jobs.cancel_job(self.threads.get(job_id))

    def cancel_training_jobs(self) -> None:
        """Cancel every job that was started with `is_training=True`."""
        for job_id in sorted(self._training_job_ids):
            self.cancel_job(job_id)
