"""AFGNN, which learns a mixture of graph filters for each layer."""

import itertools
import math
from functools import cached_property, partial

import numpy as np

from explorer.core.graph import Graph
from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Readout,
    Tensor,
)
from explorer.propagation.filter_specs import BALANCE_BY_FILTER, FilterSpec
from explorer.propagation.gfd import (
    ScoredNodes,
    average_pair_scores,
    compute_fisher_scores,
    iter_filtered_rows,
)

FILTER_BANK = (
    FilterSpec("identity"),
    *(FilterSpec(name, order) for order in (1, 2) for name in BALANCE_BY_FILTER),
)
_MIXTURE_READOUT = Readout(
    title="the learned mix of filters", names=("I", "row", "sym", "col", "row²", "sym²", "col²")
)
_MAX_SCORED_NODES = 500


class _GfdScorer:
    """The differentiable GFD score on a fixed sample of the training nodes.

    Attributes:
        nodes: The scored nodes, shape (scored nodes,).
        filtered_features: Their features under each filter of the bank, shape
            (filters, scored nodes, in_channels).
    """

    def __init__(self, graph: Graph, weights: ParameterStore) -> None:
        scored = ScoredNodes.from_graph(graph, "train", _MAX_SCORED_NODES)
        column_blocks = [
            rows
            for _, rows in iter_filtered_rows(graph, FILTER_BANK, scored.nodes)
            if rows is not None
        ]
        self.nodes = weights.to_index_tensor(scored.nodes)
        self.filtered_features = weights.to_float_tensor(np.concatenate(column_blocks, axis=2))

        class_sizes = np.bincount(scored.codes)
        class_count = len(class_sizes)
        first_classes, second_classes = np.triu_indices(class_count, 1)
        one_hot_labels = np.eye(class_count)[scored.codes]
        self._labels = weights.to_index_tensor(scored.codes)
        self._class_sizes = weights.to_float_tensor(class_sizes)
        self._averaging_matrix = weights.to_float_tensor(one_hot_labels.T / class_sizes[:, None])
        self._first_classes = weights.to_index_tensor(first_classes)
        self._second_classes = weights.to_index_tensor(second_classes)

    def compute_score(self, rows: Tensor) -> Tensor:
        """Compute the GFD score of `rows`, shape (scored nodes, channels)."""
        means = self._averaging_matrix @ rows
        variances = self._averaging_matrix @ (rows - means.index_select(0, self._labels)).square()
        pair_scores = compute_fisher_scores(
            means, variances, self._class_sizes, self._first_classes, self._second_classes
        )
        return average_pair_scores(
            pair_scores, self._class_sizes, self._first_classes, self._second_classes
        )


def _mix_filters(outputs_by_order: list[Tensor], mixture: Tensor) -> Tensor:
    """Sum the results of `Afgnn._apply_filter_bank` with the weights `mixture`, (filters,)."""
    mixtures_by_order = mixture.split([outputs.shape[1] for outputs in outputs_by_order])
    terms = [
        (outputs * coefficients[:, None]).sum(1)
        for outputs, coefficients in zip(outputs_by_order, mixtures_by_order, strict=True)
    ]
    return sum(terms[1:], start=terms[0])


