"""Reader for Matrix Market files."""

import io
import re
from pathlib import Path

from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.file_format import FileFormat
from explorer.formats.matrices import from_adjacency_matrix, from_biadjacency_matrix
from explorer.formats.text import read_text

# The Network Repository writes the banner with a single %, which scipy rejects.
_BANNER_PATTERN = r"\s*%+\s*MatrixMarket"
_STANDARD_BANNER = "%%MatrixMarket"


def read_matrix_market(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a square matrix as an adjacency matrix, and any other as a bipartite graph."""
    from scipy.io import mminfo, mmread

    text, banner_count = re.subn(
        rf"\A{_BANNER_PATTERN}", _STANDARD_BANNER, read_text(path), flags=re.IGNORECASE
    )
    if not banner_count:
        raise InputError(f"line 1: the {_STANDARD_BANNER} banner is missing")
    content = (text.rstrip() + "\n").encode()

    yield Progress(f"Reading {path.name}")
    try:
        row_count, column_count, entry_count, _, field, symmetry = mminfo(io.BytesIO(content))
        check_size_limits(node_count=max(row_count, column_count), edge_count=entry_count)
        if entry_count > len(content):
            raise InputError(
                f"the header declares {entry_count:,} entries, but the file is truncated at "
                f"{len(content):,} bytes"
            )
        if field == "complex":
            raise InputError("line 1: complex entries cannot be edge weights")
        matrix = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise InputError(re.sub("^Line", "line", str(error))) from error

    # scipy mirrors the stored triangle of a symmetric matrix, which would duplicate each edge.
    is_triangular = symmetry != "general"
    if is_triangular:
        matrix = sparse.tril(matrix)
    if matrix.shape[0] == matrix.shape[1]:
        raw_graph = from_adjacency_matrix(matrix, first_id=1)
    else:
        raw_graph = from_biadjacency_matrix(matrix, first_id=1)
    if is_triangular:
        raw_graph.directed = False
    return raw_graph


FORMAT = FileFormat(
    title="Matrix Market",
    patterns=("*.mtx", "*.mm"),
    read_graph=read_matrix_market,
    signature=_BANNER_PATTERN.encode(),
)
