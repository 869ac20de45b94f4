"""Types for annotations only. At run time they are `Any`, so that importing them loads no torch."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor
    from torch import device as Device

    from explorer.backends.context import ForwardContext
    from explorer.backends.parameters import ParameterStore
    from explorer.backends.torch_backend import TorchBackend
else:
    Device = ForwardContext = ParameterStore = Tensor = TorchBackend = Any

__all__ = ["Device", "ForwardContext", "ParameterStore", "Tensor", "TorchBackend"]
