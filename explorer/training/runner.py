"""The jobs that train and run node-level models. Each loads torch only when it starts."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from explorer.core.activations import LayerActivations
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, drop_partial_results
from explorer.models import NodeModelSpec
from explorer.tasks import create_task
from explorer.training.config import RunConfig
from explorer.training.run import Run


def get_training_error(graph: Graph, models: Iterable[NodeModelSpec] = ()) -> str:
    """Return why `models` cannot train on `graph`, or "" if they can.

    Without `models`, answer for a node-level model that requires labels.
    """
    if graph.collection:
        return (
            "This is a collection of graphs, and these models classify the nodes of one. "
            "Train patchy-san, gin or wl-kernel on it."
        )
    label_requirements = [model.requires_labels for model in models]
    if label_requirements and not any(label_requirements):
        return ""
    return create_task(graph).get_target_error()


def check_trainable(graph: Graph, *configs: RunConfig) -> None:
    """Raise `InputError` if `get_training_error` gives one for the models of `configs`."""
    error_message = get_training_error(graph, (config.model for config in configs))
    if error_message:
        raise InputError(error_message)


def train_models(graph: Graph, configs: Sequence[RunConfig]) -> Job[tuple[Run, ...]]:
    """Train one run for each of `configs`. The partial results are the runs so far."""
    check_trainable(graph, *configs)
    yield Progress("Loading torch")
    from explorer.training.node_trainer import train_interleaved

    return (yield from train_interleaved(graph, configs))


def train_model(graph: Graph, config: RunConfig) -> Job[Run]:
    """Train one run, without partial results."""
    (run,) = yield from drop_partial_results(train_models(graph, [config]))
    return run


def record_activations(graph: Graph, config: RunConfig, run: Run | None) -> Job[LayerActivations]:
    """Record each layer's activations under the weights of `run`, or else the initial weights."""
    check_trainable(graph, config)
    yield Progress("Loading torch")
    from explorer.training.network import Network, torch_context

    yield Progress(f"Running {config.title}")
    with torch_context(config.title):
        network = Network(graph, config, run.weights if run else None)
    return (yield from network.record_activations())


def compute_outputs(
    graph: Graph, config: RunConfig, weights: Mapping[str, np.ndarray], output_size: int
) -> Job[tuple[np.ndarray, np.ndarray]]:
    """Run a trained model on `graph`.

    Args:
        graph: A graph with the features that the model was trained on.
        config: The model and its settings.
        weights: The trained weights by key.
        output_size: The number of logits; 0 for a model that was trained without labels.

    Returns:
        The embeddings, shape (nodes, channels), and the probabilities, (nodes, output_size).
    """
    yield Progress("Loading torch")
    from explorer.training.network import Network, torch_context

    yield Progress(f"Running {config.title}")
    with torch_context(config.title):
        return Network(graph, config, weights, output_size).compute_outputs()
