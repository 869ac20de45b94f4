"""Recursive conversion between in-memory values and JSON nodes that refer to array files."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.settings import Settings
from explorer.models import NodeModelSpec, get_node_model
from explorer.project.schema.codec import Codec
from explorer.project.schema.experiments import EXPERIMENT_CODECS
from explorer.project.schema.graphs import GRAPH_CODECS
from explorer.project.schema.projects import PROJECT_CODEC
from explorer.project.schema.runs import RUN_CODECS
from explorer.project.schema.settings import encode_settings
from explorer.project.schema.sources import SOURCE_CODECS

ARRAY_DIRECTORY = "arrays/"
CODECS: tuple[Codec[Any], ...] = (
    PROJECT_CODEC,
    *GRAPH_CODECS,
    *SOURCE_CODECS,
    *RUN_CODECS,
    *EXPERIMENT_CODECS,
)
_CODECS_BY_TYPE_NAME = {codec.type_name: codec for codec in CODECS}
_CODECS_BY_PYTHON_TYPE = {codec.python_type: codec for codec in CODECS}


class EncodedContent(NamedTuple):
    """An encoded value.

    Attributes:
        root: The JSON node of the value.
        arrays: The arrays that `root` refers to, by file name. The suffix is `.json` for an array
            of strings and `.npy` for any other.
    """

    root: Any
    arrays: dict[str, np.ndarray]


def encode_content(value: Any) -> EncodedContent:
    """Encode `value` as JSON and arrays. An array that occurs several times is stored once.

    >>> encode_content((1, float("inf"), np.zeros(3))).root
    [1, {'type': 'float', 'text': 'inf'}, {'type': 'array', 'file': 'arrays/0.npy'}]
    """
    encoder = _Encoder()
    root = encoder.encode_value(value)
    return EncodedContent(root=root, arrays=encoder.arrays)


class _Encoder:
    """Encodes values and collects their arrays."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        # `arrays` keeps each array alive, so its id cannot be reused.
        self._file_names_by_id: dict[int, str] = {}

    def encode_value(self, value: Any) -> Any:
        match value:
            case np.generic():
                return self.encode_value(value.item())
            case float() if not math.isfinite(value):
                return {"type": "float", "text": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray():
                return {"type": "array", "file": self._add_array(value)}
            case tuple() | list():
                return [self.encode_value(item) for item in value]
            case Mapping():
                return {"type": "map", "items": self.encode_value(list(value.items()))}
            case NodeModelSpec():
                return {"type": "model", "name": value.name}
            case Settings():
                return {"type": "settings", "values": encode_settings(value)}
            case sparse.sparray() | sparse.spmatrix():
                matrix = value.tocsr()
                csr_arrays = self.encode_value((matrix.data, matrix.indices, matrix.indptr))
                return {"type": "csr", "shape": matrix.shape, "parts": csr_arrays}
            case _:
                return self._encode_object(value)

    def _encode_object(self, value: Any) -> dict[str, Any]:
        codec = _CODECS_BY_PYTHON_TYPE[type(value)]
        node = {"type": codec.type_name}
        for key, field_value in codec.encode(value).items():
            node[key] = self.encode_value(field_value)
        return node

    def _add_array(self, array: np.ndarray) -> str:
        """Add `array` unless it is already present, and return its file name."""
        if id(array) not in self._file_names_by_id:
            suffix = ".json" if isinstance(array.dtype, np.dtypes.StringDType) else ".npy"
            file_name = f"{ARRAY_DIRECTORY}{len(self.arrays)}{suffix}"
            self._file_names_by_id[id(array)] = file_name
            self.arrays[file_name] = array
        return self._file_names_by_id[id(array)]


def decode_content(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Decode a JSON node of the current format version. Lists become tuples.

    Args:
        node: The parsed JSON.
        arrays: The arrays that `node` refers to, by file name.

    Raises:
        KeyError: If a type name or an array file is unknown, or a required key is missing.
        ValueError: If an object has an unknown key or an invalid value.
    """
    if isinstance(node, list):
        return tuple(decode_content(item, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    match node["type"]:
        case "float":
            return float(node["text"])
        case "array":
            return arrays[node["file"]]
        case "map":
            return dict(decode_content(node["items"], arrays))
        case "model":
            return get_node_model(node["name"])
        case "settings":
            # Only the enclosing object's codec knows the defaults to pass to `decode_settings`.
            return node["values"]
        case "csr":
            csr_arrays = decode_content(node["parts"], arrays)
            matrix = sparse.csr_array(csr_arrays, shape=tuple(node["shape"]))
            matrix.check_format(full_check=True)
            return matrix
        case _:
            return _decode_object(node, arrays)


def _decode_object(node: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Any:
    codec = _CODECS_BY_TYPE_NAME[node["type"]]
    stored = {key: decode_content(child, arrays) for key, child in node.items() if key != "type"}
    value = codec.decode(stored)
    if stored:
        raise ValueError(f"type={codec.type_name!r} has unknown keys: {', '.join(stored)}")
    return value
