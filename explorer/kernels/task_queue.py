"""A queue of tasks, built on two atomic counters, for threads that run the same kernel.

The work is a sequence of stages, each divided into partitions; a task is one partition of one
stage. Any thread claims the next task and waits only for the previous stage. A thread that starts
late has claimed nothing, so on a busy machine it does not block the others.
"""

import os
from typing import Any

import numpy as np
from numba import types

from explorer.kernels.intrinsics import INT32, emit_call, intrinsic
from explorer.kernels.jit import jit_without_refcounts

# Indices of the counters.
_CLAIMED = 0
_COMPLETED = 1


def create_task_queue() -> np.ndarray:
    """Return the counters of claimed and completed tasks, both zero."""
    return np.zeros(2, np.int64)


@intrinsic
def _fetch_and_add(_typing_context: Any, counters: Any, index: Any, increment: Any) -> Any:
    """Atomically add `increment` to `counters[index]`, and return the previous value."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counters_value, index_value, increment_value = arguments
        base_pointer = context.make_array(counters)(context, builder, counters_value).data
        pointer = builder.gep(base_pointer, [index_value])
        return builder.atomic_rmw("add", pointer, increment_value, "acq_rel")

    return types.int64(counters, types.intp, types.int64), generate_code


@intrinsic
def _yield_processor(_typing_context: Any) -> Any:
    """Call `sched_yield` on POSIX systems, and do nothing on others."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if os.name == "posix":
            emit_call(builder, "sched_yield", INT32)
        return context.get_dummy_value()

    return types.none(), generate_code


@jit_without_refcounts
def claim_task(task_queue: np.ndarray, stage_count: int, partition_count: int) -> tuple[int, int]:
    """Claim the next task, and wait until all tasks of the previous stage are complete.

    Returns:
        The task's stage and partition. The stage is -1 if no task remains.
    """
    stage, partition = divmod(_fetch_and_add(task_queue, _CLAIMED, 1), partition_count)
    if stage >= stage_count:
        return -1, 0
    while _fetch_and_add(task_queue, _COMPLETED, 0) < stage * partition_count:
        _yield_processor()
    return stage, partition


@jit_without_refcounts
def complete_task(task_queue: np.ndarray) -> None:
    """Mark the calling thread's claimed task as complete."""
    _fetch_and_add(task_queue, _COMPLETED, 1)
