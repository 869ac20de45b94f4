"""The import dialog's model, free of Qt: table previews and the assignment of column roles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explorer.core.columns import Categories, Column
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.import_options import NO_COLUMN, ImportOptions, format_name_list, parse_name_list
from explorer.core.jobs import Job, Progress, map_progress
from explorer.formats.file_format import TablePreview

_MAX_PREVIEW_ROWS = 30
# Maps each role that only one column can have to the field of `ImportOptions` with its name.
_OPTION_NAME_BY_ROLE = {
    "source": "source",
    "target": "target",
    "weight": "weight",
    "id": "id",
    "label": "label",
    "split": "split_column",
}
_ENDPOINT_ROLES = ("source", "target")
_KEY_ROLES = (*_ENDPOINT_ROLES, "id")


@dataclass(frozen=True)
class ImportReview:
    """The result of a trial import.

    Attributes:
        source: The path or object that was imported.
        options: The options of the import.
        tables: The previews that the readers reported, under the keys "edges" and "nodes".
        graph: The imported graph, or None if the import failed.
        error: The error message of a failed import.
    """

    source: Any
    options: ImportOptions
    tables: dict[str, TablePreview]
    graph: Graph | None = None
    error: str = ""

    def get_preview(self, kind: str) -> TablePreview | None:
        """Return the preview of a table, with a role for every column.

        Args:
            kind: "edges" or "nodes".

        Returns:
            The reader's preview. For a non-tabular file, a preview of its edge or node attributes.
            None if there is neither.
        """
        preview = self.tables.get(kind)
        graph = self.graph
        if not (graph and graph.source):
            if preview is None:
                return None
            default_role = "feature" if kind == "nodes" else "ignore"
            return self._complete_roles(preview, inferred_roles={}, default_role=default_role)

        raw_graph = graph.source.raw_graph
        if kind != "nodes":
            columns = raw_graph.edge_columns
            roles = {graph.stored_edges.weight_column: "weight"} if graph.stored_edges else {}
        elif graph.collection and raw_graph.graph_table:
            columns = raw_graph.graph_table.node_columns
            roles = {graph.collection.label_column: "label"}
        else:
            columns = raw_graph.node_columns
            roles = dict(graph.column_roles)
        if preview is None:
            if not columns:
                return None
            preview = _build_attribute_preview(kind, columns)
        return self._complete_roles(preview, inferred_roles=roles, default_role="ignore")

    def _complete_roles(
        self, preview: TablePreview, inferred_roles: dict[str, str], default_role: str
    ) -> TablePreview:
        """Return `preview` with a role for every column.

        In increasing precedence, a role comes from `default_role`, the options that name a column,
        `inferred_roles`, the `ignore` option, and `preview.roles`.
        """
        available_roles = get_available_roles(preview)
        option_roles = {
            getattr(self.options, option_name): role
            for role, option_name in _OPTION_NAME_BY_ROLE.items()
        }
        roles = {column: role for column, role in option_roles.items() if role in available_roles}
        roles |= inferred_roles
        roles |= dict.fromkeys(parse_name_list(self.options.ignore), "ignore")
        roles |= preview.roles
        return replace(
            preview, roles={column: roles.get(column, default_role) for column in preview.columns}
        )


def _build_attribute_preview(kind: str, columns: Mapping[str, Column]) -> TablePreview:
    formatted_columns = [_format_preview_cells(column) for column in columns.values()]
    return TablePreview(
        kind="nodes" if kind == "nodes" else "edges",
        title="",
        columns=tuple(columns),
        rows=tuple(zip(*formatted_columns, strict=True)),
    )


def _format_preview_cells(column: Column) -> list[str]:
    if isinstance(column, Categories):
        row_count = min(_MAX_PREVIEW_ROWS, len(column.codes))
        return [column.get_name(row) for row in range(row_count)]
    return ["" if np.isnan(value) else f"{value:.10g}" for value in column[:_MAX_PREVIEW_ROWS]]


def get_available_roles(preview: TablePreview) -> tuple[str, ...]:
    """Return the roles that the user can assign to a column of `preview`."""
    if preview.kind == "matrix":
        return ()
    is_node_table = preview.kind == "nodes"
    attribute_roles = ("label", "feature", "split") if is_node_table else ("weight",)
    if not preview.title:  # the attributes of a non-tabular file have no key columns
        return (*attribute_roles, "ignore")
    key_roles = ("id",) if is_node_table else _ENDPOINT_ROLES
    return (*key_roles, *attribute_roles, "ignore")


def assign_role(
    options: ImportOptions, preview: TablePreview, column: str, role: str
) -> ImportOptions:
    """Return import options in which `column` has `role`.

    Every other column keeps its role in `preview`, except the one that had `role` before.

    Args:
        options: The current options.
        preview: The table as the dialog displays it, with a role for every column.
        column: The name of the column to change.
        role: One of `get_available_roles(preview)`.
    """
    previous_role = preview.roles[column]
    column_by_role = {column_role: name for name, column_role in preview.roles.items()}
    changes: dict[str, Any] = {}
    if preview.kind == "edges":
        for endpoint_role in _ENDPOINT_ROLES:
            if endpoint_role in column_by_role:
                changes[endpoint_role] = column_by_role[endpoint_role]
    if previous_role in _OPTION_NAME_BY_ROLE:
        unset_value = "" if previous_role in _KEY_ROLES else NO_COLUMN
        changes[_OPTION_NAME_BY_ROLE[previous_role]] = unset_value
    if role in _OPTION_NAME_BY_ROLE:
        changes[_OPTION_NAME_BY_ROLE[role]] = column
    if {previous_role, role} == set(_ENDPOINT_ROLES) and role in column_by_role:
        changes[previous_role] = column_by_role[role]  # swap the source and target columns

    # List the features explicitly. Otherwise the previous label column would be detected as a
    # feature, and could leak the new label.
    if role in ("feature", "label") or options.features or previous_role == "label":
        feature_columns = [
            name
            for name, column_role in preview.roles.items()
            if column_role == "feature" and name != column
        ]
        if role == "feature":
            feature_columns.append(column)
        changes["features"] = format_name_list(feature_columns) or NO_COLUMN

    ignored_columns = [name for name in parse_name_list(options.ignore) if name != column]
    if role == "ignore":
        ignored_columns.append(column)
    return replace(options, ignore=format_name_list(ignored_columns), **changes)


def review_import(load_job: Job[Graph], source: Any, options: ImportOptions) -> Job[ImportReview]:
    """Run `load_job`, collecting its table previews and any `InputError`.

    Args:
        load_job: The job that loads `source` with `options`.
        source: The path or object to import.
        options: The options of the import.

    Returns:
        The previews, with either the graph or the error message.
    """
    tables: dict[str, TablePreview] = {}

    def collect_preview(progress: Progress) -> Progress:
        preview = progress.partial_result
        if isinstance(preview, TablePreview):
            tables["nodes" if preview.kind == "nodes" else "edges"] = preview
        return Progress(progress.text, progress.fraction)

    try:
        graph = yield from map_progress(load_job, collect_preview)
    except InputError as error:
        return ImportReview(source=source, options=options, tables=tables, error=str(error))
    return ImportReview(source=source, options=options, tables=tables, graph=graph)
