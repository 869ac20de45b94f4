"""PATCHY-SAN with a second branch for the edges of each receptive field (Niepert et al., 2016).

The edge fields (graphs, w, k²·a) pass through two convolutions of their own, and join the node
branch at the dense layer.
"""

from dataclasses import replace

import numpy as np

from explorer.core.jobs import Job
from explorer.models import GraphArchitecture, GraphModelBuilder
from explorer.models.graphs import patchy_san
from explorer.structure.receptive_fields import FieldSequence

_MIN_CHANNEL_SCALE = 1e-30


def _get_edge_input(receptive_fields: FieldSequence) -> patchy_san.FieldInput:
    """Return the input of the edge branch, with each channel scaled to [-1, 1]."""
    graph_count, field_count, _ = receptive_fields.node_indices.shape
    table = receptive_fields.edge_channels.table
    return patchy_san.FieldInput(
        row_indices=receptive_fields.edge_labels.reshape(graph_count, field_count, -1),
        table=table / np.maximum(abs(table).max(axis=0), _MIN_CHANNEL_SCALE),
    )


def prepare_patchy_san_edges(architecture: GraphArchitecture) -> Job[GraphModelBuilder]:
    """Compute the node and edge fields, and return the builder of a network on both."""
    receptive_fields = yield from patchy_san.compute_fields(architecture)
    node_input = patchy_san.get_node_input(architecture, receptive_fields)
    return patchy_san.create_builder(architecture, [node_input, _get_edge_input(receptive_fields)])


MODEL = replace(
    patchy_san.MODEL,
    name="patchy-san-edges",
    title="PATCHY-SAN with edges",
    short_title="PSCN-E",
    order=1010,
    prepare=prepare_patchy_san_edges,
)
