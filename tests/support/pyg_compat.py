"""Patches that let PyG 2.8, a test oracle, run on torch 2.16 and Python 3.15.

Import this module before PyG. PyG calls `torch.jit.script`, which torch has removed, and
`typing._eval_type`, whose signature has changed.
"""

import typing
import warnings

import torch


def _skip_compilation(function):
    return function


def _evaluate_type(annotation, global_names):
    return typing._eval_type(annotation, global_names, None, ())


if not hasattr(torch.jit, "script"):
    torch.jit.script = _skip_compilation

with warnings.catch_warnings(action="ignore"):
    from torch_geometric import inspector

inspector.eval_type = _evaluate_type
