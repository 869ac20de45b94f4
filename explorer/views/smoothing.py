"""Two models side by side at one depth, with curves over all depths."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.figure import (
    INK,
    Entry,
    Figure,
    Key,
    Mark,
    Panel,
    Points,
    Ramp,
    Rearranged,
    number_text,
)
from explorer.graph import Graph
from explorer.propagation.by_depth import depth_curves
from explorer.propagation.family import DEPTHS, Design, Propagation
from explorer.propagation.projection import can_discriminate
from explorer.settings import Option, option
from explorer.steps import Job, Progress
from explorer.training.recipes import Pair
from explorer.training.runs import Run
from explorer.views import palette
from explorer.views.choosing import filter_controls, unlike_controls
from explorer.views.depth_curves import curve_panels
from explorer.views.drawing import Arrangement, Placement, graph_panel, placement_of, rings
from explorer.views.ladder import Paint, Side, climb, position, project
from explorer.views.networks import (
    Networks,
    chosen_networks,
    get_trained_runs,
    network_controls,
    network_sides,
)
from explorer.views.scene import Scene, View

_LIMIT_SHAPE = 7
_WIDE = Rearranged(
    {(row, 3 * side, 1, 3): (3 * row, side, 3, 1) for row in (0, 1) for side in (0, 1)}
    | {(2 + n // 3, 2 * (n % 3), 1, 2): (2 * (n % 3), 2 + n // 3, 2, 1) for n in range(6)},
    (1,) * 6,
    (7, 7, 5, 5),
)
_LIMITS = {0.5: ", times √degree", 0: "", 1: ", times the degree"}  # by balance


@dataclass(frozen=True)
class Picture:
    layers: str = option(
        "propagated",
        "Layers",
        "propagated: the filter alone, without weights. fresh: networks under the weights that "
        "training starts from. trained: any two runs, or the layers of your own model.",
        choices=("propagated", "fresh", "trained"),
    )
    signal: str = option(
        "features",
        "Paint",
        "The signal that colors the graphs. The impulse starts at the selected node.",
        choices=("features", "column", "class", "noise", "impulse"),
    )
    column: str = option("", "Column", "The feature column to paint.")
    painted_class: str = option("", "Class", "The class to paint: 1 in it, else 0.", flag="class")
    projection: str = option(
        "discriminant",
        "Projection",
        "The embeddings' plane, fixed for all depths. discriminant: fitted on the training "
        "labels. principal: the two directions of most variance.",
        choices=("discriminant", "principal"),
    )
    corrected: bool = option(
        False,
        "Correct for degree",
        "Divide by the filter's limit: √d̃ for symmetric, d̃ for column. Each component then "
        "tends to one point.",
    )
    largest: bool = option(False, "Largest component only", "Each component has its own limit.")
    limit: bool = option(False, "Show the limit", "Where endless propagation takes each node.")


def _largest(graph: Graph) -> Job[Graph]:
    yield Progress("Cutting out the largest component")
    return graph.largest_component[0]


def _paint(scene: Scene, placement: Placement) -> Paint:
    graph, picture = placement.graph, scene.settings[Picture]
    if picture.signal == "column":
        return Paint("column", position(graph.signal_names, picture.column, "column"))
    if picture.signal == "class":
        return Paint("class", position(graph.labels.names, picture.painted_class, "class"))
    if picture.signal == "impulse":
        rows = placement.rows(scene.selection[:1])
        return Paint("impulse", int(rows[0] if len(rows) else graph.degrees.argmax()))
    return Paint(picture.signal)


def _propagated(scene: Scene, placement: Placement) -> list[Side]:
    graph, picture, chosen = placement.graph, scene.settings[Picture], scene.settings[Propagation]
    plane = scene.need(project, graph, picture.projection == "discriminant")
    depths = tuple(sorted({*DEPTHS, chosen.depth}))
    arguments = graph, plane, _paint(scene, placement), chosen.design
    alphas = {"GCN": 0.0, f"GCNII, α = {chosen.alpha:g}": chosen.alpha}
    ladders = [scene.need(climb, *arguments, a, picture.corrected, depths) for a in alphas.values()]
    curves = scene.peek(depth_curves, graph, chosen.design, chosen.alpha) or (None, None)
    return [Side(*parts) for parts in zip(alphas, ladders, curves, strict=True)]


def _figure(scene: Scene) -> Figure:
    picture, placement = scene.settings[Picture], placement_of(scene)
    weighted = picture.layers != "propagated"
    if picture.largest and not weighted and placement.graph.component_count > 1:
        scene.need(_largest, placement.graph)
        placement = placement.largest_component
    graph = placement.graph
    if weighted:
        sides = network_sides(scene, picture.layers, picture.projection)
    else:
        sides = _propagated(scene, placement)
    # One scale for both models and all depths: ranging each anew would hide the collapse.
    scale = max((side.ladder for side in sides), key=lambda ladder: ladder.extent * weighted)
    depth = min(scene.settings[Propagation].depth, max(side.ladder.depths[-1] for side in sides))
    colors, shapes = palette.looks_of(graph.labels)
    overlay, unit = picture.limit and scale.limit is not None, "layer" if weighted else "depth"

    panels = []
    for column, side in zip((0, 3), sides, strict=False):
        own = side.ladder.depths[rung := bisect_right(side.ladder.depths, depth) - 1]
        where = f"{unit} {own}" + (f", {side.names[own]}" if side.names else "")
        painted = palette.shade(values := side.ladder.values[rung], scale.ramp)
        title = f"{side.title}: the graph at {where}"
        panels.append(
            graph_panel(scene, placement, title, (0, column, 1, 3), painted, values=values)
        )
        xy = side.ladder.xy[rung]
        points = Points(xy, colors if graph.class_count else painted, shapes, 0, placement.nodes)
        points = replace(points, values=graph.labels if graph.class_count else values)
        marks: list[Mark] = [points, rings(xy, placement.rows(scene.selection.array))]
        if overlay and scale.limit is not None:
            marks.insert(1, Points(scale.limit, INK, _LIMIT_SHAPE, 5))
        title = f"{side.title}: the embedding"
        panels.append(Panel(title, (1, column, 1, 3), tuple(marks), *scale.axes, picture.layers))
    if len(sides) == 1:
        panels += [
            Panel("", (row, 3, 1, 3), message="Train a model to see it here.") for row in (0, 1)
        ]
    panels += curve_panels(graph, sides, depth, unit)

    limit = [Entry("limit", INK, _LIMIT_SHAPE)] * overlay
    lines = palette.side_key([side.title for side in sides], *limit)
    classes = [palette.key(graph.label_column, graph.labels, "unlabeled")] * bool(graph.class_count)
    summary = (_weighted_summary if weighted else _summary)(scene, graph, sides, depth)
    ramp = scale.ramp.with_extremes(np.array([side.ladder.extremes for side in sides]))
    legends: tuple[Key | Ramp, ...] = (ramp, *classes, lines)
    return Figure(summary, tuple(panels), legends, (10, 9, 5, 5), (1,) * 6, wide=_WIDE)


def _quotients(sides: Sequence[Side], depth: int) -> list[str]:
    values = [side.curves.rayleigh[: depth + 1][-1] if side.curves else np.nan for side in sides]
    # A quotient this small is rounding error.
    return [number_text(v) if v > 1e-12 else "about 0" for v in values if not np.isnan(v)]


def _summary(scene: Scene, graph: Graph, sides: Sequence[Side], depth: int) -> str:
    design = scene.settings[Propagation].design
    sentence = f"Depth {depth} under the {design.title} filter, without weights"
    if len(now := _quotients(sides, depth)) == 2:
        start = _quotients(sides, 0)[0]
        sentence += f": the energy is {now[0]} in GCN and {now[1]} in GCNII, from {start}"
    return f"{sentence}. {_ending(graph, design, scene.settings[Picture].corrected)}"


def _ending(graph: Graph, design: Design, corrected: bool) -> str:
    if not design.smooths:
        high = design.filter == "high-pass"
        return "It keeps what differs between neighbors." if high else "Nothing moves."
    balance, count = design.base[0], graph.component_count
    parts = "one value" if count == 1 else f"one value in each of the {count:,} components"
    scaled = "" if corrected else _LIMITS.get(balance, f", times degree^{balance:g}")
    swings = design.self_loop == 0 and design.response(np.array(-1.0)) == -1
    return f"GCN tends to {parts}{scaled}{'; a bipartite component alternates' * bool(swings)}."


def _weighted_summary(scene: Scene, graph: Graph, sides: Sequence[Side], depth: int) -> str:
    picture, parts = scene.settings[Picture], []
    for side in sides:
        assert side.curves
        rank = side.curves.rank[: depth + 1][-1]
        energy = "".join(f"energy {text} and " for text in _quotients([side], depth))
        measured = "is not finite" if np.isnan(rank) else f"has {energy}rank {number_text(rank)}"
        parts.append(f"{side.title} {measured}")
    discriminant = picture.projection == "discriminant" and can_discriminate(graph)
    plane = "the plane that best parts its classes" if discriminant else "its principal plane"
    weights = "fresh weights" if picture.layers == "fresh" else "weights"
    sentence = f"Layer {depth}, with {weights}: {'; '.join(parts)}. Each layer is in {plane}."
    labels = chosen_networks(scene) if picture.layers == "trained" else ()
    shown = [run for run in scene.runs if run.recipe.label in labels]
    if changed := unlike_controls(scene, shown, but_for_depth=True):
        sentence += f" Unlike the controls, the training had {', '.join(changed)}."
    return sentence


def _adjust(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    graph, picture = scene.graph, scene.settings[Picture]
    adjusted = network_controls(scene, picture.layers, options) | filter_controls(scene)
    if not can_discriminate(graph):
        adjusted["projection"] = None
    if picture.layers != "propagated":
        return adjusted | dict.fromkeys(vars(picture).keys() - {"layers", "projection"})
    kinds = [kind for kind in options["signal"].choices if kind != "class" or graph.class_count]
    adjusted |= {
        "signal": replace(options["signal"], choices=tuple(kinds)),
        "column": replace(options["column"], choices=graph.signal_names),
        "painted_class": replace(options["painted_class"], choices=graph.labels.names),
    }
    useful = {
        "column": picture.signal == "column",
        "painted_class": picture.signal == "class",
        "limit": scene.settings[Propagation].design.smooths,
        "largest": graph.component_count > 1,
    }
    return adjusted | {name: None for name, shown in useful.items() if not shown}


def _get_runs(scene: Scene) -> Sequence[Run]:
    return get_trained_runs(scene) if scene.settings[Picture].layers == "trained" else scene.runs


_ABOUT = (
    "GCN\nH ← F·H\n\nGCNII\nH ← (1-α)·F·H + α·H₀\n\nF = {filter}\nÃ = A + w·I\n\n"
    "The embeddings and curves are of all features. Axes and colors stay fixed across depths."
    "\n\nEnergy is the Rayleigh quotient, rank the effective rank, separation that of the classes, "
    "and MAD the mean cosine distance."
)
VIEW = View(
    "smoothing",
    "Smoothing",
    40,
    _ABOUT,
    (Propagation(), Picture(), Networks(), Pair(), Arrangement()),
    _figure,
    _adjust,
    timeline="depth",
    strips={"embeddings": (1, 3), "graphs": (0, 2)},
    job="train",
    shows=lambda settings: 2 * (settings[Picture].layers == "trained"),
    get_runs=_get_runs,
)
