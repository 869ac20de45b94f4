"""Measures the bias, the variance and the batch size of a sampler on a graph, without training."""

from dataclasses import dataclass, replace

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import add_self_loops, build_filter
from explorer.structure.neighbor_sampling import sample_neighborhood
from explorer.training.samplers import GraphSaintSampler, SamplingSettings

DISPLAYED_SUBGRAPH_COUNT = 20
NEIGHBORHOOD_DEPTHS = range(1, 7)
_MAX_SUBGRAPH_COUNT = 512
_MAX_SAMPLED_NODES = 12_000_000  # Summed over all subgraphs.
_NORMALIZATION_MODES = (True, False)


@dataclass(frozen=True, eq=False)
class SamplerAnalysis:
    """The error of a GraphSAINT sampler's aggregation, by the number of sampled subgraphs.

    Attributes:
        subgraphs: The first subgraphs. Each is its node indices, shape (nodes,), and its edges as
            indices into those nodes, shape (edges, 2).
        node_frequencies: The fraction of the subgraphs that contain each node.
        sample_counts: The numbers of subgraphs after which the errors were measured, shape
            (measurements,).
        errors: Shape (measurements, 2, 2). Axis 1 is (bias, standard deviation), and axis 2 is
            (with normalization, without). Each is a root mean square over the sampled nodes,
            relative to that of the exact aggregation.
    """

    subgraphs: tuple[tuple[np.ndarray, np.ndarray], ...]
    node_frequencies: np.ndarray
    sample_counts: np.ndarray
    errors: np.ndarray


class _ErrorAccumulator:
    """Accumulates each node's aggregation error, separately for each of `_NORMALIZATION_MODES`."""

    def __init__(self, expected: np.ndarray) -> None:
        self._expected = expected
        self._sample_counts = np.zeros(len(expected))
        self._error_sums = np.zeros((len(_NORMALIZATION_MODES), len(expected)))
        self._squared_error_sums = np.zeros_like(self._error_sums)

    def add_estimates(self, nodes: np.ndarray, estimates: list[np.ndarray]) -> None:
        """Add one estimate of the aggregation at `nodes` for each normalization mode."""
        self._sample_counts[nodes] += 1
        for mode_index, estimate in enumerate(estimates):
            errors = estimate - self._expected[nodes]
            self._error_sums[mode_index, nodes] += errors
            self._squared_error_sums[mode_index, nodes] += errors**2

    def compute_relative_errors(self) -> np.ndarray:
        """Compute one measurement of `SamplerAnalysis.errors`, shape (2, 2)."""
        is_sampled = self._sample_counts > 0
        sample_counts = self._sample_counts[is_sampled]
        means = self._error_sums[:, is_sampled] / sample_counts
        mean_squares = self._squared_error_sums[:, is_sampled] / sample_counts
        squared_biases = np.mean(means**2, axis=1)
        variances = np.mean(mean_squares - means**2, axis=1).clip(0)
        reference = np.mean(self._expected[is_sampled] ** 2)
        return np.sqrt(np.array([squared_biases, variances]) / reference)


def analyze_sampler(graph: Graph, settings: SamplingSettings, seed: int) -> Job[SamplerAnalysis]:
    """Compare one layer's sampled aggregation of a positive random feature with the exact one.

    A node's error is conditional on the node being sampled. The errors are measured after 1, 2,
    4, ... subgraphs and at the end. The partial results are the analysis so far.

    Args:
        graph: The graph to sample from.
        settings: Settings whose sampler is one of GraphSAINT's.
        seed: The sampler's random seed.
    """
    yield Progress("Preparing the sampler")
    graph_filter = build_filter(graph, FilterSpec())
    sampler = GraphSaintSampler(graph, add_self_loops(graph), graph_filter, settings, seed)
    yield from sampler.set_batch_size(settings.compute_schedule(graph, epoch=0).batch_size)

    feature = 0.5 + np.random.default_rng(0).random(graph.node_count, np.float32)
    accumulator = _ErrorAccumulator(expected=graph_filter.matrix @ feature)
    analysis = SamplerAnalysis(
        subgraphs=(),
        node_frequencies=sampler.node_frequencies,
        sample_counts=np.zeros(0, int),
        errors=np.zeros((0, 2, len(_NORMALIZATION_MODES))),
    )
    total_count = min(_MAX_SUBGRAPH_COUNT, _MAX_SAMPLED_NODES // sampler.batch_size)
    total_count = max(total_count, DISPLAYED_SUBGRAPH_COUNT)
    for sample_count in range(1, total_count + 1):
        subgraph = sampler.sample_subgraph()
        if sample_count <= DISPLAYED_SUBGRAPH_COUNT:
            displayed_subgraph = (subgraph.nodes, subgraph.endpoints.copy())
            analysis = replace(analysis, subgraphs=(*analysis.subgraphs, displayed_subgraph))
        estimates = [
            sampler.build_batch(subgraph, normalize=normalize).matrix @ feature[subgraph.nodes]
            for normalize in _NORMALIZATION_MODES
        ]
        accumulator.add_estimates(subgraph.nodes, estimates)
        is_power_of_two = sample_count.bit_count() == 1
        if is_power_of_two or sample_count == total_count:
            analysis = replace(
                analysis,
                sample_counts=np.append(analysis.sample_counts, sample_count),
                errors=np.stack([*analysis.errors, accumulator.compute_relative_errors()]),
            )
        yield Progress("Sampling subgraphs", sample_count / total_count, analysis)
    return analysis


def count_sampled_nodes(graph: Graph, batch_size: int, fanout: int) -> Job[np.ndarray]:
    """Count the nodes in one batch of neighbor sampling, at each of `NEIGHBORHOOD_DEPTHS`.

    Args:
        graph: The graph to sample from.
        batch_size: The number of seed nodes, which are sampled uniformly.
        fanout: The maximum number of neighbors sampled per node.
    """
    yield Progress("Sampling neighbors")
    rng = np.random.default_rng(0)
    seed_nodes = rng.choice(graph.node_count, min(batch_size, graph.node_count), replace=False)
    neighborhood = sample_neighborhood(graph, seed_nodes, NEIGHBORHOOD_DEPTHS[-1], fanout, rng)
    return np.cumsum([len(nodes) for nodes in neighborhood.nodes_by_hop])[1:]
