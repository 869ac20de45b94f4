"""Layer activations as named arrays: the output of `capture`, or arrays with one row per node."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.activations import LayerActivations
from explorer.core.errors import InputError
from explorer.core.graph import TEST, TRAIN, VALIDATION, Graph
from explorer.formats.named_arrays import LABEL_KEYS, has_edges

_LAYER_KEY_PATTERN = re.compile(r"(?:layer|hidden|conv|h)[ _-]?\d+|layers", re.IGNORECASE)
_MASK_KEYS = {TRAIN: "train_mask", VALIDATION: "val_mask", TEST: "test_mask"}


def pop_activations(arrays: dict[str, Any], default_model_name: str) -> LayerActivations | None:
    """Remove the layer activations and their metadata from `arrays`, and return them.

    If `arrays` also has edges, a layer needs a key such as `layer_0`. Otherwise any key that is
    not a label key is accepted.

    Args:
        arrays: Named arrays. A layer is a float array of shape (node_count, hidden_size), and a
            stack of layers has shape (layer_count, node_count, hidden_size).
        default_model_name: Name to use if `arrays` has no `model_name`.

    Returns:
        The activations, or None if there are no layers.

    Raises:
        InputError: If a layer is empty, or the layers differ in row count.
    """
    layers: dict[str, np.ndarray] = {}
    for key in _sort_layer_keys(_find_layer_keys(arrays)):
        array = arrays.pop(key)
        if array.ndim == 2:
            layers[key] = array
        else:
            layers |= {f"{key}[{index}]": layer for index, layer in enumerate(array)}
    if not layers:
        return None
    _check_layer_shapes(layers)

    stored_names = np.ravel(arrays.pop("layer_names", ()))
    layer_names = stored_names if len(stored_names) == len(layers) else list(layers)
    gradient_norms = np.ravel(arrays.pop("gradient_norms", ()))
    if len(gradient_norms) != len(layers) or gradient_norms.dtype.kind != "f":
        gradient_norms = np.full(len(layers), np.nan)
    return LayerActivations(
        title=str(arrays.pop("model_name", default_model_name)),
        names=tuple(map(str, layer_names)),
        layers=tuple(layers.values()),
        gradient_norms=gradient_norms.astype(np.float64),
    )


def serialize_activations(activations: LayerActivations, graph: Graph | None) -> dict[str, Any]:
    """Return `activations` as the named arrays of an .npz file.

    Args:
        activations: Layer activations to serialize.
        graph: Graph to include under PyG's keys, which makes the file self-contained, or None.
    """
    arrays: dict[str, Any] = {
        f"layer_{index}": layer for index, layer in enumerate(activations.layers)
    }
    arrays["layer_names"] = np.array(activations.names)
    arrays["gradient_norms"] = activations.gradient_norms
    arrays["model_name"] = np.array(activations.title)
    if graph is not None:
        arrays |= _serialize_graph(graph)
    return arrays


def _serialize_graph(graph: Graph) -> dict[str, Any]:
    adjacency = graph.adjacency.tocoo()
    arrays = {
        "edge_index": np.stack(adjacency.coords),
        "edge_weight": adjacency.data,
        "node_ids": np.array(graph.ids.tolist()),
    }
    if graph.has_features and sparse.issparse(graph.features):
        for component in ("data", "indices", "indptr", "shape"):
            arrays[f"x_{component}"] = getattr(graph.features, component)
    elif graph.has_features:
        arrays["x"] = graph.features
    if graph.class_count:
        arrays["y"] = graph.labels.codes
        arrays["class_names"] = np.array(graph.labels.names)
        for subset, key in _MASK_KEYS.items():
            arrays[key] = graph.split == subset
    return arrays


def _find_layer_keys(arrays: dict[str, Any]) -> list[str]:
    keys = [
        key
        for key, array in arrays.items()
        if isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.ndim in (2, 3)
    ]
    if has_edges(arrays):
        return [key for key in keys if _LAYER_KEY_PATTERN.fullmatch(key)]
    keys = [key for key in keys if key.lower() not in LABEL_KEYS]
    # A single matrix under an arbitrary key is more likely an edge list or a feature matrix.
    if len(keys) == 1 and arrays[keys[0]].ndim == 2 and not _LAYER_KEY_PATTERN.fullmatch(keys[0]):
        return []
    return keys


def _sort_layer_keys(keys: list[str]) -> list[str]:
    """Sort `keys` numerically if they differ only in their digits, else keep their order.

    >>> _sort_layer_keys(["layer_10", "layer_2"]), _sort_layer_keys(["input", "hidden"])
    (['layer_2', 'layer_10'], ['input', 'hidden'])
    """
    if len({re.sub(r"\d+", "", key) for key in keys}) > 1:
        return keys
    return sorted(keys, key=lambda key: [int(digits) for digits in re.findall(r"\d+", key)])


def _check_layer_shapes(layers: dict[str, np.ndarray]) -> None:
    first_key = next(iter(layers))
    row_count = len(layers[first_key])
    for key, layer in layers.items():
        if len(layer) != row_count or not layer.size:
            raise InputError(
                f"a layer needs a row for each node, but {first_key} has {row_count:,} rows and "
                f"{key} has the shape {layer.shape}"
            )
