"""The models: one file for each node-level model here, and for each graph-level one in `graphs/`.

Importing a model loads no torch, so that menus and `--help` can list the models quickly.

In the formulas, X is the features after input dropout, F the propagation filter, L the depth, and
H(l) the activations of layer l. In the shapes, N is the number of nodes.
"""

from explorer.models.output import LayerGenerator, ModelOutput, run_layers
from explorer.models.registry import (
    find_model,
    get_graph_models,
    get_models,
    get_node_model,
    get_node_model_titles,
    get_node_models,
)
from explorer.models.specs import (
    Architecture,
    GraphArchitecture,
    GraphKernelSpec,
    GraphModelBuilder,
    GraphModelSpec,
    GraphNetworkSpec,
    ModelSpec,
    NodeModelSpec,
    Readout,
    Stage,
)
from explorer.models.torch_types import ForwardContext, ParameterStore, Tensor, TorchBackend

__all__ = [
    "Architecture",
    "ForwardContext",
    "GraphArchitecture",
    "GraphKernelSpec",
    "GraphModelBuilder",
    "GraphModelSpec",
    "GraphNetworkSpec",
    "LayerGenerator",
    "ModelOutput",
    "ModelSpec",
    "NodeModelSpec",
    "ParameterStore",
    "Readout",
    "Stage",
    "Tensor",
    "TorchBackend",
    "find_model",
    "get_graph_models",
    "get_models",
    "get_node_model",
    "get_node_model_titles",
    "get_node_models",
    "run_layers",
]
