"""Describe decoded projects and checkpoints as JSON, for comparison with recorded descriptions.

The descriptions beside the files in `tests/saved` were recorded by the code that wrote those
files. Their keys are therefore fixed: when a field is renamed, only the attribute access changes.
This module does not use `explorer.project.schema`, which it checks.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.activations import LayerActivations
from explorer.core.columns import Categories
from explorer.core.graph import FeatureScaling, Graph, GraphCollection, StoredEdges
from explorer.core.import_options import ImportOptions
from explorer.core.raw_graph import GraphSource, RawGraph
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import CrossValidationResult
from explorer.experiments.search.successive_halving import Recommendation, TrialResult
from explorer.experiments.sweep.cache import RunMetrics
from explorer.experiments.sweep.grid import Sweep
from explorer.project import Project
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.tasks.base import Split
from explorer.training.config import RunConfig
from explorer.training.inference import ModelCheckpoint
from explorer.training.run import Fold, Run

VERSION_1_DIRECTORY = Path(__file__).parents[1] / "saved" / "version-1"

# Maps the name that a setting had in version 1 to its current name, where the two differ.
RENAMED_SETTINGS: dict[str, str] = {
    "rate": "lr",
    "decay": "weight_decay",
    "layer_decay": "conv_weight_decay",
    "batch": "batch_size",
    "moment": "playback_epoch",
    "scored": "evaluation_split",
    "judge": "probe_model",
    "trial": "run_filter_evaluation",
    "race": "compare_schedules",
    "cap": "max_neighbors",
    "draw": "graph_seed",
}

type Fields = dict[str, Any]


def describe_value(value: Any) -> Any:
    """Return a JSON-compatible description of `value`, with a digest in place of each array."""
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({value})"
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        digest = hashlib.sha256(json.dumps(value.tolist()).encode()).hexdigest()[:12]
        return f"{value.dtype}{list(value.shape)} {digest}"
    if isinstance(value, sparse.csr_array):
        return f"sparse {describe_value(value.toarray())}"
    if isinstance(value, tuple | list):
        return [describe_value(item) for item in value]
    if isinstance(value, Mapping):
        return [[describe_value(key), describe_value(item)] for key, item in value.items()]
    return {key: describe_value(item) for key, item in get_fields(value).items()}


@singledispatch
def get_fields(value: object) -> Fields:
    """Return the stored fields of `value`, keyed by their names in version 1."""
    raise TypeError(f"cannot describe a value of type {type(value).__name__}")


@get_fields.register
def _get_settings_fields(settings: Settings) -> Fields:
    original_names = {current: original for original, current in RENAMED_SETTINGS.items()}
    return {original_names.get(name, name): value for name, value in settings.to_dict().items()}


@get_fields.register
def _get_project_fields(project: Project) -> Fields:
    return {
        "graph": project.graph,
        "view": project.view,
        "settings": project.settings,
        "selection": project.selection,
        "runs": project.runs,
        "earlier": project.previous_runs,
        "sweep": project.sweep,
        "validations": project.cross_validations,
        "cameras": project.cameras,
        "recommendation": project.recommendation,
    }


@get_fields.register
def _get_graph_fields(graph: Graph) -> Fields:
    return {
        "name": graph.name,
        "ids": graph.ids,
        "adjacency": graph.adjacency,
        "signal": graph.features,
        "signal_names": graph.feature_names,
        "has_features": graph.has_features,
        "labels": graph.labels,
        "split": graph.split,
        "label_column": graph.label_column,
        "names": graph.names,
        "attributes": graph.attributes,
        "directed": graph.directed,
        "notes": graph.notes,
        "splits": graph.splits,
        "positions": graph.positions,
        "stored_edges": graph.stored_edges,
        "collection": graph.collection,
        "roles": graph.column_roles,
        "record": graph.activations,
        "placed": graph.layout_positions,
        "scaling": graph.scaling,
        "origin": graph.source,
    }


@get_fields.register
def _get_categories_fields(categories: Categories) -> Fields:
    return {"codes": categories.codes, "names": categories.names}


@get_fields.register
def _get_stored_edges_fields(stored_edges: StoredEdges) -> Fields:
    return {
        "sources": stored_edges.sources,
        "targets": stored_edges.targets,
        "attributes": stored_edges.attributes,
        "weight": stored_edges.weight_column,
    }


@get_fields.register
def _get_collection_fields(collection: GraphCollection) -> Fields:
    return {
        "membership": collection.membership,
        "ids": collection.ids,
        "labels": collection.labels,
        "label_column": collection.label_column,
        "attributes": collection.attributes,
        "splits": collection.splits,
    }


@get_fields.register
def _get_activations_fields(activations: LayerActivations) -> Fields:
    return {
        "title": activations.title,
        "names": activations.names,
        "layers": activations.layers,
        "gradients": activations.gradient_norms,
        "sampled": activations.is_sampled,
    }


@get_fields.register
def _get_scaling_fields(scaling: FeatureScaling) -> Fields:
    return {"how": scaling.method, "center": scaling.mean, "spread": scaling.std}


@get_fields.register
def _get_graph_source_fields(graph_source: GraphSource) -> Fields:
    return {"draft": graph_source.raw_graph, "choices": graph_source.options}


@get_fields.register
def _get_raw_graph_fields(raw_graph: RawGraph) -> Fields:
    return {
        "ids": raw_graph.ids,
        "sources": raw_graph.sources,
        "targets": raw_graph.targets,
        "directed": raw_graph.directed,
        "edge_columns": raw_graph.edge_columns,
        "features": raw_graph.features,
        "feature_names": raw_graph.feature_names,
        "columns": raw_graph.node_columns,
        "aside": raw_graph.excluded_columns,
        "label": raw_graph.label_column,
        "caption": raw_graph.name_column,
        "splits": raw_graph.splits,
        "y_down": raw_graph.is_y_inverted,
        "membership": raw_graph.membership,
        "graphs": raw_graph.graph_table,
        "record": raw_graph.activations,
        "scale": raw_graph.default_scaling,
        "name": raw_graph.name,
        "notes": raw_graph.notes,
    }


@get_fields.register
def _get_options_fields(options: ImportOptions) -> Fields:
    return {
        "nodes": options.nodes,
        "record": options.record,
        "beside": options.beside,
        "label": options.label,
        "source": options.source,
        "target": options.target,
        "weight": options.weight,
        "id": options.id,
        "features": options.features,
        "split_column": options.split_column,
        "ignore": options.ignore,
        "split": options.split,
        "scale": options.scale,
        "edge_weights": options.edge_weights,
        "table": options.table,
        "header": options.header,
        "decimal": options.decimal,
    }


@get_fields.register
def _get_config_fields(config: RunConfig) -> Fields:
    return {
        "model": config.model.name,
        "settings": config.settings,
        "departures": config.overrides,
        "note": config.sampler_note,
    }


@get_fields.register
def _get_run_fields(run: Run) -> Fields:
    return {
        "recipe": run.config,
        "device": run.device,
        "history": run.history.to_array(),
        "embedding": run.embedding,
        "predictions": run.predictions,
        "best_epoch": run.best_epoch,
        "readouts": run.readouts,
        "updates": run.update_counts,
        "moments": run.embedding_snapshots,
        "status": run.status,
        "test_accuracy": run.test_score,
        "weights": run.weights,
        "parameters": run.parameter_count,
    }


@get_fields.register
def _get_checkpoint_fields(checkpoint: ModelCheckpoint) -> Fields:
    return {
        "recipe": checkpoint.config,
        "weights": checkpoint.weights,
        "classes": checkpoint.class_names,
        "columns": checkpoint.feature_columns,
        "inputs": checkpoint.feature_names,
        "scaling": checkpoint.scaling,
    }


@get_fields.register
def _get_sweep_fields(sweep: Sweep) -> Fields:
    return {
        "recipes": sweep.configs,
        "baseline": sweep.baseline_configs,
        "majority": sweep.trivial_scores,
        "outcomes": sweep.metrics,
    }


@get_fields.register
def _get_metrics_fields(metrics: RunMetrics) -> Fields:
    return {
        "train_accuracy": metrics.train_score,
        "validation_accuracy": metrics.validation_score,
        "test_accuracy": metrics.test_score,
        "epochs": metrics.epoch_count,
        "seconds": metrics.duration_seconds,
        "device": metrics.device,
        "error": metrics.error,
        "parameters": metrics.parameter_count,
    }


@get_fields.register
def _get_recommendation_fields(recommendation: Recommendation) -> Fields:
    return {
        "standings": recommendation.trials,
        "baselines": recommendation.baseline_indices,
        "finished": recommendation.is_finished,
        "seconds": recommendation.duration_seconds,
    }


@get_fields.register
def _get_trial_fields(trial: TrialResult) -> Fields:
    return {
        "recipe": trial.config,
        "reason": trial.reason,
        "accuracies": trial.validation_scores,
        "rounds": trial.round_count,
        "converged": trial.converged,
        "test_accuracy": trial.test_score,
    }


@get_fields.register
def _get_cross_validation_fields(cross_validation: CrossValidationResult) -> Fields:
    return {
        "model": cross_validation.model_name,
        "shape": cross_validation.field_settings,
        "planned": cross_validation.fold_count,
        "folds": cross_validation.folds,
    }


@get_fields.register
def _get_fold_fields(fold: Fold) -> Fields:
    return {
        "split": fold.split,
        "history": np.column_stack([fold.history.validation_loss, fold.history.validation_score]),
        "validation_accuracy": fold.validation_score,
        "predictions": fold.predictions,
        "filters": fold.filters,
        "test_accuracy": fold.test_score,
    }


@get_fields.register
def _get_split_fields(split: Split) -> Fields:
    return {"train": split.train, "validation": split.validation, "test": split.test}


@get_fields.register
def _get_field_shape_fields(field_shape: ReceptiveFieldSettings) -> Fields:
    return {
        "size": field_shape.size,
        "width": field_shape.width,
        "stride": field_shape.stride,
        "labeling": field_shape.labeling,
    }
