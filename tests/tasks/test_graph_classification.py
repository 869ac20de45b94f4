import numpy as np
import pytest
from support.graphs import write_rings_and_trees

import explorer
from explorer.tasks import create_task
from explorer.tasks.base import TaskLevel, TaskMode
from explorer.tasks.graph_classification import create_stratified_splits


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return create_task(explorer.load(write_rings_and_trees(tmp_path_factory.mktemp("collection"))))


def test_create_task_selects_graph_classification_for_a_collection(task):
    assert (task.level, task.mode) == (TaskLevel.GRAPH, TaskMode.CLASSIFICATION)
    assert len(task.targets) == task.graph.graph_count
    assert len(task.get_splits(fold_count=4)) == 4


def test_baseline_score_is_one_half_on_two_balanced_classes(task):
    assert task.compute_baseline_score(task.labeled_indices) == 0.5


def test_splits_are_stratified_and_partition_the_labeled_graphs():
    targets = np.repeat([0, 1, -1], [70, 30, 5])
    splits = create_stratified_splits(targets, fold_count=10, seed=0)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(100))
    for split in splits:
        assert sorted(np.concatenate(list(split.parts.values()))) == list(range(100))
        assert targets[split.test].sum() == 3
        assert len(split.validation) == 10


def test_splits_reject_more_folds_than_graphs():
    with pytest.raises(explorer.InputError, match="3 labeled graphs are too few for 4 folds"):
        create_stratified_splits(np.array([0, 1, 1, -1]), fold_count=4, seed=0)


def test_kernel_machine_rejects_a_single_class(task):
    indices = np.flatnonzero(task.targets == 0)[:3]
    with pytest.raises(explorer.InputError, match="3 training graphs are all of one class"):
        task.fit_kernel_machine(np.eye(3), indices, cost=1)
