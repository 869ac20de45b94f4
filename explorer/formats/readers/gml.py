"""Reader for GML, as written by networkx, igraph, Gephi, Cytoscape, yEd and Newman's data sets."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.collector import GraphCollector
from explorer.formats.error_context import Cursor, add_line_to_errors
from explorer.formats.file_format import FileFormat
from explorer.formats.text import read_text

_TOKEN_PATTERN = re.compile(
    r"""
    (?P<key>[A-Za-z_][\w.-]*) \s*
        (?: (?P<opening_bracket>\[) | "(?P<quoted>[^"]*)" | (?<=\s)(?P<unquoted>[^\s\[\]"]+) )
    | (?P<closing_bracket>\])
    | \#.*
    | (?P<invalid>\S+)
    """,
    re.VERBOSE,
)
_ENTITY_PATTERN = re.compile(r"&#?\w+;")
_SIGNATURE = rb'(?:\s*(?:#[^\n]*\n|Creator\s+"[^"]*"|Version\s+\S+\s))*\s*graph\s*\['
# networkx writes this value first to mark a list that may have only one item.
_NETWORKX_LIST_START = "_networkx_list_start"
# Number of blocks that enclose a node or an edge: the document and the graph.
_ELEMENT_DEPTH = 2
_TOKENS_PER_PROGRESS_UPDATE = 20_000


@dataclass(slots=True)
class _Block:
    """The key-value pairs of `name [ ... ]`."""

    name: str
    fields: dict[str, Any]

    def add_field(self, key: str, value: Any) -> None:
        """Add a key-value pair. The values of a repeated key are collected in a list."""
        fields = self.fields
        if key not in fields:
            fields[key] = [] if value == _NETWORKX_LIST_START else value
        elif isinstance(fields[key], list):
            fields[key].append(value)
        else:
            fields[key] = [fields[key], value]

    def pop_node_id(self, key: str) -> str:
        """Remove the scalar under `key` and return it as a node id."""
        if not isinstance(self.fields.get(key), int | float | str):
            raise InputError(f"expected exactly one {key!r} in {self.name} [ ... ]")
        return str(self.fields.pop(key))


def read_gml(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a GML file with one graph."""
    text = read_text(path)
    collector = GraphCollector()
    with add_line_to_errors(text) as cursor:
        document = yield from _parse_document(text, cursor, collector, path.name)
        graph_fields = document.get("graph")
        if not isinstance(graph_fields, dict):
            raise InputError("expected a top-level graph [ ... ]")
    collector.directed = graph_fields.get("directed") == 1
    raw_graph = collector.build_raw_graph()
    creator = document.get("Creator", graph_fields.get("Creator"))
    raw_graph.is_y_inverted = "gephi" not in str(creator).lower()
    return raw_graph


def _parse_document(
    text: str, cursor: Cursor, collector: GraphCollector, file_name: str
) -> Job[dict[str, Any]]:
    """Add the nodes and edges in `text` to `collector`, and return the other top-level fields."""
    document = _Block("", {})
    stack = [document]
    for token_index, token in enumerate(_TOKEN_PATTERN.finditer(text)):
        cursor.offset = token.start()
        if token_index % _TOKENS_PER_PROGRESS_UPDATE == 0:
            yield Progress(f"Reading {file_name}", cursor.offset / len(text))
        key, opening_bracket, quoted, unquoted, closing_bracket, invalid = token.groups()
        if opening_bracket:
            check_size_limits(nesting_depth=len(stack))
            if stack[-1] is document and key.lower() == "graph" and "graph" in document.fields:
                raise InputError("found a second top-level graph; save one graph per file")
            stack.append(_Block(key.lower(), {}))
        elif unquoted:
            stack[-1].add_field(key, _parse_scalar(unquoted))
        elif key:
            stack[-1].add_field(key, _ENTITY_PATTERN.sub(_decode_entity, quoted))
        elif invalid or (closing_bracket and stack[-1] is document):
            raise InputError(f"expected a key-value pair or a matching ']', got {token[0][:40]!r}")
        elif closing_bracket:
            block = stack.pop()
            if len(stack) != _ELEMENT_DEPTH or block.name not in ("node", "edge"):
                stack[-1].add_field(block.name, block.fields)
            elif block.name == "edge":
                source = block.pop_node_id("source")
                target = block.pop_node_id("target")
                collector.add_edge(source, target, block.fields)
            else:
                node_id = block.pop_node_id("id")
                collector.add_node(node_id, _get_position(block) | block.fields)
    if stack[-1] is not document:
        raise InputError(f"{stack[-1].name} [ ... ] is not closed; the file may be truncated")
    return document.fields


def _parse_scalar(text: str) -> int | float | str:
    try:
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    except ValueError:
        return text


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape(match[0])


def _get_position(node: _Block) -> dict[str, Any]:
    """Return the `x` and `y` fields of the node's `graphics` block, where present."""
    graphics = node.fields.get("graphics")
    if not isinstance(graphics, dict):
        return {}
    return {axis: graphics[axis] for axis in "xy" if axis in graphics}


FORMAT = FileFormat(title="GML", patterns=("*.gml",), read_graph=read_gml, signature=_SIGNATURE)
