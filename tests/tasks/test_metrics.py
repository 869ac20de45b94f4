import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from explorer.tasks import create_task
from explorer.tasks.evaluation import Evaluator
from explorer.tasks.metrics import get_metric, get_metrics
from explorer.tasks.node_classification import NodeClassification

TARGETS = np.array([0, 0, 0, 1, 1, 3])
PREDICTIONS = np.array([0, 0, 1, 1, 4, 3])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("accuracy", 4 / 6),
        # The F1 scores of classes 0, 1, 3 and 4. Class 2 is neither a target nor predicted.
        ("macro_f1", (4 / 5 + 1 / 2 + 1 + 0) / 4),
    ],
)
def test_compute_score_equals_hand_computed_value(name, expected):
    assert get_metric(name).compute_score(TARGETS, PREDICTIONS) == pytest.approx(expected)


def test_sort_key_is_reversed_for_an_error_metric():
    metric = replace(get_metric("accuracy"), higher_is_better=False)
    assert max([0.3, 0.1, 0.2], key=metric.get_sort_key) == 0.1


@pytest.mark.parametrize("name", get_metrics())
def test_pickling_preserves_metric_identity(name):
    assert pickle.loads(pickle.dumps(get_metric(name))) is get_metric(name)


def test_evaluator_counts_correct_predictions(karate):
    indices = np.arange(4)
    predicted_classes = karate.labels.codes[indices] ^ [1, 0, 0, 0]
    logits = torch.eye(2)[predicted_classes]
    evaluator = Evaluator(create_task(karate), indices, torch.device("cpu"))
    assert evaluator.compute_score(logits, evaluator.sum_scores(logits).item()) == 0.75


@pytest.mark.parametrize("metric", NodeClassification.metrics, ids=lambda metric: metric.name)
def test_evaluator_reads_no_tensor_value_in_its_device_step(karate, metric):
    # A meta tensor has no data, so any copy to the host raises.
    device = torch.device("meta")
    evaluator = Evaluator(NodeClassification(karate, metric), np.arange(4), device)
    logits = torch.empty(4, 2, device=device)
    assert evaluator.compute_loss(logits).shape == ()
    assert evaluator.sum_scores(logits).shape == ()
