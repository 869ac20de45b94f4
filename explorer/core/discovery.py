"""Discovery of formats, models and views, each of which is one module in its package."""

import importlib
import pkgutil
from typing import Any


def list_module_names(package: str) -> tuple[str, ...]:
    """Return the sorted module names of `package`, without subpackages and without importing."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return tuple(sorted(module.name for module in modules if not module.ispkg))


def collect_declarations(package: str, attribute: str) -> list[Any]:
    """Import the modules of `package`, and return `attribute` from each one that defines it."""
    modules = [importlib.import_module(f"{package}.{name}") for name in list_module_names(package)]
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]
