"""Reader for GEXF 1.0 to 1.3, in any XML namespace."""

from pathlib import Path

from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.collector import GraphCollector
from explorer.formats.file_format import FileFormat
from explorer.formats.text import parse_number
from explorer.formats.xml_stream import (
    AttributeDeclaration,
    OpenElement,
    build_signature,
    parse_value,
    parse_xml,
)

# Temporary column for the `label` of each <node>. XML forbids NUL, so no attribute has this name.
_CAPTION_PLACEHOLDER = "\0caption"
_CAPTION_COLUMN_NAMES = ("label", "name", "caption")


class _GEXFHandler:
    """Receiver of XML events that adds the nodes, edges and attributes to `collector`."""

    def __init__(self) -> None:
        self.collector = GraphCollector()
        self.text_chunks: list[str] = []
        self.is_dynamic = False
        self._columns = {"node": self.collector.node_columns, "edge": self.collector.edge_columns}
        # Indexed by the tag of the owning element and the id of the <attribute>.
        self._declarations: dict[tuple[str, str], AttributeDeclaration] = {}
        self._attribute_class = "node"  # of the latest <attributes>
        self._attribute_id = ""  # of the latest <attribute>
        self._open_elements: list[OpenElement] = []  # <node> and <edge> only
        self._default_edge_type = "undirected"

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self.text_chunks.clear()
        if tag == "edge":
            self._start_edge(attributes)
        elif tag == "attvalue" and self._open_elements:
            self._store_attribute_value(attributes)
        elif tag == "node":
            self._start_node(attributes)
        elif tag.endswith("position") and self._open_elements:
            row = self._open_elements[-1].row
            for axis in "xy":
                self.collector.node_columns.set_value(axis, row, parse_number(attributes[axis]))
        elif tag == "attributes":
            self._attribute_class = attributes.get("class", "node")
            self._attribute_id = ""
        elif tag == "attribute":
            self._declare_attribute(attributes)
        elif tag == "graph":
            self._default_edge_type = attributes.get("defaultedgetype", "undirected")
            self.is_dynamic = attributes.get("mode") == "dynamic"

    def end_element(self, tag: str) -> None:
        if tag in ("edge", "node"):
            self._open_elements.pop()
        elif tag == "default" and self._attribute_class in self._columns:
            declaration = self._declarations[self._attribute_class, self._attribute_id]
            default = parse_value("".join(self.text_chunks), declaration.value_type)
            self._columns[self._attribute_class].defaults[declaration.name] = default

    def _start_node(self, attributes: dict[str, str]) -> None:
        check_size_limits(nesting_depth=len(self._open_elements))
        node_id = attributes["id"]
        row = self.collector.add_node(node_id)
        self._open_elements.append(OpenElement("node", row))
        label = attributes.get("label", node_id)
        if label != node_id:
            self.collector.node_columns.set_value(_CAPTION_PLACEHOLDER, row, label)

    def _start_edge(self, attributes: dict[str, str]) -> None:
        row = self.collector.add_edge(attributes["source"], attributes["target"])
        self._open_elements.append(OpenElement("edge", row))
        if attributes.get("type", self._default_edge_type) == "directed":
            self.collector.directed = True
        if "weight" in attributes:
            self.collector.edge_columns.set_value("weight", row, parse_number(attributes["weight"]))
        for name in ("label", "kind"):
            if name in attributes:
                self.collector.edge_columns.set_value(name, row, attributes[name])

    def _declare_attribute(self, attributes: dict[str, str]) -> None:
        self._attribute_id = attributes["id"]
        if self._attribute_class == "edge" and self._attribute_id == "weight":
            name = "weight"
        else:
            name = attributes.get("title", self._attribute_id)
        self._declarations[self._attribute_class, self._attribute_id] = AttributeDeclaration(
            name=name, value_type=attributes.get("type", "string")
        )

    def _store_attribute_value(self, attributes: dict[str, str]) -> None:
        element = self._open_elements[-1]
        attribute_id = attributes.get("for") or attributes["id"]
        declaration = self._declarations.get((element.tag, attribute_id))
        if declaration is None:
            declaration = AttributeDeclaration(name=attribute_id)
        value = parse_value(attributes["value"], declaration.value_type)
        self._columns[element.tag].set_value(declaration.name, element.row, value)


def read_gexf(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a GEXF file. A dynamic graph has all its nodes and edges, with their last values."""
    handler = _GEXFHandler()
    yield from parse_xml(
        path,
        "gexf",
        on_start=handler.start_element,
        on_end=handler.end_element,
        on_text=handler.text_chunks.append,
    )
    edge_columns = handler.collector.edge_columns
    if "weight" in edge_columns.values:
        edge_columns.defaults.setdefault("weight", 1.0)
    edge_columns.values.pop("networkx_key", None)
    raw_graph = handler.collector.build_raw_graph()
    if _CAPTION_PLACEHOLDER in raw_graph.node_columns:
        unused_name = next(
            name for name in _CAPTION_COLUMN_NAMES if name not in raw_graph.node_columns
        )
        raw_graph.node_columns[unused_name] = raw_graph.node_columns.pop(_CAPTION_PLACEHOLDER)
        raw_graph.name_column = unused_name
    if handler.is_dynamic:
        raw_graph.notes.append(
            "The graph changes over time: all its edges count, with the last values."
        )
    return raw_graph


FORMAT = FileFormat(
    title="GEXF", patterns=("*.gexf",), read_graph=read_gexf, signature=build_signature("gexf")
)
