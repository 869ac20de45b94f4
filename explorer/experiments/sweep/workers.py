"""The worker pools of a sweep: local processes, or a Dask cluster.

In both, each worker receives the graph once, and a run refers to it by a key.
"""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import NamedTuple

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.experiments.sweep.worker_process import initialize_local_worker

_CONNECT_TIMEOUT_SECONDS = 8
_IDLE_TIMEOUT_SECONDS = 60


class WorkerPool(NamedTuple):
    """An executor, and the number of runs that it executes concurrently."""

    executor: Executor
    worker_count: int


@contextmanager
def start_local_workers(graph_key: str, graph: Graph, worker_count: int) -> Iterator[WorkerPool]:
    """Start `worker_count` processes that hold `graph` under `graph_key`, and kill them on exit."""
    # Unlike multiprocessing, loky does not execute the user's script again in each worker.
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        max_workers=worker_count,
        timeout=_IDLE_TIMEOUT_SECONDS,
        env={"OMP_NUM_THREADS": "1"},
        initializer=initialize_local_worker,
        initargs=(graph_key, graph, os.getpid()),
    )
    try:
        yield WorkerPool(executor=executor, worker_count=worker_count)
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def connect_to_cluster(graph_key: str, graph: Graph, address: str) -> Iterator[WorkerPool]:
    """Connect to the Dask scheduler at `address`, and send `graph` to its workers.

    Raises:
        InputError: If Dask is not installed, the connection fails, or the cluster cannot import
            this version of Hopscope.
    """
    try:
        from distributed import Client

        from explorer.experiments.sweep.dask_plugin import GraphPlugin
    except ImportError:
        raise InputError("a cluster requires Dask: pip install 'hopscope[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot connect to a Dask scheduler at {address}") from error
    with client:
        try:
            client.register_plugin(GraphPlugin(graph_key, graph), name=graph_key)
        except ImportError as error:
            raise InputError(f"the cluster requires this version of Hopscope: {error}") from error
        try:
            yield WorkerPool(
                executor=client.get_executor(pure=False),
                worker_count=max(sum(client.nthreads().values()), 1),
            )
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(graph_key)