class Afgnn:
    """AFGNN, from "Demystifying Graph Neural Network via Graph Filter Assessment" (Wang et al.).

        F(l) = Σᵢ softmax(ψ(l))ᵢ·Fᵢ
        H(l) = ReLU(F(l)·dropout(H(l-1))·W(l) + b(l)), starting from X
        loss = task loss - λ·Σₗ GFD(F(l)·H(l-1))

    The Fᵢ are the identity, and the row, symmetric and column filters of orders 1 and 2. The last
    layer has no ReLU. GFD is computed on training nodes, and its gradient reaches only ψ.

    Args:
        architecture: Uses `layer_sizes` and `graph`. The depth must be at least 1.
        weights: The container in which the parameters are created.
        gfd_weight: λ, which is 0, 1 or infinite. If it is infinite, only GFD updates ψ.

    Shapes:
        activations: X·W(1), then H(1) to H(L), each (N, hidden_channels) or, for the last
            layer, (N, out_channels).
        logits: H(L), (N, out_channels).
        readout: The mixture weights, (L, 7).
    """

    def __init__(
        self, architecture: Architecture, weights: ParameterStore, gfd_weight: float
    ) -> None:
        self._graph = architecture.graph
        self._parameter_store = weights
        self._gfd_weight = gfd_weight
        self._weights: list[Tensor] = []
        self._biases: list[Tensor] = []
        size_pairs = itertools.pairwise(architecture.layer_sizes)
        for layer, (in_channels, out_channels) in enumerate(size_pairs, 1):
            self._weights.append(weights.add_glorot(f"weight {layer}", in_channels, out_channels))
            self._biases.append(weights.add_zeros(f"bias {layer}", out_channels))
        self._psi = weights.add_zeros("psi", architecture.depth, len(FILTER_BANK))
        weights.no_decay_names.add("psi")

        # The filter of balance b is D̃^(b-½)·P·D̃^(½-b), so one product with P gives all three.
        exponents = 0.5 - np.array(list(BALANCE_BY_FILTER.values()))
        degree_scales = (self._graph.weighted_degrees[:, None] + 1) ** exponents
        self._degree_scales = weights.to_float_tensor(degree_scales)[:, :, None]

    @cached_property
    def _scorer(self) -> _GfdScorer:
        """Created on first use, because inference has no labels."""
        return _GfdScorer(self._graph, self._parameter_store)

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer. In training, the output holds one GFD loss for each layer."""
        mixtures = self._psi.softmax(1)
        gfd_losses = []
        h = context.project_features(self._weights[0])
        yield h
        for layer_index, mixture in enumerate(mixtures):
            is_first_layer = layer_index == 0
            if context.training and self._gfd_weight:
                layer_input = None if is_first_layer else h
                gfd_losses.append(self._compute_gfd_loss(context, layer_input, mixture))
            if not is_first_layer:
                h = context.linear(context.dropout(h), self._weights[layer_index])
            task_mixture = mixture.detach() if self._gfd_weight == math.inf else mixture
            h = _mix_filters(self._apply_filter_bank(context, h), task_mixture)
            h = h + self._biases[layer_index]
            if layer_index < len(self._weights) - 1:
                h = context.relu(h)
            yield h
        return ModelOutput(
            logits=h,
            auxiliary_losses=tuple(gfd_losses),
            readouts={_MIXTURE_READOUT.title: mixtures.detach()},
        )

    def _apply_filter_bank(self, context: ForwardContext, h: Tensor) -> list[Tensor]:
        """Return `h` under the filters of orders 0, 1 and 2, each (N, filters, channels)."""
        first_order = context.propagate((h[:, None] * self._degree_scales).flatten(1))
        outputs_by_order = [h[:, None]]
        for outputs in (first_order, context.propagate(first_order)):
            outputs_by_order.append(
                outputs.view(len(h), len(BALANCE_BY_FILTER), -1) / self._degree_scales
            )
        return outputs_by_order

    def _compute_gfd_loss(
        self, context: ForwardContext, h: Tensor | None, mixture: Tensor
    ) -> Tensor:
        """Compute the negated GFD score of the filtered `h`, or of the features if it is None."""
        scorer = self._scorer
        if h is None:
            features = scorer.filtered_features
            rows = (mixture @ features.flatten(1)).view_as(features[0])
        else:
            scored_outputs = [
                outputs.index_select(0, scorer.nodes)
                for outputs in self._apply_filter_bank(context, h.detach())
            ]
            rows = _mix_filters(scored_outputs, mixture)
        return -min(self._gfd_weight, 1) * scorer.compute_score(rows)


def _create_spec(
    name: str, title: str, order: int, gfd_weight: float, aliases: tuple[str, ...] = ()
) -> NodeModelSpec:
    return NodeModelSpec(
        name=name,
        title=title,
        order=order,
        build=partial(Afgnn, gfd_weight=gfd_weight),
        used_settings=("hidden", "dropout"),
        defaults={"depth": 2, "hidden": 16, "dropout": 0.5},
        min_depth=1,
        aliases=aliases,
        hops_per_layer=2,
        readout=_MIXTURE_READOUT,
        supports_sampling=False,
    )


MODELS = [
    _create_spec("afgnn", "AFGNN∞", order=110, gfd_weight=math.inf, aliases=("afgnn-inf",)),
    _create_spec("afgnn-1", "AFGNN₁", order=111, gfd_weight=1),
    _create_spec("afgnn-0", "AFGNN₀", order=112, gfd_weight=0),
]
