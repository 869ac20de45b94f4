import pytest
import torch
from support.backends import requires_cuda

import explorer


def test_unavailable_device_is_rejected(karate):
    device = "cuda" if torch.backends.mps.is_available() else "mps"
    message = f"cannot train on device='{device}': torch reports that the device is not available"
    with pytest.raises(explorer.InputError, match=message):
        explorer.train(karate, device=device)


@requires_cuda
def test_auto_device_selects_cuda(blocks):
    result = explorer.train(blocks, depth=8, epochs=60)
    assert result.device == "cuda"
    assert result.test_accuracy > 0.9
