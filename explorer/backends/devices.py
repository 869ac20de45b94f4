"""Selection of the device and its backend. A device is probed with a small training step."""

from functools import cache

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from explorer.backends.context import create_context
from explorer.backends.cuda_graphs import WARMUP_STEPS, CudaGraphStep
from explorer.backends.numba_backend import NumbaBackend
from explorer.backends.torch_backend import Regularizers, TorchBackend
from explorer.core.columns import Matrix
from explorer.core.errors import InputError

_GPU_DEVICE_NAMES = ("cuda", "mps")


def create_backend(
    filter_matrix: sparse.csr_array,
    features: Matrix,
    regularizers: Regularizers,
    seed: int,
    device: torch.device,
) -> TorchBackend:
    """Create the fastest backend for `device`. The arguments are those of `TorchBackend`."""
    backend_type = NumbaBackend if device.type == "cpu" else TorchBackend
    return backend_type(filter_matrix, features, regularizers, seed, device)


class _ProbeStep:
    """A forward and backward pass on two nodes, with sparse products and dropout."""

    def __init__(self, device: torch.device) -> None:
        identity = sparse.eye_array(2, format="csr", dtype=np.float32)
        regularizers = Regularizers(dropout=0.5, input_dropout=0.5)
        self.backend = create_backend(identity, identity, regularizers, seed=0, device=device)
        self._weight = torch.ones(2, 2, device=device, requires_grad=True)

    def __call__(self) -> tuple[Tensor, ...]:
        context = create_context(self.backend, training=True)
        h = context.project_features(self._weight)
        h = context.apply_activation(context.propagate(h, 0.5, h))
        return torch.autograd.grad(h.sum(), self._weight)


@cache
def _get_device_error(device_name: str) -> str:
    """Return why the backend's operations fail on a GPU device, or "" if they work."""
    device_module = torch.cuda if device_name == "cuda" else torch.backends.mps
    if not device_module.is_available():
        return "torch reports that the device is not available"
    try:
        with torch.enable_grad():
            step = _ProbeStep(torch.device(device_name))
            step()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return ""


@cache
def supports_cuda_graphs() -> bool:
    """Return whether CUDA can capture sparse products. A failed capture would corrupt a run."""
    try:
        step = _ProbeStep(torch.device("cuda"))
        graph_step = CudaGraphStep(step, step.backend.generator)
        with torch.enable_grad():
            for _ in range(WARMUP_STEPS + 1):
                graph_step()
    except RuntimeError:
        return False
    return True


def select_device(name: str) -> torch.device:
    """Return the device `name`, or for "auto" the first working GPU and otherwise the CPU.

    Raises:
        InputError: If `name` is a GPU that is absent or cannot run the operations.
    """
    if name == "auto":
        name = next((gpu for gpu in _GPU_DEVICE_NAMES if not _get_device_error(gpu)), "cpu")
    if name != "cpu" and _get_device_error(name):
        raise InputError(f"cannot train on device={name!r}: {_get_device_error(name)}")
    return torch.device(name)
