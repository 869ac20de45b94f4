"""Reader for MUSAE and SNAP social networks: NAME_edges.csv, NAME_target.csv and JSON features."""

import re
from dataclasses import replace
from pathlib import Path

from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress, drop_partial_results
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import encode_multi_hot, find_column
from explorer.formats.error_context import add_path_to_errors
from explorer.formats.file_format import FileFormat
from explorer.formats.named_arrays import NON_FEATURE_REASON
from explorer.formats.node_files import attach_node_file
from explorer.formats.readers.json_graph import read_json
from explorer.formats.text import find_sibling_file

_SUFFIX_PATTERN = re.compile(r"(_edges\.csv|_target\.csv|(_features)?\.json)$", re.IGNORECASE)
_LABEL_COLUMN_NAMES = ("pagetype", "mltarget", "mature", "target")
_CAPTION_COLUMN_NAMES = ("pagename", "name")


def read_musae(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read the MUSAE data set that contains the file `path`. The feature file is optional."""
    from explorer.formats.tables import edge_list, table_files

    name = _get_dataset_name(path)
    edge_path = find_sibling_file(path, f"{name}_edges.csv") or path
    target_path = find_sibling_file(path, f"{name}_target.csv") or path
    with add_path_to_errors(edge_path):
        edge_table = table_files.create_table_reader(edge_path, "edges")(
            options.header, options.decimal
        )
        raw_graph = yield from drop_partial_results(edge_list.read_edge_list(edge_table, options))
    # If the user gives a node table, `options.id` refers to it and not to the target file.
    target_options = replace(options, id="") if options.nodes else options
    yield from drop_partial_results(attach_node_file(raw_graph, target_path, target_options))
    raw_graph.name = name.removeprefix("musae_")
    raw_graph.label_column = find_column(raw_graph.node_columns, _LABEL_COLUMN_NAMES) or ""
    raw_graph.name_column = find_column(raw_graph.node_columns, _CAPTION_COLUMN_NAMES) or ""

    feature_path = find_sibling_file(path, f"{name}_features.json") or find_sibling_file(
        path, f"{name}.json"
    )
    if feature_path:
        yield Progress(f"Reading {feature_path.name}")
        raw_graph.features = _read_features(feature_path, raw_graph.ids.tolist())
        raw_graph.excluded_columns = dict.fromkeys(raw_graph.node_columns, NON_FEATURE_REASON)
    return raw_graph


def _get_dataset_name(path: Path) -> str:
    """Return NAME, or "" if NAME_edges.csv or NAME_target.csv is missing."""
    name = _SUFFIX_PATTERN.sub("", path.name)
    if find_sibling_file(path, f"{name}_edges.csv") and find_sibling_file(
        path, f"{name}_target.csv"
    ):
        return name
    return ""


def _read_features(path: Path, node_ids: list[str]) -> sparse.csr_array:
    """Return the multi-hot feature matrix, shape (node_count, feature_count)."""
    indices_by_node = read_json(path)
    try:
        return encode_multi_hot([indices_by_node.get(node_id, []) for node_id in node_ids])
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path.name} must map each node id to a list of feature indices: {error}"
        ) from error


FORMAT = FileFormat(
    title="MUSAE",
    patterns=("*_edges.csv", "*_target.csv", "*.json"),
    read_graph=read_musae,
    get_dataset_name=_get_dataset_name,
)
