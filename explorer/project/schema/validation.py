"""Consistency checks on a decoded project. The kernels index its arrays without bounds checks."""

from collections.abc import Iterator

from explorer.core.columns import Categories, Matrix
from explorer.core.graph import Graph
from explorer.project import Project
from explorer.views import get_view


def validate_project(project: Project) -> None:
    """Check the view name, the array shapes, the category codes and the selected node indices.

    Raises:
        ValueError: If the project has no graph or one of the checks fails.
    """
    graph = project.graph
    if graph is None:
        raise ValueError("the project has no graph")
    get_view(project.view)  # Raises InputError for an unknown view.

    for array in _iterate_node_arrays(project, graph):
        if array is not None and array.shape[0] != graph.node_count:
            raise ValueError(f"expected {graph.node_count} rows, got shape={array.shape}")

    for coordinates in (
        graph.layout_positions,
        graph.positions,
        *(run.embedding for run in project.runs),
    ):
        if coordinates is not None and coordinates.shape[1:] != (2,):
            raise ValueError(f"expected 2-D coordinates, got shape={coordinates.shape}")

    for column in (graph.labels, *graph.attributes.values()):
        if isinstance(column, Categories) and not _has_valid_codes(column):
            raise ValueError(f"category codes must be in [-1, {len(column.names)})")

    if not all(0 <= node < graph.node_count for node in project.selection):
        raise ValueError(f"selected node indices must be in [0, {graph.node_count})")


def _has_valid_codes(column: Categories) -> bool:
    return bool(column.codes.min() >= -1 and column.codes.max() < len(column.names))


def _iterate_node_arrays(project: Project, graph: Graph) -> Iterator[Matrix | None]:
    """Yield each array that must have one row per node, or None for an absent one."""
    yield graph.features
    yield graph.split
    yield graph.names
    yield graph.layout_positions
    yield graph.positions
    yield graph.membership
    for column in (graph.labels, *graph.attributes.values()):
        yield column.codes if isinstance(column, Categories) else column
    if graph.activations:
        yield from graph.activations.layers
    runs = [*project.runs, *project.previous_runs]
    if project.recommendation and project.recommendation.best_run:
        runs.append(project.recommendation.best_run)
    for run in runs:
        yield run.embedding
        yield run.predictions
        yield from run.embedding_snapshots.values()
