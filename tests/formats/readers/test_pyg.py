"""Tests of the reader for PyG's .pt files."""

import os

import networkx as nx
import numpy as np
import pytest
import torch
from support import pyg_compat  # noqa: F401
from torch_geometric.data import Data, HeteroData, InMemoryDataset

import explorer
from explorer.core.graph import TRAIN


def build_random_data(seed, node_count=12, **fields):
    network = nx.gnm_random_graph(node_count, node_count, seed=seed).to_directed()
    features = torch.randn(node_count, 3, generator=torch.Generator().manual_seed(seed))
    return Data(x=features, edge_index=torch.tensor(list(network.edges)).T, **fields)


def save_processed(data_list, path):
    InMemoryDataset.save(data_list, str(path))


def save_collated(data_list, path):
    torch.save(InMemoryDataset.collate(data_list), path)


GRAPH_WRITERS = {
    "data": torch.save,
    "dictionary": lambda data, path: torch.save(data.to_dict(), path),
    "processed": lambda data, path: save_processed([data], path),
    "collated": lambda data, path: save_collated([data], path),
}
COLLECTION_WRITERS = {"list": torch.save, "processed": save_processed, "collated": save_collated}


@pytest.mark.parametrize("layout", GRAPH_WRITERS)
def test_read_pyg_preserves_fields_of_single_graph(tmp_path, layout):
    train_masks = torch.arange(12)[:, None] % torch.tensor([2, 3]) == 0
    data = build_random_data(
        seed=0,
        y=torch.arange(12) % 3,
        pos=torch.rand(12, 2),
        train_mask=train_masks,
        val_mask=~train_masks,
    )
    GRAPH_WRITERS[layout](data, tmp_path / "g.pt")

    graph = explorer.load(tmp_path / "g.pt", scale="none", split=1)

    edges = np.transpose(graph.adjacency.nonzero()).tolist()
    assert sorted(edges) == sorted(data.edge_index.T.tolist())
    np.testing.assert_array_equal(graph.features, data.x.numpy())
    np.testing.assert_array_equal(graph.positions, data.pos.numpy())
    assert graph.labels.codes.tolist() == data.y.tolist()
    assert (graph.split == TRAIN).tolist() == train_masks[:, 1].tolist()


@pytest.mark.parametrize("layout", COLLECTION_WRITERS)
def test_read_pyg_preserves_fields_of_collection(tmp_path, layout):
    data_list = [
        build_random_data(seed, node_count=5 + seed, y=torch.tensor([seed % 2]))
        for seed in range(4)
    ]
    COLLECTION_WRITERS[layout](data_list, tmp_path / "g.pt")

    graph = explorer.load(tmp_path / "g.pt", scale="none")

    assert graph.collection.labels.codes.tolist() == [0, 1, 0, 1]
    edge_counts = np.bincount(graph.membership[graph.edges[:, 1]])
    assert edge_counts.tolist() == [5, 6, 7, 8]
    np.testing.assert_array_equal(graph.features, torch.cat([data.x for data in data_list]).numpy())


@pytest.mark.skipif(torch.__version__ < "2.16", reason="torch < 2.16 loads this format safely")
def test_read_pyg_rejects_legacy_torch_format(tmp_path):
    torch.save(build_random_data(seed=0), tmp_path / "g.pt", _use_new_zipfile_serialization=False)
    with pytest.raises(explorer.InputError, match=r"legacy format .* save it again"):
        explorer.load(tmp_path / "g.pt")


def test_read_pyg_rejects_heterogeneous_graph(tmp_path):
    torch.save(HeteroData(), tmp_path / "g.pt")
    with pytest.raises(explorer.InputError, match=r"disallowed global \S+\.HeteroData"):
        explorer.load(tmp_path / "g.pt")


def test_read_pyg_does_not_execute_pickled_code(tmp_path):
    marker_directory = tmp_path / "executed"

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(marker_directory),)

    torch.save({"edge_index": torch.tensor([[0], [1]]), "x": Payload()}, tmp_path / "g.pt")
    with pytest.raises(explorer.InputError, match=r"disallowed global \w+\.mkdir"):
        explorer.load(tmp_path / "g.pt")
    assert not marker_directory.exists()
