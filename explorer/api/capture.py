"""Record the layer activations of the user's own torch or PyG model."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from explorer.api.keywords import FilePath, GraphLike
from explorer.api.load import load
from explorer.api.text_tables import format_table
from explorer.core.activations import LayerActivations
from explorer.core.graph import Graph
from explorer.core.paths import write_atomically
from explorer.exporters import check_output_path
from explorer.formats.activations import serialize_activations


@dataclass(frozen=True, eq=False, repr=False)
class CaptureResult:
    """The result of `capture`. Every function accepts it as a graph with these activations.

    Attributes:
        activations: The output and the gradient norm of each layer.
        graph: The graph that the model ran on, if it is known.
    """

    activations: LayerActivations
    graph: Graph | None

    @property
    def layers(self) -> dict[str, np.ndarray]:
        """The output of each layer by name, with shape (nodes, channels)."""
        return dict(zip(self.activations.names, self.activations.layers, strict=True))

    def to_arrays(self) -> dict[str, Any]:
        """Return the arrays that `save` writes, by name."""
        return serialize_activations(self.activations, self.graph)

    def save(self, path: FilePath) -> Path:
        """Write the activations and the graph to the .npz file `path`, and return its path."""
        output_path = _check_output_path(path, self.graph)
        with write_atomically(output_path) as staged_path, staged_path.open("wb") as file:
            np.savez(file, **self.to_arrays())
        return output_path

    def __repr__(self) -> str:
        gradient_norms = self.activations.gradient_norms.tolist()
        rows = [
            (name, layer.shape[1], None if np.isnan(norm) else norm)
            for (name, layer), norm in zip(self.layers.items(), gradient_norms, strict=True)
        ]
        return format_table([("layer", "channels", "gradient norm"), *rows])


@dataclass(frozen=True)
class _ArraySource:
    """Named arrays, which `load` reads as it would an .npz file."""

    arrays: dict[str, np.ndarray]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.arrays


def _check_output_path(path: FilePath, graph: Graph | None) -> Path:
    """Return `path` with its home directory expanded, or raise if it cannot be written."""
    output_path = Path(path).expanduser()
    check_output_path(output_path, (".npz",), graph.input_paths if graph else ())
    return output_path


def _is_pyg_data(value: Any) -> bool:
    return hasattr(value, "edge_index") and hasattr(value, "to_dict")


def _find_input_graph(inputs: Sequence[Any]) -> Graph | None:
    """Return the graph in a model's `inputs`, or None if there is none.

    It is a PyG `Data`, or else the first two matrices: the features, and either an `edge_index`
    or an adjacency matrix.
    """
    data = next(filter(_is_pyg_data, inputs), None)
    if data:
        return load(data)
    matrices = [
        value.detach().cpu()
        for value in inputs
        if getattr(value, "ndim", 0) == 2 and hasattr(value, "detach")
    ]
    if len(matrices) < 2:
        return None
    features, edges = matrices[:2]
    node_count = len(features)
    if edges.shape == (node_count, node_count) and edges.is_floating_point():
        edge_index = edges.to_sparse_coo().coalesce().indices()
    elif len(edges) == 2 and not edges.is_floating_point():
        edge_index = edges
    else:
        return None
    arrays = {"x": features.to_dense().float().numpy(), "edge_index": edge_index.numpy()}
    return load(_ArraySource(arrays))


def _unpack_pyg_data(model: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return `(x, edge_index)` if `inputs` is one `Data` and `model` takes those, else `inputs`."""
    if len(inputs) != 1 or not _is_pyg_data(inputs[0]):
        return inputs
    if "edge_index" not in inspect.signature(getattr(model, "forward", model)).parameters:
        return inputs
    return inputs[0].x, inputs[0].edge_index


def capture(
    model: Any,
    /,
    *inputs: Any,
    graph: GraphLike | None = None,
    layers: Sequence[Any] | None = None,
    loss: Callable[[Any], Any] | None = None,
    out: FilePath | None = None,
    **model_kwargs: Any,
) -> CaptureResult:
    """Run a model once, and record the output and the gradient norm of each layer.

    Args:
        model: A `torch.nn.Module`. Its state is left unchanged.
        *inputs: The positional arguments of the model. A single PyG `Data` is passed as
            `x, edge_index` if the model takes those.
        graph: Any source of `load`. Default: the graph in the model's arguments, if any.
        layers: The modules to record, or their names or classes.
        loss: Maps the model's output to a scalar. Default: the cross-entropy on the graph's
            training nodes.
        out: An .npz file to write the result to.
        **model_kwargs: The keyword arguments of the model.

    Returns:
        The recorded layers, which every other function accepts in place of a graph.

    Raises:
        InputError: If a layer does not exist, or no output has one row for each node.

    >>> import torch
    >>> model = torch.nn.Sequential(torch.nn.Linear(5, 6), torch.nn.Linear(6, 2))
    >>> [layer.shape for layer in capture(model, torch.ones(9, 5)).layers.values()]
    [(9, 6), (9, 2)]
    """
    from explorer.training.capture import capture_activations

    if graph is None:
        input_graph = _find_input_graph([*inputs, *model_kwargs.values()])
    else:
        input_graph = load(graph)
    if out is not None:
        _check_output_path(out, input_graph)
    arguments = (_unpack_pyg_data(model, inputs), model_kwargs)
    activations = capture_activations(model, arguments, input_graph, layers, loss)
    result = CaptureResult(activations=activations, graph=input_graph)
    if out is not None:
        result.save(out)
    return result
