"""The tensor operations in which models are written, and the devices that run them.

`TorchBackend` implements the operations on any device, and `NumbaBackend` overrides them with CPU
kernels. A backend keeps no results and no mode: `ForwardContext` describes one forward pass.
"""
