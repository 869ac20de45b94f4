"""Runs a sweep. Each run is cached when it finishes, so an interrupted sweep can be resumed."""

import time
import uuid
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import suppress
from dataclasses import replace

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.experiments.sweep.cache import RunCache, RunMetrics
from explorer.experiments.sweep.grid import (
    Sweep,
    SweepSettings,
    compute_worker_count,
    estimate_remaining_seconds,
)
from explorer.experiments.sweep.worker_process import execute_run
from explorer.experiments.sweep.workers import connect_to_cluster, start_local_workers
from explorer.kernels.parallel import get_core_count
from explorer.training.formatting import format_duration

_MAX_CONSECUTIVE_CRASHES = 3  # Of the worker pool, with no run finishing between them.
_POLL_SECONDS = 0.1


def run_sweep(graph: Graph, sweep: Sweep, settings: SweepSettings) -> Job[Sweep]:
    """Execute the runs of `sweep` that are neither finished nor cached.

    The partial results are the sweep so far. A run that fails records its error in its metrics.

    Args:
        graph: The graph to train on.
        sweep: The result of `plan_sweep`, or a partially finished sweep.
        settings: The settings that select the workers and the cache directory.

    Raises:
        InputError: If the cache or the cluster is unavailable, or the workers crash repeatedly.
    """
    yield Progress("Loading cached runs", 0.0, sweep)
    cache = RunCache(graph, settings.store)
    cached_metrics = {}
    for config in sweep.all_configs:
        metrics = cache.load_metrics(config)
        if metrics is not None:
            cached_metrics[config] = metrics
    sweep = replace(sweep, metrics={**cached_metrics, **sweep.metrics})

    worker_graph = _remove_unused_data(graph, sweep)
    crash_count = 0
    while sweep.pending_configs:
        yield Progress("Starting the workers", None, sweep)
        previous_finished_count = len(sweep.metrics)
        sweep = yield from _execute_pending_runs(worker_graph, sweep, settings, cache)
        if len(sweep.metrics) > previous_finished_count:
            crash_count = 0
        crash_count += 1
        if sweep.pending_configs and crash_count == _MAX_CONSECUTIVE_CRASHES:
            raise InputError(
                f"the workers crashed {crash_count} times in a row, possibly out of memory; "
                "use fewer workers"
            )
    return sweep


def _remove_unused_data(graph: Graph, sweep: Sweep) -> Graph:
    """Return a copy of `graph` with only the data that the runs of `sweep` read."""
    needs_attributes = any(config.model.reads_attributes for config in sweep.configs)
    return replace(
        graph,
        attributes=graph.attributes if needs_attributes else {},
        names=None,
        splits=(),
        stored_edges=None,
        activations=None,
        source=None,
    )


def _get_local_worker_count(graph: Graph, sweep: Sweep, settings: SweepSettings) -> int:
    """Return `settings.workers`, which defaults to one for a GPU and else to one per core."""
    pending_configs = sweep.pending_configs
    device_name = pending_configs[0].training.device
    if device_name != "cpu":
        from explorer.backends.devices import select_device

        if select_device(device_name).type != "cpu":
            return settings.workers or 1
    worker_count = settings.workers or compute_worker_count(graph, pending_configs)
    return min(worker_count, len(pending_configs))


def _execute_pending_runs(
    graph: Graph, sweep: Sweep, settings: SweepSettings, cache: RunCache
) -> Job[Sweep]:
    """Execute the pending runs in one worker pool, and return `sweep` with their metrics.

    Return early if a local worker crashes. Dask itself reschedules the runs of a crashed worker.
    """
    graph_key = f"hopscope-{uuid.uuid4().hex}"
    total_count = len(sweep.all_configs)
    if settings.cluster:
        pool_context = connect_to_cluster(graph_key, graph, settings.cluster)
    else:
        worker_count = _get_local_worker_count(graph, sweep, settings)
        pool_context = start_local_workers(graph_key, graph, worker_count)

    with pool_context as pool, suppress(BrokenExecutor):
        cores_per_run = 1 if settings.cluster else max(get_core_count() // pool.worker_count, 1)
        start_time = time.monotonic()
        end_time = start_time + estimate_remaining_seconds(graph, sweep, pool.worker_count)
        configs_by_future = {
            pool.executor.submit(execute_run, graph_key, config, cores_per_run): config
            for config in sweep.pending_configs
        }
        while configs_by_future:
            yield _build_progress(sweep, total_count, start_time, end_time)
            finished_futures = wait(configs_by_future, _POLL_SECONDS, FIRST_COMPLETED).done
            for future in finished_futures:
                config = configs_by_future.pop(future)
                metrics = _get_run_metrics(future)
                if not metrics.error:
                    cache.save_metrics(config, metrics)
                sweep = replace(sweep, metrics={**sweep.metrics, config: metrics})
            if finished_futures:
                remaining_seconds = estimate_remaining_seconds(graph, sweep, pool.worker_count)
                end_time = time.monotonic() + remaining_seconds
    return sweep


def _build_progress(sweep: Sweep, total_count: int, start_time: float, end_time: float) -> Progress:
    """Report the finished runs, and the time until the estimated `end_time`."""
    current_time = time.monotonic()
    elapsed_seconds = current_time - start_time
    remaining_seconds = max(end_time - current_time, 1)
    message = (
        f"Sweeping: {len(sweep.metrics)} of {total_count} runs done, "
        f"about {format_duration(remaining_seconds)} left"
    )
    return Progress(message, elapsed_seconds / (elapsed_seconds + remaining_seconds), sweep)


def _get_run_metrics(future: Future[RunMetrics]) -> RunMetrics:
    """Return the result of a finished `future`, converting the run's exception to an error."""
    try:
        return future.result()
    except CancelledError:
        raise InputError(
            "the connection to the cluster was lost; run the sweep again to resume"
        ) from None
    except BrokenExecutor:
        raise
    except Exception as error:  # The failure of one run must not abort the others.
        return RunMetrics(error=f"{type(error).__name__}: {error}".partition("\n")[0])
