"""Codecs of the results of sweeps, model searches and cross-validation."""

import numpy as np

from explorer.experiments.cross_validation import CrossValidationResult
from explorer.experiments.search.successive_halving import Recommendation, TrialResult
from explorer.experiments.sweep.cache import RunMetrics
from explorer.experiments.sweep.grid import Sweep
from explorer.project.schema.codec import Codec, StoredFields
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.tasks.base import Split
from explorer.tasks.metrics import get_metric
from explorer.training.history import History
from explorer.training.run import Fold


def _encode_sweep(sweep: Sweep) -> StoredFields:
    return {
        "configs": sweep.configs,
        "baseline_configs": sweep.baseline_configs,
        "trivial_scores": sweep.trivial_scores,
        "metric": sweep.metric.name,
        "run_metrics": sweep.metrics,
    }


def _decode_sweep(stored: StoredFields) -> Sweep:
    return Sweep(
        configs=stored.pop("configs"),
        baseline_configs=stored.pop("baseline_configs"),
        trivial_scores=stored.pop("trivial_scores"),
        metric=get_metric(stored.pop("metric")),
        metrics=stored.pop("run_metrics", {}),
    )


def _encode_run_metrics(metrics: RunMetrics) -> StoredFields:
    return {
        "train_score": metrics.train_score,
        "validation_score": metrics.validation_score,
        "test_score": metrics.test_score,
        "epoch_count": metrics.epoch_count,
        "duration_seconds": metrics.duration_seconds,
        "device": metrics.device,
        "error": metrics.error,
        "parameter_count": metrics.parameter_count,
    }


def _decode_run_metrics(stored: StoredFields) -> RunMetrics:
    return RunMetrics(
        train_score=stored.pop("train_score", None),
        validation_score=stored.pop("validation_score", None),
        test_score=stored.pop("test_score", None),
        epoch_count=stored.pop("epoch_count", 0),
        duration_seconds=stored.pop("duration_seconds", 0),
        device=stored.pop("device", ""),
        error=stored.pop("error", ""),
        parameter_count=stored.pop("parameter_count", None),
    )


def _encode_recommendation(recommendation: Recommendation) -> StoredFields:
    return {
        "trials": recommendation.trials,
        "baseline_indices": recommendation.baseline_indices,
        "metric": recommendation.metric.name,
        "is_finished": recommendation.is_finished,
        "duration_seconds": recommendation.duration_seconds,
        "best_run": recommendation.best_run,
    }


def _decode_recommendation(stored: StoredFields) -> Recommendation:
    return Recommendation(
        trials=stored.pop("trials"),
        baseline_indices=stored.pop("baseline_indices"),
        metric=get_metric(stored.pop("metric")),
        is_finished=stored.pop("is_finished", False),
        duration_seconds=stored.pop("duration_seconds", 0),
        best_run=stored.pop("best_run", None),
    )


def _encode_trial_result(trial: TrialResult) -> StoredFields:
    return {
        "config": trial.config,
        "reason": trial.reason,
        "validation_scores": trial.validation_scores,
        "round_count": trial.round_count,
        "converged": trial.converged,
        "test_score": trial.test_score,
    }


def _decode_trial_result(stored: StoredFields) -> TrialResult:
    return TrialResult(
        config=stored.pop("config"),
        reason=stored.pop("reason"),
        validation_scores=stored.pop("validation_scores"),
        round_count=stored.pop("round_count"),
        converged=stored.pop("converged"),
        test_score=stored.pop("test_score", None),
    )


def _encode_cross_validation(cross_validation: CrossValidationResult) -> StoredFields:
    return {
        "model_name": cross_validation.model_name,
        "metric": cross_validation.metric.name,
        "field_settings": cross_validation.field_settings,
        "fold_count": cross_validation.fold_count,
        "folds": cross_validation.folds,
    }


def _decode_cross_validation(stored: StoredFields) -> CrossValidationResult:
    return CrossValidationResult(
        model_name=stored.pop("model_name"),
        metric=get_metric(stored.pop("metric")),
        field_settings=stored.pop("field_settings"),
        fold_count=stored.pop("fold_count"),
        folds=stored.pop("folds", ()),
    )


def _encode_fold(fold: Fold) -> StoredFields:
    return {
        "split": fold.split,
        "history": np.column_stack([fold.history.validation_loss, fold.history.validation_score]),
        "validation_score": fold.validation_score,
        "predictions": fold.predictions,
        "filters": fold.filters,
        "test_score": fold.test_score,
    }


def _decode_fold_history(array: np.ndarray) -> History:
    """Decode an array of shape (epochs, 2). A fold is not evaluated on its training graphs."""
    validation_loss, validation_score = array.T
    missing_values = np.full(len(array), np.nan)
    return History(
        train_loss=missing_values,
        validation_loss=validation_loss,
        train_score=missing_values,
        validation_score=validation_score,
    )


def _decode_fold(stored: StoredFields) -> Fold:
    return Fold(
        split=stored.pop("split"),
        history=_decode_fold_history(stored.pop("history")),
        validation_score=stored.pop("validation_score", 0),
        predictions=stored.pop("predictions", np.zeros(0, int)),
        filters=stored.pop("filters", None),
        test_score=stored.pop("test_score", None),
    )


def _encode_split(split: Split) -> StoredFields:
    return {"train": split.train, "validation": split.validation, "test": split.test}


def _decode_split(stored: StoredFields) -> Split:
    return Split(
        train=stored.pop("train"),
        validation=stored.pop("validation"),
        test=stored.pop("test"),
    )


def _encode_field_settings(field_settings: ReceptiveFieldSettings) -> StoredFields:
    return {
        "size": field_settings.size,
        "width": field_settings.width,
        "stride": field_settings.stride,
        "labeling": field_settings.labeling,
    }


def _decode_field_settings(stored: StoredFields) -> ReceptiveFieldSettings:
    return ReceptiveFieldSettings(
        size=stored.pop("size", 10),
        width=stored.pop("width", 0),
        stride=stored.pop("stride", 1),
        labeling=stored.pop("labeling", "wl"),
    )


EXPERIMENT_CODECS = (
    Codec("sweep", Sweep, _encode_sweep, _decode_sweep),
    Codec("run_metrics", RunMetrics, _encode_run_metrics, _decode_run_metrics),
    Codec("recommendation", Recommendation, _encode_recommendation, _decode_recommendation),
    Codec("trial_result", TrialResult, _encode_trial_result, _decode_trial_result),
    Codec(
        "cross_validation",
        CrossValidationResult,
        _encode_cross_validation,
        _decode_cross_validation,
    ),
    Codec("fold", Fold, _encode_fold, _decode_fold),
    Codec("split", Split, _encode_split, _decode_split),
    Codec("field_settings", ReceptiveFieldSettings, _encode_field_settings, _decode_field_settings),
)
