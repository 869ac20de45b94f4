"""Adam and RMSprop with coupled L2 penalties, on torch's functional interface.

torch's `Optimizer` classes import its compiler, which takes about a second.
"""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

from explorer.backends.parameters import ParameterGroup


class _AdamState(NamedTuple):
    """The moving averages of one parameter's gradient and squared gradient, and its step count."""

    exp_avg: Tensor
    exp_avg_sq: Tensor
    step_count: Tensor


def _get_gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


def _clear_gradients(parameters: list[Tensor]) -> None:
    for parameter in parameters:
        parameter.grad = None


class Adam:
    """Fused Adam with torch's default betas and epsilon. A CUDA graph can capture its step.

    Args:
        groups: The parameters and the weight decay of each group.
        lr: The learning rate. The attribute of this name may be changed between steps.
    """

    def __init__(self, groups: Iterable[tuple[list[Tensor], float]], lr: float) -> None:
        self.lr = lr
        self._groups = [
            ParameterGroup(parameters, weight_decay) for parameters, weight_decay in groups
        ]
        self._states = {
            parameter: _AdamState(
                exp_avg=torch.zeros_like(parameter),
                exp_avg_sq=torch.zeros_like(parameter),
                step_count=parameter.new_zeros(()),
            )
            for group in self._groups
            for parameter in group.parameters
        }

    @torch.no_grad()
    def step(self) -> None:
        """Update the parameters that have a gradient, and clear their gradients."""
        for group in self._groups:
            parameters = [parameter for parameter in group.parameters if parameter.grad is not None]
            if not parameters:
                continue
            states = [self._states[parameter] for parameter in parameters]
            adam(
                params=parameters,
                grads=_get_gradients(parameters),
                exp_avgs=[state.exp_avg for state in states],
                exp_avg_sqs=[state.exp_avg_sq for state in states],
                max_exp_avg_sqs=[],
                state_steps=[state.step_count for state in states],
                fused=True,
                capturable=parameters[0].is_cuda,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.lr,
                weight_decay=group.weight_decay,
                eps=1e-8,
                maximize=False,
            )
            _clear_gradients(parameters)


class RMSprop:
    """RMSprop without momentum.

    Args:
        parameters: The tensors to update. Each must have a gradient at every step.
        lr: The learning rate.
        weight_decay: The coefficient of the L2 penalty.
    """

    def __init__(self, parameters: list[Tensor], lr: float, weight_decay: float) -> None:
        self._parameters = parameters
        self._lr = lr
        self._weight_decay = weight_decay
        self._square_averages = [torch.zeros_like(parameter) for parameter in parameters]
        self._step_counts = [torch.zeros(()) for _ in parameters]

    @torch.no_grad()
    def step(self) -> None:
        """Update the parameters, and clear their gradients."""
        rmsprop(
            params=self._parameters,
            grads=_get_gradients(self._parameters),
            square_avgs=self._square_averages,
            grad_avgs=[],
            momentum_buffer_list=[],
            state_steps=self._step_counts,
            foreach=True,
            lr=self._lr,
            alpha=0.9,
            eps=1e-7,
            weight_decay=self._weight_decay,
            momentum=0,
            centered=False,
        )
        _clear_gradients(self._parameters)
