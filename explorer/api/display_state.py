"""The state from which a result is displayed or exported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from explorer.core.graph import Graph


@dataclass(frozen=True, eq=False)
class DisplayState:
    """The project state that displays a result.

    Attributes:
        graph: The graph that the result was computed on.
        view: The name of the view that displays the result.
        settings: Setting values by name. Those that no view has are ignored.
        project_fields: The stored results, as keyword arguments of `Project`.
        computation_results: The view's finished computations, by function and arguments.
    """

    graph: Graph
    view: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    project_fields: Mapping[str, Any] = field(default_factory=dict)
    computation_results: Mapping[tuple[Any, tuple[Any, ...]], Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Displayable:
    """An object that `export` and `show` accept in place of a graph."""

    display_state: DisplayState = field(compare=False, repr=False)
