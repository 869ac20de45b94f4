"""Distribution of kernel calls over a thread pool.

A `work` argument estimates the cost of a call, roughly in multiply-add operations.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from explorer.core.jobs import raise_if_canceled
from explorer.kernels.denormals import flush_denormals, is_flushing_denormals
from explorer.kernels.task_queue import create_task_queue

MIN_PARALLEL_WORK = 4_000_000  # Below this, waking a thread costs more than it saves.
MAX_WORK_PER_CALL = 50_000_000  # A job can be canceled only between two kernel calls.


class _ThreadState(threading.local):
    core_count: int | None = None


def _count_available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _create_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="kernel")


def _replace_pool() -> None:
    global _pool
    _pool = _create_pool()


_pool = _create_pool()
_process_core_count = _count_available_cores()
_thread_state = _ThreadState()

if hasattr(os, "register_at_fork"):
    # A forked child inherits none of the pool's threads and would wait for them forever.
    os.register_at_fork(after_in_child=_replace_pool)


def get_core_count() -> int:
    """Return the number of cores that the calling thread's kernels may use."""
    return _thread_state.core_count or _process_core_count


def set_core_count(core_count: int) -> None:
    """Set the number of cores for all threads of the process, to at least 1."""
    global _process_core_count
    _process_core_count = max(1, core_count)


@contextmanager
def override_core_count(core_count: int) -> Iterator[None]:
    """Override the number of cores for the calling thread, as when several jobs run at once."""
    _thread_state.core_count = core_count
    try:
        yield
    finally:
        _thread_state.core_count = None


def _call_with_flush_mode(function: Callable[..., None], *arguments: Any) -> None:
    with flush_denormals():
        function(*arguments)


def _submit_call(function: Callable[..., None], *arguments: Any) -> Future[None]:
    """Submit a call in the caller's denormal mode, so that all threads compute the same result."""
    if is_flushing_denormals():
        return _pool.submit(_call_with_flush_mode, function, *arguments)
    return _pool.submit(function, *arguments)


def parallelize_rows(
    function: Callable[..., None], row_count: int, work: int, *arguments: Any
) -> None:
    """Call `function(start, stop, *arguments)` on disjoint ranges that cover `range(row_count)`.

    Args:
        function: A kernel that processes the rows from `start` to `stop`.
        row_count: The total number of rows.
        work: The cost of all rows, which determines the number of threads and of ranges.
        *arguments: The remaining arguments of `function`.
    """
    thread_count = get_core_count() if work >= MIN_PARALLEL_WORK else 1
    range_count = thread_count * (1 + work // (thread_count * MAX_WORK_PER_CALL))
    for first_range in range(0, range_count, thread_count):
        raise_if_canceled()
        bounds = [
            row_count * index // range_count
            for index in range(first_range, first_range + thread_count + 1)
        ]
        futures = [
            _submit_call(function, bounds[thread], bounds[thread + 1], *arguments)
            for thread in range(1, thread_count)
        ]
        function(bounds[0], bounds[1], *arguments)
        for future in futures:
            future.result()


def run_parallel(function: Callable[..., None], max_threads: int, *arguments: Any) -> None:
    """Call `function(task_queue, *arguments)` on up to `max_threads` threads at once.

    Args:
        function: A kernel that calls `claim_task(task_queue, ...)` until no task remains.
        max_threads: The upper limit on the number of threads, including the calling one.
        *arguments: The remaining arguments of `function`.
    """
    task_queue = create_task_queue()
    thread_count = min(max_threads, get_core_count())
    futures = [_submit_call(function, task_queue, *arguments) for _ in range(1, thread_count)]
    function(task_queue, *arguments)
    for future in futures:
        # A call that has not started would find the queue empty.
        if not future.cancel():
            future.result()


def prefetch_batches[T](create_batch: Callable[[], T], batch_count: int, work: int) -> Iterator[T]:
    """Yield `batch_count` results of `create_batch()`.

    With a second core and at least `MIN_PARALLEL_WORK` of `work` per batch, each batch is created
    in the background while the caller processes the previous one.
    """
    if get_core_count() < 2 or work < MIN_PARALLEL_WORK:
        for _ in range(batch_count):
            yield create_batch()
        return
    next_batch = _pool.submit(create_batch)
    for index in range(batch_count):
        batch = next_batch.result()
        if index + 1 < batch_count:
            next_batch = _pool.submit(create_batch)
        yield batch
