"""A concept bottleneck model: a GCN predicts concepts, from which alone the label is predicted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.core.graph import TRAIN, VALIDATION, Graph
from explorer.core.settings import option
from explorer.formats.columns import normalize_name
from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Stage,
    Tensor,
    run_layers,
)
from explorer.models.gcn import Gcn
from explorer.structure.concepts import build_concepts, get_concept_columns

CONCEPTS_READOUT = "concepts"


@dataclass(frozen=True)
class BottleneckSettings:
    """The concepts of a concept bottleneck model, and its training scheme."""

    concepts: str = option(
        "",
        "Concepts",
        "Comma-separated node columns. If empty: the columns whose name starts with concept, "
        "or else the degree, the triangle count and the core number.",
        free_text=True,
        full_width=True,
    )
    bottleneck: str = option(
        "independent",
        "Training",
        "independent: the label head is fitted on the true concepts. sequential: on the predicted "
        "concepts, in a second stage. joint: both losses are minimized end to end.",
        choices=("independent", "sequential", "joint"),
    )


class _ConceptTargets(NamedTuple):
    """The true concepts of the training or validation nodes.

    Attributes:
        nodes: Shape (split nodes,).
        values: Shape (split nodes, concepts), with 0 for a missing value.
        loss_weights: The weights of a mean over the known values, with the shape of `values`.
    """

    nodes: Tensor
    values: Tensor
    loss_weights: Tensor

    def compute_loss(self, logits: Tensor) -> Tensor:
        """Compute the binary cross-entropy of `logits`, shape (split nodes, concepts)."""
        losses = logits.logaddexp(logits.new_zeros(())) - self.values * logits
        return (losses * self.loss_weights).sum()


def _compute_feature_mask(graph: Graph, concepts: str) -> np.ndarray:
    """Return False for each feature that encodes a concept column, shape (in_channels, 1)."""
    concept_columns = {normalize_name(name) for name in get_concept_columns(graph, concepts)}
    # A one-hot feature is named "column = category".
    feature_columns = [normalize_name(name.partition(" = ")[0]) for name in graph.feature_names]
    return np.array([column not in concept_columns for column in feature_columns])[:, None]


class ConceptBottleneck:
    """The model of "Concept Bottleneck Models" (Koh et al., 2020), with a GCN as its encoder.

        C = sigmoid(GCN(X))
        logits = C·W + b

    The GCN does not read features that are concepts. `BottleneckSettings.bottleneck` selects the
    training scheme. "independent" fits W on the true concepts. "sequential" fits it on the
    predicted ones, in a second stage. "joint" also backpropagates the task loss to the GCN.

    Args:
        architecture: Uses what `Gcn` uses, `graph`, and `BottleneckSettings` as `model_settings`.
        weights: The container in which the parameters are created.

    Shapes:
        activations: Those of the GCN, whose last layer is (N, concepts).
        logits: (N, out_channels).
        readout: C, (N, concepts).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        self._graph: Graph = architecture.graph
        self._settings: BottleneckSettings = architecture.model_settings
        self._depth = architecture.depth
        self._parameter_store = weights
        self._targets_by_split: dict[int, _ConceptTargets] = {}

        if "head" in weights.pretrained:
            concept_count = len(weights.pretrained["head"])
        else:
            concept_count = self._true_concepts.shape[1]
        self._head_weight, self._head_bias = weights.add_linear(
            "head", concept_count, architecture.out_channels
        )
        weights.no_decay_names |= {"head", "head bias"}
        feature_mask = weights.add_buffer(
            "inputs", _compute_feature_mask(self._graph, self._settings.concepts)
        )
        encoder_architecture = replace(
            architecture, out_channels=concept_count, depth=max(architecture.depth, 1)
        )
        self._encoder = Gcn(encoder_architecture, weights, feature_mask)

    @cached_property
    def _true_concepts(self) -> np.ndarray:
        """Shape (N, concepts), NaN where missing. Inference does not need the concept columns."""
        return build_concepts(self._graph, self._settings.concepts).values

    def _get_targets(self, split_part: int) -> _ConceptTargets:
        if split_part not in self._targets_by_split:
            nodes = self._graph.get_split_nodes(split_part)
            values = self._true_concepts[nodes]
            is_known = np.isfinite(values)
            store = self._parameter_store
            self._targets_by_split[split_part] = _ConceptTargets(
                nodes=store.to_index_tensor(nodes),
                values=store.to_float_tensor(np.nan_to_num(values)),
                loss_weights=store.to_float_tensor(is_known / max(is_known.sum(), 1)),
            )
        return self._targets_by_split[split_part]

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield the GCN's layers, and return the logits with the concepts and their loss."""
        activations: list[Tensor] = []
        concept_logits = run_layers(self._encoder(context), activations.append).logits
        yield from activations[: self._depth + 1]

        scheme = self._settings.bottleneck
        concepts = concept_logits.sigmoid()
        head_input = concepts
        stage_loss = None
        auxiliary_losses = []
        if context.stage_index == 0 and self._graph.train_node_count:
            targets = self._get_targets(TRAIN if context.training else VALIDATION)
            split_logits = concept_logits.index_select(0, targets.nodes)
            concept_loss = targets.compute_loss(split_logits)
            if scheme == "sequential":
                stage_loss = concept_loss
            elif context.training:
                auxiliary_losses.append(concept_loss)
            if scheme == "independent" and context.training:
                # The prediction replaces a missing value.
                true_values = targets.values.where(targets.loss_weights > 0, split_logits.sigmoid())
                head_input = concepts.index_copy(0, targets.nodes, true_values)
        if scheme != "joint" and not context.record_activations:
            head_input = head_input.detach()
        return ModelOutput(
            logits=context.linear(head_input, self._head_weight).add_(self._head_bias),
            auxiliary_losses=tuple(auxiliary_losses),
            stage_loss=stage_loss,
            readouts={CONCEPTS_READOUT: concepts.detach()},
        )


def _get_stages(architecture: Architecture) -> tuple[Stage, ...]:
    if architecture.model_settings.bottleneck == "sequential":
        return (Stage(), Stage())
    return (Stage(),)


MODEL = NodeModelSpec(
    name="concept-bottleneck",
    title="Concepts",
    order=160,
    build=ConceptBottleneck,
    used_settings=("hidden", "dropout", "filter"),
    defaults={"depth": 2, "dropout": 0.3},
    aliases=("cbm",),
    model_settings=BottleneckSettings(),
    supports_sampling=False,
    reads_attributes=True,
    get_stages=_get_stages,
)
