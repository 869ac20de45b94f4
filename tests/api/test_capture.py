"""Tests of capturing a user's model, and of loading layer activations."""

import numpy as np
import pytest
import torch
from support import pyg_compat  # noqa: F401
from support.graphs import get_edge_id_pairs
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GAT, GCNConv

import explorer
from explorer.core.graph import TRAIN, to_dense

LAYERS = np.random.default_rng(0).standard_normal((12, 34, 3))


class SharedLayerGCN(torch.nn.Module):
    """A GCN with an in-place activation, dropout and a layer that is called twice."""

    def __init__(self):
        super().__init__()
        self.first = GCNConv(34, 8)
        self.shared = GCNConv(8, 8)
        self.head = torch.nn.Linear(8, 4)

    def forward(self, x, edge_index):
        h = self.first(x, edge_index).relu_()
        for _ in range(2):
            h = torch.nn.functional.dropout(self.shared(h, edge_index), 0.5, self.training)
        return self.head(h)


@pytest.fixture(scope="module")
def data():
    return KarateClub()[0]


def test_capture_leaves_model_unchanged(data):
    model = SharedLayerGCN()
    model.head.eval()
    explorer.capture(model, data)
    assert model.training
    assert not model.head.training
    assert not model.first._forward_hooks
    assert all(weight.grad is None for weight in model.parameters())


def test_capture_matches_forward_pass_and_autograd(data):
    model = SharedLayerGCN()
    result = explorer.capture(model, data)
    assert list(result.layers) == ["first", "shared (1)", "shared (2)", "head"]

    first_output = model.eval().first(data.x, data.edge_index)
    hidden = model.shared(model.shared(first_output.relu(), data.edge_index), data.edge_index)
    logits = model.head(hidden)
    train_nodes = result.graph.get_split_nodes(TRAIN)
    loss = torch.nn.functional.cross_entropy(logits[train_nodes], data.y[train_nodes])
    (gradient,) = torch.autograd.grad(loss, first_output)
    assert np.allclose(result.layers["first"], first_output.detach())
    assert np.allclose(result.layers["head"], logits.detach())
    assert result.activations.gradient_norms[0] == pytest.approx(gradient.norm().item())


def test_saved_capture_loads_with_its_graph(data, tmp_path):
    result = explorer.capture(GAT(34, 8, 11, 4, heads=2), data, out=tmp_path / "gat.npz")
    loaded_graph = explorer.load(tmp_path / "gat.npz")
    assert loaded_graph.activations.names == tuple(f"convs.{index}" for index in range(11))
    layer_pairs = zip(loaded_graph.activations.layers, result.activations.layers, strict=True)
    for loaded_layer, expected_layer in layer_pairs:
        np.testing.assert_array_equal(loaded_layer, expected_layer)
    assert get_edge_id_pairs(loaded_graph) == get_edge_id_pairs(result.graph)
    np.testing.assert_array_equal(loaded_graph.split, result.graph.split)
    assert np.allclose(to_dense(loaded_graph.features), to_dense(result.graph.features))
    np.testing.assert_array_equal(loaded_graph.labels.codes, result.graph.labels.codes)
    assert loaded_graph.class_count == 4


def test_export_accepts_capture_as_graph(data, tmp_path):
    result = explorer.capture(GAT(34, 8, 11, 4, heads=2), data)
    summary = explorer.export(result, tmp_path / "f.svg", depth=3).summary
    assert summary.startswith("Layer 3, with weights: GAT (recorded) has Dirichlet energy")


def test_capture_finds_graph_in_model_arguments(data):
    result = explorer.capture(
        SharedLayerGCN(), data.x, edge_index=data.edge_index, layers=[GCNConv]
    )
    assert result.graph.edge_count == 78
    assert len(result.layers) == 3
    assert np.isnan(result.activations.gradient_norms).all()
    assert "shared (2)" in str(result)


def create_mlp():
    return torch.nn.Sequential(torch.nn.Linear(5, 6), torch.nn.ReLU(True), torch.nn.Linear(6, 1))


def test_capture_accepts_torch_model_with_custom_loss(tmp_path):
    result = explorer.capture(create_mlp().requires_grad_(False), torch.ones(9, 5), loss=torch.sum)
    assert list(result.layers) == ["0", "2"]
    assert result.activations.gradient_norms[1] == 3  # the norm of nine ones
    assert "rank" in explorer.export(result, tmp_path / "f.png").summary


@pytest.mark.parametrize(
    ("keywords", "expected_message"),
    [({"layers": ["conv"]}, "no layer 'conv'"), ({"graph": "karate"}, "row for each node")],
)
def test_capture_rejects_unknown_layer_and_mismatched_graph(keywords, expected_message):
    with pytest.raises(explorer.InputError, match=expected_message):
        explorer.capture(create_mlp(), torch.ones(9, 5), **keywords)


def save_positional_arrays(path):
    np.savez(path, *LAYERS)


def save_stacked_array(path):
    np.savez_compressed(path, LAYERS)


def save_numbered_arrays_in_lexical_order(path):
    np.savez(path, **dict(sorted((f"H{index}", layer) for index, layer in enumerate(LAYERS))))


def save_named_arrays_with_labels(path):
    np.savez(path, y=np.arange(34) % 2, **dict(zip("zwvutsrqponm", LAYERS, strict=True)))


@pytest.mark.parametrize(
    "save_layers",
    [
        save_positional_arrays,
        save_stacked_array,
        save_numbered_arrays_in_lexical_order,
        save_named_arrays_with_labels,
    ],
)
def test_load_keeps_layer_order_with_and_without_graph(tmp_path, save_layers):
    path = tmp_path / "layers.npz"
    save_layers(path)
    edgeless_graph = explorer.load(path)
    karate_graph = explorer.load("karate", record=path)
    assert (edgeless_graph.node_count, edgeless_graph.edge_count) == (34, 0)
    assert karate_graph.edge_count == 78
    np.testing.assert_array_equal(edgeless_graph.activations.layers, LAYERS)
    np.testing.assert_array_equal(karate_graph.activations.layers, LAYERS)
    summary = explorer.export(edgeless_graph, tmp_path / "f.svg").summary
    assert "rank" in summary
    assert "energy" not in summary  # the Dirichlet energy needs edges


def test_load_rejects_layers_with_wrong_row_count(tmp_path):
    np.savez(tmp_path / "a.npz", *LAYERS)
    with pytest.raises(explorer.InputError, match="34 rows for 576 nodes"):
        explorer.load("grid", record=tmp_path / "a.npz")
    np.savez(tmp_path / "b.npz", one=LAYERS[0], two=LAYERS[1, :9])
    with pytest.raises(explorer.InputError, match=r"b\.npz: .* two has the shape \(9, 3\)"):
        explorer.load(tmp_path / "b.npz")
