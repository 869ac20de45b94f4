"""The optimizers agree with those of `torch.optim`."""

import torch

from explorer.backends.parameters import ParameterGroup
from explorer.training.optimizers import Adam, RMSprop


def test_rmsprop_matches_torch():
    lr = 0.05
    weight_decay = 0.1
    actual = torch.nn.Parameter(torch.arange(4.0))
    expected = torch.nn.Parameter(torch.arange(4.0))
    optimizer = RMSprop([actual], lr, weight_decay)
    reference_optimizer = torch.optim.RMSprop(
        [expected], lr=lr, alpha=0.9, eps=1e-7, weight_decay=weight_decay
    )
    for _ in range(5):
        actual.grad = actual.detach().cos()
        expected.grad = expected.detach().cos()
        optimizer.step()
        reference_optimizer.step()
    torch.testing.assert_close(actual, expected)


def test_adam_matches_torch():
    actual = torch.nn.Parameter(torch.arange(4.0))
    expected = torch.nn.Parameter(torch.arange(4.0))
    optimizer = Adam([ParameterGroup([actual], weight_decay=0.1)], lr=0.05)
    reference_optimizer = torch.optim.Adam([expected], lr=0.05, weight_decay=0.1)
    for _ in range(5):
        actual.grad = actual.detach().cos()
        expected.grad = expected.detach().cos()
        optimizer.step()
        reference_optimizer.step()
    torch.testing.assert_close(actual, expected)
