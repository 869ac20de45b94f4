"""Codecs of a graph and its components."""

import numpy as np
from scipy import sparse

from explorer.core.activations import LayerActivations
from explorer.core.columns import Categories
from explorer.core.graph import FeatureScaling, Graph, GraphCollection, StoredEdges
from explorer.core.raw_graph import RawGraph
from explorer.formats.adjacency import build_adjacency
from explorer.project.schema.codec import Codec, StoredFields


def _get_edge_weights(graph: Graph) -> np.ndarray | None:
    """Return the weight of each row of `graph.edges`, or None if all weights are 1."""
    if (graph.adjacency.data == 1).all():
        return None
    return graph.adjacency[graph.edges[:, 0], graph.edges[:, 1]]


def _build_adjacency(
    node_ids: np.ndarray, edges: np.ndarray, edge_weights: np.ndarray | None
) -> sparse.csr_array:
    """Build the symmetric adjacency matrix, with the same validation as for an imported file.

    Args:
        node_ids: Shape (node_count,).
        edges: The node indices of each undirected edge, shape (edge_count, 2).
        edge_weights: Shape (edge_count,), or None for an unweighted graph.
    """
    weight_column = "" if edge_weights is None else "weight"
    raw_graph = RawGraph(
        ids=node_ids,
        sources=edges[:, 0],
        targets=edges[:, 1],
        edge_columns={} if edge_weights is None else {weight_column: edge_weights},
    )
    return build_adjacency(raw_graph, weight_column, "auto")


def _encode_graph(graph: Graph) -> StoredFields:
    return {
        "name": graph.name,
        "ids": graph.ids,
        "adjacency": (graph.edges, _get_edge_weights(graph)),
        "features": graph.features,
        "feature_names": graph.feature_names,
        "has_features": graph.has_features,
        "labels": graph.labels,
        "split": graph.split,
        "label_column": graph.label_column,
        "names": graph.names,
        "attributes": graph.attributes,
        "directed": graph.directed,
        "notes": graph.notes,
        "splits": graph.splits,
        "positions": graph.positions,
        "stored_edges": graph.stored_edges,
        "collection": graph.collection,
        "column_roles": graph.column_roles,
        "activations": graph.activations,
        "layout_positions": graph.layout_positions,
        "scaling": graph.scaling,
        "source": graph.source,
    }


def _decode_graph(stored: StoredFields) -> Graph:
    node_ids = stored.pop("ids")
    edges, edge_weights = stored.pop("adjacency")
    return Graph(
        name=stored.pop("name"),
        ids=node_ids,
        adjacency=_build_adjacency(node_ids, edges, edge_weights),
        features=stored.pop("features"),
        feature_names=stored.pop("feature_names"),
        has_features=stored.pop("has_features"),
        labels=stored.pop("labels"),
        split=stored.pop("split"),
        label_column=stored.pop("label_column", ""),
        names=stored.pop("names", None),
        attributes=stored.pop("attributes", {}),
        directed=stored.pop("directed", False),
        notes=stored.pop("notes", ()),
        splits=stored.pop("splits", ()),
        positions=stored.pop("positions", None),
        stored_edges=stored.pop("stored_edges", None),
        collection=stored.pop("collection", None),
        column_roles=stored.pop("column_roles", {}),
        activations=stored.pop("activations", None),
        layout_positions=stored.pop("layout_positions", None),
        scaling=stored.pop("scaling", None),
        source=stored.pop("source", None),
    )


def _encode_categories(categories: Categories) -> StoredFields:
    return {"codes": categories.codes, "names": categories.names}


def _decode_categories(stored: StoredFields) -> Categories:
    return Categories(codes=stored.pop("codes"), names=stored.pop("names"))


def _encode_stored_edges(edges: StoredEdges) -> StoredFields:
    return {
        "sources": edges.sources,
        "targets": edges.targets,
        "attributes": edges.attributes,
        "weight_column": edges.weight_column,
    }


def _decode_stored_edges(stored: StoredFields) -> StoredEdges:
    return StoredEdges(
        sources=stored.pop("sources"),
        targets=stored.pop("targets"),
        attributes=stored.pop("attributes"),
        weight_column=stored.pop("weight_column"),
    )


def _encode_collection(collection: GraphCollection) -> StoredFields:
    return {
        "membership": collection.membership,
        "ids": collection.ids,
        "labels": collection.labels,
        "label_column": collection.label_column,
        "attributes": collection.attributes,
        "splits": collection.splits,
    }


def _decode_collection(stored: StoredFields) -> GraphCollection:
    return GraphCollection(
        membership=stored.pop("membership"),
        ids=stored.pop("ids"),
        labels=stored.pop("labels"),
        label_column=stored.pop("label_column"),
        attributes=stored.pop("attributes"),
        splits=stored.pop("splits"),
    )


def _encode_activations(activations: LayerActivations) -> StoredFields:
    return {
        "title": activations.title,
        "names": activations.names,
        "layers": activations.layers,
        "gradient_norms": activations.gradient_norms,
        "is_sampled": activations.is_sampled,
    }


def _decode_activations(stored: StoredFields) -> LayerActivations:
    return LayerActivations(
        title=stored.pop("title"),
        names=stored.pop("names"),
        layers=stored.pop("layers"),
        gradient_norms=stored.pop("gradient_norms"),
        is_sampled=stored.pop("is_sampled", False),
    )


def _encode_scaling(scaling: FeatureScaling) -> StoredFields:
    return {"method": scaling.method, "mean": scaling.mean, "std": scaling.std}


def _decode_scaling(stored: StoredFields) -> FeatureScaling:
    return FeatureScaling(
        method=stored.pop("method"), mean=stored.pop("mean"), std=stored.pop("std")
    )


GRAPH_CODECS = (
    Codec("graph", Graph, _encode_graph, _decode_graph),
    Codec("categories", Categories, _encode_categories, _decode_categories),
    Codec("stored_edges", StoredEdges, _encode_stored_edges, _decode_stored_edges),
    Codec("collection", GraphCollection, _encode_collection, _decode_collection),
    Codec("layer_activations", LayerActivations, _encode_activations, _decode_activations),
    Codec("feature_scaling", FeatureScaling, _encode_scaling, _decode_scaling),
)
