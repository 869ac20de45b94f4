"""Train a model and its ablations, and report why it fails and on which nodes."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from explorer.api.cross_validation import resolve_classifier_name, resolve_classifier_settings
from explorer.api.display_state import DisplayState
from explorer.api.keywords import GraphLike, RunKeywords, collect_settings, reject_unknown_keywords
from explorer.api.load import load
from explorer.api.result import Result
from explorer.api.run_config import (
    DEFAULT_NODE_MODEL,
    build_run_display_state,
    format_flags,
    reject_captured_model,
    resolve_run_config,
    to_keywords,
)
from explorer.api.text_tables import LINE_WIDTH, format_table
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import CrossValidationSettings, cross_validate
from explorer.experiments.diagnosis.checks import check_ceiling, diagnose_run
from explorer.experiments.diagnosis.error_analysis import analyze_errors
from explorer.experiments.diagnosis.remedies import suggest_remedy
from explorer.experiments.diagnosis.results import CheckResult
from explorer.models import get_graph_models
from explorer.propagation.filter_specs import PropagationSettings
from explorer.structure.ceiling import compute_wl_ceiling
from explorer.tasks import create_task
from explorer.tasks.classification import compute_confusion_matrix
from explorer.tasks.metrics import Metric
from explorer.tasks.metrics.macro_f1 import compute_macro_f1
from explorer.training.config import RUN_SETTINGS
from explorer.training.runner import check_trainable, train_model

SETTINGS = Settings((*RUN_SETTINGS.groups, CrossValidationSettings()))
DEFAULT_GRAPH_MODEL = "gin"
_WL_LIMIT_REMEDY_MODEL = "patchy-san"  # not message passing, so the WL ceiling does not bound it
_INDENT = "  "


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The result of one diagnostic check.

    Attributes:
        cause: The identifier of the cause that was checked.
        evidence: The measurements, as sentences.
        numbers: The measurements by name.
        advice: The suggested fix; empty if the cause was not found.
        remedy: The keywords with which `train(graph, **remedy)` applies the fix, if there is one.
    """

    cause: str
    evidence: str
    numbers: dict[str, float]
    advice: str
    remedy: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as the command prints it with `--json`."""
        return {
            "cause": self.cause,
            "evidence": self.evidence,
            "numbers": self.numbers,
            "advice": self.advice,
            "remedy": self.remedy,
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class DiagnosisResult(Result):
    """The result of `diagnose`. All scores are measured on the validation split.

    Attributes:
        model: The name of the model.
        depth: The number of layers.
        validation_accuracy: The accuracy, from 0 to 1.
        macro_f1: The unweighted mean of the classes' F1 scores.
        verdict: A summary of the findings.
        findings: The causes that were found.
        ruled_out: The causes that were checked and not found.
        groups: For each way of grouping the nodes, rows with `group`, `nodes` and `accuracy`.
        classes: The class names, in the order of `confusion`.
        confusion: The confusion matrix, with a row for each true class.
        score_metric: The metric of the scores.
    """

    model: str
    depth: int
    validation_accuracy: float
    macro_f1: float
    verdict: str
    findings: list[Finding]
    ruled_out: list[Finding]
    groups: dict[str, list[dict[str, Any]]]
    classes: list[str]
    confusion: list[list[int]]
    score_metric: Metric

    def _get_table_data(self) -> Any:
        return [
            {"cause": check.cause, "found": check in self.findings, "evidence": check.evidence}
            for check in (*self.findings, *self.ruled_out)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "depth": self.depth,
            "validation_accuracy": self.validation_accuracy,
            "macro_f1": self.macro_f1,
            "verdict": self.verdict,
            "findings": [finding.to_dict() for finding in self.findings],
            "ruled_out": [finding.to_dict() for finding in self.ruled_out],
            "groups": self.groups,
            "classes": self.classes,
            "confusion": self.confusion,
        }

    def __repr__(self) -> str:
        metric = self.score_metric
        summary = (
            f"{self.model} at depth {self.depth}: {metric.format_score(self.validation_accuracy)} "
            f"validation {metric.label}, macro-F1 {self.macro_f1:.3f}.\n"
            f"{textwrap.fill(self.verdict, LINE_WIDTH)}"
        )
        paragraphs = [summary]
        paragraphs += [_format_finding("Found", finding) for finding in self.findings]
        paragraphs += [_format_finding("Not found", finding) for finding in self.ruled_out]
        paragraphs += [_format_groups(name, rows, metric) for name, rows in self.groups.items()]
        return "\n\n".join(paragraphs)


def _format_finding(heading: str, finding: Finding) -> str:
    text = textwrap.fill(f"{finding.evidence} {finding.advice}", LINE_WIDTH - len(_INDENT))
    lines = [f"{heading}: {finding.cause}", textwrap.indent(text, _INDENT)]
    if finding.remedy:
        lines.append(f"{_INDENT}Try: {format_flags(finding.remedy)}")
    return "\n".join(lines)


def _format_groups(grouping: str, rows: list[dict[str, Any]], metric: Metric) -> str:
    return format_table(
        [
            (grouping, *(row["group"] for row in rows)),
            ("nodes", *(row["nodes"] for row in rows)),
            (metric.label, *(metric.format_score(row["accuracy"], precision=2) for row in rows)),
        ]
    )


def _create_finding(check: CheckResult, remedy: dict[str, Any] | None = None) -> Finding:
    return Finding(
        cause=check.cause,
        evidence=check.evidence,
        numbers=dict(check.numbers),
        advice=check.advice if check.is_detected else "",
        remedy=remedy,
    )


def _diagnose_graph_model(
    graph: Graph,
    model_name: str,
    given_settings: Mapping[str, Any],
    progress: ProgressCallback | None,
) -> DiagnosisResult:
    """Train on the first fold of a collection, and compare the score with the WL ceiling."""
    spec = get_graph_models()[model_name]
    if not spec.is_message_passing:
        raise InputError(
            f"model={model_name!r} is not bounded by the WL ceiling; "
            f"on a collection, diagnose takes {DEFAULT_GRAPH_MODEL}"
        )
    settings = resolve_classifier_settings(model_name, given_settings)
    depth = settings[PropagationSettings].depth
    job = cross_validate(graph, [model_name], settings, first_fold_only=True)
    (validation,) = run_to_completion(job, progress)
    (fold,) = validation.folds

    task = create_task(graph)
    non_test_indices = np.concatenate([fold.split.train, fold.split.validation])
    ceiling = run_to_completion(compute_wl_ceiling(graph, True, non_test_indices), progress)
    score = task.compute_score(fold.predictions[non_test_indices], non_test_indices)
    check = check_ceiling(ceiling, depth, spec.title, score)
    if check.is_detected:
        verdict = "Found: the WL limit."
        findings = [_create_finding(check, {"model": _WL_LIMIT_REMEDY_MODEL})]
        ruled_out = []
    else:
        verdict = "The WL ceiling does not limit it."
        findings = []
        ruled_out = [_create_finding(check)]

    assert graph.collection
    labels = graph.collection.labels
    targets = labels.codes[fold.split.validation]
    predictions = fold.predictions[fold.split.validation]
    return DiagnosisResult(
        model=model_name,
        depth=depth,
        validation_accuracy=fold.validation_score,
        macro_f1=compute_macro_f1(targets, predictions),
        verdict=verdict,
        findings=findings,
        ruled_out=ruled_out,
        groups={},
        classes=list(labels.names),
        confusion=compute_confusion_matrix(targets, predictions, len(labels.names)).tolist(),
        score_metric=validation.metric,
        display_state=DisplayState(graph=graph, view="ceiling"),
    )


def _diagnose_node_model(
    graph: Graph,
    model_name: str,
    given_settings: Mapping[str, Any],
    progress: ProgressCallback | None,
) -> DiagnosisResult:
    """Train a node-level model, then run the diagnostic checks and the error analysis."""
    graph, config = resolve_run_config(graph, model_name, given_settings, progress)
    check_trainable(graph)
    run = run_to_completion(train_model(graph, config), progress)
    diagnosis = run_to_completion(diagnose_run(graph, run), progress)
    errors = run_to_completion(analyze_errors(graph, run, "validation"), progress)
    groups = {
        grouping: [
            {"group": group.name, "nodes": len(group.nodes), "accuracy": group.score}
            for group in node_groups
        ]
        for grouping, node_groups in errors.groups.items()
    }
    findings = []
    for check in diagnosis.findings:
        remedy = suggest_remedy(graph, diagnosis, check)
        remedy_keywords = to_keywords(graph, remedy.config) if remedy else None
        findings.append(_create_finding(check, remedy_keywords))
    return DiagnosisResult(
        model=config.model.name,
        depth=config.propagation.depth,
        validation_accuracy=run.validation_score,
        macro_f1=errors.macro_f1,
        verdict=diagnosis.verdict,
        findings=findings,
        ruled_out=[_create_finding(check) for check in diagnosis.checks if not check.is_detected],
        groups=groups,
        classes=list(graph.labels.names),
        confusion=errors.confusion.tolist(),
        score_metric=run.metric,
        display_state=replace(
            build_run_display_state(graph, run, "diagnosis", given_settings),
            computation_results={(diagnose_run, (graph, run)): diagnosis},
        ),
    )


@reject_unknown_keywords(SETTINGS)
def diagnose(
    graph: GraphLike,
    model: str | None = None,
    *,
    depth: int | None = None,
    filter: str | None = None,
    preset: str | None = None,
    hidden: int | None = None,
    lr: float | None = None,
    dropout: float | None = None,
    weight_decay: float | None = None,
    conv_weight_decay: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    sampler: str | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    folds: int | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[RunKeywords],
) -> DiagnosisResult:
    """Train a model and its ablations, and report why it fails and on which nodes.

    On a collection, compare GIN's score with the WL ceiling. The settings have the same defaults
    as in `train`.

    Args:
        graph: A graph, or any source of `load`.
        model: The name of the model. Default: "gcnii", or "gin" on a collection.
        depth: The number of layers.
        filter: The graph filter that each layer applies.
        preset: The data set whose published settings to use.
        hidden: The hidden size.
        lr: The learning rate.
        dropout: The dropout probability.
        weight_decay: The L2 penalty.
        conv_weight_decay: The L2 penalty on the convolution weights of GCN and GCNII.
        epochs: The maximum number of epochs.
        patience: Stop after this many epochs without a lower validation loss.
        sampler: The mini-batch sampler.
        batch_size: The number of nodes that the sampler draws in a step.
        seed: The random seed.
        device: "cpu", "cuda" or "mps".
        folds: The number of folds on a collection. Only the first is trained.
        progress: Receives each progress report. An exception from it cancels the call.
        **settings: The model-specific and less common settings; see `RunKeywords`.

    Returns:
        The findings, each with its evidence and a suggested fix, and the error analysis.

    Raises:
        InputError: If a setting is unknown, is invalid or does not apply to the model, or if
            `graph` holds a captured model and `model` is None.

    >>> result = diagnose("karate", "gcn", epochs=5)
    >>> result.depth, len(result.confusion)
    (2, 2)
    """
    given_settings = collect_settings(locals(), SETTINGS)
    graph = load(graph, progress=progress)
    reject_captured_model(graph, model)
    classifier_name = resolve_classifier_name(model, graph, DEFAULT_GRAPH_MODEL)
    if classifier_name:
        return _diagnose_graph_model(graph, classifier_name, given_settings, progress)
    return _diagnose_node_model(graph, model or DEFAULT_NODE_MODEL, given_settings, progress)
