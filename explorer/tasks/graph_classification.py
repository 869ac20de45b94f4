"""Graph classification on a collection, under stratified cross-validation."""

import numpy as np

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.tasks.base import DEFAULT_FOLD_COUNT, Split, TaskLevel
from explorer.tasks.classification import MIN_CLASS_COUNT, ClassificationTask

_MIN_GRAPHS_PER_CLASS = 3
_VALIDATION_STRIDE = 9


class GraphClassification(ClassificationTask):
    """Predict the class of each graph of a collection."""

    level = TaskLevel.GRAPH

    @property
    def labels(self) -> Categories:
        assert self.graph.collection
        return self.graph.collection.labels

    def get_target_error(self) -> str:
        if np.count_nonzero(self.labels.count_values() >= _MIN_GRAPHS_PER_CLASS) < MIN_CLASS_COUNT:
            return "Training needs graph labels: at least two classes of three graphs."
        return ""

    def get_splits(self, fold_count: int = DEFAULT_FOLD_COUNT, seed: int = 0) -> list[Split]:
        return create_stratified_splits(self.targets, fold_count, seed)

    def find_majority_class(self) -> int:
        """Return the most frequent class of the collection, which stratified folds preserve."""
        return int(self.labels.count_values().argmax())


def create_stratified_splits(targets: np.ndarray, fold_count: int, seed: int) -> list[Split]:
    """Return one split for each fold, with that fold as its test set.

    Every ninth graph outside the fold is in the validation set, and the others train.

    Args:
        targets: The class index of each graph, or -1, shape (graphs,).
        fold_count: The number of folds.
        seed: Seeds the order of the graphs within each class.

    Raises:
        InputError: If there are fewer labeled graphs than folds.
    """
    indices = np.random.default_rng(seed).permutation(np.flatnonzero(targets >= 0))
    indices = indices[np.argsort(targets[indices], kind="stable")]
    if len(indices) < fold_count:
        raise InputError(f"{len(indices)} labeled graphs are too few for {fold_count} folds")
    splits = []
    for fold_index in range(fold_count):
        test_slice = slice(fold_index, None, fold_count)
        remaining_indices = np.delete(indices, test_slice)
        offset = fold_index % min(_VALIDATION_STRIDE, len(remaining_indices))
        validation_slice = slice(offset, None, _VALIDATION_STRIDE)
        split = Split(
            train=np.delete(remaining_indices, validation_slice),
            validation=remaining_indices[validation_slice],
            test=indices[test_slice],
        )
        splits.append(split)
    return splits


TASK = GraphClassification
