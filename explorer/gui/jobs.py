"""Run jobs on background threads. Every job ends exactly once: done, canceled or failed."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from PySide6.QtCore import QObject, QThread, QTimer, Signal

from explorer.core.errors import InputError
from explorer.core.jobs import Job, Progress, run_to_completion, set_cancellation_check

# Cleared while the UI thread handles events. Jobs then wait between steps, releasing the GIL.
ui_idle_event = threading.Event()
ui_idle_event.set()

_UI_IDLE_TIMEOUT_SECONDS = 0.1
_NICE_INCREMENT = 10  # Concurrent jobs must not preempt the UI thread.
_MAX_NICE_VALUE = 19
_STACK_SIZE_BYTES = 8 * 2**20  # BLAS overflows the 512 KB default of macOS.
_POLL_INTERVAL_MS = 50


@dataclass(frozen=True)
class JobResult:
    """The final state of a job.

    Attributes:
        status: How the job ended.
        value: The return value if the job is done, and otherwise its last partial result.
        error: The one-line error message of a failed job.
    """

    status: Literal["done", "canceled", "failed"]
    value: Any = None
    error: str = ""


type EndCallback = Callable[[JobResult], object]
type PartialResultCallback = Callable[[Any], object]


class _CanceledError(Exception):
    """Raised on a job's thread to unwind the job after a cancellation request."""


def _lower_thread_priority() -> None:
    """Raise the nice value of the calling thread on Linux, where Qt's priorities have no effect."""
    if sys.platform == "linux":
        thread_id = threading.get_native_id()
        nice_value = os.getpriority(os.PRIO_PROCESS, thread_id) + _NICE_INCREMENT
        os.setpriority(os.PRIO_PROCESS, thread_id, min(nice_value, _MAX_NICE_VALUE))


class JobThread(QThread):
    """A thread that runs one job.

    Attributes:
        start_time: The `time.monotonic()` value at construction.
        latest_progress: The last progress report of the job.
        partial_result: The last partial result of the job, or None.
        result: The final state, valid once the thread has finished.
    """

    def __init__(self, job: Job[Any]) -> None:
        super().__init__()
        self.setStackSize(_STACK_SIZE_BYTES)
        self._job = job
        self.start_time = time.monotonic()
        self.latest_progress = Progress("")
        self.partial_result: Any = None
        self.result = JobResult(status="canceled")

    def run(self) -> None:
        _lower_thread_priority()
        set_cancellation_check(self._raise_if_canceled)
        try:
            value = run_to_completion(self._job, self._record_progress)
        except _CanceledError:
            pass
        except InputError as error:
            self._record_failure(str(error))
        except BaseException as error:  # The PanicException of polars is not an Exception.
            logging.getLogger("hopscope").exception("A job failed")
            first_line = str(error).partition("\n")[0]
            self._record_failure(f"{type(error).__name__}: {first_line}")
        else:
            self.result = JobResult(status="done", value=value)

    def _raise_if_canceled(self) -> None:
        if self.isInterruptionRequested():
            raise _CanceledError

    def _record_progress(self, progress: Progress) -> None:
        self._raise_if_canceled()
        self.latest_progress = progress
        if progress.partial_result is not None:
            self.partial_result = progress.partial_result
        ui_idle_event.wait(_UI_IDLE_TIMEOUT_SECONDS)

    def _record_failure(self, message: str) -> None:
        self.result = JobResult(status="failed", value=self.partial_result, error=message)


@dataclass
class _Subscription:
    """The callbacks of one job, and the last partial result that they received."""

    on_end: EndCallback
    on_partial: PartialResultCallback | None
    delivered_result: Any = None


class JobManager(QObject):
    """Starts job threads, and delivers their partial and final results on the UI thread.

    Attributes:
        ticked: Emitted after each poll, and whenever a job ends.
        running_threads: All live threads, including canceled ones that are in their last step.
    """

    ticked = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._subscriptions: dict[JobThread, _Subscription] = {}
        self.running_threads: set[JobThread] = set()
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_threads)

    @property
    def active_threads(self) -> list[JobThread]:
        """The threads whose jobs have neither ended nor been canceled, oldest first."""
        return list(self._subscriptions)

    def start_job(
        self, job: Job[Any], on_end: EndCallback, on_partial: PartialResultCallback | None = None
    ) -> JobThread:
        """Run `job` on a new thread, and return the thread.

        Args:
            job: The generator to run.
            on_end: Called once with the final state.
            on_partial: Called with the latest partial result at each poll that finds a new one.
        """
        thread = JobThread(job)
        self._subscriptions[thread] = _Subscription(on_end=on_end, on_partial=on_partial)
        self.running_threads.add(thread)
        thread.finished.connect(self._join_finished_threads)
        thread.start(QThread.Priority.LowPriority)
        if not self._poll_timer.isActive():
            self._poll_timer.start()
        return thread

    def cancel_job(self, thread: JobThread | None) -> None:
        """Report the job of `thread` as canceled now. The thread exits after its current step."""
        if thread in self._subscriptions:
            thread.requestInterruption()
            subscription = self._subscriptions.pop(thread)
            subscription.on_end(JobResult(status="canceled", value=thread.partial_result))
            self.ticked.emit()

    def shut_down(self) -> None:
        """Interrupt and join all threads without calling their callbacks."""
        self._poll_timer.stop()
        self._subscriptions.clear()
        for thread in self.running_threads:
            thread.requestInterruption()
        for thread in self.running_threads:
            thread.wait()
        self.running_threads.clear()

    def _join_finished_threads(self) -> None:
        # A thread can emit `finished` before `isFinished()` is true. The next poll joins it.
        finished_threads = [thread for thread in self.running_threads if thread.isFinished()]
        for thread in finished_threads:
            thread.wait()
            self.running_threads.remove(thread)
            if subscription := self._subscriptions.pop(thread, None):
                subscription.on_end(thread.result)
        if not self.running_threads:
            self._poll_timer.stop()
        self.ticked.emit()

    def _poll_threads(self) -> None:
        for thread, subscription in list(self._subscriptions.items()):
            partial_result = thread.partial_result
            if subscription.on_partial and partial_result is not subscription.delivered_result:
                subscription.delivered_result = partial_result
                subscription.on_partial(partial_result)
        self._join_finished_threads()
