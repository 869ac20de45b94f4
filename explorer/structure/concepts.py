"""Binary node concepts for a concept bottleneck model, from attributes or the graph structure."""

import re
from dataclasses import dataclass

import numpy as np

from explorer.core.columns import Categories, Column
from explorer.core.errors import InputError
from explorer.core.graph import TRAIN, Graph
from explorer.core.import_options import parse_name_list
from explorer.formats.columns import require_column
from explorer.kernels.cohesion import compute_core_numbers, count_triangles
from explorer.kernels.sampling import orient_edges

_MAX_CONCEPTS = 64
_CONCEPT_PREFIX = re.compile(r"^concept[:_] ?(?=\w)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Concepts:
    """Named binary properties of the nodes.

    Attributes:
        names: The name of each concept.
        values: Array of shape (nodes, concepts) that holds 1, 0, or NaN for a missing value.
    """

    names: tuple[str, ...]
    values: np.ndarray


def get_concept_columns(graph: Graph, column_list: str) -> list[str]:
    """Return the names in `column_list` or, if it is empty, the attributes named "concept*"."""
    if names := parse_name_list(column_list):
        return names
    return [name for name in graph.attributes if name.lower().startswith("concept")]


def compute_structural_columns(graph: Graph) -> dict[str, Column]:
    """Compute the degree, the triangle count and the core number of each node."""
    adjacency = graph.adjacency
    indptr, indices, *_ = orient_edges(adjacency.indptr, adjacency.indices, adjacency.data)
    return {
        "degree": graph.degrees,
        "triangles": count_triangles(indptr, indices),
        "core number": compute_core_numbers(adjacency.indptr, adjacency.indices),
    }


def _binarize_categorical(name: str, column: Categories) -> dict[str, np.ndarray]:
    """One-hot encode a column. Of two categories only the second becomes a concept."""
    first_code = 1 if len(column.names) == 2 else 0
    is_missing = column.codes < 0
    return {
        f"{name} = {column.names[code]}": np.where(is_missing, np.nan, column.codes == code)
        for code in range(first_code, len(column.names))
    }


def _select_thresholds(values: np.ndarray) -> list[float]:
    """Return the tertiles above the minimum or, if there are none, the second smallest value."""
    if not len(values):
        return []
    values = np.sort(values)
    minimum = values[0]
    tertiles = {values[len(values) // 3], values[2 * len(values) // 3]}
    if thresholds := sorted(tertiles - {minimum}):
        return thresholds
    return list(values[values > minimum][:1])


def _binarize_numeric(
    name: str, column: np.ndarray, train_nodes: np.ndarray
) -> dict[str, np.ndarray]:
    """Threshold a column at the tertiles of its values on the training nodes."""
    is_finite = np.isfinite(column)
    is_binary = np.isin(column[is_finite], (0, 1)).all()
    concepts = {}
    for threshold in _select_thresholds(column[train_nodes[is_finite[train_nodes]]]):
        concept_name = name if is_binary else f"{name} ≥ {threshold:g}"
        concepts[concept_name] = np.where(is_finite, column >= threshold, np.nan)
    return concepts


def build_concepts(graph: Graph, column_list: str) -> Concepts:
    """Build binary concepts from node attributes.

    Args:
        graph: The graph.
        column_list: Comma-separated attribute names. If it is empty, the attributes named
            "concept*" are used or, without any, those of `compute_structural_columns`.

    Raises:
        InputError: If a column is missing or is the label, or if the columns give too many
            concepts or none.
    """
    names = [
        require_column(graph.attributes, name) for name in get_concept_columns(graph, column_list)
    ]
    if graph.label_column in names:
        raise InputError(f"concepts must not include the label column {graph.label_column!r}")
    columns = {name: graph.attributes[name] for name in names} or compute_structural_columns(graph)

    # A binary column has two categories and gives one concept.
    category_count = sum(
        len(column.names) if isinstance(column, Categories) else 2 for column in columns.values()
    )
    if category_count > 2 * _MAX_CONCEPTS:
        raise InputError(
            f"the concept columns have {category_count:,} categories, "
            f"which gives more than {_MAX_CONCEPTS} concepts"
        )

    concepts: dict[str, np.ndarray] = {}
    for column_name, column in columns.items():
        name = _CONCEPT_PREFIX.sub("", column_name)
        if isinstance(column, Categories):
            concepts |= _binarize_categorical(name, column)
        else:
            concepts |= _binarize_numeric(name, column, graph.get_split_nodes(TRAIN))
    if not concepts:
        raise InputError(
            f"the training nodes are constant in {', '.join(columns)}; "
            "set concepts to other columns"
        )
    values = np.column_stack(list(concepts.values())).astype(np.float32)
    return Concepts(names=tuple(concepts), values=values)
