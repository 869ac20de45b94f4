"""Codecs of the raw graph and the import options from which a graph was built."""

from dataclasses import replace

import numpy as np

from explorer.core.import_options import ImportOptions
from explorer.core.raw_graph import GraphSource, RawGraph
from explorer.project.schema.codec import Codec, StoredFields


def _encode_graph_source(graph_source: GraphSource) -> StoredFields:
    """Return the stored fields, which include no file path."""
    options = replace(graph_source.options, nodes="", record="", beside="")
    return {"raw_graph": graph_source.raw_graph, "import_options": options}


def _decode_graph_source(stored: StoredFields) -> GraphSource:
    return GraphSource(raw_graph=stored.pop("raw_graph"), options=stored.pop("import_options"))


def _encode_raw_graph(raw_graph: RawGraph) -> StoredFields:
    return {
        "ids": raw_graph.ids,
        "sources": raw_graph.sources,
        "targets": raw_graph.targets,
        "directed": raw_graph.directed,
        "edge_columns": raw_graph.edge_columns,
        "features": raw_graph.features,
        "feature_names": raw_graph.feature_names,
        "node_columns": raw_graph.node_columns,
        "excluded_columns": raw_graph.excluded_columns,
        "label_column": raw_graph.label_column,
        "name_column": raw_graph.name_column,
        "splits": raw_graph.splits,
        "is_y_inverted": raw_graph.is_y_inverted,
        "membership": raw_graph.membership,
        "graph_table": raw_graph.graph_table,
        "activations": raw_graph.activations,
        "default_scaling": raw_graph.default_scaling,
        "name": raw_graph.name,
        "notes": raw_graph.notes,
    }


def _decode_raw_graph(stored: StoredFields) -> RawGraph:
    return RawGraph(
        ids=stored.pop("ids"),
        sources=stored.pop("sources", np.zeros(0, np.int32)),
        targets=stored.pop("targets", np.zeros(0, np.int32)),
        directed=stored.pop("directed", False),
        edge_columns=stored.pop("edge_columns", {}),
        features=stored.pop("features", None),
        feature_names=stored.pop("feature_names", ()),
        node_columns=stored.pop("node_columns", {}),
        excluded_columns=stored.pop("excluded_columns", {}),
        label_column=stored.pop("label_column", ""),
        name_column=stored.pop("name_column", ""),
        splits=list(stored.pop("splits")),
        is_y_inverted=stored.pop("is_y_inverted", False),
        membership=stored.pop("membership", None),
        graph_table=stored.pop("graph_table", None),
        activations=stored.pop("activations", None),
        default_scaling=stored.pop("default_scaling", "auto"),
        name=stored.pop("name", ""),
        notes=list(stored.pop("notes")),
    )


def _encode_import_options(options: ImportOptions) -> StoredFields:
    return {
        "nodes": options.nodes,
        "record": options.record,
        "beside": options.beside,
        "label": options.label,
        "source": options.source,
        "target": options.target,
        "weight": options.weight,
        "id": options.id,
        "features": options.features,
        "split_column": options.split_column,
        "ignore": options.ignore,
        "split": options.split,
        "scale": options.scale,
        "edge_weights": options.edge_weights,
        "table": options.table,
        "header": options.header,
        "decimal": options.decimal,
    }


def _decode_import_options(stored: StoredFields) -> ImportOptions:
    return ImportOptions(
        nodes=stored.pop("nodes", ""),
        record=stored.pop("record", ""),
        beside=stored.pop("beside", ""),
        label=stored.pop("label", ""),
        source=stored.pop("source", ""),
        target=stored.pop("target", ""),
        weight=stored.pop("weight", ""),
        id=stored.pop("id", ""),
        features=stored.pop("features", ""),
        split_column=stored.pop("split_column", ""),
        ignore=stored.pop("ignore", ""),
        split=stored.pop("split", 0),
        scale=stored.pop("scale", "auto"),
        edge_weights=stored.pop("edge_weights", "auto"),
        table=stored.pop("table", "auto"),
        header=stored.pop("header", "auto"),
        decimal=stored.pop("decimal", "auto"),
    )


SOURCE_CODECS = (
    Codec("graph_source", GraphSource, _encode_graph_source, _decode_graph_source),
    Codec("raw_graph", RawGraph, _encode_raw_graph, _decode_raw_graph),
    Codec("import_options", ImportOptions, _encode_import_options, _decode_import_options),
)
