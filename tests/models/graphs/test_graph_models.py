"""The graph-level models agree with reference implementations in torch, PyG and networkx."""

import math
from collections import Counter
from functools import partial

import networkx as nx
import numpy as np
import pytest
import torch
from scipy import sparse
from support import pyg_compat  # noqa: F401
from support.graphs import write_rings_and_trees
from torch_geometric.nn import GINConv, global_add_pool

import explorer
from explorer.api.cross_validation import resolve_classifier_settings
from explorer.backends.numba_backend import NumbaBackend
from explorer.backends.parameters import ParameterStore
from explorer.backends.torch_backend import Regularizers
from explorer.core.graph import to_dense
from explorer.core.jobs import run_to_completion
from explorer.models import GraphArchitecture, get_graph_models
from explorer.models.graphs.wl_kernel import compute_wl_kernels

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return explorer.load(write_rings_and_trees(tmp_path_factory.mktemp("shapes")))


def build_network(graph, model_name, **settings):
    """Return a network and its parameters by key, perturbed so that no bias is zero."""
    architecture = GraphArchitecture(
        graph=graph,
        out_channels=2,
        hidden_channels=8,
        settings=resolve_classifier_settings(model_name, settings),
        device=CPU,
    )
    build = run_to_completion(get_graph_models()[model_name].prepare(architecture))
    parameter_store = ParameterStore(0, CPU)
    empty_matrix = sparse.csr_array((1, 1))
    network = build(
        parameter_store, NumbaBackend(empty_matrix, empty_matrix, Regularizers(), 0, CPU)
    )
    with torch.no_grad():
        for parameter in parameter_store.parameters.values():
            generator = torch.Generator().manual_seed(0)
            parameter += 0.1 * torch.randn(parameter.shape, generator=generator)
    return network, parameter_store.parameters


def test_patchy_san_matches_conv1d_on_receptive_field_tensors(shapes):
    field_size = 4
    settings = {"size": field_size, "width": 12}
    network, parameters = build_network(shapes, "patchy-san-edges", **settings)
    fields = explorer.fields(shapes, **settings)
    graph_indices = np.array([5, 0, 9])

    def apply_branch(branch_index, field_tensor, kernel_size):
        x = torch.tensor(field_tensor[graph_indices]).flatten(1, -2).mT
        weight = parameters[f"filters {branch_index}"].view(kernel_size, -1, 16).permute(2, 1, 0)
        bias = parameters[f"filters {branch_index} bias"]
        x = torch.conv1d(x, weight, bias, stride=kernel_size).relu()
        weight = parameters[f"second {branch_index}"].T.view(8, 16, 10)
        bias = parameters[f"second {branch_index} bias"]
        return torch.conv1d(x, weight, bias).relu().mT.flatten(1)

    node_output = apply_branch(0, fields.nodes, kernel_size=field_size)
    edge_output = apply_branch(1, fields.edges, kernel_size=field_size**2)
    x = torch.cat([node_output, edge_output], dim=1)
    x = (x @ parameters["dense"] + parameters["dense bias"]).relu()
    expected = x @ parameters["last"] + parameters["last bias"]
    torch.testing.assert_close(network(graph_indices, training=False), expected)


def test_gin_matches_pyg(shapes):
    depth = 2
    network, parameters = build_network(shapes, "gin", depth=depth)
    edge_index = torch.tensor(np.stack(shapes.adjacency.nonzero())).long()

    def apply_mlp(layer_index, x):
        for block_index in (2 * layer_index, 2 * layer_index + 1):
            x = x @ parameters[f"weight {block_index}"]
            x = (x - x.mean(0)) / (x.var(0, unbiased=False) + 1e-5).sqrt()
            x = x * (1 + parameters[f"scale {block_index}"]) + parameters[f"shift {block_index}"]
            x = x.relu()
        return x

    layer_outputs = [torch.tensor(to_dense(shapes.features))]
    for layer_index in range(depth):
        conv = GINConv(partial(apply_mlp, layer_index))
        layer_outputs.append(conv(layer_outputs[-1], edge_index))
    pooled = global_add_pool(torch.cat(layer_outputs, dim=1), torch.tensor(shapes.membership))
    expected = pooled @ parameters["last"] + parameters["last bias"]
    actual = network(np.arange(shapes.graph_count), training=True)
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-3)


def count_wl_subtrees(collection, graph_index, round_count):
    """Count the (round, hash) pairs of one graph's nodes with networkx."""
    graph = collection.extract_subgraph(collection.get_graph_nodes(graph_index))
    network = nx.Graph(graph.adjacency)
    nx.set_node_attributes(network, dict(enumerate(map(str, graph.labels.codes))), "label")
    hashes_by_node = nx.weisfeiler_lehman_subgraph_hashes(
        network, node_attr="label", iterations=round_count, include_initial_labels=True
    )
    return Counter(pair for hashes in hashes_by_node.values() for pair in enumerate(hashes))


def test_wl_kernel_is_cosine_similarity_of_networkx_subtree_counts(shapes):
    cycle_counts = count_wl_subtrees(shapes, graph_index=0, round_count=3)
    tree_counts = count_wl_subtrees(shapes, graph_index=1, round_count=3)
    dot_product = sum(count * tree_counts[subtree] for subtree, count in cycle_counts.items())
    norm_product = math.hypot(*cycle_counts.values()) * math.hypot(*tree_counts.values())
    kernel = run_to_completion(compute_wl_kernels(shapes))["round 3"]
    assert kernel[0, 1] == pytest.approx(dot_product / norm_product)
