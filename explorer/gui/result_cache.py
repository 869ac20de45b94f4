"""Run the computations that views request, and cache their results."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import is_persistent
from explorer.gui.jobs import JobManager, JobResult, JobThread
from explorer.views.common.scene import Computation

MAX_CACHE_BYTES = 2**29
MAX_CACHE_ENTRIES = 500


def estimate_size_bytes(value: Any) -> int:
    """Return the total size of the arrays in nested tuples and dataclasses, excluding graphs."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if dataclasses.is_dataclass(value) and not isinstance(value, Graph):
        return sum(map(estimate_size_bytes, vars(value).values()))
    if isinstance(value, tuple):
        return sum(map(estimate_size_bytes, value))
    return 0


class ResultCache(QObject):
    """An LRU cache that computes missing results on background threads.

    Attributes:
        changed: Emitted when a result arrives, and on `pause` and `resume`.
        completed: The final result of each computation, least recently used first.
        paused: The computations that the user has canceled, which wait for `resume`.
    """

    changed = Signal()

    def __init__(self, jobs: JobManager, max_bytes: int = MAX_CACHE_BYTES) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self._max_bytes = max_bytes
        self.completed: dict[Computation, Any] = {}
        self.paused: set[Computation] = set()
        self._result_sizes: dict[Computation, int] = {}
        self._partial_results: dict[Computation, Any] = {}
        self._errors: dict[Computation, str] = {}
        self._threads: dict[Computation, JobThread] = {}
        self._requested: set[Computation] = set()

    def fetch_result(self, computation: Computation) -> Any:
        """Return the final or the latest partial result, or None. Start `computation` if needed.

        Raises:
            InputError: If `computation` has failed.
        """
        self._requested.add(computation)
        if computation in self.completed:
            result = self.completed.pop(computation)
            self.completed[computation] = result  # Reinsert it as the most recently used.
            return result
        if computation in self._errors:
            raise InputError(self._errors[computation])
        if computation not in self._threads and computation not in self.paused:
            self._threads[computation] = self._jobs.start_job(
                computation.create_job(),
                on_end=partial(self._store_final_result, computation),
                on_partial=partial(self._store_partial_result, computation),
            )
        return self._partial_results.get(computation)

    def cancel_unrequested(self, complete: bool) -> None:
        """Cancel the computations that the last redraw did not request, and evict old results.

        Args:
            complete: Whether the redraw ran to its end. One that waited for a result has not
                made all its requests, so it cancels only the computations that are superseded
                by a request for the same function.
        """
        requested = self._requested
        self._requested = set()
        requested_functions = {computation.function for computation in requested}
        for computation in self._threads.keys() - requested:
            is_superseded = computation.function in requested_functions
            if is_superseded or (complete and not is_persistent(computation.function)):
                self._jobs.cancel_job(self._threads[computation])
                self._partial_results.pop(computation, None)
        if complete:
            self.paused &= requested
            self._errors = {
                computation: error
                for computation, error in self._errors.items()
                if computation in requested
            }
        self._evict_results(requested)

    def pause(self) -> None:
        """Cancel all running computations until `resume`. Their partial results are kept."""
        self.paused |= self._threads.keys()
        for thread in list(self._threads.values()):
            self._jobs.cancel_job(thread)
        self.changed.emit()

    def resume(self) -> None:
        """Allow the paused computations to restart at the next redraw."""
        self.paused.clear()
        self.changed.emit()

    def clear(self) -> None:
        """Cancel all computations, and remove all results and errors."""
        self.pause()
        self.completed.clear()
        self.paused.clear()
        self._result_sizes.clear()
        self._partial_results.clear()
        self._errors.clear()

    def _evict_results(self, requested: set[Computation]) -> None:
        """Remove the least recently used results outside `requested` until both limits hold."""
        partial_bytes = sum(map(estimate_size_bytes, self._partial_results.values()))
        total_bytes = sum(self._result_sizes.values()) + partial_bytes
        for computation in list(self.completed):
            if total_bytes <= self._max_bytes and len(self.completed) <= MAX_CACHE_ENTRIES:
                break
            if computation not in requested:
                total_bytes -= self._result_sizes.pop(computation)
                del self.completed[computation]

    def _store_partial_result(self, computation: Computation, value: Any) -> None:
        self._partial_results[computation] = value
        self.changed.emit()

    def _store_final_result(self, computation: Computation, result: JobResult) -> None:
        del self._threads[computation]
        if result.status == "canceled":
            return
        self._partial_results.pop(computation, None)
        if result.status == "done":
            self.completed[computation] = result.value
            self._result_sizes[computation] = estimate_size_bytes(result.value)
        else:
            self._errors[computation] = result.error
        self.changed.emit()
