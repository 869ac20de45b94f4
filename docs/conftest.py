"""The doctests of own-model.md use PyG, which needs its compatibility patch."""

from support import pyg_compat  # noqa: F401
