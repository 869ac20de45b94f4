"""Reader for graph6 and sparse6, which encode one graph per line."""

from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.disjoint_union import build_disjoint_union
from explorer.formats.error_context import add_line_to_errors
from explorer.formats.file_format import FileFormat
from explorer.formats.text import read_text

# Each byte encodes a 6-bit digit as a printable ASCII character.
_ASCII_OFFSET = 63
_DIGIT_BASE = 64
MAX_NODE_COUNT_DIGITS = 8
_SPARSE6_PREFIX = b":"
_LINES_PER_PROGRESS_UPDATE = 500


def read_graph6(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a graph6 or sparse6 file. Several lines make a collection."""
    import networkx as nx

    lines = read_text(path).split("\n")
    node_counts = []
    edge_counts = []
    endpoints = []
    total_node_count = 0
    with add_line_to_errors() as cursor:
        for line_number, line in enumerate(lines, 1):
            cursor.line = line_number
            if line_number % _LINES_PER_PROGRESS_UPDATE == 0:
                yield Progress(f"Reading {path.name}", line_number / len(lines))
            encoded = line.strip().removeprefix(">>graph6<<").removeprefix(">>sparse6<<").encode()
            if not encoded:
                continue
            try:
                # The size is checked before networkx allocates the nodes.
                total_node_count += _decode_node_count(encoded)
                check_size_limits(node_count=total_node_count)
                graph = _decode_graph(encoded)
            except (nx.NetworkXError, IndexError) as error:
                raise InputError(f"{line[:40]!r} is not valid graph6 or sparse6") from error
            node_counts.append(len(graph))
            edge_counts.append(graph.number_of_edges())
            endpoints.extend(graph.edges())
    return build_disjoint_union(
        np.array(node_counts), np.array(edge_counts), np.array(endpoints, np.int64)
    )


def _decode_node_count(encoded: bytes) -> int:
    """Validate the character range of `encoded`, and return the node count in its header."""
    import networkx as nx

    digits = [byte - _ASCII_OFFSET for byte in encoded.removeprefix(_SPARSE6_PREFIX)]
    if min(digits) < 0 or max(digits) >= _DIGIT_BASE:
        raise nx.NetworkXError("a character is outside the range of graph6")
    node_count, _ = nx.readwrite.graph6.data_to_n(digits[:MAX_NODE_COUNT_DIGITS])
    return int(node_count)


def _decode_graph(encoded: bytes) -> Any:
    """Decode one line to a networkx graph."""
    import networkx as nx

    if encoded.startswith(_SPARSE6_PREFIX):
        return nx.from_sparse6_bytes(encoded)
    return nx.from_graph6_bytes(encoded)


FORMAT = FileFormat(
    title="graph6",
    patterns=("*.g6", "*.s6", "*.graph6", "*.sparse6"),
    read_graph=read_graph6,
    signature=rb">>(graph|sparse)6<<",
)
