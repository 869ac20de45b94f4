"""The smoothness metrics of weight-free GCN and GCNII as functions of the depth.

One propagation serves both models. With Xₖ = Fᵏ·H₀, GCN at depth L is X_L, and GCNII is
α·Σₖ (1-α)ᵏ·Xₖ over k < L, plus (1-α)ᴸ·X_L. F and B are self-adjoint in the filter's weighted inner
product, so the moments ⟨Xᵢ, Xⱼ⟩ and ⟨Xᵢ, B·Xⱼ⟩ depend only on i + j. They determine the Rayleigh
quotient of any linear combination of the Xₖ.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.core.columns import Matrix
from explorer.core.graph import TRAIN, Graph
from explorer.core.jobs import Job, Progress
from explorer.kernels.columns import iter_column_blocks
from explorer.kernels.products import spmm
from explorer.kernels.reductions import add_scaled_matrix, compute_weighted_inner_products
from explorer.propagation.filter_specs import DEPTH_STOPS, SINGLE_STEP_COEFFICIENTS, FilterSpec
from explorer.propagation.filters import GraphFilter, build_filter
from explorer.propagation.projection import has_multiple_training_classes
from explorer.propagation.smoothness import (
    METRIC_NAMES,
    DepthCurves,
    SmoothnessEvaluator,
    compute_effective_rank,
    compute_rayleigh_from_moments,
)

_MAX_DEPTH = DEPTH_STOPS[-1]
_RANK_DEPTHS = tuple(
    depth for depth in DEPTH_STOPS if depth.bit_count() < 2
)  # 0 and the powers of 2.
_MODELS = ("gcn", "gcnii")
_COLUMNS_PER_BLOCK = 32  # A block of this many columns fits in the CPU cache.
# Beyond these two limits, the curves are estimated from a random projection of the columns.
_MAX_ELEMENTS = 40_000_000
_MAX_RANK_COLUMNS = 1500
# Up to this width, computing the rank during the first pass is cheaper than a second pass.
_MAX_SINGLE_PASS_COLUMNS = 4 * _COLUMNS_PER_BLOCK
_STEPS_PER_REPORT = 4
_MAX_UNREPORTED_COST = 1e6  # A more expensive filter reports progress before every step.
_MIN_RESIDUAL_COEFFICIENT = 1e-12


class _Moment(NamedTuple):
    """The weighted inner products ⟨Xᵢ, Xⱼ⟩ and ⟨Xᵢ, B·Xⱼ⟩ for one value of i + j."""

    inner_product: float
    bilinear_form: float


class _BlockPropagator:
    """Propagates one block of columns, one layer at a time.

    Attributes:
        moments: The moments, indexed by i + j, up to at least twice the current depth.
    """

    def __init__(self, graph_filter: GraphFilter, block: np.ndarray, alpha: float = 0) -> None:
        """Start at depth 0. `block` is overwritten. The moments do not depend on `alpha`."""
        self._filter = graph_filter
        self._alpha = alpha
        self._depth = 0
        self._current = block  # X_L
        self._next = np.empty_like(block)  # X_(L+1)
        self._residual_sum = np.zeros(block.shape)  # α·Σₖ (1-α)ᵏ·Xₖ over k < L
        self.moments: list[_Moment] = []
        self._compute_next_layer()

    def _compute_next_layer(self) -> None:
        """Compute X_(L+1), and append the moments that it makes available."""
        weights = self._filter.node_weights
        product = spmm(self._filter.matrix, self._current, out=self._next)
        squared_norm, quadratic_form = compute_weighted_inner_products(
            weights, self._current, product
        )
        even_moment = _Moment(squared_norm, quadratic_form)
        if self._filter.coefficients == SINGLE_STEP_COEFFICIENTS:
            # F = B, so `product` is X_(L+1), and an odd moment follows from the adjacent ones.
            if self.moments:
                self.moments.append(_Moment(self.moments[-1].bilinear_form, squared_norm))
            self.moments.append(even_moment)
        else:
            self._next = self._filter(self._current)
            _, inner_product = compute_weighted_inner_products(weights, self._next, self._current)
            _, bilinear_form = compute_weighted_inner_products(weights, self._next, product)
            self.moments += [even_moment, _Moment(inner_product, bilinear_form)]

    def advance_to(self, depth: int, progress: Progress) -> Job[None]:
        """Propagate until `depth`, yielding `progress` at intervals."""
        while self._depth < depth:
            if (
                self._depth % _STEPS_PER_REPORT == 0
                or self._filter.cost_per_column > _MAX_UNREPORTED_COST
            ):
                yield progress
            coefficient = self._alpha * (1 - self._alpha) ** self._depth
            if coefficient > _MIN_RESIDUAL_COEFFICIENT:
                add_scaled_matrix(self._residual_sum, self._current, coefficient)
            self._current, self._next = self._next, self._current
            self._compute_next_layer()
            self._depth += 1

    def compute_output(self, model: str) -> np.ndarray:
        """Return the block of H for `model`, "gcn" or "gcnii". Later steps may overwrite it."""
        if model == "gcn":
            return self._current
        output = self._residual_sum.copy()
        add_scaled_matrix(output, self._current, (1 - self._alpha) ** self._depth)
        return output


def _compute_rayleigh_at_depth(moments: np.ndarray, alpha: float, depth: int) -> float:
    """Compute the Rayleigh quotient at `depth` from at least 2·depth + 1 rows of `_Moment`."""
    coefficients = (1 - alpha) ** np.arange(depth + 1.0)
    coefficients[:-1] *= alpha
    moment_weights = np.convolve(coefficients, coefficients)
    squared_norm, quadratic_form = moment_weights @ moments[: 2 * depth + 1]
    return compute_rayleigh_from_moments(squared_norm, quadratic_form)


def compute_rayleigh_by_depth(
    graph: Graph, spec: FilterSpec, alpha: float, max_depth: int
) -> Job[np.ndarray]:
    """Compute the exact Rayleigh quotients of the propagated features.

    Only one block of columns is in memory at a time, so the number of features is not limited.

    Args:
        graph: The graph, whose features are H₀.
        spec: The filter F.
        alpha: The strength α of GCNII's initial residual.
        max_depth: The last depth.

    Returns:
        An array of shape (2, max_depth + 1), with GCN in row 0 and GCNII in row 1.
    """
    graph_filter = build_filter(graph, spec)
    moments = np.zeros((2 * max_depth + 1, 2))
    for block_index, block in enumerate(iter_column_blocks(graph.features, _COLUMNS_PER_BLOCK)):
        progress = Progress(
            "Propagating", block_index * _COLUMNS_PER_BLOCK / graph.features.shape[1]
        )
        propagator = _BlockPropagator(graph_filter, block)
        yield from propagator.advance_to(max_depth, progress)
        moments += propagator.moments[: len(moments)]
    depths = range(max_depth + 1)
    gcn = [_compute_rayleigh_at_depth(moments, 0, depth) for depth in depths]
    gcnii = [_compute_rayleigh_at_depth(moments, alpha, depth) for depth in depths]
    return np.array([gcn, gcnii])


def _project_randomly(features: Matrix, column_count: int) -> np.ndarray:
    """Project `features` to `column_count` columns with a seeded Rademacher matrix."""
    signs = np.random.default_rng(0).choice(
        np.array([-1, 1], np.float32), (features.shape[1], column_count)
    )
    return np.asarray(features @ signs) / column_count**0.5


def _compute_rank_of_blocks(blocks: list[np.ndarray]) -> float:
    """Compute the effective rank of the concatenated blocks, without copying a single block."""
    return compute_effective_rank(np.hstack(blocks) if len(blocks) > 1 else blocks[0])


class _CurveBuilder:
    """Fills the curves of GCN and GCNII in several passes over the depths.

    Attributes:
        estimated_metrics: The names of the metrics that come from a random projection.
    """

    def __init__(self, graph: Graph, graph_filter: GraphFilter, alpha: float) -> None:
        self._graph = graph
        self._filter = graph_filter
        self._alpha = alpha
        self._curves = {model: DepthCurves.create_empty(_MAX_DEPTH + 1) for model in _MODELS}
        self.estimated_metrics: frozenset[str] = frozenset()

    def copy_curves(self) -> tuple[DepthCurves, ...]:
        """Return the current curves of GCN and GCNII, which later passes do not modify."""
        return tuple(curves.copy(self.estimated_metrics) for curves in self._curves.values())

    def _create_propagators(
        self, features: Matrix, progress: Progress
    ) -> Job[list[_BlockPropagator]]:
        """Create one propagator for each block of columns."""
        propagators = []
        for block in iter_column_blocks(features, _COLUMNS_PER_BLOCK):
            yield progress
            propagators.append(_BlockPropagator(self._filter, block, self._alpha))
        return propagators

    def measure_smoothness(self, features: Matrix, *, include_rank: bool) -> Job[None]:
        """Fill the Rayleigh quotient at every depth, and the row metrics at `DEPTH_STOPS`."""
        evaluator = SmoothnessEvaluator(self._graph, self._filter)
        propagators = yield from self._create_propagators(features, Progress("Measuring", 0.0))
        previous_depth = -1
        for depth in DEPTH_STOPS:
            progress = Progress(f"Measuring depth {depth}", depth / _MAX_DEPTH)
            for propagator in propagators:
                yield from propagator.advance_to(depth, progress)

            moments = np.sum([propagator.moments for propagator in propagators], axis=0)
            for model, alpha in zip(_MODELS, (0, self._alpha), strict=True):
                rayleigh = self._curves[model].rayleigh
                for new_depth in range(previous_depth + 1, depth + 1):
                    rayleigh[new_depth] = _compute_rayleigh_at_depth(moments, alpha, new_depth)
            previous_depth = depth

            for model, curves in self._curves.items():
                yield progress
                blocks = [propagator.compute_output(model) for propagator in propagators]
                curves.set_row_metrics(depth, evaluator.compute_row_metrics(blocks))
                if include_rank and depth in _RANK_DEPTHS:
                    yield progress
                    curves.rank[depth] = _compute_rank_of_blocks(blocks)
            yield replace(progress, partial_result=self.copy_curves())

    def measure_gradients(self) -> Job[None]:
        """Fill the norm of the training loss's gradient with respect to H₀, at every depth."""
        graph = self._graph
        train_nodes = graph.get_split_nodes(TRAIN)
        # The gradient of the mean cross-entropy with respect to logits that are all 0.
        output_gradient = np.zeros((graph.node_count, graph.class_count))
        output_gradient[train_nodes] = (1 / graph.class_count) / len(train_nodes)
        output_gradient[train_nodes, graph.labels.codes[train_nodes]] -= 1 / len(train_nodes)

        # Backpropagation applies Fᵀ = W·F·W⁻¹, where W = diag(node_weights).
        weights = self._filter.node_weights
        squared_weights = weights**2
        propagator = _BlockPropagator(self._filter, output_gradient / weights[:, None], self._alpha)
        for depth in range(_MAX_DEPTH + 1):
            progress = Progress("Measuring gradients", depth / _MAX_DEPTH)
            yield from propagator.advance_to(depth, progress)
            for model, curves in self._curves.items():
                output = propagator.compute_output(model)
                squared_norm, _ = compute_weighted_inner_products(squared_weights, output, output)
                curves.gradient[depth] = squared_norm**0.5

    def measure_ranks(self, features: Matrix) -> Job[None]:
        """Fill the effective rank at depth 0 and at the powers of 2."""
        progress = Progress(f"Measuring depth {_MAX_DEPTH}", 1.0, self.copy_curves())
        propagators = yield from self._create_propagators(features, progress)
        for index, depth in enumerate(_RANK_DEPTHS):
            progress = Progress(f"Measuring the rank at depth {depth}", index / len(_RANK_DEPTHS))
            for propagator in propagators:
                yield from propagator.advance_to(depth, progress)
            for model, curves in self._curves.items():
                yield progress
                curves.rank[depth] = _compute_rank_of_blocks(
                    [propagator.compute_output(model) for propagator in propagators]
                )
            yield replace(progress, partial_result=self.copy_curves())


