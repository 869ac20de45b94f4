"""Jobs: generators that yield progress reports, so that any caller can display or cancel them."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """A progress report.

    Attributes:
        text: A description of the current step.
        fraction: The completed fraction from 0 to 1, or None if it is unknown.
        partial_result: The result so far. The job never mutates it after yielding it.
    """

    text: str
    fraction: float | None = None
    partial_result: Any = None


type Job[T] = Generator[Progress, None, T]
type ProgressCallback = Callable[[Progress], None]


class _ThreadState(threading.local):
    cancellation_check: Callable[[], None] | None = None


_thread_state = _ThreadState()
_persistent_functions: set[Callable[..., Any]] = set()


def set_cancellation_check(check: Callable[[], None]) -> None:
    """Set the function that `raise_if_canceled` calls on this thread. It raises to cancel."""
    _thread_state.cancellation_check = check


def raise_if_canceled() -> None:
    """Call this thread's cancellation check, if it has one. For long steps that cannot yield."""
    if _thread_state.cancellation_check is not None:
        _thread_state.cancellation_check()


def mark_persistent[F: Callable[..., Any]](function: F) -> F:
    """Register a job function whose jobs keep running when the user leaves their view."""
    _persistent_functions.add(function)
    return function


def is_persistent(function: Callable[..., Any]) -> bool:
    """Return whether `function` is decorated with `mark_persistent`."""
    return function in _persistent_functions


def run_to_completion[T](job: Job[T], callback: ProgressCallback | None = None) -> T:
    """Run `job` on this thread and return its result.

    Args:
        job: The job to run. It is closed in any case.
        callback: Receives each progress report. An exception from it cancels the job and
            propagates.
    """
    try:
        while True:
            report = next(job)
            if callback:
                callback(report)
    except StopIteration as stop:
        return stop.value
    finally:
        job.close()


def map_progress[T](job: Job[T], transform: Callable[[Progress], Progress]) -> Job[T]:
    """Run `job` inside another job, applying `transform` to each of its progress reports."""
    try:
        while True:
            yield transform(next(job))
    except StopIteration as stop:
        return stop.value
    finally:
        job.close()


def drop_partial_results[T](job: Job[T]) -> Job[T]:
    """Run `job` without its partial results, inside a job whose own have a different type."""
    return map_progress(job, lambda report: Progress(report.text, report.fraction))
