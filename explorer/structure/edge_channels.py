"""Edge attributes as the channels of PATCHY-SAN's edge tensor."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.core.columns import Categories
from explorer.core.graph import Graph
from explorer.structure.attribute_codes import compute_dense_ranks, pack_pairs, scatter_to_entries

_MAX_CATEGORIES = 64  # An attribute with more categories is an identifier, not a type.


@dataclass(frozen=True, eq=False)
class EdgeChannels:
    """The edge attributes as a lookup table with one row for each edge label.

    Attributes:
        labels: The row of `table` for each entry of the adjacency matrix, of shape (nnz,).
        table: Channel values of shape (labels + 1, channels). Row 0 is zero and means no edge.
        names: The name of each channel.
    """

    labels: np.ndarray
    table: np.ndarray
    names: tuple[str, ...]


class _EdgeAttribute(NamedTuple):
    """An attribute's value for each adjacency entry. `categories` is empty if it is numeric."""

    name: str
    values: np.ndarray
    categories: tuple[str, ...]


def _collect_edge_attributes(graph: Graph) -> list[_EdgeAttribute]:
    """Return the numeric and categorical edge attributes that are not constant."""
    if not graph.stored_edges or not graph.adjacency.nnz:
        return []
    attributes = []
    for name, column in graph.stored_edges.attributes.items():
        if not isinstance(column, Categories):
            values = scatter_to_entries(graph, np.nan_to_num(column), -np.inf, symmetric=True)
            attributes.append(_EdgeAttribute(name, values, categories=()))
        elif 1 < len(column.names) <= _MAX_CATEGORIES:
            values = scatter_to_entries(graph, column.codes, -1, symmetric=True)
            attributes.append(_EdgeAttribute(name, values, categories=column.names))
    return [attribute for attribute in attributes if np.ptp(attribute.values)]


def build_edge_channels(graph: Graph) -> EdgeChannels:
    """Build the edge channels: the adjacency, then each attribute, with categories one-hot."""
    attributes = _collect_edge_attributes(graph)
    labels = np.zeros(graph.adjacency.nnz, np.int32)
    for attribute in attributes:
        labels = compute_dense_ranks(pack_pairs(labels, compute_dense_ranks(attribute.values)))
    first_entries = np.unique(labels, return_index=True)[1] if attributes else np.zeros(1, int)

    channels = {"adjacency": np.ones(len(first_entries))}
    for attribute in attributes:
        values = attribute.values[first_entries]
        if attribute.categories:
            for code, category in enumerate(attribute.categories):
                channels[f"{attribute.name} = {category}"] = values == code
        else:
            channels[attribute.name] = values
    table = np.column_stack(list(channels.values())).astype(np.float32)
    return EdgeChannels(
        labels=labels + 1, table=np.pad(table, ((1, 0), (0, 0))), names=tuple(channels)
    )
