"""Hopscope's Python interface. Each command is a function of the same name.

>>> import explorer
>>> explorer.wl(explorer.load("karate")).colors
[1, 11, 27]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explorer.api.capture import capture
    from explorer.api.diagnose import diagnose
    from explorer.api.export import export
    from explorer.api.fields import fields
    from explorer.api.filters import filters
    from explorer.api.generate import generate
    from explorer.api.info import info
    from explorer.api.load import load
    from explorer.api.predict import predict
    from explorer.api.recommend import recommend
    from explorer.api.show import show
    from explorer.api.smooth import smooth
    from explorer.api.sweep import sweep
    from explorer.api.train import train
    from explorer.api.wl import wl
    from explorer.core.errors import InputError
    from explorer.core.graph import Graph

__all__ = [
    "Graph",
    "InputError",
    "capture",
    "diagnose",
    "export",
    "fields",
    "filters",
    "generate",
    "info",
    "load",
    "predict",
    "recommend",
    "show",
    "smooth",
    "sweep",
    "train",
    "wl",
]

# Each function is in the module of `explorer.api` that has its name.
_MODULE_BY_CLASS = {"Graph": "explorer.core.graph", "InputError": "explorer.core.errors"}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that importing the package is fast."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module_name = _MODULE_BY_CLASS.get(name, f"explorer.api.{name}")
    return getattr(import_module(module_name), name)


def __dir__() -> list[str]:
    return __all__
