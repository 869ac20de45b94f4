"""Reader for JSON: node-link (networkx, d3, vis.js), Cytoscape, graphology, JSON Graph Format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import RawGraph
from explorer.formats.collector import GraphCollector
from explorer.formats.file_format import FileFormat
from explorer.formats.text import read_text

_NESTED_ATTRIBUTE_KEYS = ("position", "metadata", "attributes", "properties", "data")
_NODE_ID_KEYS = ("id", "key", "name", "label")
_ENDPOINT_KEY_PAIRS = (("source", "target"), ("from", "to"), ("src", "dst"))
_EDGES_PER_PROGRESS_UPDATE = 20_000


class _GraphObject(NamedTuple):
    """The JSON object that describes the graph, with its unparsed node and edge items."""

    fields: dict[str, Any]
    node_items: list[Any]
    edge_items: list[Any]


@dataclass(slots=True)
class _Edge:
    source: Any
    target: Any
    attributes: dict[str, Any]


def read_json(path: Path) -> Any:
    """Return the decoded content of a JSON file.

    Raises:
        InputError: If the JSON is malformed or exceeds a limit of Python's decoder.
    """
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name}: line {error.lineno}: malformed JSON ({error.msg})"
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(
            f"{path.name}: the JSON exceeds the limit on nesting depth or integer digits"
        ) from error


def read_json_graph(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a graph in any of the supported JSON schemas."""
    try:
        graph_object = _find_graph_object(read_json(path))
    except (KeyError, TypeError) as error:
        raise InputError(f"the JSON does not match a supported graph schema ({error})") from error

    yield Progress("Parsing nodes")
    nodes = [_flatten_item(item) for item in graph_object.node_items]
    edges = [_parse_edge(item, index) for index, item in enumerate(graph_object.edge_items)]
    id_key = _find_id_key(nodes)
    node_ids = [_format_node_id(node[id_key]) for node in nodes] if id_key else []
    if _has_index_endpoints(edges, len(nodes), node_ids):
        if len(set(node_ids)) < len(node_ids):
            id_key = None  # the values are not unique, so the indices serve as ids
        elif node_ids:
            for edge in edges:
                edge.source = node_ids[edge.source]
                edge.target = node_ids[edge.target]

    collector = GraphCollector()
    for index, node in enumerate(nodes):
        node_id = _format_node_id(node.pop(id_key) if id_key else index)
        if node_id in collector.node_indices:
            raise InputError(f"node {index + 1:,} has the duplicate id {node_id!r}")
        collector.add_node(node_id, node)
    for index, edge in enumerate(edges):
        if index % _EDGES_PER_PROGRESS_UPDATE == 0:
            yield Progress("Parsing edges", index / len(edges))
        source = _format_node_id(edge.source)
        target = _format_node_id(edge.target)
        collector.add_edge(source, target, edge.attributes)
    collector.directed = _is_directed(graph_object.fields)
    raw_graph = collector.build_raw_graph()
    raw_graph.is_y_inverted = True
    return raw_graph


def _find_graph_object(document: Any) -> _GraphObject:
    fields = _unwrap_document(document)
    if not isinstance(fields, dict) or not fields.keys() & {"nodes", "links", "edges"}:
        raise InputError("the JSON contains no graph: expected 'nodes', and 'links' or 'edges'")
    node_items = fields.get("nodes", [])
    edge_items = fields.get("links", fields.get("edges", []))
    if isinstance(node_items, dict):
        node_items = [_flatten_item(item) | {"id": key} for key, item in node_items.items()]
    if "adjacency" in fields:
        edge_items = [
            {**neighbor, "source": node["id"], "target": neighbor["id"]}
            for node, neighbors in zip(node_items, fields["adjacency"], strict=True)
            for neighbor in neighbors
        ]
    if not (isinstance(node_items, list) and isinstance(edge_items, list)):
        raise InputError(
            "nodes and edges must be lists, "
            f"got {type(node_items).__name__} and {type(edge_items).__name__}"
        )
    return _GraphObject(fields=fields, node_items=node_items, edge_items=edge_items)


