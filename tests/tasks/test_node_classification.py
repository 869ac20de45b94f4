from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from scipy import special

import explorer
from explorer.core.columns import Categories
from explorer.core.graph import TEST, TRAIN, UNUSED, VALIDATION
from explorer.tasks import create_task
from explorer.tasks.base import TaskLevel, TaskMode


def create_path_task(targets, split):
    graph = explorer.load(nx.path_graph(len(targets)))
    labels = Categories(np.array(targets, np.int32), ("a", "b", "c"))
    return create_task(replace(graph, labels=labels, split=np.array(split, graph.split.dtype)))


def test_create_task_selects_node_classification_for_one_graph(karate):
    task = create_task(karate)
    assert (task.level, task.mode) == (TaskLevel.NODE, TaskMode.CLASSIFICATION)
    assert task.get_target_error() == ""


def test_split_excludes_unlabeled_and_unused_nodes():
    task = create_path_task([0, -1, 1, 2, 0], [TRAIN, TRAIN, VALIDATION, TEST, UNUSED])
    parts = {name: indices.tolist() for name, indices in task.split.parts.items()}
    assert parts == {"train": [0], "validation": [2], "test": [3]}


def test_baseline_predicts_training_majority_with_validation_tie_break():
    task = create_path_task(
        [0, 1, 0, 2, 2, 0, 1, 1, 1], [TRAIN] * 2 + [VALIDATION] * 3 + [TEST] * 4
    )
    assert task.predict_baseline().tolist() == [0] * 9
    assert task.compute_baseline_score(task.split.test) == 0.25


def test_compute_score_is_nan_without_items(karate):
    no_items = np.zeros(0, int)
    assert np.isnan(create_task(karate).compute_score(no_items, no_items))


def test_losses_equal_cross_entropy():
    task = create_path_task([2, 0, 1, 2], [TRAIN] * 4)
    logits = np.random.default_rng(0).standard_normal((4, 3))
    expected = special.logsumexp(logits, axis=1) - logits[np.arange(4), [2, 0, 1, 2]]
    targets = task.get_target_tensor(torch.device("cpu"))
    assert np.allclose(task.compute_item_losses(torch.tensor(logits), targets), expected)
    assert task.compute_loss(torch.tensor(logits), targets).item() == pytest.approx(expected.mean())


def test_target_error_reports_split_sizes():
    assert create_path_task([0, 1, 2], [TRAIN, TRAIN, TEST]).get_target_error() == (
        "Training needs labeled nodes for training and for validation; the split has 2 and 0."
    )
