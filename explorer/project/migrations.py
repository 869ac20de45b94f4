"""Upgrade the `project.json` of an older format version to the current one.

Each version but the latest has one function, decorated with `register_migration`, that converts
a document of that version to the next. It edits the parsed JSON in place, before any object is
decoded, so it must not depend on the in-memory types or on the current schema.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

type JsonObject = dict[str, Any]
type Migration = Callable[[JsonObject], None]

MIGRATIONS: dict[int, Migration] = {}
"""Maps a format version to the function that converts its documents to the next version."""


def register_migration(source_version: int) -> Callable[[Migration], Migration]:
    """Return a decorator that registers the migration from `source_version` to the next."""

    def register_function(migration: Migration) -> Migration:
        if source_version in MIGRATIONS:
            raise ValueError(f"source_version={source_version} already has a migration")
        MIGRATIONS[source_version] = migration
        return migration

    return register_function


def migrate_document(document: JsonObject, target_version: int) -> None:
    """Apply the migrations from `document["version"]` up to `target_version`, in order.

    Args:
        document: The parsed `project.json`. It is modified in place.
        target_version: The format version to convert to.

    Raises:
        KeyError: If a version in that range has no migration.
    """
    for source_version in range(document["version"], target_version):
        MIGRATIONS[source_version](document)
        document["version"] = source_version + 1


def find_objects(node: Any, type_name: str) -> Iterator[JsonObject]:
    """Yield each object under `node` whose `type` is `type_name`, children before parents.

    The caller may modify an object that has been yielded.

    >>> list(find_objects({"content": [{"type": "model", "name": "gcn"}, 3]}, "model"))
    [{'type': 'model', 'name': 'gcn'}]
    """
    if isinstance(node, list):
        for child in node:
            yield from find_objects(child, type_name)
    elif isinstance(node, dict):
        for child in node.values():
            yield from find_objects(child, type_name)
        if node.get("type") == type_name:
            yield node


def rename_keys(node: JsonObject, new_keys: Mapping[str, str]) -> None:
    """Rename the keys of `node` in place and simultaneously. Absent keys are skipped.

    >>> node = {"a": 1, "b": 2}
    >>> rename_keys(node, {"a": "b", "b": "c", "d": "e"})
    >>> node
    {'b': 1, 'c': 2}
    """
    renamed = {new_keys.get(key, key): value for key, value in node.items()}
    node.clear()
    node.update(renamed)


# From version 1 to version 2. Objects are listed by their type name in version 1.
_VERSION_2_KEYS = {
    "graph": {
        "signal": "features",
        "signal_names": "feature_names",
        "roles": "column_roles",
        "record": "activations",
        "placed": "layout_positions",
        "origin": "source",
    },
    "stored edges": {
        "weight": "weight_column",
    },
    "record": {
        "gradients": "gradient_norms",
        "sampled": "is_sampled",
    },
    "scaling": {
        "how": "method",
        "center": "mean",
        "spread": "std",
    },
    "origin": {
        "draft": "raw_graph",
        "choices": "import_options",
    },
    "draft": {
        "columns": "node_columns",
        "aside": "excluded_columns",
        "label": "label_column",
        "caption": "name_column",
        "y_down": "is_y_inverted",
        "graphs": "graph_table",
        "record": "activations",
        "scale": "default_scaling",
    },
    "recipe": {
        "departures": "overrides",
        "note": "sampler_note",
    },
    "run": {
        "recipe": "config",
        "updates": "update_counts",
        "moments": "embedding_snapshots",
        "test_accuracy": "test_score",
        "parameters": "parameter_count",
    },
    "learned": {
        "recipe": "config",
        "classes": "class_names",
        "columns": "feature_columns",
        "inputs": "feature_names",
    },
    "sweep": {
        "recipes": "configs",
        "baseline": "baseline_configs",
        "majority": "trivial_scores",
        "outcomes": "run_metrics",
    },
    "outcome": {
        "train_accuracy": "train_score",
        "validation_accuracy": "validation_score",
        "test_accuracy": "test_score",
        "epochs": "epoch_count",
        "seconds": "duration_seconds",
        "parameters": "parameter_count",
    },
    "recommendation": {
        "standings": "trials",
        "baselines": "baseline_indices",
        "finished": "is_finished",
        "seconds": "duration_seconds",
    },
    "standing": {
        "recipe": "config",
        "accuracies": "validation_scores",
        "rounds": "round_count",
        "test_accuracy": "test_score",
    },
    "validation": {
        "model": "model_name",
        "shape": "field_settings",
        "planned": "fold_count",
    },
    "fold": {
        "validation_accuracy": "validation_score",
        "test_accuracy": "test_score",
    },
    "project": {
        "earlier": "previous_runs",
        "validations": "cross_validations",
    },
}
_VERSION_2_TYPE_NAMES = {
    "stored edges": "stored_edges",
    "record": "layer_activations",
    "scaling": "feature_scaling",
    "origin": "graph_source",
    "draft": "raw_graph",
    "choices": "import_options",
    "recipe": "run_config",
    "learned": "model_checkpoint",
    "outcome": "run_metrics",
    "standing": "trial_result",
    "validation": "cross_validation",
    "field shape": "field_settings",
}
_VERSION_2_SETTING_NAMES = {
    "batch": "batch_size",
    "cap": "max_neighbors",
    "decay": "weight_decay",
    "draw": "graph_seed",
    "judge": "probe_model",
    "layer_decay": "conv_weight_decay",
    "moment": "playback_epoch",
    "race": "compare_schedules",
    "rate": "lr",
    "scored": "evaluation_split",
    "trial": "run_filter_evaluation",
}


@register_migration(1)
def _migrate_version_1(document: JsonObject) -> None:
    """Rename types, keys and settings, and state the metric, which was always accuracy."""
    for type_name in ("run", "sweep", "recommendation", "validation"):
        for node in find_objects(document, type_name):
            node["metric"] = "accuracy"
    for type_name, new_keys in _VERSION_2_KEYS.items():
        for node in find_objects(document, type_name):
            rename_keys(node, new_keys)
    for type_name, new_type_name in _VERSION_2_TYPE_NAMES.items():
        for node in find_objects(document, type_name):
            node["type"] = new_type_name
    for node in find_objects(document, "settings"):
        values = node["values"]
        rename_keys(values, _VERSION_2_SETTING_NAMES)
        # Version 1 counted the clicks on these two buttons.
        for name in values.keys() & {"run_filter_evaluation", "compare_schedules"}:
            values[name] = bool(values[name])
