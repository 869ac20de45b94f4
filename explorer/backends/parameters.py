"""The named parameters and buffers of a network."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from explorer.core.errors import InputError


class ParameterGroup(NamedTuple):
    """Parameters that share one L2 penalty."""

    parameters: list[Tensor]
    weight_decay: float


class ParameterStore:
    """Creates parameters from a private generator, so that concurrent runs are reproducible.

    The names are the keys in saved files, and the order of creation determines the random draws.

    Args:
        seed: The seed of the initial values.
        device: The device of all tensors.
        pretrained: The values that will be loaded, if any. A model may read their shapes.

    Attributes:
        parameters: The trainable tensors by name, without empty ones.
        conv_names: The parameters that take `conv_weight_decay` instead of `weight_decay`.
        no_decay_names: The parameters without weight decay.
    """

    def __init__(
        self, seed: int, device: torch.device, pretrained: Mapping[str, np.ndarray] | None = None
    ) -> None:
        self.pretrained = pretrained or {}
        self.parameters: dict[str, Tensor] = {}
        self.conv_names: set[str] = set()
        self.no_decay_names: set[str] = set()
        self._buffers: dict[str, Tensor] = {}
        self._generator = torch.Generator().manual_seed(seed)
        self._device = device

    def add_uniform(self, name: str, bound: float, *shape: int) -> Tensor:
        """Create a parameter that is uniform between `-bound` and `bound`."""
        values = torch.empty(shape).uniform_(-bound, bound, generator=self._generator)
        parameter = values.to(self._device).requires_grad_()
        if parameter.numel():
            self.parameters[name] = parameter
        return parameter

    def add_zeros(self, name: str, *shape: int) -> Tensor:
        """Create a parameter of zeros. It advances the generator as `add_uniform` does."""
        return self.add_uniform(name, 0, *shape)

    def add_glorot(self, name: str, *shape: int) -> Tensor:
        """Create a parameter with Glorot initialization over its last two axes."""
        return self.add_uniform(name, math.sqrt(6 / sum(shape[-2:])), *shape)

    def add_linear(self, name: str, in_channels: int, out_channels: int) -> tuple[Tensor, Tensor]:
        """Create a weight and a bias with the initialization of `torch.nn.Linear`.

        Returns:
            The weight `name`, shape (in_channels, out_channels), and the bias "`name` bias".
        """
        bound = in_channels**-0.5
        weight = self.add_uniform(name, bound, in_channels, out_channels)
        bias = self.add_uniform(f"{name} bias", bound, out_channels)
        return weight, bias

    def add_buffer(self, name: str, values: np.ndarray) -> Tensor:
        """Create a tensor that is saved with the parameters but has no gradient."""
        return self._buffers.setdefault(name, self.to_float_tensor(values))

    @property
    def parameter_count(self) -> int:
        """The number of trainable scalars."""
        return sum(parameter.numel() for parameter in self.parameters.values())

    def state_dict(self) -> dict[str, Tensor]:
        """Return a copy of each parameter and buffer by name."""
        tensors = self.parameters | self._buffers
        return {name: tensor.detach().clone() for name, tensor in tensors.items()}

    @torch.no_grad()
    def load_state_dict(self, state_dict: Mapping[str, Tensor]) -> None:
        """Copy `state_dict` into the parameters and buffers.

        Raises:
            InputError: If a key is missing or its tensor has a different shape.
        """
        for name, tensor in (self.parameters | self._buffers).items():
            if name not in state_dict:
                raise InputError(f"the saved weights do not fit the model: {name!r} is missing")
            if state_dict[name].shape != tensor.shape:
                raise InputError(
                    f"the saved weights do not fit the model: {name!r} has shape "
                    f"{tuple(state_dict[name].shape)}, expected {tuple(tensor.shape)}"
                )
            tensor.copy_(state_dict[name])

    def get_param_groups(
        self, weight_decay: float, conv_weight_decay: float
    ) -> list[ParameterGroup]:
        """Return the optimizer's groups: the default one, `conv_names` and `no_decay_names`."""
        default_names = self.parameters.keys() - self.conv_names - self.no_decay_names
        return [
            ParameterGroup(self._select_parameters(default_names), weight_decay),
            ParameterGroup(self._select_parameters(self.conv_names), conv_weight_decay),
            ParameterGroup(self._select_parameters(self.no_decay_names), 0),
        ]

    def _select_parameters(self, names: set[str]) -> list[Tensor]:
        return [parameter for name, parameter in self.parameters.items() if name in names]

    def to_index_tensor(self, values: np.ndarray) -> Tensor:
        """Return an int64 copy of `values` on the device."""
        return torch.tensor(values, dtype=torch.int64, device=self._device)

    def to_float_tensor(self, values: np.ndarray) -> Tensor:
        """Return a float32 copy of `values` on the device."""
        return torch.tensor(values, dtype=torch.float32, device=self._device)
