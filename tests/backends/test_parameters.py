import pytest
import torch

from explorer.backends.parameters import ParameterStore
from explorer.core.errors import InputError


@pytest.mark.parametrize(
    ("state_dict", "message"),
    [
        ({}, "'weight' is missing"),
        ({"weight": torch.zeros(3, 2)}, r"'weight' has shape \(3, 2\), expected \(2, 3\)"),
    ],
)
def test_load_state_dict_rejects_mismatched_weights(state_dict, message):
    weights = ParameterStore(seed=0, device=torch.device("cpu"))
    weights.add_glorot("weight", 2, 3)
    with pytest.raises(InputError, match=message):
        weights.load_state_dict(state_dict)
