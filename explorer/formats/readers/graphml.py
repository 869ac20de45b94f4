"""Reader for GraphML, as written by networkx, igraph, Gephi, Cytoscape, graph-tool and yEd."""

from pathlib import Path

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.collector import GraphCollector
from explorer.formats.file_format import FileFormat
from explorer.formats.xml_stream import (
    AttributeDeclaration,
    OpenElement,
    build_signature,
    parse_value,
    parse_xml,
)

_GRAPH_TOOL_POSITION = AttributeDeclaration(name="pos", value_type="vector_float")
_NO_ROW = -1


class _GraphMLHandler:
    """Receiver of XML events that adds the nodes, edges and attributes to `collector`."""

    def __init__(self) -> None:
        self.collector = GraphCollector()
        self.text_chunks: list[str] = []
        self.y_down = False
        self._columns = {"node": self.collector.node_columns, "edge": self.collector.edge_columns}
        # Indexed by the tag of the owning element and the id of the <key>.
        self._declarations: dict[tuple[str, str], AttributeDeclaration] = {}
        self._open_elements: list[OpenElement] = []  # <graph>, <node> and <edge> only
        self._has_graph = False
        self._key_attributes: dict[str, str] = {}  # of the latest <key>
        self._data_key_id = ""  # of the latest <data>

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self.text_chunks.clear()
        if tag == "data":
            self._data_key_id = attributes["key"]
        elif tag == "edge":
            row = self.collector.add_edge(attributes["source"], attributes["target"])
            self._open_elements.append(OpenElement(tag, row))
            if attributes.get("directed") == "true":
                self.collector.directed = True
        elif tag == "node":
            row = self.collector.add_node(attributes["id"])
            self._open_elements.append(OpenElement(tag, row))
        elif tag == "graph":
            self._start_graph(attributes)
        elif tag == "key":
            self._declare_key(attributes)
        elif tag == "hyperedge":
            raise InputError("<hyperedge> is not supported")
        elif tag == "y:Geometry" and self._open_elements and self._open_elements[-1].tag == "node":
            self._set_yed_position(attributes)

    def end_element(self, tag: str) -> None:
        if tag == "data" and self._open_elements:
            self._store_data()
        elif tag in ("edge", "node", "graph"):
            self._open_elements.pop()
        elif tag == "default":
            self._store_default()
        elif tag == "y:NodeLabel" and self._open_elements:
            label = parse_value("".join(self.text_chunks), "string")
            if label:
                self.collector.node_columns.set_value("name", self._open_elements[-1].row, label)

    def _start_graph(self, attributes: dict[str, str]) -> None:
        # Each level of nesting opens one <graph> and one <node>.
        check_size_limits(nesting_depth=len(self._open_elements) // 2)
        if not self._open_elements:
            if self._has_graph:
                raise InputError("found a second top-level <graph>; save one graph per file")
            self._has_graph = True
        if attributes.get("edgedefault") == "directed":
            self.collector.directed = True
        self._open_elements.append(OpenElement("graph", _NO_ROW))

    def _declare_key(self, attributes: dict[str, str]) -> None:
        self._key_attributes = attributes
        # An unnamed key is named by its id, unless it holds yEd graphics, which are skipped.
        fallback_name = "" if "yfiles.type" in attributes else attributes["id"]
        declaration = AttributeDeclaration(
            name=attributes.get("attr.name", fallback_name),
            value_type=attributes.get("attr.type", "string"),
        )
        for domain in self._get_key_domains():
            self._declarations[domain, attributes["id"]] = declaration

    def _get_key_domains(self) -> tuple[str, ...]:
        """Return the tags of the elements that the latest <key> applies to."""
        domain = self._key_attributes.get("for", "all")
        return ("node", "edge") if domain == "all" else (domain,)

    def _store_data(self) -> None:
        element = self._open_elements[-1]
        declaration = self._declarations.get((element.tag, self._data_key_id))
        if declaration is None:
            declaration = AttributeDeclaration(name=self._data_key_id)
        text = "".join(self.text_chunks)
        if element.tag == "node" and declaration == _GRAPH_TOOL_POSITION:
            parse_coordinate = float.fromhex if "0x" in text else float
            position = map(parse_coordinate, text.replace(",", " ").split())
            self._columns["node"].update_row(element.row, dict(zip("xy", position, strict=False)))
        elif declaration.name and element.row != _NO_ROW:
            value = parse_value(text, declaration.value_type)
            self._columns[element.tag].set_value(declaration.name, element.row, value)

    def _store_default(self) -> None:
        for domain in self._columns.keys() & self._get_key_domains():
            declaration = self._declarations[domain, self._key_attributes["id"]]
            if declaration.name:
                default = parse_value("".join(self.text_chunks), declaration.value_type)
                self._columns[domain].defaults[declaration.name] = default

    def _set_yed_position(self, geometry: dict[str, str]) -> None:
        """Set the position of the current node to the center of its bounding box."""
        self.y_down = True
        for axis, extent in (("x", "width"), ("y", "height")):
            center = float(geometry.get(axis, 0)) + float(geometry.get(extent, 0)) / 2
            self.collector.node_columns.set_value(axis, self._open_elements[-1].row, center)


def read_graphml(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a GraphML file. Nested graphs are flattened into the top-level graph."""
    handler = _GraphMLHandler()
    yield from parse_xml(
        path,
        "graphml",
        on_start=handler.start_element,
        on_end=handler.end_element,
        on_text=handler.text_chunks.append,
    )
    raw_graph = handler.collector.build_raw_graph()
    raw_graph.is_y_inverted = handler.y_down
    return raw_graph


FORMAT = FileFormat(
    title="GraphML",
    patterns=("*.graphml", "*.xml"),
    read_graph=read_graphml,
    signature=build_signature("graphml"),
)
