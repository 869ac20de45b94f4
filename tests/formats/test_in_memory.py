"""Loading of networkx graphs, scipy matrices and PyG `Data` objects."""

import networkx as nx
import numpy as np
import pytest
import torch
from support import pyg_compat  # noqa: F401
from support.graphs import create_random_network, get_edge_id_pairs
from torch_geometric.data import Data

import explorer
from explorer.core.graph import TEST, TRAIN, VALIDATION


def test_networkx_scipy_and_pyg_objects_give_same_graph():
    nx_graph = create_random_network(0)
    adjacency = nx.to_scipy_sparse_array(nx_graph)
    features = np.array([nx_graph.nodes[node]["x"] for node in nx_graph], np.float32)
    data = Data(
        x=torch.tensor(features),
        edge_index=torch.tensor(np.array(adjacency.nonzero())).long(),
        y=torch.arange(40) % 3,
    )
    from_networkx = explorer.load(nx_graph)
    from_scipy = explorer.load(adjacency)
    from_pyg = explorer.load(data)

    assert (
        get_edge_id_pairs(from_networkx)
        == get_edge_id_pairs(from_scipy)
        == get_edge_id_pairs(from_pyg)
    )
    assert np.allclose(from_networkx.features, from_pyg.features)
    np.testing.assert_array_equal(from_networkx.labels.codes, from_pyg.labels.codes)
    assert not from_scipy.has_features
    assert "No features" in "\n".join(from_scipy.notes)


@pytest.mark.parametrize(
    "convert_mask",
    [
        pytest.param(lambda mask: mask, id="bool"),
        pytest.param(lambda mask: mask.long(), id="integer"),
        pytest.param(lambda mask: mask.nonzero()[:, 0], id="indices"),
    ],
)
def test_pyg_split_is_independent_of_mask_representation(convert_mask):
    expected_split = torch.tensor([TRAIN, VALIDATION, TEST] * 3)
    data = Data(
        x=torch.eye(9),
        edge_index=torch.tensor([[0], [1]]),
        y=torch.arange(9) % 2,
        train_mask=convert_mask(expected_split == TRAIN),
        val_mask=convert_mask(expected_split == VALIDATION),
        test_mask=convert_mask(expected_split == TEST),
    )
    assert explorer.load(data).split.tolist() == expected_split.tolist()
