"""PATCHY-SAN's receptive fields, as tensors."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from explorer.api.display_state import DisplayState
from explorer.api.keywords import FilePath, GraphLike, collect_settings, reject_unknown_keywords
from explorer.api.load import load
from explorer.api.result import Result
from explorer.api.text_tables import format_table
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.paths import check_writable, write_atomically
from explorer.core.settings import Settings, option
from explorer.exporters import check_output_path
from explorer.structure.ranking import get_node_channels
from explorer.structure.receptive_fields import (
    FieldSequence,
    ReceptiveFieldSettings,
    build_field_sequence,
    check_tensor_size,
    compare_labelings,
    gather_node_tensor,
)


@dataclass(frozen=True)
class LabelingComparisonSettings:
    """Whether `fields` also compares the labelings."""

    compare: bool = option(
        False, "Compare", "Estimate which labeling orders the receptive fields best."
    )


SETTINGS = Settings((ReceptiveFieldSettings(), LabelingComparisonSettings()))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FieldsResult(Result):
    """The result of `fields`: for each graph, w receptive fields of k nodes.

    Attributes:
        graph: The graph or collection.
        sequence: The receptive fields, as node indices and edge labels.
        estimates: The mean Hamming distance of each labeling; empty unless they were compared.
    """

    graph: Graph
    sequence: FieldSequence
    estimates: dict[str, float]

    @property
    def members(self) -> np.ndarray:
        """Shape (graphs, w, k): node indices, with -1 for a padding node."""
        return self.sequence.node_indices

    @property
    def cut(self) -> np.ndarray:
        """Shape (graphs, w): whether cropping had to break a tie arbitrarily."""
        return self.sequence.has_unresolved_tie

    @property
    def edge_channels(self) -> tuple[str, ...]:
        """The names of the channels of `edges`."""
        return self.sequence.edge_channels.names

    @property
    def _edge_shape(self) -> tuple[int, ...]:
        return (*self.sequence.edge_labels.shape, len(self.edge_channels))

    @property
    def _node_shape(self) -> tuple[int, ...]:
        _, channel_names = get_node_channels(self.graph)
        return (*self.members.shape, len(channel_names))

    @cached_property
    def nodes(self) -> np.ndarray:
        """Shape (graphs, w, k, channels): the features or, if there are none, the degree."""
        check_tensor_size(np.prod(self._node_shape, dtype=float))
        channel_values, _ = get_node_channels(self.graph)
        return gather_node_tensor(channel_values, self.members)

    @cached_property
    def edges(self) -> np.ndarray:
        """Shape (graphs, w, k, k, channels). Channel 0 is the adjacency matrix."""
        check_tensor_size(np.prod(self._edge_shape, dtype=float))
        return self.sequence.edge_channels.table.take(self.sequence.edge_labels, axis=0)

    def _get_table_data(self) -> Any:
        padded_ids = np.append(self.graph.ids, "")  # index -1 selects the empty id
        indices_by_rank = self.members.reshape(self.cut.size, -1).T
        graph_indices, field_indices = np.indices(self.cut.shape).reshape(2, -1)
        rank_columns = {
            f"rank {rank}": padded_ids[node_indices].tolist()
            for rank, node_indices in enumerate(indices_by_rank, start=1)
        }
        return {"graph": graph_indices, "field": field_indices, **rank_columns}

    def to_dict(self) -> dict[str, Any]:
        has_root = self.members[..., 0] >= 0
        has_padding = self.members[..., -1] < 0
        summary: dict[str, Any] = {
            "nodes": list(self._node_shape),
            "edges": list(self._edge_shape),
            "fields": int(has_root.sum()),
            "padded": int((has_root & has_padding).sum()),
            "cut": int(self.cut.sum()),
        }
        if self.estimates:
            summary["estimates"] = self.estimates
        return summary

    def __repr__(self) -> str:
        summary = self.to_dict()
        rows = [
            ("node tensor", " x ".join(map(str, summary["nodes"]))),
            ("edge tensor", " x ".join(map(str, summary["edges"]))),
            ("receptive fields", summary["fields"]),
            ("with padding nodes", summary["padded"]),
            ("with an unresolved tie", summary["cut"]),
        ]
        rows += [(f"Hamming distance, {name}", value) for name, value in self.estimates.items()]
        return format_table(rows)


def _write_tensors(result: FieldsResult, output_path: Path) -> None:
    arrays: dict[str, Any] = {
        "ids": np.array(result.graph.ids.tolist()),
        "nodes": result.nodes,
        "edges": result.edges,
        "members": result.members,
        "cut": result.cut,
        "edge_channels": result.edge_channels,
    }
    with write_atomically(output_path) as staged_path, staged_path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


@reject_unknown_keywords()
def fields(
    graph: GraphLike,
    *,
    size: int = ReceptiveFieldSettings.size,
    width: int = ReceptiveFieldSettings.width,
    stride: int = ReceptiveFieldSettings.stride,
    labeling: str = ReceptiveFieldSettings.labeling,
    compare: bool = LabelingComparisonSettings.compare,
    out: FilePath | None = None,
    progress: ProgressCallback | None = None,
) -> FieldsResult:
    """Build PATCHY-SAN's receptive fields.

    Args:
        graph: A graph or a collection, or any source of `load`.
        size: The number of nodes k in a receptive field.
        width: The number of receptive fields w for each graph; 0 is the mean node count.
        stride: The step between two roots in the sorted node sequence.
        labeling: The score that sorts the nodes: "wl", "degree" or a centrality.
        compare: Whether to estimate which labeling orders the receptive fields best.
        out: An .npz file to write the tensors to.
        progress: Receives each progress report. An exception from it cancels the call.

    Returns:
        The receptive fields. Their `nodes` and `edges` tensors are computed on first use.

    Raises:
        InputError: If a setting is invalid, or `out` cannot be written.

    >>> fields("karate", size=5, width=3).edges.shape
    (1, 3, 5, 5, 1)
    """
    given_settings = collect_settings(locals(), SETTINGS)
    field_settings = SETTINGS.with_values(**given_settings)[ReceptiveFieldSettings]
    output_path = None if out is None else Path(out).expanduser()
    if output_path:
        check_output_path(output_path, (".npz",))
    graph = load(graph, progress=progress)
    if output_path:
        check_writable(output_path, graph.input_paths)

    sequence = run_to_completion(build_field_sequence(graph, field_settings), progress)
    estimates = {}
    if compare:
        estimates = run_to_completion(compare_labelings(graph, field_settings.size), progress)
    result = FieldsResult(
        graph=graph,
        sequence=sequence,
        estimates=estimates,
        display_state=DisplayState(graph=graph, view="fields", settings=vars(field_settings)),
    )
    if output_path:
        _write_tensors(result, output_path)
    return result
