"""The part of a sweep that runs in a worker process, either local or on a Dask cluster."""

import os
import threading
import time

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Progress, run_to_completion
from explorer.experiments.sweep.cache import RunMetrics
from explorer.kernels.parallel import override_core_count
from explorer.training.config import RunConfig
from explorer.training.runner import train_model

_PARENT_POLL_SECONDS = 0.5

# The graphs that this process has received. Removing one cancels the runs on it.
graphs_by_key: dict[str, Graph] = {}


def initialize_local_worker(graph_key: str, graph: Graph, parent_pid: int) -> None:
    """Register `graph` under `graph_key`, and arrange to exit when the parent process does."""
    graphs_by_key[graph_key] = graph
    if os.name == "posix":  # On other systems, an orphaned worker exits after its idle timeout.
        threading.Thread(target=_exit_when_orphaned, args=(parent_pid,), daemon=True).start()


def _exit_when_orphaned(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


def execute_run(graph_key: str, config: RunConfig, core_count: int) -> RunMetrics:
    """Train `config` on the graph registered under `graph_key`, using `core_count` cores.

    Returns:
        The metrics of the run, or only the error message if it raised `InputError`.
    """

    def raise_if_canceled(_: Progress) -> None:
        if graph_key not in graphs_by_key:
            raise InputError("the sweep was canceled")

    import explorer.training.node_trainer  # noqa: F401 (excludes torch's import from the timing)

    start_time = time.perf_counter()
    try:
        with override_core_count(core_count):
            job = train_model(graphs_by_key[graph_key], config)
            run = run_to_completion(job, raise_if_canceled)
    except InputError as error:
        return RunMetrics(error=str(error))
    return RunMetrics(
        train_score=run.best_metrics.train_score,
        validation_score=run.validation_score,
        test_score=run.test_score,
        epoch_count=run.epoch_count,
        duration_seconds=time.perf_counter() - start_time,
        device=run.device,
        parameter_count=run.parameter_count,
    )
