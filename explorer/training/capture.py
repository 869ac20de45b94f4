"""Capture of the activations and gradient norms of any `torch.nn.Module`, by forward hooks."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from explorer.core.activations import LayerActivations
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.tasks import create_task
from explorer.tasks.base import TaskLevel


class _LayerOutput(NamedTuple):
    """The output of one call of a layer."""

    name: str
    tensor: Tensor

    @property
    def row_count(self) -> int:
        """The length of the first axis, ignoring a leading batch axis of size 1."""
        return len(self.tensor.squeeze(0) if self.tensor.ndim > 2 else self.tensor)


def _is_message_passing(module: nn.Module) -> bool:
    return hasattr(module, "propagate")


def _iter_layers(module: nn.Module) -> Iterator[nn.Module]:
    """Yield the message-passing submodules, and the other blocks that have a weight matrix."""
    children = [] if _is_message_passing(module) else list(module.children())
    if not children and (_is_message_passing(module) or list(module.parameters())):
        yield module
    for child in children:
        is_container = isinstance(child, nn.ModuleList | nn.ModuleDict | nn.Sequential)
        if _is_message_passing(child):
            yield child
        elif is_container or len(children) == 1 or any(map(_is_message_passing, child.modules())):
            yield from _iter_layers(child)
        elif any(parameter.ndim > 1 for parameter in child.parameters()):
            yield child


def _select_layers(model: nn.Module, selectors: Sequence[Any] | None) -> dict[nn.Module, str]:
    """Return the modules to capture, with their names. A selector is a module, name or class."""
    names = {module: name or type(model).__name__ for name, module in model.named_modules()}
    if selectors is None:
        return {module: names[module] for module in _iter_layers(model)}
    selected_layers = {}
    for selector in selectors:
        matches = {
            module: name
            for module, name in names.items()
            if selector in (module, name, type(module))
        }
        if not matches:
            raise InputError(f"the model has no layer {selector!r}")
        selected_layers.update(matches)
    return selected_layers


def _record_output(
    outputs: list[_LayerOutput], name: str, module: nn.Module, inputs: Any, output: Any
) -> Any:
    """Append a layer's output to `outputs`, as a forward hook, if it is a floating-point matrix."""
    tensor = output[0] if type(output) is tuple and output else output
    if not (isinstance(tensor, Tensor) and tensor.is_floating_point() and tensor.ndim > 1):
        return None
    if not tensor.requires_grad:
        tensor.requires_grad_()
    outputs.append(_LayerOutput(name, tensor))
    # The model continues with a copy, which an in-place activation may overwrite.
    if tensor is output:
        return tensor.clone()
    return (tensor.clone(), *output[1:])


@contextmanager
def _install_hooks(
    model: nn.Module, layer_names: Mapping[nn.Module, str]
) -> Iterator[list[_LayerOutput]]:
    """Collect the layers' outputs. On exit, remove the hooks and restore each module's mode."""
    outputs: list[_LayerOutput] = []
    training_modes = {module: module.training for module in model.modules()}
    hooks = [
        module.register_forward_hook(partial(_record_output, outputs, name))
        for module, name in layer_names.items()
    ]
    try:
        yield outputs
    finally:
        for hook in hooks:
            hook.remove()
        for module, training in training_modes.items():
            module.training = training


def _compute_training_loss(graph: Graph | None, output: Any) -> Tensor | None:
    """Compute the task's loss on the training nodes, or return None if `output` is no logits."""
    if graph is None:
        return None
    task = create_task(graph, TaskLevel.NODE)
    if getattr(output, "shape", ()) != (graph.node_count, task.output_size):
        return None
    nodes = task.split.train
    return task.compute_loss(output[nodes], task.get_target_tensor(output.device, nodes))


def _compute_gradient_norms(loss: Tensor | None, tensors: list[Tensor]) -> np.ndarray:
    """Compute the norm of the gradient of `loss` at each tensor, or NaN where there is none."""
    norms = np.full(len(tensors), np.nan)
    if loss is None or not loss.requires_grad:
        return norms
    for index, gradient in enumerate(torch.autograd.grad(loss, tensors, allow_unused=True)):
        if gradient is not None:
            norms[index] = gradient.cpu().double().norm().item()
    return norms


def _number_duplicate_names(names: list[str]) -> tuple[str, ...]:
    """Append the call number to the name of each layer that ran more than once.

    >>> _number_duplicate_names(["conv", "conv", "head"])
    ('conv (1)', 'conv (2)', 'head')
    """
    total_counts = Counter(names)
    call_counts = Counter[str]()
    unique_names = []
    for name in names:
        call_counts[name] += 1
        unique_names.append(f"{name} ({call_counts[name]})" if total_counts[name] > 1 else name)
    return tuple(unique_names)


def capture_activations(
    model: Any,
    inputs: tuple[Sequence[Any], Mapping[str, Any]],
    graph: Graph | None,
    layers: Sequence[Any] | None,
    loss: Callable[[Any], Tensor] | None,
) -> LayerActivations:
    """Run `model` once in evaluation mode, and record the outputs that have a row for each node.

    The model's training mode and its parameters' gradients do not change.

    Args:
        model: A `torch.nn.Module`.
        inputs: The positional and keyword arguments of its `forward`.
        graph: The input graph. If None, the first layer's output determines the node count.
        layers: Modules, their names or their classes. If None, the layers are detected.
        loss: Maps the model's output to a scalar. If None, the task's training loss is used.

    Raises:
        InputError: If `model` is not a module, an item of `layers` matches no submodule, or no
            output has a row for each node.
    """
    if not isinstance(model, nn.Module):
        raise InputError(f"the model must be a torch.nn.Module, not a {type(model).__name__}")
    args, kwargs = inputs
    with _install_hooks(model, _select_layers(model, layers)) as outputs, torch.enable_grad():
        model_output = model.eval()(*args, **kwargs)
        loss_value = loss(model_output) if loss else _compute_training_loss(graph, model_output)

    node_count = 0
    if graph:
        node_count = graph.node_count
    elif outputs:
        node_count = outputs[0].row_count
    node_outputs = [output for output in outputs if output.row_count == node_count]
    if not node_outputs:
        raise InputError("no layer's output has a row for each node; select layers with layers=")
    tensors = [output.tensor for output in node_outputs]
    return LayerActivations(
        title=type(model).__name__,
        names=_number_duplicate_names([output.name for output in node_outputs]),
        gradient_norms=_compute_gradient_norms(loss_value, tensors),
        layers=tuple(
            tensor.detach().cpu().float().reshape(node_count, -1).numpy().copy()
            for tensor in tensors
        ),
    )
