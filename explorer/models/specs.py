"""The declaration of a model in the registry, and the arguments from which it is built."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job
from explorer.core.settings import Settings
from explorer.models.output import LayerGenerator
from explorer.models.torch_types import Device, ForwardContext, ParameterStore, Tensor, TorchBackend
from explorer.tasks.base import TaskLevel

type NodeForward = Callable[[ForwardContext], LayerGenerator]
# Maps (graph indices, training) to the logits of these graphs, shape (graphs, out_channels).
type GraphForward = Callable[[np.ndarray, bool], Tensor]
type GraphModelBuilder = Callable[[ParameterStore, TorchBackend], GraphForward]


@dataclass(frozen=True)
class Architecture:
    """The sizes and hyperparameters from which a node model is built.

    Attributes:
        in_channels: The number of input features.
        out_channels: The number of logits. It is 0 without labels, and the network then ends
            with its embedding.
        depth: The number of propagation layers.
        hidden_channels: The size of each hidden layer.
        alpha: The weight of the initial residual.
        lam: GCNII's λ, which sets the strength of the identity mapping.
        heads: The number of attention heads.
        identity_mapping: Whether GCNII mixes each weight matrix with the identity.
        model_settings: The values of the settings group that only this model has.
        graph: For a model that reads more than the features and the filter.
        shared_weights: Whether all hidden layers use one weight matrix.
    """

    in_channels: int
    out_channels: int
    depth: int
    hidden_channels: int
    alpha: float = 0.1
    lam: float = 0.5
    heads: int = 8
    identity_mapping: bool = True
    model_settings: Any = None
    graph: Any = None
    shared_weights: bool = False

    def count_weight_matrices(self, layer_count: int) -> int:
        """Return the number of weight matrices for `layer_count` layers of equal size."""
        return min(layer_count, 1) if self.shared_weights else layer_count

    @property
    def layer_sizes(self) -> list[int]:
        """The sizes before and after each layer, from the features to the logits."""
        return [self.in_channels, *[self.hidden_channels] * (self.depth - 1), self.out_channels]


@dataclass(frozen=True, eq=False)
class GraphArchitecture:
    """The data and sizes from which a graph-level network is built.

    Attributes:
        graph: The collection.
        out_channels: The number of logits for each graph.
        hidden_channels: The size of each hidden layer.
        settings: All settings, from which a model reads the groups that it uses.
        device: The device of the inputs and weights.
    """

    graph: Graph
    out_channels: int
    hidden_channels: int
    settings: Settings
    device: Device


@dataclass(frozen=True)
class Readout:
    """Describes an array that a model exposes for display.

    Attributes:
        title: The array's key among the readouts of a forward pass.
        names: If given, the array has shape (layers, len(names)) and each row sums to 1.
            Otherwise it has one value for each node.
    """

    title: str
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stage:
    """A phase of training with its own early stopping. A value of 0 selects the run's setting.

    Attributes:
        lr: The learning rate.
        patience: The number of epochs without a lower validation loss that ends the stage.
        max_epochs: The maximum number of epochs in the stage.
    """

    lr: float = 0
    patience: int = 0
    max_epochs: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelSpec:
    """What every entry of the registry declares.

    Attributes:
        level: The level of the tasks that the model solves.
        name: The identifier in flags, files and results.
        title: The display name.
        order: The sort key in menus.
        used_settings: The settings that affect the model, beyond those that all models of its
            level share.
        defaults: The model's values for settings that are on auto.
        aliases: Other names that select the model.
    """

    level: ClassVar[TaskLevel]

    name: str
    title: str
    order: int
    used_settings: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()


def _get_single_stage(architecture: Architecture) -> tuple[Stage, ...]:
    return (Stage(),)


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeModelSpec(ModelSpec):
    """A network that computes logits for each node, with the operations of a `ForwardContext`.

    Attributes:
        build: Creates the weights and returns the callable model. Usually the model's class.
        aggregation_scope: The nodes from which a node aggregates.
        weightless_model: The name of the model that propagates as this one does, but without
            weights between the steps.
        preset_model: The name of the model whose presets apply, if not this one's.
        min_depth: Below this depth the model is replaced by a linear model.
        hops_per_layer: How many times a layer applies the filter.
        readout: The array that the model exposes for display.
        model_settings: The defaults of a settings group that only this model has.
        supports_sampling: Whether it can train on sampled subgraphs.
        activation_factor: The memory of a layer's activations, in multiples of a GCN's.
        requires_labels: Whether training needs targets.
        reads_attributes: Whether it reads node attributes other than the features.
        get_stages: Returns the phases of training.
    """

    level = TaskLevel.NODE

    build: Callable[[Architecture, ParameterStore], NodeForward]
    aggregation_scope: Literal["self_and_neighbors", "neighbors", "self"] = "self_and_neighbors"
    weightless_model: str = "sgc"
    preset_model: str = ""
    min_depth: int = 0
    hops_per_layer: int = 1
    readout: Readout | None = None
    model_settings: Any = None
    supports_sampling: bool = True
    activation_factor: int = 1
    requires_labels: bool = True
    reads_attributes: bool = False
    get_stages: Callable[[Architecture], tuple[Stage, ...]] = _get_single_stage


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphModelSpec(ModelSpec):
    """A model that makes one prediction for each graph of a collection.

    Attributes:
        short_title: An abbreviation for axis ticks, if `title` is too long.
        is_message_passing: Whether the WL ceiling at its depth bounds its score.
        filter_weight: The key of the weight matrix whose columns are convolution filters over
            receptive fields, if it has one.
    """

    level = TaskLevel.GRAPH

    short_title: str = ""
    is_message_passing: bool = False
    filter_weight: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphNetworkSpec(GraphModelSpec):
    """A graph-level network, trained on mini-batches of graphs.

    Attributes:
        prepare: Computes the inputs that all folds share, and returns the function that builds
            the network of one fold.
        optimizer: The optimization algorithm.
    """

    prepare: Callable[[GraphArchitecture], Job[GraphModelBuilder]]
    optimizer: Literal["adam", "rmsprop"] = "adam"


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphKernelSpec(GraphModelSpec):
    """A graph kernel, fitted with a support vector machine.

    Attributes:
        compute_kernels: Returns the candidate kernel matrices by description, each of shape
            (graphs, graphs). The validation score selects one.
    """

    compute_kernels: Callable[[Graph], Job[dict[str, np.ndarray]]]
