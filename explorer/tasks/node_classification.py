"""Node classification on the split of one graph."""

import numpy as np

from explorer.core.columns import Categories
from explorer.core.graph import TEST, TRAIN, VALIDATION
from explorer.tasks.base import DEFAULT_FOLD_COUNT, Split, TaskLevel
from explorer.tasks.classification import MIN_CLASS_COUNT, ClassificationTask


class NodeClassification(ClassificationTask):
    """Predict the class of each node."""

    level = TaskLevel.NODE

    @property
    def labels(self) -> Categories:
        return self.graph.labels

    def get_target_error(self) -> str:
        if self.output_size < MIN_CLASS_COUNT:
            return (
                "This needs labels with at least two classes. Choose a label column, or train DGI."
            )
        train_count = len(self.split.train)
        validation_count = len(self.split.validation)
        if not (train_count and validation_count):
            return (
                "Training needs labeled nodes for training and for validation; the split has "
                f"{train_count:,} and {validation_count:,}."
            )
        return ""

    def get_splits(self, fold_count: int = DEFAULT_FOLD_COUNT, seed: int = 0) -> list[Split]:
        """Return the graph's split alone: nodes are not cross-validated."""
        split = Split(
            train=self.graph.get_split_nodes(TRAIN),
            validation=self.graph.get_split_nodes(VALIDATION),
            test=self.graph.get_split_nodes(TEST),
        )
        return [split]

    def find_majority_class(self) -> int:
        """Return the most frequent class of the training nodes. Validation nodes break a tie."""
        train_counts = self.labels[self.split.train].count_values()
        validation_counts = self.labels[self.split.validation].count_values()
        return int(np.lexsort([validation_counts, train_counts])[-1])


TASK = NodeClassification
