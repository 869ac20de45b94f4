"""The samplers have the published distributions, and their normalization removes the bias."""

import re

import networkx as nx
import numpy as np
import pytest
from support.graphs import compute_dense_filter, create_random_network

import explorer
from explorer.core.graph import TRAIN
from explorer.core.jobs import run_to_completion
from explorer.models import get_node_models
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import add_self_loops, build_filter
from explorer.structure.neighbor_sampling import sample_neighborhood
from explorer.training.samplers import (
    GRAPHSAINT_SAMPLERS,
    GraphSaintSampler,
    NeighborSampler,
    SamplingSettings,
)

NODE_COUNT = 24
SAMPLE_COUNT = 3000


@pytest.fixture(scope="module")
def weighted_network():
    network = nx.barabasi_albert_graph(NODE_COUNT, 2, seed=0)
    rng = np.random.default_rng(0)
    nx.set_node_attributes(network, {node: node % 2 for node in network}, "label")
    nx.set_edge_attributes(network, {edge: rng.uniform(0.5, 2) for edge in network.edges}, "weight")
    return network


def create_sampler(graph, sampler_name, *, batch_size, coverage, filter_name="symmetric"):
    graph_filter = build_filter(graph, FilterSpec(filter_name))
    settings = SamplingSettings(sampler=sampler_name)
    sampler = GraphSaintSampler(graph, add_self_loops(graph), graph_filter, settings, seed=0)
    run_to_completion(sampler.set_batch_size(batch_size, coverage))
    return sampler


def compute_z_scores(samples, expected):
    """Return the absolute z-score of the mean over axis 0, ignoring NaN.

    Pre-sampling uses as many subgraphs as the test does, which doubles the variance.
    """
    sample_counts = np.isfinite(samples).sum(axis=0)
    standard_errors = (np.nanstd(samples, axis=0) + 1e-4) / (sample_counts / 2) ** 0.5
    return abs(np.nanmean(samples, axis=0) - expected) / standard_errors


@pytest.mark.parametrize(
    ("sampler_name", "filter_name"),
    list(zip(GRAPHSAINT_SAMPLERS, ["row", "symmetric", "column", "row"], strict=True)),
)
def test_graphsaint_is_unbiased_only_with_normalization(
    weighted_network, sampler_name, filter_name
):
    graph = explorer.load(weighted_network)
    batch_size = 12
    sampler = create_sampler(
        graph,
        sampler_name,
        batch_size=batch_size,
        coverage=SAMPLE_COUNT * batch_size // NODE_COUNT,
        filter_name=filter_name,
    )
    feature = 1 + np.arange(NODE_COUNT) % 3
    node_losses = graph.degrees.astype(float)
    expected_aggregation = compute_dense_filter(weighted_network, filter_name)[0] @ feature
    expected_loss = node_losses[graph.get_split_nodes(TRAIN)].mean()
    subgraphs = [sampler.sample_subgraph() for _ in range(SAMPLE_COUNT)]

    def measure_z_scores(normalize):
        aggregations = np.full((SAMPLE_COUNT, NODE_COUNT), np.nan)
        losses = np.zeros(SAMPLE_COUNT)
        for index, subgraph in enumerate(subgraphs):
            batch = sampler.build_batch(subgraph, normalize=normalize)
            aggregations[index, batch.nodes] = batch.matrix @ feature[batch.nodes]
            losses[index] = batch.loss_weights @ node_losses[batch.nodes]
        return (
            compute_z_scores(aggregations, expected_aggregation),
            compute_z_scores(losses, expected_loss),
        )

    aggregation_z_scores, loss_z_score = measure_z_scores(normalize=True)
    assert aggregation_z_scores.max() < 4
    assert loss_z_score < 4
    aggregation_z_scores, loss_z_score = measure_z_scores(normalize=False)
    assert np.median(aggregation_z_scores) > 10
    assert loss_z_score > 10


def test_node_sampler_has_published_probabilities():
    network = nx.lollipop_graph(5, 4)
    squared_column_norms = (compute_dense_filter(network, "row")[0] ** 2).sum(axis=0)
    expected = squared_column_norms / squared_column_norms.sum()
    sampler = create_sampler(explorer.load(network), "node", batch_size=1, coverage=700)
    np.testing.assert_allclose(sampler.node_frequencies, expected, atol=0.02)


def test_edge_sampler_has_published_probabilities():
    network = nx.lollipop_graph(5, 4)
    node_weights = np.zeros(len(network))
    for source, target in network.edges:
        node_weights[[source, target]] += 1 / network.degree[source] + 1 / network.degree[target]
    expected = 2 * node_weights / node_weights.sum()
    sampler = create_sampler(explorer.load(network), "edge", batch_size=2, coverage=1400)
    np.testing.assert_allclose(sampler.node_frequencies, expected, atol=0.02)


