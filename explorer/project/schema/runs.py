"""Codecs of training runs, their configurations and model checkpoints."""

from explorer.project.schema.codec import Codec, StoredFields
from explorer.project.schema.settings import decode_settings
from explorer.tasks.metrics import get_metric
from explorer.training.config import RUN_SETTINGS, RunConfig
from explorer.training.history import History
from explorer.training.inference import ModelCheckpoint
from explorer.training.run import Run


def _encode_run_config(config: RunConfig) -> StoredFields:
    return {
        "model": config.model,
        "settings": config.settings,
        "overrides": config.overrides,
        "sampler_note": config.sampler_note,
    }


def _decode_run_config(stored: StoredFields) -> RunConfig:
    return RunConfig(
        model=stored.pop("model"),
        settings=decode_settings(stored.pop("settings"), RUN_SETTINGS),
        overrides=stored.pop("overrides", ()),
        sampler_note=stored.pop("sampler_note", ""),
    )


def _encode_run(run: Run) -> StoredFields:
    """Return the stored fields. A run in progress cannot be resumed, so it is saved as canceled."""
    return {
        "config": run.config,
        "metric": run.metric.name,
        "device": run.device,
        "history": run.history.to_array(),
        "embedding": run.embedding,
        "predictions": run.predictions,
        "best_epoch": run.best_epoch,
        "readouts": run.readouts,
        "update_counts": run.update_counts,
        "embedding_snapshots": run.embedding_snapshots,
        "status": "canceled" if run.status == "running" else run.status,
        "test_score": run.test_score,
        "weights": run.weights,
        "parameter_count": run.parameter_count,
    }


def _decode_run(stored: StoredFields) -> Run:
    return Run(
        config=stored.pop("config"),
        metric=get_metric(stored.pop("metric")),
        device=stored.pop("device"),
        history=History.from_array(stored.pop("history")),
        embedding=stored.pop("embedding"),
        predictions=stored.pop("predictions"),
        best_epoch=stored.pop("best_epoch"),
        readouts=stored.pop("readouts"),
        update_counts=stored.pop("update_counts"),
        embedding_snapshots=stored.pop("embedding_snapshots"),
        status=stored.pop("status", "running"),
        test_score=stored.pop("test_score", None),
        weights=stored.pop("weights", None),
        parameter_count=stored.pop("parameter_count", 0),
    )


def _encode_checkpoint(checkpoint: ModelCheckpoint) -> StoredFields:
    return {
        "config": checkpoint.config,
        "weights": checkpoint.weights,
        "class_names": checkpoint.class_names,
        "feature_columns": checkpoint.feature_columns,
        "feature_names": checkpoint.feature_names,
        "scaling": checkpoint.scaling,
    }


def _decode_checkpoint(stored: StoredFields) -> ModelCheckpoint:
    return ModelCheckpoint(
        config=stored.pop("config"),
        weights=stored.pop("weights"),
        class_names=stored.pop("class_names"),
        feature_columns=stored.pop("feature_columns"),
        feature_names=stored.pop("feature_names"),
        scaling=stored.pop("scaling"),
    )


RUN_CODECS = (
    Codec("run_config", RunConfig, _encode_run_config, _decode_run_config),
    Codec("run", Run, _encode_run, _decode_run),
    Codec("model_checkpoint", ModelCheckpoint, _encode_checkpoint, _decode_checkpoint),
)
