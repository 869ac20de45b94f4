"""Decides which results of one project remain valid in another, and combines them."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.project.state import Project


def _are_equal(first: Any, second: Any) -> bool:
    """Compare two columns, dense arrays or CSR matrices by value, with NaN equal to NaN."""
    if first is second:
        return True
    if isinstance(first, Categories) and isinstance(second, Categories):
        return first.names == second.names and np.array_equal(first.codes, second.codes)
    if sparse.issparse(first) and sparse.issparse(second):
        return first.shape == second.shape and (first != second).nnz == 0
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")
    return False


def _list_training_data(graph: Graph, with_attributes: bool) -> list[Any]:
    """Return the arrays that training reads; the node attributes only if `with_attributes`."""
    columns = [graph.labels, graph.split, graph.ids, graph.adjacency, graph.features]
    if graph.collection:
        columns += [graph.collection.labels, graph.collection.membership]
        if graph.stored_edges:
            columns += graph.stored_edges.attributes.values()
    if with_attributes:
        columns += graph.attributes.values()
    return columns


def are_results_valid(project: Project, graph: Graph | None) -> bool:
    """Return whether `graph` has all the data that the results of `project` were trained on."""
    if project.graph is graph:
        return True
    if project.graph is None or graph is None or project.graph.feature_names != graph.feature_names:
        return False
    configs = [run.config for run in (*project.runs, *project.previous_runs)]
    if project.sweep:
        configs += project.sweep.configs
    with_attributes = any(config.model.reads_attributes for config in configs)
    old_columns = _list_training_data(project.graph, with_attributes)
    new_columns = _list_training_data(graph, with_attributes)
    return len(old_columns) == len(new_columns) and all(map(_are_equal, old_columns, new_columns))


def _reject_conflicts(stored: Project, project: Project) -> None:
    """Raise InputError if `project` invalidates or replaces a result of `stored`."""
    if not are_results_valid(stored, project.graph):
        raise InputError("the import options change the project's graph")
    if stored.sweep and project.sweep and not project.sweep.includes_runs_of(stored.sweep):
        raise InputError("the project has another sweep")
    if stored.recommendation and project.recommendation:
        if stored.recommendation.trials != project.recommendation.trials:
            raise InputError("the project has another recommendation")
    stored_scores = {result.model_name: result.test_scores for result in stored.cross_validations}
    for result in project.cross_validations:
        name = result.model_name
        if name in stored_scores and not np.array_equal(stored_scores[name], result.test_scores):
            raise InputError(f"the project has another cross-validation of {name}")


def merge_results(stored: Project, project: Project) -> Project:
    """Return `project` with the results of `stored` added.

    Raises:
        InputError: If a result of `stored` would be lost.
    """
    _reject_conflicts(stored, project)
    runs = project.runs or stored.runs
    current_configs = {run.config for run in runs if run.status == "done"}
    previous_runs = {
        run.config: run
        for run in (*project.previous_runs, *stored.runs, *stored.previous_runs)
        if run.status == "done" and run.config not in current_configs
    }
    validations = {
        result.model_name: result
        for result in (*stored.cross_validations, *project.cross_validations)
    }
    return replace(
        project,
        runs=runs,
        previous_runs=tuple(previous_runs.values()),
        sweep=project.sweep or stored.sweep,
        cross_validations=tuple(validations.values()),
        recommendation=project.recommendation or stored.recommendation,
    )
