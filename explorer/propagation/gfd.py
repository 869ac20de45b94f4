"""The graph filter discriminant (GFD): the class separability of filtered features F·X.

For classes i and j, the Fisher score is J = Σ (μᵢ - μⱼ)² / (σᵢ² + σⱼ² + ε), summed over the
standardized columns. The GFD score is the mean of J over all pairs, weighted by nᵢ + nⱼ. It needs
no training. See "Demystifying Graph Neural Network via Graph Filter Assessment".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.graph import TEST, TRAIN, UNUSED, VALIDATION, Graph
from explorer.core.jobs import Job, Progress
from explorer.kernels.columns import iter_column_blocks
from explorer.kernels.reductions import add_class_moments
from explorer.kernels.traversal import compute_hop_distances
from explorer.propagation.filter_specs import (
    FILTER_TYPES,
    FilterSpec,
    Normalization,
    PropagationSettings,
)
from explorer.propagation.filters import (
    add_self_loops,
    build_normalized_filter,
    iter_chebyshev_terms,
)

# The values of the `on` setting, and the splits that they select.
SCORED_SPLITS = {"train": (TRAIN,), "test": (TEST,), "all": (UNUSED, TRAIN, VALIDATION, TEST)}
SCORABLE_FILTERS = tuple(name for name in FILTER_TYPES if name not in ("identity", "blend"))
_EPSILON = 1e-6
_SQRT_EPSILON = 1e-30  # Keeps the gradient of a square root finite at 0.
_MAX_SCORED_NODES = 25_000
_MAX_SCORED_CLASSES = 100
_ELEMENTS_PER_BLOCK = 120_000  # A block of columns of this size fits in the CPU cache.
_BLOCK_WIDTH_MULTIPLE = 32
_NARROW_BLOCK_WIDTH = 8
_MIN_NARROW_BLOCK_ROWS = 200_000
_MAX_UNREPORTED_ROWS = 20_000  # With more rows, progress is reported after every product.


def compute_fisher_scores(
    means: Any, variances: Any, class_sizes: Any, first_classes: Any, second_classes: Any
) -> Any:
    """Compute the Fisher score J of pairs of classes, from numpy arrays or torch tensors.

    Args:
        means: Class means of the unstandardized columns, of shape (..., classes, columns).
        variances: Population variances of the same shape.
        class_sizes: The number of nodes in each class, of shape (classes,).
        first_classes: The first class of each pair, of shape (pairs,).
        second_classes: The second class of each pair, of shape (pairs,).

    Returns:
        The scores, of shape (..., pairs).
    """
    class_fractions = class_sizes[:, None] / class_sizes.sum()
    node_count = class_sizes.sum()
    total_mean = (class_fractions * means).sum(-2)[..., None, :]
    population_variance = (class_fractions * (variances + (means - total_mean) ** 2)).sum(-2)
    sample_variance = population_variance * node_count / (node_count - 1)
    # Standardization scales the numerator and the denominator of J equally, so it only rescales ε.
    sample_std = (sample_variance[..., None, :] + _SQRT_EPSILON) ** 0.5
    scaled_epsilon = _EPSILON * (sample_std + _EPSILON) ** 2
    mean_differences = means[..., first_classes, :] - means[..., second_classes, :]
    variance_sums = variances[..., first_classes, :] + variances[..., second_classes, :]
    return (mean_differences**2 / (variance_sums + scaled_epsilon)).sum(-1)


def average_pair_scores(
    scores: Any, class_sizes: Any, first_classes: Any, second_classes: Any
) -> Any:
    """Average the `scores` (..., pairs) of `compute_fisher_scores` with the weights nᵢ + nⱼ."""
    weights = class_sizes[first_classes] + class_sizes[second_classes]
    return (scores * weights).sum(-1) / weights.sum()


@dataclass(frozen=True, eq=False)
class ScoredNodes:
    """The labeled nodes on which filters are scored.

    Attributes:
        nodes: The node indices, in ascending order.
        codes: The label of each node, as an index into `classes`.
        classes: The graph's label codes that occur among the nodes.
        is_subsample: Whether some labeled nodes of the split are omitted.
    """

    nodes: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    is_subsample: bool

    @staticmethod
    def from_graph(graph: Graph, split: str, max_nodes: int = _MAX_SCORED_NODES) -> "ScoredNodes":
        """Sample at most `max_nodes` nodes from the 100 largest classes of a split.

        Args:
            graph: The graph.
            split: A key of `SCORED_SPLITS`.
            max_nodes: The maximum number of nodes.

        Raises:
            InputError: If `graph` is a collection, or the nodes have fewer than two classes.
        """
        if graph.collection:
            raise InputError(
                "Scoring filters needs the nodes of a single graph, but this is a collection of "
                f"{graph.graph_count:,} graphs."
            )
        split_nodes = graph.get_split_nodes(*SCORED_SPLITS[split])
        class_sizes = graph.labels[split_nodes].count_values()
        largest_classes = np.argsort(-class_sizes, kind="stable")[:_MAX_SCORED_CLASSES]
        nodes = split_nodes[np.isin(graph.labels.codes[split_nodes], largest_classes)]
        if len(nodes) > max_nodes:
            nodes = np.sort(np.random.default_rng(0).choice(nodes, max_nodes, replace=False))
        classes, codes = np.unique(graph.labels.codes[nodes], return_inverse=True)
        if len(classes) < 2:
            description = {"train": "training", "test": "test", "all": "labeled"}[split]
            raise InputError(
                f"Scoring filters needs at least two classes, but the {description} nodes have "
                f"{len(classes)}."
            )
        return ScoredNodes(
            nodes=nodes, codes=codes, classes=classes, is_subsample=len(nodes) < len(split_nodes)
        )


@dataclass(frozen=True, eq=False)
class FilterScores:
    """The GFD scores of several filters.

    Attributes:
        specs: The filters.
        scored_nodes: The nodes on which they were scored.
        scores: The GFD score of each filter, of shape (filters,).
        pair_scores: The Fisher score J of each pair of `scored_nodes.classes`, of shape
            (filters, pairs), in the order of `np.triu_indices`.
    """

    specs: tuple[FilterSpec, ...]
    scored_nodes: ScoredNodes
    scores: np.ndarray
    pair_scores: np.ndarray

    def get_score(self, spec: FilterSpec) -> float:
        """Return the GFD score of `spec`, which must be one of `specs`."""
        return float(self.scores[self.specs.index(spec)])

    @property
    def best_spec(self) -> FilterSpec:
        """The filter with the highest score."""
        return self.specs[int(self.scores.argmax())]


class FilteredBlock(NamedTuple):
    """One step of `iter_filtered_rows`.

    Attributes:
        fraction: The fraction of the columns that was complete before this block.
        rows: The next columns of F·X, of shape (filters, nodes, block columns), or None if the
            step only reports progress.
    """

    fraction: float
    rows: np.ndarray | None


def build_candidate_specs(
    settings: PropagationSettings, filter_names: Sequence[str], max_order: int
) -> tuple[FilterSpec, ...]:
    """Return the identity and each named filter at orders 1 to `max_order`, without duplicates.

    The other parameters of the filters come from `settings`.
    """
    specs = (
        replace(settings, filter=name, order=order).filter_spec
        for name in ("identity", *filter_names)
        for order in range(1, max_order + 1)
    )
    return tuple(dict.fromkeys(specs))


def _stack_coefficients(specs: Sequence[FilterSpec]) -> np.ndarray:
    """Return the Chebyshev coefficients as a zero-padded array of shape (filters, terms)."""
    series = [spec.compute_chebyshev_coefficients() for spec in specs]
    term_count = max(map(len, series))
    return np.array([np.pad(terms, (0, term_count - len(terms))) for terms in series])


def _get_block_width(row_count: int) -> int:
    """Return the number of columns to filter at once."""
    if row_count >= _MIN_NARROW_BLOCK_ROWS:
        return _NARROW_BLOCK_WIDTH
    multiple = max(_ELEMENTS_PER_BLOCK // (_BLOCK_WIDTH_MULTIPLE * row_count), 1)
    return _BLOCK_WIDTH_MULTIPLE * multiple


def iter_filtered_rows(
    graph: Graph, specs: Sequence[FilterSpec], nodes: np.ndarray
) -> Iterator[FilteredBlock]:
    """Compute the rows `nodes` of F·X for several filters F, one block of columns at a time.

    Filters with the same normalization share their Chebyshev terms. The rows are sorted by hop
    distance from `nodes`, so each product computes only the leading rows that later ones need.

    Args:
        graph: The graph, whose features are X.
        specs: The filters.
        nodes: Node indices, in ascending order.
    """
    coefficients = _stack_coefficients(specs)
    max_term_count = coefficients.shape[1]
    distances = compute_hop_distances(graph.adjacency, nodes)
    neighborhood = np.flatnonzero((distances >= 0) & (distances < max_term_count))
    neighborhood = neighborhood[np.argsort(distances[neighborhood], kind="stable")]
    row_counts_by_radius = np.searchsorted(
        distances[neighborhood], range(max_term_count), side="right"
    ).tolist()

    spec_groups: dict[Normalization, list[int]] = {}
    for index, spec in enumerate(specs):
        spec_groups.setdefault(spec.normalization, []).append(index)
    matrices: dict[Normalization, sparse.csr_array] = {}
    for self_loop in {normalization.self_loop for normalization in spec_groups}:
        yield FilteredBlock(fraction=0, rows=None)
        adjacency = add_self_loops(graph, self_loop)
        degrees = adjacency.sum(axis=1)[neighborhood]
        adjacency = adjacency[neighborhood][:, neighborhood]
        for normalization in spec_groups:
            if normalization.self_loop == self_loop:
                graph_filter = build_normalized_filter(adjacency, normalization.balance, degrees)
                matrices[normalization] = graph_filter.matrix

    block_width = _get_block_width(len(neighborhood))
    for block_index, block in enumerate(
        iter_column_blocks(graph.features, block_width, neighborhood)
    ):
        fraction = block_index * block_width / graph.features.shape[1]
        block_shape = (len(nodes), block.shape[1])
        rows = np.empty((len(specs), *block_shape))
        for normalization, indices in spec_groups.items():
            term_count = max(
                len(specs[index].compute_chebyshev_coefficients()) for index in indices
            )
            terms = np.empty((term_count, *block_shape))
            row_counts = row_counts_by_radius[: term_count - 1][::-1]
            for degree, term in enumerate(
                iter_chebyshev_terms(matrices[normalization], block, row_counts)
            ):
                terms[degree] = term[: len(nodes)]
                if len(neighborhood) > _MAX_UNREPORTED_ROWS:
                    yield FilteredBlock(fraction, rows=None)
            filtered = coefficients[indices, :term_count] @ terms.reshape(term_count, -1)
            rows[indices] = filtered.reshape(len(indices), *block_shape)
        yield FilteredBlock(fraction, rows)


def score_filters(
    graph: Graph, specs: tuple[FilterSpec, ...], split: str = "train"
) -> Job[FilterScores]:
    """Compute the GFD score of each filter.

    Args:
        graph: The graph.
        specs: The filters.
        split: The key of `SCORED_SPLITS` that selects the nodes.

    Raises:
        InputError: If `graph` is a collection, or the nodes have fewer than two classes.
    """
    yield Progress("Scoring filters", 0.0)
    scored_nodes = ScoredNodes.from_graph(graph, split)
    class_sizes = np.bincount(scored_nodes.codes)
    first_classes, second_classes = np.triu_indices(len(class_sizes), 1)
    fisher_scores = np.zeros((len(specs), len(first_classes)))
    for fraction, rows in iter_filtered_rows(graph, specs, scored_nodes.nodes):
        yield Progress("Scoring filters", fraction)
        if rows is None:
            continue
        sums = np.zeros((len(specs), len(class_sizes), rows.shape[2]))
        squared_sums = np.zeros_like(sums)
        add_class_moments(rows, scored_nodes.codes, sums, squared_sums)
        means = sums / class_sizes[:, None]
        variances = np.maximum(squared_sums / class_sizes[:, None] - means**2, 0)
        fisher_scores += compute_fisher_scores(
            means, variances, class_sizes, first_classes, second_classes
        )
    return FilterScores(
        specs=specs,
        scored_nodes=scored_nodes,
        scores=average_pair_scores(fisher_scores, class_sizes, first_classes, second_classes),
        pair_scores=fisher_scores,
    )
