"""Conversion of in-memory graphs: networkx graphs, scipy and numpy matrices, and PyG's `Data`."""

from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.raw_graph import RawGraph
from explorer.formats.collector import GraphCollector
from explorer.formats.matrices import from_adjacency_matrix
from explorer.formats.readers.npz import from_npz_arrays
from explorer.formats.readers.pyg import from_data_list


def convert_to_raw_graph(source: Any) -> RawGraph:
    """Convert an in-memory graph to a raw graph.

    Types are recognized by their attributes, so that neither PyG nor networkx is imported.

    Args:
        source: An adjacency matrix, a PyG `Data`, a capture or a networkx graph.

    Raises:
        InputError: If `source` has any other type.
    """
    if sparse.issparse(source) or isinstance(source, np.ndarray):
        return from_adjacency_matrix(source)
    if hasattr(source, "edge_index") and hasattr(source, "to_dict"):
        return from_data_list([source.to_dict()])
    if hasattr(source, "to_arrays"):
        return from_npz_arrays(dict(source.to_arrays()), default_model_name="")
    if hasattr(source, "is_multigraph"):
        return from_networkx(source)
    raise InputError(
        "source must be a path, a sample name, a networkx graph, an adjacency matrix or a PyG "
        f"Data, got {type(source).__name__}"
    )


def from_networkx(graph: Any) -> RawGraph:
    """Convert a networkx graph of any class to a raw graph, with its node and edge attributes."""
    collector = GraphCollector()
    collector.directed = graph.is_directed()
    for node_id, attributes in graph.nodes(data=True):
        collector.add_node(node_id, attributes)
    for source, target, attributes in graph.edges(data=True):
        collector.add_edge(source, target, attributes)
    raw_graph = collector.build_raw_graph()
    raw_graph.name = str(graph.name)
    return raw_graph
