"""Mini-batch samplers: GraphSAINT's (Zeng et al., 2020) and GraphSAGE's neighbor sampling."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.graph import TRAIN, Graph, find_unique_values
from explorer.core.jobs import Job, Progress
from explorer.core.settings import option, optional_number
from explorer.kernels import sampling as kernels
from explorer.kernels.parallel import prefetch_batches
from explorer.propagation.filters import GraphFilter
from explorer.structure.neighbor_sampling import sample_neighborhood

GRAPHSAINT_SAMPLERS = ("node", "edge", "walk", "frontier")
MAX_SCHEDULE_STEPS = 4
SAMPLING_COST_PER_NODE = 500  # In the work units of a sparse matrix product.
_SAMPLE_COVERAGE = 50  # The mean number of times that pre-sampling draws each node.
_FRONTIER_STEPS_PER_ROOT = 7
_MAX_DEFAULT_NEIGHBOR_BATCH_SIZE = 512
_MAX_DEFAULT_SUBGRAPH_BATCH_SIZE = 20_000
# These samplers concentrate on few nodes, so their default batches are larger.
_CONCENTRATED_SAMPLERS = ("node", "frontier")

# The columns of the node terms. They share one array so that a batch needs a single gather, and
# `kernels.build_subgraph_csr` reads the first three: row scale, column scale and diagonal.
_ROW_SCALE_COLUMN = 0
_LOSS_WEIGHT_COLUMN = 3


class ScheduleStep(NamedTuple):
    """The batch size of one epoch, and the factor by which it multiplies the learning rate."""

    batch_size: int
    lr_factor: float


@dataclass(frozen=True)
class SamplingSettings:
    """The sampler, and the schedule of the batch size and the learning rate."""

    sampler: str = option(
        "auto",
        "Sampler",
        "auto: full-batch if that fits in memory, otherwise walk. node, edge, walk and frontier "
        "are GraphSAINT's samplers; neighbor is GraphSAGE's.",
        choices=("auto", "full", *GRAPHSAINT_SAMPLERS, "neighbor"),
    )
    batch_size: int = optional_number(
        "Batch size",
        "The number of nodes sampled per subgraph; for neighbor, of training nodes per step.",
        (1, 10**8),
    )
    walk_length: int = option(
        2, "Walk length", "The number of random walk steps from each root.", bounds=(1, 64)
    )
    fanout: int = option(
        10, "Fanout", "The maximum number of neighbors sampled per node.", bounds=(1, 256)
    )
    schedule: str = option(
        "constant",
        "Schedule",
        "After each period, decay halves the learning rate and grow doubles the batch size, at "
        "most four times.",
        choices=("constant", "decay", "grow"),
    )
    period: int = option(
        10, "Period", "The number of epochs between schedule steps.", bounds=(1, 100_000)
    )

    @property
    def is_minibatch(self) -> bool:
        """Whether training uses sampled subgraphs."""
        return self.sampler not in ("auto", "full")

    @property
    def unused_settings(self) -> frozenset[str]:
        """The names of the settings that this sampler and schedule ignore."""
        is_used_by_name = {
            "batch_size": self.is_minibatch,
            "walk_length": self.sampler == "walk",
            "fanout": self.sampler == "neighbor",
            "schedule": self.is_minibatch,
            "period": self.is_minibatch and self.schedule != "constant",
        }
        return frozenset(name for name, is_used in is_used_by_name.items() if not is_used)

    def get_epoch_size(self, graph: Graph) -> int:
        """Return the number of nodes that the batches of one epoch add up to."""
        if self.sampler == "neighbor":
            return max(graph.train_node_count, 1)
        return graph.node_count

    def get_batch_size(self, graph: Graph) -> int:
        """Return `batch_size`, or its default for `graph` if it is on auto."""
        if self.batch_size:
            return self.batch_size
        batches_per_epoch = 2 if self.sampler in _CONCENTRATED_SAMPLERS else 4
        batch_size = math.ceil(self.get_epoch_size(graph) / batches_per_epoch)
        if self.sampler == "neighbor":
            return min(batch_size, _MAX_DEFAULT_NEIGHBOR_BATCH_SIZE)
        return min(batch_size, _MAX_DEFAULT_SUBGRAPH_BATCH_SIZE)

    def compute_schedule(self, graph: Graph, epoch: int) -> ScheduleStep:
        """Compute the batch size and the learning rate factor at `epoch`.

        Each schedule step halves the ratio of the learning rate to the batch size. Under "grow",
        the learning rate decays once the batch size has reached the epoch size.
        """
        factor = 1
        if self.schedule != "constant":
            factor = 2 ** min(epoch // self.period, MAX_SCHEDULE_STEPS)
        epoch_size = self.get_epoch_size(graph)
        initial_size = min(self.get_batch_size(graph), epoch_size)
        batch_size = initial_size
        if self.schedule == "grow":
            batch_size = min(initial_size * factor, epoch_size)
        return ScheduleStep(batch_size=batch_size, lr_factor=batch_size / initial_size / factor)


class Subgraph(NamedTuple):
    """An induced subgraph.

    Attributes:
        nodes: The distinct node indices, shape (nodes,).
        edges: The result of `kernels.find_induced_edges`, shape (edges, 3).
    """

    nodes: np.ndarray
    edges: np.ndarray

    @property
    def endpoints(self) -> np.ndarray:
        """The endpoints of each edge as indices into `nodes`, shape (edges, 2)."""
        return self.edges[:, :2]

    @property
    def edge_indices(self) -> np.ndarray:
        """The index of each edge among the oriented edges of the graph, shape (edges,)."""
        return self.edges[:, 2]


@dataclass(frozen=True, eq=False)
class Batch:
    """The input of one training step.

    Attributes:
        nodes: The node indices, shape (nodes,).
        matrix: The estimate of the filter's matrix B on `nodes`, shape (nodes, nodes).
        loss_weights: The weight of each node's loss, shape (nodes,).
    """

    nodes: np.ndarray
    matrix: sparse.csr_array
    loss_weights: np.ndarray


class GraphSaintSampler:
    """Samples induced subgraphs, normalized so that the aggregation and the loss are unbiased.

    Run `set_batch_size` before sampling.

    Args:
        graph: The graph to sample from.
        adjacency: The matrix Ã, with self-loops, from which `graph_filter` was built.
        graph_filter: The filter whose matrix the batches estimate.
        settings: Settings whose sampler is one of `GRAPHSAINT_SAMPLERS`.
        seed: The random seed.

    Attributes:
        batch_size: The number of nodes drawn per subgraph, including duplicates.
        node_frequencies: The fraction of the pre-sampled subgraphs that contain each node.
    """

    def __init__(
        self,
        graph: Graph,
        adjacency: sparse.csr_array,
        graph_filter: GraphFilter,
        settings: SamplingSettings,
        seed: int,
    ) -> None:
        self._graph = graph
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        self._indptr, self._indices, self._edge_weights = kernels.orient_edges(
            adjacency.indptr, adjacency.indices, adjacency.data
        )
        row_scales = 1 / (graph_filter.dominant_eigenvector * graph_filter.node_weights)
        column_scales = 1 / graph_filter.dominant_eigenvector
        train_indicator = np.bincount(graph.get_split_nodes(TRAIN), minlength=graph.node_count)
        self._node_terms = np.column_stack(
            [row_scales, column_scales, graph_filter.matrix.diagonal(), train_indicator]
        ).astype(np.float32)
        self._local_indices = np.zeros(graph.node_count, np.int32)
        self.batch_size = 0
        if settings.sampler == "node":
            # A node's probability is proportional to the squared norm of its column of D̃⁻¹·Ã.
            inverse_squared_degrees = (graph.weighted_degrees + 1) ** -2.0
            self._cumulative_node_weights = np.cumsum(
                graph.adjacency.power(2) @ inverse_squared_degrees + inverse_squared_degrees
            )

    def set_batch_size(self, batch_size: int, coverage: int = _SAMPLE_COVERAGE) -> Job[None]:
        """Set the batch size, and estimate the normalization from pre-sampled subgraphs.

        Args:
            batch_size: The number of nodes to draw per subgraph.
            coverage: The mean number of times that pre-sampling draws each node.
        """
        self.batch_size = batch_size
        subgraph_count = math.ceil(coverage * self._graph.node_count / batch_size)
        node_counts = np.zeros(self._graph.node_count, np.float32)
        edge_counts = np.zeros(len(self._edge_weights), np.float32)
        subgraphs = prefetch_batches(
            self.sample_subgraph, subgraph_count, SAMPLING_COST_PER_NODE * batch_size
        )
        for index, subgraph in enumerate(subgraphs):
            yield Progress("Pre-sampling subgraphs", index / subgraph_count)
            node_counts[subgraph.nodes] += 1
            edge_counts[subgraph.edge_indices] += 1
        self.node_frequencies = node_counts / subgraph_count

        # A node or edge that was never sampled has a small probability, not a zero one.
        np.maximum(node_counts, 1, out=node_counts)
        np.maximum(edge_counts, 1, out=edge_counts)
        self._normalized_edge_weights = self._edge_weights / edge_counts
        self._normalized_node_terms = self._node_terms.copy()
        self._normalized_node_terms[:, _ROW_SCALE_COLUMN] *= node_counts
        self._normalized_node_terms[:, _LOSS_WEIGHT_COLUMN] *= (
            subgraph_count / node_counts / max(self._graph.train_node_count, 1)
        )

    def sample_subgraph(self) -> Subgraph:
        """Sample nodes, and return the subgraph that they induce."""
        if self._settings.sampler == "node":
            sampled_nodes = self._sample_nodes()
        else:
            sampled_nodes = self._sample_walks()
        nodes = find_unique_values(sampled_nodes.astype(np.int32, copy=False))
        edges = kernels.find_induced_edges(self._indptr, self._indices, nodes, self._local_indices)
        return Subgraph(nodes=nodes, edges=edges)

    def _sample_nodes(self) -> np.ndarray:
        """Sample `batch_size` nodes with replacement by inverse transform sampling."""
        uniforms = np.sort(self._rng.random(self.batch_size))
        cumulative_weights = self._cumulative_node_weights
        return np.searchsorted(cumulative_weights, uniforms * cumulative_weights[-1])

    def _sample_walks(self) -> np.ndarray:
        """Return the nodes that random walks from uniformly sampled roots visit."""
        sampler_name = self._settings.sampler
        step_count = {
            # One step from a uniform root selects edge (u, v) in proportion to 1/deg(u) + 1/deg(v).
            "edge": 1,
            "walk": self._settings.walk_length,
            "frontier": _FRONTIER_STEPS_PER_ROOT,
        }[sampler_name]
        root_count = math.ceil(self.batch_size / (step_count + 1))
        roots = self._rng.integers(0, self._graph.node_count, root_count, np.int32)
        uniforms = self._rng.random((step_count, root_count))
        adjacency = self._graph.adjacency
        if sampler_name == "frontier":
            return kernels.sample_frontier(
                adjacency.indptr, adjacency.indices, roots, uniforms.ravel()
            )
        return kernels.sample_random_walks(adjacency.indptr, adjacency.indices, roots, uniforms)

    def build_batch(self, subgraph: Subgraph, *, normalize: bool = True) -> Batch:
        """Build the matrix and the loss weights of `subgraph`.

        Args:
            subgraph: A result of `sample_subgraph`.
            normalize: Whether to correct for the sampling probabilities. Otherwise the matrix is a
                submatrix of B, and the loss is the mean over the sampled training nodes.
        """
        if normalize:
            node_terms = self._normalized_node_terms.take(subgraph.nodes, axis=0)
            edge_weights = self._normalized_edge_weights.take(subgraph.edge_indices)
            loss_weights = node_terms[:, _LOSS_WEIGHT_COLUMN].copy()
        else:
            node_terms = self._node_terms.take(subgraph.nodes, axis=0)
            edge_weights = self._edge_weights.take(subgraph.edge_indices)
            train_indicator = node_terms[:, _LOSS_WEIGHT_COLUMN]
            loss_weights = train_indicator / max(float(train_indicator.sum()), 1)
        node_count = len(subgraph.nodes)
        matrix = sparse.csr_array(
            kernels.build_subgraph_csr(subgraph.edges, edge_weights, node_terms),
            shape=(node_count, node_count),
        )
        return Batch(nodes=subgraph.nodes, matrix=matrix, loss_weights=loss_weights)

    def sample_batch(self) -> Batch:
        """Sample a subgraph, and return its normalized batch."""
        return self.build_batch(self.sample_subgraph())


class NeighborSampler:
    """Iterates over shuffled training nodes, and samples their multi-hop neighborhoods.

    A node's neighbors are sampled once per batch. Run `set_batch_size` before sampling.

    Args:
        graph: The graph to sample from.
        graph_filter: The filter whose matrix the batches estimate.
        settings: The settings that provide the fanout.
        seed: The random seed.
        hop_count: The radius of the sampled neighborhoods.

    Attributes:
        batch_size: The maximum number of training nodes per batch.
    """

    def __init__(
        self,
        graph: Graph,
        graph_filter: GraphFilter,
        settings: SamplingSettings,
        seed: int,
        hop_count: int,
    ) -> None:
        self._graph = graph
        self._matrix = graph_filter.matrix
        self._diagonal = graph_filter.matrix.diagonal()
        self._fanout = settings.fanout
        self._hop_count = hop_count
        self._rng = np.random.default_rng(seed)
        self._pending_nodes = np.zeros(0, np.int64)
        self.batch_size = 0

    def set_batch_size(self, batch_size: int) -> Job[None]:
        """Set the number of training nodes per batch."""
        self.batch_size = batch_size
        yield Progress("Sampling neighbors")

    def sample_batch(self) -> Batch:
        """Return the next training nodes, followed by their sampled neighborhood."""
        if not len(self._pending_nodes):
            self._pending_nodes = self._rng.permutation(self._graph.get_split_nodes(TRAIN))
        seed_nodes, self._pending_nodes = np.split(self._pending_nodes, [self.batch_size])
        neighborhood = sample_neighborhood(
            self._graph, seed_nodes, self._hop_count, self._fanout, self._rng
        )
        nodes = np.concatenate(neighborhood.nodes_by_hop)
        targets, sources = np.hstack(neighborhood.edges_by_hop)

        edge_weights = self._matrix[targets, sources] if len(sources) else np.zeros(0)
        inverse_probabilities = np.maximum(self._graph.degrees[targets] / self._fanout, 1)
        values = np.concatenate([edge_weights * inverse_probabilities, self._diagonal[nodes]])
        local_indices = np.empty(self._graph.node_count, np.int32)
        local_indices[nodes] = np.arange(len(nodes))
        rows = local_indices[np.concatenate([targets, nodes])]
        columns = local_indices[np.concatenate([sources, nodes])]
        matrix = sparse.csr_array((values, (rows, columns)), shape=(len(nodes), len(nodes)))

        loss_weights = np.zeros(len(nodes))
        loss_weights[: len(seed_nodes)] = 1 / len(seed_nodes)
        return Batch(nodes=nodes, matrix=matrix, loss_weights=loss_weights)
