"""Select nodes by search query or by index."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.gui.job_runner import JobRunner, call_on_success
from explorer.gui.store import Store
from explorer.views.common.drawing import format_count

FIND_JOB_ID = "find"


def _search_graph(graph: Graph, query: str) -> Job[np.ndarray]:
    yield Progress("Searching")
    return graph.find_nodes(query)


class SelectionController(QObject):
    """Changes the selection from the keyboard.

    Attributes:
        nodes_found: Emitted when a search has selected at least one node.
    """

    nodes_found = Signal()

    def __init__(self, store: Store, runner: JobRunner) -> None:
        super().__init__(store)
        self._store = store
        self._runner = runner

    def find_nodes(self, query: str) -> None:
        """Select the nodes whose id or name matches `query`."""
        if graph := self._store.project.graph:
            job = _search_graph(graph, query)
            self._runner.start_job(FIND_JOB_ID, job, call_on_success(self._select_matches))

    def move_selection(self, offset: int) -> None:
        """Select the node `offset` indices after the first selected one, or else node 0."""
        project = self._store.project
        if project.graph:
            node = project.selection[0] + offset if project.selection else 0
            self._store.select_nodes([node % project.graph.node_count])

    def _select_matches(self, nodes: np.ndarray) -> None:
        self._store.select_nodes(nodes)
        self._runner.reported.emit(f"Found {format_count(len(nodes), 'node')}.")
        if len(nodes):
            self._store.reset_cameras()
            self.nodes_found.emit()
