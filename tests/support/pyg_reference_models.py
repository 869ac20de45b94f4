"""Reference implementations of the models, built from PyG's layers."""

import itertools

from support import pyg_compat  # noqa: F401
from torch.nn import Identity, Linear, Module, ModuleList
from torch.nn.functional import dropout, elu
from torch_geometric import nn as pyg

REFERENCE_MODEL_NAMES = (
    "mlp",
    "gcn",
    "sgc",
    "appnp",
    "gat",
    "sage",
    "resgcn",
    "jknet",
    "gcnii",
    "gcnii-star",
)
_RESIDUAL_MODEL_NAMES = ("resgcn", "gcnii", "gcnii-star")


def _create_layers(name, architecture, attention_dropout, normalize):
    depth = architecture.depth
    channels = architecture.hidden_channels
    size_pairs = list(itertools.pairwise(architecture.layer_sizes))
    if name == "mlp":
        return [Linear(in_size, out_size) for in_size, out_size in size_pairs]
    if name == "gcn":
        return [
            pyg.GCNConv(in_size, out_size, normalize=normalize) for in_size, out_size in size_pairs
        ]
    if name == "sgc":
        return [pyg.SGConv(architecture.in_channels, architecture.out_channels, depth, cached=True)]
    if name == "appnp":
        return [pyg.APPNP(depth, architecture.alpha, normalize=normalize)]
    if name == "gat":
        head_counts = [architecture.heads] * (depth - 1) + [1]
        return [
            pyg.GATConv(
                in_size, out_size // heads, heads, dropout=attention_dropout, add_self_loops=False
            )
            for (in_size, out_size), heads in zip(size_pairs, head_counts, strict=True)
        ]
    if name == "sage":
        return [pyg.SAGEConv(in_size, out_size) for in_size, out_size in size_pairs]
    if name == "resgcn":
        return [pyg.GCNConv(channels, channels, normalize=normalize) for _ in range(depth)]
    if name == "jknet":
        return [pyg.GCNConv(in_size, channels, normalize=normalize) for in_size, _ in size_pairs]
    assert name in ("gcnii", "gcnii-star"), name
    return [
        pyg.GCN2Conv(
            channels,
            architecture.alpha,
            theta=architecture.lam if architecture.identity_mapping else None,
            layer=layer_number if architecture.identity_mapping else None,
            shared_weights=name == "gcnii",
            normalize=normalize,
        )
        for layer_number in range(1, depth + 1)
    ]


class ReferenceModel(Module):
    """A model as a user of PyG would write it.

    Args:
        name: One of `REFERENCE_MODEL_NAMES`.
        architecture: The layer sizes and hyperparameters.
        hidden_dropout: The dropout probability of activations and attention coefficients.
        input_dropout: The dropout probability of the features.
        pairnorm: Whether PairNorm precedes each hidden activation.
        normalize: Whether the layers normalize the adjacency matrix, instead of the caller.
    """

    def __init__(
        self,
        name,
        architecture,
        *,
        hidden_dropout=0.0,
        input_dropout=0.0,
        pairnorm=False,
        normalize=False,
    ):
        super().__init__()
        self.name = name
        self.hidden_dropout = hidden_dropout
        self.input_dropout = input_dropout
        self.norm = pyg.PairNorm() if pairnorm else Identity()
        channels = architecture.hidden_channels
        if name in ("appnp", *_RESIDUAL_MODEL_NAMES):
            self.first = Linear(architecture.in_channels, channels)
            self.last = Linear(channels, architecture.out_channels)
        elif name == "jknet":
            self.last = Linear(architecture.depth * channels, architecture.out_channels)
        self.layers = ModuleList(_create_layers(name, architecture, hidden_dropout, normalize))

    def forward(self, x, *edge_inputs):
        """Return the logits. `edge_inputs` is a sparse matrix, or edge indices and any weights."""
        x = dropout(x, self.input_dropout, self.training)
        if self.name == "appnp":
            predictions = self.last(self._apply_dropout(self.first(x).relu()))
            return self.layers[0](predictions, *edge_inputs)
        if self.name in _RESIDUAL_MODEL_NAMES:
            return self._apply_residual_layers(x, edge_inputs)
        return self._apply_sequential_layers(x, edge_inputs)

    def _apply_dropout(self, h):
        return dropout(h, self.hidden_dropout, self.training)

    def _apply_residual_layers(self, x, edge_inputs):
        h = initial_h = self.first(x).relu()
        for layer in self.layers:
            if self.name == "resgcn":
                h = h + self.norm(layer(self._apply_dropout(h), *edge_inputs)).relu()
            else:
                h = self.norm(layer(self._apply_dropout(h), initial_h, *edge_inputs)).relu()
        return self.last(self._apply_dropout(h))

    def _apply_sequential_layers(self, h, edge_inputs):
        activations = []
        for layer in self.layers:
            h = layer(h) if self.name == "mlp" else layer(h, *edge_inputs)
            if self.name == "jknet" or layer is not self.layers[-1]:
                h = self.norm(h)
                h = self._apply_dropout(elu(h) if self.name == "gat" else h.relu())
                activations.append(h)
        if self.name == "jknet":
            return self.last(pyg.JumpingKnowledge("cat")(activations))
        return h
