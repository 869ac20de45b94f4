"""The candidate configs of a hyperparameter search, in order of priority."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from explorer.core.graph import Graph
from explorer.experiments.diagnosis.remedies import suggest_remedy
from explorer.experiments.diagnosis.results import CAUSE_LABELS, Diagnosis
from explorer.models import get_node_model
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.gfd import FilterScores
from explorer.training.config import RUN_SETTINGS, RunConfig, create_run_config, get_default_depth


class _Template(NamedTuple):
    """A model, and the settings in which a candidate differs from that model's defaults."""

    model_name: str
    overrides: dict[str, Any]


_LOW_DROPOUT = {"dropout": 0.2, "input_dropout": 0.0}
_LOW_WEIGHT_DECAY = {"weight_decay": 1e-4, "conv_weight_decay": 1e-4}
# The number of labels determines how much regularization a model needs.
_FEW_LABEL_TEMPLATES = (
    _Template("grand", {}),
    _Template(
        "grand", {"depth": 2, **_LOW_DROPOUT, "samples": 2, "consistency": 0.7, "temperature": 0.3}
    ),
    _Template("gcnii", {"depth": 32}),
    _Template("dagnn", {}),
    _Template("appnp", {}),
    _Template("dagnn", {"weight_decay": 0.02, "dropout": 0.5}),
    _Template("gcnii", {"depth": 8}),
    _Template("gat", {}),
)
_MANY_LABEL_TEMPLATES = (
    _Template("gcnii", {"depth": 4}),
    _Template("gcn", {"depth": 3}),
    _Template("sage", {}),
    _Template("gcnii", {"depth": 4, **_LOW_DROPOUT}),
    _Template("jknet", {"depth": 4}),
    _Template("gcnii", {}),
    _Template("appnp", {}),
    _Template("gat", {}),
)
# Models that rely mainly on a node's own features, for graphs on which smoothing does not help.
_HETEROPHILY_TEMPLATES = (
    _Template("mlp", {"input_dropout": 0.0, "dropout": 0.5}),
    _Template("sage", {"input_dropout": 0.0, "dropout": 0.5}),
    _Template("gcnii", {"depth": 8, "alpha": 0.5, "lam": 1.5, **_LOW_DROPOUT, **_LOW_WEIGHT_DECAY}),
    _Template("mlp", {"hidden": 256, **_LOW_DROPOUT}),
    _Template("sage", {}),
    _Template("gcnii", {"depth": 4, "alpha": 0.8}),
    _Template("appnp", {"alpha": 0.8, "input_dropout": 0.0}),
    _Template(
        "gcnii", {"depth": 2, "alpha": 0.5, "lam": 1.5, "filter": "high-pass", **_LOW_DROPOUT}
    ),
)
_MANY_LABELS_PER_CLASS = 50  # From this mean number of training nodes per class.
_MAX_FILTER_CANDIDATES = 3


@dataclass(frozen=True)
class Candidate:
    """A config that the search may train.

    Attributes:
        config: The model and its settings.
        reason: A clause that completes the sentence "It was tried because ...".
    """

    config: RunConfig
    reason: str


def create_candidate_config(
    graph: Graph, model_name: str, overrides: Mapping[str, Any]
) -> RunConfig:
    """Create a config with the model's defaults, including its depth, and with `overrides`."""
    values = {"depth": get_default_depth(get_node_model(model_name), "none"), **overrides}
    return create_run_config(graph, model_name, RUN_SETTINGS.with_values(**values))


def propose_candidates(
    graph: Graph,
    *,
    filter_scores: FilterScores,
    diagnosis: Diagnosis | None,
    edges_help: bool,
    common_values: Mapping[str, Any],
) -> list[Candidate]:
    """Propose distinct candidates, the most promising first.

    Templates alternate with remedies and filters, so that a prefix of the list has some of each.

    Args:
        graph: The graph, without its test split.
        filter_scores: The GFD scores of the filters, starting with that of the identity.
        diagnosis: The diagnosis of GCN-2, if it finished within its time limit.
        edges_help: Whether GCN-2 scored clearly higher than the MLP.
        common_values: The settings that all candidates share.
    """

    def create_candidates(templates: Sequence[_Template], reason: str) -> list[Candidate]:
        return [
            Candidate(
                config=create_candidate_config(graph, model_name, {**overrides, **common_values}),
                reason=reason,
            )
            for model_name, overrides in templates
        ]

    has_few_labels = graph.train_node_count < _MANY_LABELS_PER_CLASS * graph.class_count
    smoothing_templates = _FEW_LABEL_TEMPLATES if has_few_labels else _MANY_LABEL_TEMPLATES
    if edges_help:
        label_quantity = "few" if has_few_labels else "many"
        primary_candidates = create_candidates(
            smoothing_templates, f"the edges help, and there are {label_quantity} labels"
        )
        opposite_templates = _MANY_LABEL_TEMPLATES if has_few_labels else _FEW_LABEL_TEMPLATES
        fallback_templates = (*opposite_templates[:3], *_HETEROPHILY_TEMPLATES[1:3])
    else:
        primary_candidates = create_candidates(
            _HETEROPHILY_TEMPLATES, "averaging over the neighbors does not help"
        )
        fallback_templates = smoothing_templates[:5]
    fallback_candidates = create_candidates(
        fallback_templates, "the validation nodes are too few to rule it out"
    )

    measured_candidates = _propose_remedies(graph, diagnosis) if diagnosis else []
    measured_candidates += _propose_filters(graph, filter_scores, common_values)
    # Two primary candidates precede each measured one.
    triples = zip_longest(primary_candidates[::2], primary_candidates[1::2], measured_candidates)
    interleaved_candidates = [candidate for candidate in chain(*triples) if candidate]
    return _remove_duplicates(interleaved_candidates + fallback_candidates)


def _propose_remedies(graph: Graph, diagnosis: Diagnosis) -> list[Candidate]:
    """Propose the remedy of each finding that has one."""
    candidates = []
    for check in diagnosis.findings:
        remedy = suggest_remedy(graph, diagnosis, check)
        if remedy:
            reason = f"the diagnosis of GCN-2 found: {CAUSE_LABELS[check.cause]}"
            candidates.append(Candidate(config=remedy.config, reason=reason))
    return candidates


def _propose_filters(
    graph: Graph, filter_scores: FilterScores, common_values: Mapping[str, Any]
) -> list[Candidate]:
    """Propose a GCN with each of the filters that have the highest GFD scores."""
    identity_score = filter_scores.scores[0]
    return [
        Candidate(
            config=create_candidate_config(
                graph, "gcn", {"filter": spec.filter, "order": spec.order, **common_values}
            ),
            reason=(
                f"its filter has a GFD of {filter_scores.get_score(spec):.3g}, "
                f"against {identity_score:.3g} without one"
            ),
        )
        for spec in _rank_filter_types(filter_scores)[:_MAX_FILTER_CANDIDATES]
    ]


def _rank_filter_types(filter_scores: FilterScores) -> list[FilterSpec]:
    """Return each filter type except the identity at its best order, by descending score."""
    best_specs: dict[str, FilterSpec] = {}
    for index in np.argsort(-filter_scores.scores):
        spec = filter_scores.specs[index]
        if spec.filter != "identity":
            best_specs.setdefault(spec.filter, spec)
    return list(best_specs.values())


def _remove_duplicates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep the first candidate of each config, at the position of that config's last occurrence."""
    candidates_by_config = {candidate.config: candidate for candidate in reversed(candidates)}
    return list(reversed(candidates_by_config.values()))