def _unwrap_document(document: Any) -> Any:
    """Remove the wrappers `graphs` and `graph` (JSON Graph Format) and `elements` (Cytoscape)."""
    if isinstance(document, dict):
        graphs = document.get("graphs") or []
        if len(graphs) == 1:
            document = graphs[0]
    if _has_wrapper(document, "graph"):
        document = document["graph"]
    if _has_wrapper(document, "elements"):
        document = document | _group_elements(document["elements"])
    if isinstance(document, list):
        document = _group_elements(document)
    return document


def _has_wrapper(document: Any, key: str) -> bool:
    return isinstance(document, dict) and "nodes" not in document and bool(document.get(key))


def _group_elements(elements: Any) -> dict[str, Any]:
    """Group Cytoscape's elements, which may be one mixed list, under "nodes" and "edges"."""
    if isinstance(elements, dict):
        return elements
    groups: dict[str, Any] = {"nodes": [], "edges": []}
    for item in elements:
        is_edge = isinstance(item, list) or _flatten_item(item).keys() >= {"source", "target"}
        groups["edges" if is_edge else "nodes"].append(item)
    return groups


def _flatten_item(item: Any) -> dict[str, Any]:
    """Return the fields of a node or edge with nested attributes merged in. A scalar is an id."""
    if not isinstance(item, dict):
        return {"id": item}
    fields = dict(item)
    for key in _NESTED_ATTRIBUTE_KEYS:
        if isinstance(item.get(key), dict):
            fields |= fields.pop(key)
    return fields


def _parse_edge(item: Any, index: int) -> _Edge:
    """Parse an edge object, or a list of source, target and optional weight or attributes."""
    if isinstance(item, list) and len(item) > 1:
        payload = item[2] if len(item) > 2 else {}
        attributes = payload if isinstance(payload, dict) else {"weight": payload}
        return _Edge(item[0], item[1], attributes)
    attributes = _flatten_item(item)
    for source_key, target_key in _ENDPOINT_KEY_PAIRS:
        if attributes.get(source_key) is not None and attributes.get(target_key) is not None:
            source = attributes.pop(source_key)
            target = attributes.pop(target_key)
            return _Edge(source, target, attributes)
    raise InputError(f"edge {index + 1:,} needs a source and a target, got {json.dumps(item)[:60]}")


def _find_id_key(nodes: list[dict[str, Any]]) -> str | None:
    """Return the first id key that every node has, or None."""
    for key in _NODE_ID_KEYS:
        if nodes and all(key in node for node in nodes):
            return key
    return None


def _has_index_endpoints(edges: list[_Edge], node_count: int, node_ids: list[str]) -> bool:
    """Return whether the endpoints are indices into the node list, as in early versions of d3."""
    endpoints = [endpoint for edge in edges for endpoint in (edge.source, edge.target)]
    if not all(type(endpoint) is int and 0 <= endpoint < node_count for endpoint in endpoints):
        return False
    return not set(map(str, endpoints)) <= set(node_ids)


def _format_node_id(value: Any) -> str:
    """Return the id of a node or an endpoint as a string.

    A d3 simulation replaces each endpoint with its node object, and networkx writes a tuple id
    as a list.

    >>> _format_node_id({"id": 3.0}), _format_node_id([0, 1])
    ('3', '(0, 1)')
    """
    if isinstance(value, dict):
        value = next((value[key] for key in ("id", "name", "index") if key in value), value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(tuple(value) if isinstance(value, list) else value)


def _is_directed(graph_fields: dict[str, Any]) -> bool:
    if graph_fields.get("directed") is True:
        return True
    graphology_options = graph_fields.get("options")
    return isinstance(graphology_options, dict) and graphology_options.get("type") == "directed"


FORMAT = FileFormat(
    title="JSON",
    patterns=("*.json", "*.cyjs"),
    read_graph=read_json_graph,
    signature=rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:',
)
