"""Load a graph from a file, a sample, a data set or an object in memory."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from explorer.api.keywords import (
    IMPORT_SETTINGS,
    FilePath,
    GraphLike,
    ImportKeywords,
    collect_settings,
    reject_unknown_keywords,
)
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.import_options import ImportOptions, format_name_list
from explorer.core.jobs import Job, Progress, ProgressCallback, run_to_completion
from explorer.core.paths import PROJECT_SUFFIX
from explorer.core.raw_graph import GraphSource, RawGraph
from explorer.formats import loading, node_files
from explorer.formats.editing import build_graph_pair
from explorer.formats.error_context import add_path_to_errors
from explorer.formats.graph_builder import build_graph
from explorer.formats.in_memory import convert_to_raw_graph
from explorer.formats.readers.npz import read_activations
from explorer.samples.builtin import SAMPLES
from explorer.samples.downloads import fetch_dataset, get_datasets
from explorer.samples.generator import BlockModelSettings, generate_block_model

SETTINGS = IMPORT_SETTINGS


@dataclass(frozen=True)
class DatasetSource:
    """A public data set by name. It takes precedence over a file of the same name."""

    name: str


@reject_unknown_keywords(SETTINGS)
def load(
    graph_source: GraphLike,
    /,
    *,
    nodes: FilePath | None = None,
    label: str | None = None,
    features: str | list[str] | tuple[str, ...] | None = None,
    ignore: str | list[str] | tuple[str, ...] | None = None,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    split: int | None = None,
    scale: str | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[ImportKeywords],
) -> Graph:
    """Load a graph. A column that is not named is detected.

    Args:
        graph_source: A path, the name of a sample or data set, a networkx graph, an adjacency
            matrix, a PyG `Data` or the result of `capture`. A `Graph` is returned as it is.
        nodes: A table with one row for each node: id, label and features.
        label: The column of class labels, or "none".
        features: The only columns to use as features, or "none".
        ignore: The columns to exclude.
        source: The edge column of source node ids.
        target: The edge column of target node ids.
        weight: The edge column of weights, or "none".
        split: The zero-based index of the split, if the file has several.
        scale: The feature scaling: "auto", "rows", "standard" or "none".
        progress: Receives each progress report. An exception from it cancels the call.
        **settings: The other import options; see `ImportKeywords`.

    Returns:
        The graph. Its `notes` list the conversions that were applied.

    Raises:
        InputError: If the source cannot be read, or an option is invalid.

    >>> graph = load("karate", label="none")
    >>> graph.node_count, graph.edge_count, graph.class_count
    (34, 78, 0)
    """
    given_options = collect_settings(locals(), SETTINGS)
    if isinstance(graph_source, Graph):
        if given_options:
            raise InputError(
                f"{min(given_options)} cannot be applied to a graph that is already loaded; "
                "pass its file instead"
            )
        return graph_source
    values = {name: _normalize_option(value) for name, value in given_options.items()}
    options = SETTINGS.with_values(**values)[ImportOptions]
    return run_to_completion(open_graph(graph_source, options), progress)


def _normalize_option(value: Any) -> str | int:
    """Convert a path or a list of column names to the string that `ImportOptions` holds."""
    if isinstance(value, list | tuple):
        return format_name_list(map(str, value))
    return value if isinstance(value, int) else str(value)


def is_project_path(source: Any) -> bool:
    """Return whether `source` is a path with the suffix of a project."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == PROJECT_SUFFIX


def open_graph(
    source: Any, options: ImportOptions, raw_graph: RawGraph | None = None
) -> Job[Graph]:
    """Read `source` and build its graph.

    Args:
        source: Any source of `load`.
        options: The import options. For a project, those that differ from their defaults override
            the stored ones.
        raw_graph: The result of an earlier read of `source`, which is then not read again.
    """
    if raw_graph is None and is_project_path(source):
        from explorer.project.archive import read_project

        project = yield from read_project(Path(source).expanduser())
        stored_graph = project.graph
        assert stored_graph
        defaults = SETTINGS.to_dict()
        changes = {name: value for name, value in vars(options).items() if value != defaults[name]}
        if not (changes and stored_graph.source):
            return stored_graph
        if "nodes" in changes:
            raise InputError(f"nodes={options.nodes!r}: a project has its node table already")
        raw_graph = stored_graph.source.raw_graph
        options = replace(stored_graph.source.options, **changes)

    is_paired = raw_graph is not None and raw_graph.graph_table is not None
    if raw_graph is None:
        raw_graph = yield from _read_source(source, options)
    if options.beside and not is_paired:
        raw_graph = yield from _attach_second_graph(raw_graph, options.beside)
    if options.record:
        yield Progress("Reading the layer activations")
        raw_graph = _attach_activations(raw_graph, Path(options.record).expanduser())
    with _add_source_to_errors(source):
        graph = yield from build_graph(raw_graph, options)
    return replace(graph, source=GraphSource(raw_graph, options, source))


def _add_source_to_errors(source: Any) -> AbstractContextManager[None]:
    if isinstance(source, str | os.PathLike):
        return add_path_to_errors(Path(source))
    return nullcontext()


def _attach_second_graph(first_graph: RawGraph, second_source: str) -> Job[RawGraph]:
    second_graph = yield from _read_source(second_source, ImportOptions())
    return replace(
        build_graph_pair(first_graph, second_graph),
        input_paths=first_graph.input_paths + second_graph.input_paths,
        is_edited=first_graph.is_edited,
    )


def _attach_activations(raw_graph: RawGraph, path: Path) -> RawGraph:
    with add_path_to_errors(path):
        input_paths = (*raw_graph.input_paths, path.absolute())
        return replace(raw_graph, activations=read_activations(path), input_paths=input_paths)


def _read_source(source: Any, options: ImportOptions) -> Job[RawGraph]:
    """Read `source`, and the node table that `options` names."""
    yield Progress("Opening")
    if isinstance(source, DatasetSource):
        dataset_path = yield from fetch_dataset(source.name)
        raw_graph = yield from loading.load_raw_graph(dataset_path, options)
        raw_graph.name = get_datasets()[source.name].title
    elif isinstance(source, BlockModelSettings):
        raw_graph = yield from generate_block_model(source)
    elif not isinstance(source, str | os.PathLike):
        raw_graph = convert_to_raw_graph(source)
    elif isinstance(source, str) and source.lower() in SAMPLES and not Path(source).is_file():
        sample = SAMPLES[source.lower()]
        raw_graph = sample.build()
        raw_graph.name = sample.title
    elif Path(source).expanduser().exists():
        raw_graph = yield from loading.load_raw_graph(Path(source).expanduser(), options)
    elif isinstance(source, str) and source.lower() in get_datasets():
        return (yield from _read_source(DatasetSource(source.lower()), options))
    else:
        raise InputError(f"{source}: there is no such file, sample or data set")
    if options.nodes:
        yield from node_files.attach_node_file(raw_graph, Path(options.nodes).expanduser(), options)
    return raw_graph
