"""The recorded layers of a network."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class LayerActivations:
    """The output of each layer of a network, in forward order.

    Attributes:
        title: The network's display name.
        names: The layer names, if it has any.
        layers: One array of shape (node_count, hidden_size) for each layer: a tuple, or a sized
            iterable that computes them lazily.
        gradient_norms: The norm of the loss gradient at each layer, or NaN if it is unknown.
        is_sampled: Whether `gradient_norms` come from one mini-batch.
    """

    title: str
    names: tuple[str, ...]
    layers: Any
    gradient_norms: np.ndarray
    is_sampled: bool = False
