"""Reader for Planetoid data sets: ind.NAME.{x, tx, allx, y, ty, ally, graph, test.index}.

`allx` and `ally` hold the features and one-hot labels of the first nodes, and `tx` and `ty` those
of the nodes in `test.index`. `y` has one row per training node, and `graph` is an adjacency list.
All files but `test.index` are pickles, which are read without executing code from them.
"""

import collections
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.graph import TEST, TRAIN, VALIDATION
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.formats.file_format import FileFormat
from explorer.formats.matrices import REAL_DTYPE_KINDS

# The file `x` repeats the first rows of `allx`, so it is not read.
_REQUIRED_EXTENSIONS = ("tx", "allx", "y", "ty", "ally", "graph", "test.index")
_ALL_EXTENSIONS = ("graph", "x", "tx", "allx", "y", "ty", "ally", "test.index")
_VALIDATION_NODE_COUNT = 500


class _AdjacencyList(NamedTuple):
    """Edges of shape (edge_count, 2), and the number of nodes that have an entry in the list."""

    endpoints: np.ndarray
    node_count: int


class _PickleStub:
    """Substitute for a pickled array, dtype or sparse matrix that only stores its pickled state."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def to_array(self) -> np.ndarray:
        *_, shape, dtype_stub, is_fortran_order, buffer = self.state
        type_code = dtype_stub.arguments[0]
        byte_order = dtype_stub.state[1]
        dtype = np.dtype(type_code).newbyteorder(byte_order)
        if dtype.kind not in REAL_DTYPE_KINDS:
            raise ValueError(f"expected a real-valued array, got dtype {dtype}")
        if isinstance(buffer, str):  # Python 2 pickled bytes as str
            buffer = buffer.encode("latin-1")
        return np.frombuffer(buffer, dtype).reshape(shape, order="F" if is_fortran_order else "C")

    def to_csr(self) -> sparse.csr_array:
        if not isinstance(self.state, dict):
            return sparse.csr_array(self.to_array())
        components = tuple(
            self.state[name].to_array().copy() for name in ("data", "indices", "indptr")
        )
        matrix = sparse.csr_array(components, shape=self.state["_shape"])
        matrix.check_format(full_check=True)
        return matrix


# Indexed by top-level package and name.
_ALLOWED_GLOBALS: dict[tuple[str, str], type] = {
    ("__builtin__", "list"): list,
    ("builtins", "list"): list,
    ("collections", "defaultdict"): collections.defaultdict,
    ("numpy", "dtype"): _PickleStub,
    ("numpy", "ndarray"): _PickleStub,
    ("numpy", "_reconstruct"): _PickleStub,
    ("scipy", "csr_matrix"): _PickleStub,
}


class _RestrictedUnpickler(pickle.Unpickler):
    """Unpickler that resolves only the globals that Planetoid files use."""

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if (package, name) not in _ALLOWED_GLOBALS:
            raise pickle.UnpicklingError(f"disallowed global {module}.{name} in a Planetoid file")
        return _ALLOWED_GLOBALS[package, name]


def read_planetoid(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read the Planetoid data set that contains the file `path`, with its public split."""
    prefix = _get_file_prefix(path)
    contents = {}
    for index, extension in enumerate(_REQUIRED_EXTENSIONS):
        file_name = f"{prefix}.{extension}"
        yield Progress(f"Reading {file_name}", index / len(_REQUIRED_EXTENSIONS))
        contents[extension] = _read_file(path.with_name(file_name))

    endpoints = contents["graph"].endpoints
    test_nodes = contents["test.index"]
    non_test_count = len(contents["ally"])
    node_count = max(
        contents["graph"].node_count,
        non_test_count,
        int(test_nodes.max(initial=-1)) + 1,
        int(endpoints.max(initial=-1)) + 1,
    )
    check_size_limits(node_count=node_count)
    _check_consistency(contents, prefix)
    feature_count = contents["allx"].shape[-1]
    class_count = contents["ally"].shape[-1]

    # Each node gets a row of the stacked matrices. Citeseer's test index skips some nodes, which
    # get an extra row of zeros.
    row_indices = np.full(node_count, non_test_count + len(test_nodes))
    row_indices[:non_test_count] = np.arange(non_test_count)
    row_indices[test_nodes] = non_test_count + np.arange(len(test_nodes))
    zero_row = sparse.csr_array((1, feature_count))
    features = sparse.vstack([contents["allx"], contents["tx"], zero_row], "csr")[row_indices]
    one_hot = np.vstack([contents["ally"], contents["ty"], np.zeros(class_count)])[row_indices]
    class_indices = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), -1).astype(np.int32)

    return RawGraph(
        ids=build_sequential_ids(node_count),
        sources=endpoints[:, 0],
        targets=endpoints[:, 1],
        features=features,
        node_columns={"class": Categories(class_indices, tuple(map(str, range(class_count))))},
        label_column="class",
        splits=[_build_public_split(node_count, len(contents["y"]), test_nodes)],
        name=prefix.removeprefix("ind."),
    )


