"""Reader for PyTorch Geometric's .pt files: a `Data`, a list of them, or a processed data set.

torch loads them with `weights_only=True`, and a stub that only stores state replaces each of PyG's
classes, so PyG need not be installed.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats import archives
from explorer.formats.disjoint_union import build_disjoint_union
from explorer.formats.file_format import FileFormat
from explorer.formats.named_arrays import from_arrays

# Relative to `torch_geometric.data`.
_STUBBED_CLASS_NAMES = (
    "data.Data",
    "data.DataEdgeAttr",
    "data.DataTensorAttr",
    "storage.GlobalStorage",
    "storage.BaseStorage",
)
_EDGE_KEYS = ("edge_index", "edges", "adj", "src")
# Keys of the arrays that always have one row per node.
_NODE_ARRAY_KEYS = ("x", "pos")
_FLOAT32_BYTES = 4
_FLOAT64_BYTES = 8


class _PickleStub:
    """Substitute for a PyG class that only stores its pickled state."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state


def read_pyg(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a file that `torch.save` wrote. Several graphs make a collection."""
    if zipfile.is_zipfile(path):
        archives.check_zip_file(path)
    yield Progress("Loading torch")
    import torch

    yield Progress(f"Reading {path.name}")
    try:
        with _allow_only_stubs(torch.serialization), warnings.catch_warnings(action="ignore"):
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=False)
    except Exception as error:  # a corrupt pickle can raise almost any exception type
        raise InputError(_describe_load_error(error)) from error
    try:
        return _convert_content(content)
    except (KeyError, IndexError, TypeError) as error:
        raise InputError(f"the file does not contain graphs in PyG's layout ({error})") from error


def from_data_list(data_list: list[Any]) -> RawGraph:
    """Convert PyG graphs to a raw graph, which is a collection if there are several.

    Args:
        data_list: Unpickled `Data` objects, or results of `Data.to_dict`. A collection keeps only
            the fields that all graphs have.
    """
    graphs = [_extract_arrays(data) for data in data_list]
    if len(graphs) == 1:
        return from_arrays(graphs[0])
    concatenated = {}
    for key in graphs[0]:
        if all(key in graph for graph in graphs):
            axis = 1 if key == "edge_index" else 0
            concatenated[key] = np.concatenate(
                [np.atleast_1d(graph[key]) for graph in graphs], axis=axis
            )
    edge_counts = np.array([graph["edge_index"].shape[1] for graph in graphs])
    node_counts = np.array([_infer_node_count(graph) for graph in graphs])
    return _build_collection(concatenated, node_counts, edge_counts)


@contextmanager
def _allow_only_stubs(serialization: Any) -> Iterator[None]:
    """Replace the safe globals of `torch.serialization` with the stubs, and restore them on exit.

    Importing PyG registers its real classes as safe globals for the entire process.
    """
    previous_globals = serialization.get_safe_globals()
    serialization.clear_safe_globals()
    try:
        serialization.add_safe_globals(
            [
                (type(name, (_PickleStub,), {}), f"torch_geometric.data.{name}")
                for name in _STUBBED_CLASS_NAMES
            ]
        )
        yield
    finally:
        serialization.clear_safe_globals()
        serialization.add_safe_globals(previous_globals)


def _describe_load_error(error: Exception) -> str:
    """Return a one-line message for an exception that `torch.load` raised."""
    disallowed_global = re.search(r"GLOBAL (\S+)", str(error))
    if disallowed_global:
        return (
            f"disallowed global {disallowed_global[1]}; only tensors and PyG's homogeneous Data "
            "are supported"
        )
    if "not in the zipfile format" in str(error):
        return (
            "the file is corrupt, or in the legacy format of torch < 1.6, which cannot be loaded "
            "safely; if you trust the file, load it in torch and save it again"
        )
    return "the file is corrupt, or was not written by torch.save"


def _convert_content(content: Any) -> RawGraph:
    """Convert one graph, a sequence of graphs, or the `(data, slices, ...)` of a data set."""
    if not isinstance(content, tuple | list):
        return from_data_list([content])
    if isinstance(content, list) or len(content) < 2 or isinstance(content[1], _PickleStub):
        return from_data_list(list(content))
    return _convert_collated(_extract_arrays(content[0]), _extract_arrays(content[1] or {}))


def _convert_collated(arrays: dict[str, Any], slices: dict[str, Any]) -> RawGraph:
    """Convert the result of `InMemoryDataset.collate`.

    Args:
        arrays: Concatenated fields of all graphs.
        slices: Offsets of the graphs in each field, shape (graph_count + 1,).
    """
    graph_count = len(slices.get("edge_index", ())) - 1
    if graph_count <= 1:
        return from_arrays(arrays)
    edge_counts = np.diff(slices["edge_index"])
    node_array_keys = [key for key in _NODE_ARRAY_KEYS if key in slices]
    if node_array_keys:
        node_counts = np.diff(slices[node_array_keys[0]])
    elif np.shape(arrays.get("num_nodes", 0)) == edge_counts.shape:
        node_counts = arrays["num_nodes"]
    else:
        edge_indices = np.split(arrays["edge_index"], slices["edge_index"][1:-1], axis=1)
        node_counts = np.array([edge_index.max(initial=0) + 1 for edge_index in edge_indices])
    return _build_collection(arrays, node_counts, edge_counts)


def _build_collection(
    arrays: dict[str, Any], node_counts: np.ndarray, edge_counts: np.ndarray
) -> RawGraph:
    """Build a collection from concatenated fields whose node indices start at 0 in each graph."""
    union = build_disjoint_union(node_counts, edge_counts, arrays["edge_index"].T)
    edge_index = np.stack([union.sources, union.targets])
    return from_arrays(arrays | {"edge_index": edge_index, "batch": union.membership})


def _get_fields(data: Any) -> dict[str, Any]:
    """Return the fields of a dict or a `Data`. PyG 2 nests them in `_store`; PyG 1 does not."""
    fields = getattr(data, "state", data)
    if not isinstance(fields, dict):
        raise InputError(f"expected a PyG Data or a dict of tensors, got {type(data).__name__}")
    if "_store" not in fields:
        return fields
    store = _get_fields(fields["_store"])
    return store.get("_mapping", {}) | {"__num_nodes__": store.get("_num_nodes")}


def _extract_arrays(data: Any) -> dict[str, Any]:
    """Return the tensors, numbers and flat lists among the fields of `data` as arrays."""
    arrays: dict[str, Any] = {}
    for field_name, value in _get_fields(data).items():
        key = "num_nodes" if field_name in ("__num_nodes__", "_num_nodes") else str(field_name)
        if hasattr(value, "detach"):
            arrays[key] = _convert_tensor(value.detach().cpu())
        elif isinstance(value, int | float | np.ndarray) or _is_scalar_list(value):
            arrays[key] = np.asarray(value)
    if "x" in arrays and arrays.keys().isdisjoint(_EDGE_KEYS):
        arrays["edge_index"] = np.zeros((2, 0), np.int64)
    return arrays


def _is_scalar_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float | str) for item in value)


def _convert_tensor(tensor: Any) -> Any:
    """Convert a CPU tensor to a numpy array or, if it is sparse, to a CSR matrix."""
    if tensor.is_floating_point() and tensor.element_size() < _FLOAT32_BYTES:
        tensor = tensor.float()
    if str(tensor.layout) != "torch.strided":
        entries = tensor.to_sparse_coo()
        coordinates = tuple(entries._indices().numpy())
        return sparse.csr_array((entries._values().numpy(), coordinates), shape=tuple(tensor.shape))
    # With a stride of 0, a small file can declare any shape.
    check_size_limits(byte_count=_FLOAT64_BYTES * tensor.numel())
    return tensor.numpy()


def _infer_node_count(arrays: dict[str, Any]) -> int:
    for key in _NODE_ARRAY_KEYS:
        if key in arrays:
            return int(arrays[key].shape[0])
    return int(arrays.get("num_nodes", arrays["edge_index"].max(initial=-1) + 1))


FORMAT = FileFormat(title="PyG", patterns=("*.pt", "*.pth"), read_graph=read_pyg)
