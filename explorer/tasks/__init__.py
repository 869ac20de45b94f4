"""Tasks, one file each. A task owns the targets, splits, loss, metrics and trivial baseline.

A file declares `TASK`, a subclass of `explorer.tasks.base.Task`. Importing one loads no torch.
"""

from functools import cache

from explorer.core.discovery import collect_declarations
from explorer.core.graph import Graph
from explorer.tasks.base import Task, TaskLevel, TaskMode


@cache
def get_task_types() -> dict[tuple[TaskLevel, TaskMode], type[Task]]:
    """Return the class of each task, by its level and mode."""
    return {(task.level, task.mode): task for task in collect_declarations(__name__, "TASK")}


def create_task(
    graph: Graph, level: TaskLevel | None = None, mode: TaskMode = TaskMode.CLASSIFICATION
) -> Task:
    """Return the task of a graph, with its default metric.

    Args:
        graph: The graph or collection that holds the targets.
        level: What has a target. By default each graph of a collection, and otherwise each node.
        mode: The kind of the targets.

    >>> import explorer
    >>> task = create_task(explorer.load("karate"))
    >>> task.level.value, task.mode.value, task.metric.name, task.output_size
    ('node', 'classification', 'accuracy', 2)
    """
    if level is None:
        level = TaskLevel.GRAPH if graph.collection else TaskLevel.NODE
    return get_task_types()[level, mode](graph)