def _get_file_prefix(path: Path) -> str:
    """Return "ind.NAME", which the files of one data set have in common."""
    return path.name.removesuffix(".index").rpartition(".")[0]


def _read_file(path: Path) -> Any:
    """Return the node indices, adjacency list, sparse features or dense labels in `path`."""
    if not path.is_file():
        raise InputError(f"{path.name} is missing; a Planetoid data set requires all its files")
    try:
        if path.suffix == ".index":
            return np.array(path.read_bytes().split(), np.int64)
        with path.open("rb") as file:
            content = _RestrictedUnpickler(file, encoding="latin-1").load()
        if path.suffix == ".graph":
            edges = [
                (node, neighbor) for node, neighbors in content.items() for neighbor in neighbors
            ]
            endpoints = np.array(edges, np.int64).reshape(-1, 2)
            return _AdjacencyList(endpoints=endpoints, node_count=len(content))
        return content.to_csr() if path.suffix.endswith("x") else content.to_array()
    except Exception as error:  # a corrupt pickle can raise almost any exception type
        raise InputError(f"{path.name} cannot be read: {error}") from error


def _check_consistency(contents: dict[str, Any], prefix: str) -> None:
    """Check that the matrix shapes agree, and that no node index is negative."""
    non_test_count = len(contents["ally"])
    test_count = len(contents["test.index"])
    feature_count = contents["allx"].shape[-1]
    class_count = contents["ally"].shape[-1]
    expected_shapes = {
        "allx": (non_test_count, feature_count),
        "tx": (test_count, feature_count),
        "ally": (non_test_count, class_count),
        "ty": (test_count, class_count),
    }
    for extension, expected_shape in expected_shapes.items():
        shape = contents[extension].shape
        if shape != expected_shape:
            raise InputError(
                f"{prefix}.{extension} has shape {shape}, but the other files require "
                f"{expected_shape}"
            )
    node_indices = {"test.index": contents["test.index"], "graph": contents["graph"].endpoints}
    for extension, indices in node_indices.items():
        if indices.min(initial=0) < 0:
            raise InputError(f"{prefix}.{extension} has the negative node index {indices.min()}")


def _build_public_split(node_count: int, train_count: int, test_nodes: np.ndarray) -> np.ndarray:
    split = np.zeros(node_count, np.int8)
    split[:train_count] = TRAIN
    split[train_count : train_count + _VALIDATION_NODE_COUNT] = VALIDATION
    split[test_nodes] = TEST
    return split


FORMAT = FileFormat(
    title="Planetoid",
    patterns=tuple(f"ind.*.{extension}" for extension in _ALL_EXTENSIONS),
    read_graph=read_planetoid,
    get_dataset_name=_get_file_prefix,
)
