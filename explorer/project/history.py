"""The undo and redo stacks."""

from dataclasses import replace

from explorer.project.state import Project

MAX_UNDO_STEPS = 500
MAX_RETAINED_EDGES = 30_000_000  # summed over the earlier graphs on the undo stack


class History:
    """Snapshots of the project from before each change of a setting or of the graph.

    Attributes:
        undo_stack: The earlier projects, the most recent last.
        redo_stack: The undone projects, the most recently undone last.
    """

    def __init__(self) -> None:
        self.undo_stack: list[Project] = []
        self.redo_stack: list[Project] = []
        self._gesture: object = None

    def push_state(self, before: Project, gesture: object = None) -> None:
        """Record a change, and clear the redo stack.

        Args:
            before: The project before the change.
            gesture: The identity of a continuous input, such as a drag. Consecutive changes with
                the same gesture are one undo step.
        """
        if gesture is None or gesture is not self._gesture:
            self.undo_stack = [*self.undo_stack, before][-MAX_UNDO_STEPS:]
        self._gesture = gesture
        self.redo_stack = []
        while len(self.undo_stack) > 1 and self._count_retained_edges() > MAX_RETAINED_EDGES:
            del self.undo_stack[0]

    def restore_state(self, current: Project, back: bool) -> Project:
        """Undo or redo one step, and return the project to show.

        If the step does not change the graph, the results and the selection of `current` are kept.

        Args:
            current: The project before this call.
            back: True to undo, False to redo. That stack must not be empty.
        """
        source_stack = self.undo_stack if back else self.redo_stack
        target_stack = self.redo_stack if back else self.undo_stack
        snapshot = source_stack.pop()
        self._gesture = None
        if snapshot.graph is current.graph:
            target_stack.append(replace(current, view=snapshot.view))
            return replace(current, settings=snapshot.settings, view=snapshot.view)
        target_stack.append(current)
        return snapshot

    def _count_retained_edges(self) -> int:
        """Count the edges of the graphs on the undo stack, except the most recent graph."""
        graphs = {snapshot.graph for snapshot in self.undo_stack} - {self.undo_stack[-1].graph}
        return sum(graph.edge_count for graph in graphs if graph)