@pytest.mark.parametrize("sampler_name", GRAPHSAINT_SAMPLERS)
def test_sample_subgraph_returns_induced_subgraph(sampler_name):
    network = create_random_network(3)
    sampler = create_sampler(explorer.load(network), sampler_name, batch_size=16, coverage=1)
    for _ in range(20):
        subgraph = sampler.sample_subgraph()
        actual_edges = subgraph.nodes[subgraph.endpoints].tolist()
        expected_edges = network.subgraph(subgraph.nodes.tolist()).edges
        assert sorted(map(sorted, actual_edges)) == sorted(map(sorted, expected_edges))


def test_neighbor_sampler_is_unbiased_at_seed_nodes(weighted_network):
    graph = explorer.load(weighted_network)
    graph_filter = build_filter(graph, FilterSpec())
    sampler = NeighborSampler(graph, graph_filter, SamplingSettings(fanout=2), seed=0, hop_count=1)
    run_to_completion(sampler.set_batch_size(graph.train_node_count))
    batch_count = 1000
    matrix_sum = np.zeros((NODE_COUNT, NODE_COUNT))
    for _ in range(batch_count):
        batch = sampler.sample_batch()
        matrix_sum[np.ix_(batch.nodes, batch.nodes)] += batch.matrix.toarray()
    train_nodes = graph.get_split_nodes(TRAIN)
    expected = compute_dense_filter(weighted_network, "symmetric")[0][train_nodes]
    np.testing.assert_allclose(matrix_sum[train_nodes] / batch_count, expected, atol=0.035)


def test_sample_neighborhood_matches_bfs_with_large_fanout():
    network = create_random_network(0)
    hop_count = 3
    fanout = 99
    neighborhood = sample_neighborhood(
        explorer.load(network), np.array([1]), hop_count, fanout, np.random.default_rng(0)
    )
    expected = [sorted(layer) for layer in nx.bfs_layers(network, 1)][: hop_count + 1]
    assert [nodes.tolist() for nodes in neighborhood.nodes_by_hop if len(nodes)] == expected


def test_sample_neighborhood_limits_hub_to_fanout():
    star = explorer.load(nx.star_graph(500))
    hop_count = 2
    fanout = 5
    neighborhood = sample_neighborhood(
        star, np.array([7]), hop_count, fanout, np.random.default_rng(0)
    )
    # One of the hub's sampled neighbors can be the seed node.
    assert len(neighborhood.nodes_by_hop[2]) in (fanout - 1, fanout)


@pytest.mark.parametrize("sampler_name", [*GRAPHSAINT_SAMPLERS, "neighbor"])
def test_minibatch_training_matches_full_batch_accuracy(blocks, sampler_name):
    full_batch_accuracy = explorer.train(blocks, "gcn", epochs=40).validation_accuracy
    result = explorer.train(blocks, "gcn", sampler=sampler_name, epochs=12)
    assert result.sampler == sampler_name
    assert result.validation_accuracy > full_batch_accuracy - 0.03


@pytest.mark.parametrize("model_name", get_node_models())
def test_model_trains_on_subgraphs_or_rejects_sampler(karate, model_name):
    model = get_node_models()[model_name]
    if model.supports_sampling:
        result = explorer.train(karate, model_name, sampler="walk", epochs=2)
        assert np.isfinite(result.history).all()
    else:
        message = re.escape(f"sampler='walk' does not apply to {model.title}")
        with pytest.raises(explorer.InputError, match=message):
            explorer.train(karate, model_name, sampler="walk")


def test_grow_and_decay_schedules_have_equal_noise_scale(blocks):
    decay = SamplingSettings(sampler="walk", batch_size=100, schedule="decay", period=2)
    grow = SamplingSettings(sampler="walk", batch_size=100, schedule="grow", period=2)
    for epoch in range(14):
        decay_step = decay.compute_schedule(blocks, epoch)
        grow_step = grow.compute_schedule(blocks, epoch)
        expected_noise_scale = decay_step.lr_factor / decay_step.batch_size
        assert grow_step.lr_factor / grow_step.batch_size == pytest.approx(expected_noise_scale)
        assert grow_step.batch_size <= blocks.node_count
    batch_sizes = [grow.compute_schedule(blocks, epoch).batch_size for epoch in (1, 2, 4, 8)]
    assert batch_sizes == [100, 200, 400, 1000]