def compute_depth_curves(
    graph: Graph, spec: FilterSpec, alpha: float
) -> Job[tuple[DepthCurves, ...]]:
    """Compute all smoothness metrics up to depth 256, reporting the cheaper ones first.

    Args:
        graph: The graph, whose features are H₀. Too many features are randomly projected, and
            the affected metrics are marked as estimated.
        spec: The filter F.
        alpha: The strength α of GCNII's initial residual.

    Returns:
        The curves of GCN and of GCNII. Partial results have the same form.
    """
    yield Progress("Measuring", 0.0)
    graph_filter = build_filter(graph, spec)
    builder = _CurveBuilder(graph, graph_filter, alpha)
    features = graph.features
    max_columns = max(
        _MAX_ELEMENTS // graph_filter.product_count**2 // graph.node_count, _COLUMNS_PER_BLOCK
    )
    if features.shape[1] > max_columns:
        features = _project_randomly(features, max_columns)
        builder.estimated_metrics = frozenset(METRIC_NAMES) - {"gradient"}

    is_single_pass = features.shape[1] <= _MAX_SINGLE_PASS_COLUMNS
    yield from builder.measure_smoothness(features, include_rank=is_single_pass)
    if (
        has_multiple_training_classes(graph)
        and graph.node_count * graph.class_count <= _MAX_ELEMENTS
    ):
        yield from builder.measure_gradients()
    if not is_single_pass:
        if min(features.shape) > _MAX_RANK_COLUMNS:
            features = _project_randomly(features, _MAX_RANK_COLUMNS // 2)
            builder.estimated_metrics |= {"rank"}
        yield from builder.measure_ranks(features)
    return builder.copy_curves()
