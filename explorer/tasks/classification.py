"""The classification mode, shared by all levels: each item has one of several classes."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.propagation.projection import compute_class_anchors
from explorer.tasks.base import KernelEstimator, Task, TaskMode
from explorer.tasks.metrics import accuracy, macro_f1

if TYPE_CHECKING:
    import torch
    from torch import Tensor

MIN_CLASS_COUNT = 2


class ClassificationTask(Task):
    """A task whose targets are class indices, with -1 for an unlabeled item."""

    mode = TaskMode.CLASSIFICATION
    metrics = (accuracy.METRIC, macro_f1.METRIC)
    loss_label = "Cross-entropy"
    baseline_label = "majority class"

    @property
    @abstractmethod
    def labels(self) -> Categories:
        """The class of each item, and the class names."""

    @abstractmethod
    def find_majority_class(self) -> int:
        """Return the index of the class that the trivial baseline predicts."""

    @property
    def targets(self) -> np.ndarray:
        return self.labels.codes

    @property
    def labeled_indices(self) -> np.ndarray:
        return np.flatnonzero(self.targets >= 0)

    @property
    def output_size(self) -> int:
        return len(self.labels.names)

    @property
    def untrained_loss(self) -> float:
        return float(np.log(max(self.output_size, MIN_CLASS_COUNT)))

    def get_target_tensor(
        self, device: "torch.device", indices: np.ndarray | slice = slice(None)
    ) -> "Tensor":
        import torch

        return torch.tensor(self.targets[indices], dtype=torch.int64, device=device)

    def compute_loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        import torch

        return torch.nn.functional.cross_entropy(logits, targets)

    def compute_item_losses(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        # torch's log_softmax is several times faster when the long axis is contiguous.
        return -logits.T.contiguous().log_softmax(0).gather(0, targets[None])[0]

    def compute_probabilities(self, logits: "Tensor") -> "Tensor":
        return logits.softmax(1)

    def predict_targets(self, logits: np.ndarray) -> np.ndarray:
        return predict_classes(logits)

    def predict_baseline(self) -> np.ndarray:
        return np.full(len(self.targets), self.find_majority_class())

    def project_logits(self, logits: np.ndarray) -> np.ndarray:
        """Sum the vertices of a regular polygon, one for each class, weighted by `logits`."""
        class_count = logits.shape[1]
        vertices = compute_class_anchors(class_count).astype(np.float32)
        positions = np.einsum("nc,cp->np", logits, vertices)
        if class_count == 2:
            # Two vertices span only a line, so the second axis shows the mean logit.
            positions[:, 1] = logits.mean(1)
        return positions

    def fit_kernel_machine(
        self, kernel: np.ndarray, indices: np.ndarray, cost: float
    ) -> KernelEstimator:
        from sklearn.svm import SVC

        targets = self.targets[indices]
        if len(np.unique(targets)) < MIN_CLASS_COUNT:
            raise InputError(
                f"a fold's {len(indices)} training {self.level}s are all of one class; "
                "use more folds"
            )
        return SVC(C=cost, kernel="precomputed").fit(kernel, targets)


def predict_classes(class_scores: np.ndarray) -> np.ndarray:
    """Return the class index for each row of logits or probabilities, shape (items, classes).

    >>> predict_classes(np.array([[0.2, 0.8], [0.6, 0.4]])).tolist()
    [1, 0]
    """
    return class_scores.argmax(axis=1)


def compute_confusion_matrix(
    targets: np.ndarray, predictions: np.ndarray, class_count: int
) -> np.ndarray:
    """Count the items by true class (rows) and predicted class (columns).

    >>> compute_confusion_matrix(np.array([0, 0, 2]), np.array([0, 2, 2]), 3).tolist()
    [[1, 0, 1], [0, 0, 0], [0, 0, 1]]
    """
    from sklearn.metrics import confusion_matrix

    return confusion_matrix(targets, predictions, labels=np.arange(class_count))
