"""Sends a sweep's graph to each worker of a Dask cluster, including workers that join later."""

from distributed import Worker, WorkerPlugin

from explorer.core.graph import Graph
from explorer.experiments.sweep.worker_process import graphs_by_key


class GraphPlugin(WorkerPlugin):
    """Registers `graph` under `graph_key` in each worker while the plugin is installed."""

    def __init__(self, graph_key: str, graph: Graph) -> None:
        self._graph_key = graph_key
        self._graph = graph

    def setup(self, worker: Worker) -> None:
        """Register the graph."""
        graphs_by_key[self._graph_key] = self._graph

    def teardown(self, worker: Worker) -> None:
        """Unregister the graph, which cancels the runs on it."""
        graphs_by_key.pop(self._graph_key, None)
