"""Add and delete nodes and edges. Every edit rebuilds the graph from its modified raw graph."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF

from explorer.core.graph import Graph
from explorer.formats import editing
from explorer.gui.controllers.graph_jobs import GraphEdit
from explorer.gui.controllers.graphs import GraphController
from explorer.gui.result_cache import ResultCache
from explorer.gui.store import Store
from explorer.gui.widgets.labels import create_plain_label
from explorer.views.common.drawing import get_node_layout, get_selected_graph_index
from explorer.views.common.scene import ComputationPending, Scene

_HINT_TEXT = (
    "Drawing: click the background to add a node. Click two nodes to add or delete their edge. "
    "Del deletes the selected nodes, Ctrl+Z undoes, and Ctrl+D exits."
)


class GraphEditor:
    """Turns clicks on the graph into selections or, in drawing mode, into edits.

    Attributes:
        hint: The label with instructions, which is visible in drawing mode.
    """

    def __init__(self, store: Store, graphs: GraphController, result_cache: ResultCache) -> None:
        self._store = store
        self._graphs = graphs
        self._result_cache = result_cache
        self.hint = create_plain_label(_HINT_TEXT, "hint", wrap=True)
        self.hint.hide()

    @property
    def is_drawing(self) -> bool:
        """Whether drawing mode is on."""
        return not self.hint.isHidden()

    def toggle_drawing(self) -> None:
        """Enter or exit drawing mode, and clear the selection."""
        self.hint.setVisible(not self.is_drawing)
        self._store.select_nodes(())

    def stop_drawing(self) -> None:
        """Exit drawing mode."""
        self.hint.hide()

    def handle_click(self, node: int | None, position: QPointF) -> None:
        """Handle a click on `node`, or on the background at `position` in layout coordinates."""
        project = self._store.project
        if not self.is_drawing or not project.graph:
            self._store.select_nodes([] if node is None else [node])
        elif node is None:
            self._add_node(position)
        elif len(project.selection) == 1 and project.selection[0] != node:
            self._toggle_edge(project.graph, project.selection[0], node)
        else:
            self._store.select_nodes([] if project.selection == (node,) else [node])

    def delete_selection(self) -> None:
        """Delete the selected nodes and their edges."""
        if nodes := self._store.project.selection:
            self._apply_edit(
                lambda raw_graph: editing.remove_nodes(raw_graph, nodes),
                lambda positions: np.delete(positions, nodes, axis=0),
            )

    def _build_scene(self) -> Scene:
        return self._store.project.build_scene(self._result_cache.fetch_result)

    def _add_node(self, position: QPointF) -> None:
        graph_index = get_selected_graph_index(self._build_scene())
        self._apply_edit(
            lambda raw_graph: editing.add_node(raw_graph, graph_index),
            lambda positions: np.vstack([positions, (position.x(), position.y())]),
        )

    def _toggle_edge(self, graph: Graph, source: int, target: int) -> None:
        weight_column = graph.stored_edges.weight_column if graph.stored_edges else ""
        self._apply_edit(
            lambda raw_graph: editing.toggle_edge(raw_graph, source, target, weight_column)
        )

    def _apply_edit(
        self, edit: GraphEdit, update_positions: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        """Start `edit`, keeping the displayed layout. Do nothing while another edit is running.

        Args:
            edit: Returns the modified raw graph.
            update_positions: Adds or removes rows of the `[node_count, 2]` layout to match.
        """
        graph = self._store.project.graph
        if not graph or self._graphs.is_loading:
            return
        try:
            layout = get_node_layout(self._build_scene())
        except ComputationPending:
            return
        if graph.layout_positions is None:
            positions = np.full((graph.node_count, 2), np.nan)
        else:
            positions = graph.layout_positions.copy()
        positions[layout.nodes] = layout.xy
        if update_positions:
            positions = update_positions(positions)
        self._graphs.edit_graph(edit, positions.astype(np.float32))
