"""Reader for Pajek's .net files, and for the first network of a .paj project.

The partitions and vectors of a project become node attributes.
"""

import re
from array import array
from pathlib import Path

import numpy as np

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.formats.collector import DRAWING_REASON, ColumnCollector
from explorer.formats.error_context import add_line_to_errors
from explorer.formats.file_format import FileFormat
from explorer.formats.matrices import add_side_column
from explorer.formats.text import parse_number, read_text

_HEADER_PATTERN = re.compile(r"\*\s*(?P<keyword>\w+)\s*(?P<arguments>.*)")
_FIELD_PATTERN = re.compile(r'"([^"]*)"|(\S+)')
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_COMMENT_PREFIXES = ("%", "/*", "#")
_EDGE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_ATTRIBUTE_SECTIONS = ("partition", "vector")
_SKIPPED_SECTION = "skipped"
_UNDECLARED = -1
_LINES_PER_PROGRESS_UPDATE = 20_000


class _PajekParser:
    """Line-by-line parser. A header such as `*Edges` starts a section."""

    def __init__(self) -> None:
        self._network_name = ""
        self._has_more_networks = False
        self._node_count = _UNDECLARED
        self._left_count = 0  # size of the first mode of a two-mode (bipartite) network
        self._directed = False
        self._node_columns = ColumnCollector()
        self._attribute_columns: dict[str, np.ndarray] = {}
        self._endpoints = array("i")  # source and target of each edge, interleaved
        self._weights = array("d")
        self._section = ""
        self._section_title = ""
        self._section_values = array("d")  # of the current matrix, partition or vector

    def start_section(self, keyword: str, arguments: str) -> None:
        """Handle the header `*keyword arguments`, where `keyword` is in lower case."""
        if keyword == "vertices" and self._section in (*_ATTRIBUTE_SECTIONS, _SKIPPED_SECTION):
            return  # here the header only repeats the node count
        self._end_section()
        section = keyword
        has_node_count = self._node_count != _UNDECLARED
        if keyword in ("network", "vertices") and has_node_count:
            self._has_more_networks = True
            section = _SKIPPED_SECTION
        elif keyword == "vertices":
            self._parse_node_counts(arguments)
        elif keyword == "network":
            self._network_name = arguments
        elif keyword in _EDGE_SECTIONS:
            if self._section == _SKIPPED_SECTION:
                section = _SKIPPED_SECTION
            elif not has_node_count:
                raise InputError(f"expected *Vertices before *{keyword}")
        elif keyword not in _ATTRIBUTE_SECTIONS:
            section = _SKIPPED_SECTION
        self._section = section
        self._section_title = arguments.strip('"') or section

    def parse_line(self, line: str) -> None:
        """Handle a nonblank line of the current section."""
        if self._section == "vertices":
            self._parse_node_line(line)
        elif self._section == "matrix" or self._section in _ATTRIBUTE_SECTIONS:
            self._section_values.extend(map(parse_number, line.split()))
        elif self._section in _EDGE_SECTIONS:
            self._parse_edge_line(line)
        elif self._section != _SKIPPED_SECTION:
            raise InputError(f"expected *Vertices, got {line[:40]!r}")

    def end_file(self) -> None:
        """Complete the last section, and check that the file declared its nodes."""
        self._end_section()
        if self._node_count == _UNDECLARED:
            raise InputError("the *Vertices header is missing")

    def build_raw_graph(self) -> RawGraph:
        sources, targets = np.array(self._endpoints, np.int32).reshape(-1, 2).T
        raw_graph = RawGraph(
            ids=build_sequential_ids(self._node_count, 1),
            sources=sources,
            targets=targets,
            directed=self._directed,
            edge_columns={"weight": np.array(self._weights)},
            node_columns=self._node_columns.build_columns(self._node_count),
            excluded_columns=dict.fromkeys("xy", DRAWING_REASON),
            name_column="name",
            is_y_inverted=True,
            name=self._network_name,
        )
        for name, values in self._attribute_columns.items():
            if len(values) == self._node_count:
                raw_graph.node_columns[name] = values
        if self._has_more_networks:
            raw_graph.notes.append("The file holds several networks: opened the first.")
        if self._left_count:
            add_side_column(raw_graph, self._left_count)
        return raw_graph

    def _parse_node_counts(self, arguments: str) -> None:
        """Parse the arguments of `*Vertices node_count [left_count]`."""
        fields = arguments.split()[:2]
        counts = [int(parse_number(field)) for field in fields if not field.startswith("%")]
        if not counts or min(counts) < 0 or counts[-1] > counts[0]:
            raise InputError(f"*Vertices needs a valid node count, got {arguments[:40]!r}")
        check_size_limits(node_count=counts[0])
        self._node_count = counts[0]
        if len(counts) > 1:
            self._left_count = counts[1]

    def _parse_node_index(self, field: str) -> int:
        """Convert a one-based node number to an index."""
        if not (field.isdecimal() and 1 <= int(field) <= self._node_count):
            raise InputError(
                f"expected a node number from 1 to {self._node_count:,}, got {field[:40]!r}"
            )
        return int(field) - 1

    def _parse_node_line(self, line: str) -> None:
        """Parse `number [name [x y]]`."""
        node_number, *fields = (
            unquoted or quoted for quoted, unquoted in _FIELD_PATTERN.findall(line)
        )
        node = self._parse_node_index(node_number)
        if fields:
            self._node_columns.set_value("name", node, fields[0])
        coordinates = fields[1:3]
        if len(coordinates) == 2 and all(map(_NUMBER_PATTERN.fullmatch, coordinates)):
            for axis, coordinate in zip("xy", coordinates, strict=True):
                self._node_columns.set_value(axis, node, float(coordinate))

    def _parse_edge_line(self, line: str) -> None:
        """Parse `source target [weight]`, or `source target ...` in an adjacency list section."""
        fields = line.split()
        if fields[0].endswith(":"):  # the relation number in a multi-relational network
            del fields[0]
        if self._section.startswith("arcs"):
            self._directed = True
        if self._section.endswith("list"):
            for field in fields[1:]:
                source = self._parse_node_index(fields[0])
                self._add_edge(source, self._parse_node_index(field.lstrip("-")), weight=1)
            return
        if len(fields) < 2:
            raise InputError(f"expected two node numbers, got {line[:40]!r}")
        has_weight = len(fields) > 2 and fields[2][0] in "+-.0123456789"
        weight = parse_number(fields[2]) if has_weight else 1
        self._add_edge(self._parse_node_index(fields[0]), self._parse_node_index(fields[1]), weight)

    def _add_edge(self, source: int, target: int, weight: float) -> None:
        self._endpoints.extend((source, target))
        self._weights.append(weight)

    def _end_section(self) -> None:
        values = np.array(self._section_values)
        self._section_values = array("d")
        if self._section in _ATTRIBUTE_SECTIONS:
            self._attribute_columns[self._section_title] = values
        elif self._section == "matrix":
            self._add_matrix_edges(values)

    def _add_matrix_edges(self, values: np.ndarray) -> None:
        """Add the nonzero entries of a flattened adjacency or two-mode biadjacency matrix."""
        is_biadjacency = self._left_count > 0 and len(values) != self._node_count**2
        row_count = self._left_count if is_biadjacency else self._node_count
        column_offset = self._left_count if is_biadjacency else 0
        column_count = self._node_count - column_offset
        if len(values) != row_count * column_count:
            raise InputError(
                f"expected {row_count} × {column_count} matrix entries, got {len(values):,}"
            )
        matrix = values.reshape(row_count, column_count)
        if not is_biadjacency and (matrix != matrix.T).any():
            self._directed = True
        for row, column in np.argwhere(matrix).tolist():
            self._add_edge(row, column_offset + column, matrix[row, column])


def read_pajek(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a Pajek network, or the first network of a project."""
    parser = _PajekParser()
    lines = read_text(path).split("\n")
    with add_line_to_errors() as cursor:
        for line_number, line in enumerate(map(str.strip, lines), 1):
            cursor.line = line_number
            if line_number % _LINES_PER_PROGRESS_UPDATE == 0:
                yield Progress(f"Reading {path.name}", line_number / len(lines))
            header = _HEADER_PATTERN.match(line)
            if header:
                parser.start_section(header["keyword"].lower(), header["arguments"])
            elif line and not line.startswith(_COMMENT_PREFIXES):
                parser.parse_line(line)
        parser.end_file()
    return parser.build_raw_graph()


FORMAT = FileFormat(
    title="Pajek",
    patterns=("*.net", "*.paj", "*.pajek"),
    read_graph=read_pajek,
    signature=rb"(?:\s*%[^\n]*\n)*\s*\*(vertices|network)\b",
)
