"""Reader for numpy's .npz and .npy files. Pickled arrays are skipped and never unpickled."""

import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from scipy import sparse

from explorer.core.activations import LayerActivations
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats import archives
from explorer.formats.activations import pop_activations
from explorer.formats.file_format import FileFormat
from explorer.formats.named_arrays import UNNAMED_ARRAY_KEY, from_arrays, has_edges

_SHAPE_KEY_PATTERN = re.compile(r"(.+[._])?shape")
_COO_COMPONENTS = ("data", "shape", "format", "row", "col", "coords")
_COMPRESSED_COMPONENTS = ("data", "shape", "format", "indices", "indptr")
_NO_EDGES_NOTE = (
    "The file holds layers and no edges. To see them on their graph, open that and use "
    "File > Add layers, or --record."
)


def read_npz(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a graph, layer activations or both from an .npz or .npy file."""
    yield Progress(f"Reading {path.name}")
    entries = read_arrays(path)
    arrays = {key: array for key, array in entries.items() if array is not None}
    pickled_keys = ", ".join(key for key, array in entries.items() if array is None)
    try:
        raw_graph = from_npz_arrays(arrays, default_model_name=path.stem)
    except InputError as error:
        if not pickled_keys:
            raise
        raise InputError(
            f"{error}; skipped pickled entries, which can execute code: {pickled_keys}"
        ) from error
    if pickled_keys:
        raw_graph.notes.append(
            f"Passed over pickled entries, which could run code: {pickled_keys}."
        )
    return raw_graph


def read_activations(path: Path) -> LayerActivations:
    """Read only the layer activations from an .npz or .npy file.

    Raises:
        InputError: If the file has no layers.
    """
    arrays = {key: array for key, array in read_arrays(path).items() if array is not None}
    activations = pop_activations(arrays, default_model_name=path.stem)
    if activations is None:
        raise InputError("found no layers: expected float arrays with a row for each node")
    return activations


def read_arrays(path: Path) -> dict[str, np.ndarray | None]:
    """Return the arrays of an .npz or .npy file by key, with None for each pickled array.

    Raises:
        InputError: If the file is corrupt or exceeds the size limit.
    """
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return {UNNAMED_ARRAY_KEY: _read_npy(file, path.stat().st_size)}
        archives.check_zip_file(path)
        arrays = {}
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                with archive.open(member) as member_file:
                    key = member.filename.removesuffix(".npy")
                    arrays[key] = _read_npy(member_file, member.file_size)
        return arrays
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError(f"{path.name}: cannot read the arrays: {error}") from error


def from_npz_arrays(arrays: dict[str, Any], default_model_name: str) -> RawGraph:
    """Convert the arrays of an .npz file to a raw graph.

    Args:
        arrays: Named arrays of a graph, of layer activations, or of both. The dictionary is
            modified. Activations alone give a graph without edges.
        default_model_name: Name of the activations if `arrays` has no `model_name`.
    """
    _merge_sparse_components(arrays)
    activations = pop_activations(arrays, default_model_name)
    has_only_activations = activations is not None and not has_edges(arrays)
    if has_only_activations:
        arrays["edge_index"] = np.zeros((2, 0), np.int64)
    if activations is not None:
        arrays.setdefault("num_nodes", np.array(len(activations.layers[0])))
    unnamed = arrays.get(UNNAMED_ARRAY_KEY)
    if unnamed is not None and unnamed.ndim == 2 and unnamed.shape[0] != unnamed.shape[1]:
        arrays["edges"] = arrays.pop(UNNAMED_ARRAY_KEY)
    raw_graph = from_arrays(arrays)
    raw_graph.activations = activations
    if has_only_activations:
        raw_graph.notes.append(_NO_EDGES_NOTE)
    return raw_graph


def _read_npy(file: IO[bytes], file_size: int) -> np.ndarray | None:
    """Read one array, or return None if it is pickled.

    The size that the header declares is checked against `file_size` before any allocation.
    """
    if npy_format.read_magic(file) == (1, 0):
        shape, _, dtype = npy_format.read_array_header_1_0(file)
    else:
        shape, _, dtype = npy_format.read_array_header_2_0(file)
    if dtype.hasobject:
        return None
    declared_size = math.prod(shape) * max(dtype.itemsize, 1)
    check_size_limits(byte_count=declared_size)
    if declared_size > file_size:
        raise ValueError(f"an array of shape {shape} is truncated")
    file.seek(0)
    return npy_format.read_array(file, allow_pickle=False)


def _merge_sparse_components(arrays: dict[str, Any]) -> None:
    """Replace each group such as `adj_data`, `adj_indices`, ... with one CSR matrix, `adj`.

    Components without a prefix, which `scipy.sparse.save_npz` writes, also become `adj`.
    """
    prefixes = [key.removesuffix("shape") for key in arrays if _SHAPE_KEY_PATTERN.fullmatch(key)]
    for prefix in prefixes:
        is_coo = f"{prefix}row" in arrays or f"{prefix}coords" in arrays
        component_names = _COO_COMPONENTS if is_coo else _COMPRESSED_COMPONENTS
        components = {name: arrays.pop(prefix + name, None) for name in component_names}
        key = prefix[:-1] or "adj"
        try:
            arrays[key] = _build_sparse_matrix(components, is_coo=is_coo)
        except (ValueError, TypeError) as error:
            raise InputError(f"cannot read the sparse matrix {key!r}: {error}") from error


def _build_sparse_matrix(components: dict[str, Any], *, is_coo: bool) -> sparse.csr_array:
    shape = tuple(map(int, components["shape"]))
    check_size_limits(node_count=max(shape))
    if is_coo:
        coordinates = components["coords"]
        if coordinates is None:
            coordinates = (components["row"], components["col"])
        return sparse.csr_array((components["data"], tuple(coordinates)), shape=shape)
    matrix_class = sparse.csc_array if "csc" in str(components["format"]) else sparse.csr_array
    matrix = matrix_class(
        (components["data"], components["indices"], components["indptr"]), shape=shape
    )
    matrix.check_format(full_check=True)
    return matrix.tocsr()


FORMAT = FileFormat(
    title="numpy", patterns=("*.npz", "*.npy"), read_graph=read_npz, signature=rb"\x93NUMPY"
)
