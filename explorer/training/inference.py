"""A trained model that is independent of its training graph, and inference on another graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories, Matrix
from explorer.core.errors import InputError
from explorer.core.graph import FeatureScaling, Graph
from explorer.core.jobs import Job
from explorer.formats.feature_encoding import encode_features
from explorer.formats.feature_scaling import apply_scaling
from explorer.training.config import RunConfig
from explorer.training.run import Run
from explorer.training.runner import compute_outputs

_MAX_REPORTED_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class ModelCheckpoint:
    """The weights of a trained model, with all that is needed to encode another graph's features.

    Attributes:
        config: The model and its settings.
        weights: The trained weights by key.
        class_names: The class of each logit; empty for a model trained without labels.
        feature_columns: The node columns from which the features were encoded.
        feature_names: The names of the encoded features, in the order of the model's inputs.
        scaling: The feature scaling of the training graph, or None if it had no features.
    """

    config: RunConfig
    weights: Mapping[str, np.ndarray]
    class_names: tuple[str, ...]
    feature_columns: tuple[str, ...]
    feature_names: tuple[str, ...]
    scaling: FeatureScaling | None

    @staticmethod
    def from_run(graph: Graph, run: Run) -> "ModelCheckpoint":
        """Create the checkpoint of `run`, which was trained on `graph` and has weights."""
        assert run.weights is not None
        return ModelCheckpoint(
            config=run.config,
            weights=run.weights,
            class_names=graph.labels.names if run.is_supervised else (),
            feature_columns=tuple(
                name for name, role in graph.column_roles.items() if role == "feature"
            ),
            feature_names=graph.feature_names,
            scaling=graph.scaling,
        )

    def predict(self, graph: Graph) -> Job[tuple[np.ndarray, np.ndarray]]:
        """Run the model on `graph`, without reading its labels.

        Returns:
            The embeddings, shape (nodes, channels), and the class probabilities, shape
            (nodes, classes).

        Raises:
            InputError: If the features of `graph` do not match those of the training graph.
        """
        unlabeled_graph = replace(
            graph,
            features=self._encode_features(graph),
            feature_names=self.feature_names,
            labels=Categories(np.full(graph.node_count, -1, np.int32), self.class_names),
        )
        return compute_outputs(unlabeled_graph, self.config, self.weights, len(self.class_names))

    def _encode_features(self, graph: Graph) -> Matrix:
        """Encode the features of `graph` with the order and the scaling used in training.

        A category that did not occur in training is encoded as all zeros.
        """
        if self.scaling is None:
            raise InputError(
                "the model was trained without node features, so it applies only to its "
                "training graph"
            )
        if graph.source is None:
            raise InputError("the graph's unscaled features are unknown; load it from its source")
        raw_graph = replace(graph.source.raw_graph, notes=[])
        missing_columns = [
            column for column in self.feature_columns if column not in raw_graph.node_columns
        ]
        if missing_columns:
            column_list = ", ".join(missing_columns[:_MAX_REPORTED_COLUMNS])
            raise InputError(f"the graph lacks the model's column(s) {column_list}")

        encoded = encode_features(raw_graph, list(self.feature_columns))
        features, feature_names = encoded or (np.zeros((1, 0)), ())
        categorical_columns = [
            column
            for column in self.feature_columns
            if isinstance(raw_graph.node_columns[column], Categories)
        ]
        self._check_feature_names(feature_names, categorical_columns)
        if feature_names != self.feature_names:
            features = self._align_features(features, feature_names)
        return apply_scaling(features, self.scaling)

    def _check_feature_names(
        self, feature_names: Sequence[str], categorical_columns: Sequence[str]
    ) -> None:
        """Raise `InputError` unless the names differ from the model's only in one-hot features."""
        one_hot_prefixes = tuple(f"{column} = " for column in categorical_columns)
        mismatched_names = [
            name
            for name in set(self.feature_names) ^ set(feature_names)
            if not name.startswith(one_hot_prefixes)
        ]
        if not mismatched_names:
            return
        name = min(mismatched_names)
        if name in self.feature_names:
            raise InputError(f"the graph lacks the model's feature {name!r}")
        raise InputError(f"the graph has the feature {name!r}, which the model was not trained on")

    def _align_features(self, features: Matrix, feature_names: Sequence[str]) -> sparse.csr_array:
        """Reorder the columns to match the model's inputs. Missing inputs become zero columns."""
        input_indices = {name: index for index, name in enumerate(self.feature_names)}
        source_indices = [
            index for index, name in enumerate(feature_names) if name in input_indices
        ]
        target_indices = [input_indices[feature_names[index]] for index in source_indices]
        coordinates = np.array(source_indices, np.int32), np.array(target_indices, np.int32)
        selection_matrix = sparse.csr_array(
            (np.ones(len(source_indices)), coordinates),
            shape=(len(feature_names), len(input_indices)),
        )
        return sparse.csr_array(features) @ selection_matrix
