"""Rejects the settings of an export that would not change its output."""

from collections.abc import Mapping, Set
from typing import Any

from explorer.core.errors import InputError
from explorer.core.jobs import Job
from explorer.core.settings import Settings
from explorer.project import Project
from explorer.propagation.filter_specs import FILTER_SETTING_NAMES
from explorer.views import get_view, get_views
from explorer.views.common.job_spec import JobUsage, ResultJobSpec
from explorer.views.common.jobs import reject_settings
from explorer.views.common.network_series import list_network_labels
from explorer.views.common.page_layout import ExportSettings
from explorer.views.common.run_selection import RunSelectionSettings, get_available_runs
from explorer.views.common.scene import Computation, resolve_computations
from explorer.views.common.view import View


def _list_job_groups(view: View) -> list[Any]:
    """Return the settings groups that the jobs of `view` read, on any kind of graph."""
    jobs = [job for job in (view.job, view.collection_job) if isinstance(job, ResultJobSpec)]
    return [group for job in jobs for group in job.settings]


def _list_setting_names(groups: list[Any]) -> list[str]:
    unique_groups = {type(group): group for group in groups}
    return list(Settings(tuple(unique_groups.values())).to_dict())


def _get_job_setting_names() -> set[str]:
    """Return the settings that some job reads. All others only change how a result is shown."""
    groups = [group for view in get_views().values() for group in _list_job_groups(view)]
    return set(_list_setting_names(groups))


def reject_foreign_settings(view: View, settings: Settings, overrides: Mapping[str, Any]) -> None:
    """Raise InputError for a setting in `overrides` that belongs to another view.

    Args:
        view: The exported view.
        settings: All settings, with `overrides` applied.
        overrides: The settings that the user passed.
    """
    groups = [*view.settings, RunSelectionSettings(), ExportSettings()]
    if view.get_job_usage(settings) is not JobUsage.NONE:
        groups += _list_job_groups(view)
    view_names = _list_setting_names(groups)
    foreign_names = overrides.keys() - view_names
    if foreign_names:
        raise InputError(
            f"view={view.name!r} has no setting {min(foreign_names)}; "
            f"its settings are {', '.join(view_names)}"
        )
    if overrides.get("filmstrip", "none") != "none" and not view.filmstrip_panels:
        raise InputError(f"view={view.name!r} has no filmstrip")


def reject_ignored_settings(
    project: Project,
    overrides: Mapping[str, Any],
    shows_figure: bool,
    results: dict[Computation, Any],
) -> Job[None]:
    """Raise InputError for a job setting in `overrides` that would not affect the output.

    Args:
        project: The project with `overrides` applied, before its missing result is computed.
        overrides: The settings that the user passed.
        shows_figure: Whether the output holds the figure, and not only weights or a table.
        results: The finished computations of the view. Those that this check runs are added.
    """
    names = overrides.keys() & _get_job_setting_names()
    if not names:
        return
    view = get_view(project.view)
    job = view.get_result_job(project.graph)
    if job and view.get_missing_job(project.build_scene()):
        _reject_unused_by_job(view, job, names, project.settings)
    elif _exports_stored_results(project, shows_figure):
        if shows_figure:
            names -= _get_display_setting_names(project)
        reason = "does not change results that are already trained; omit it, or train again"
        reject_settings(names, project.settings, reason)
    elif job and view.get_job_usage(project.settings) is JobUsage.SETTINGS:
        _reject_unused_by_job(view, job, names, project.settings)
    else:
        yield from _reject_hidden_settings(project, names, results)


def _reject_unused_by_job(
    view: View, job: ResultJobSpec, names: Set[str], settings: Settings
) -> None:
    """Raise InputError for one of `names` that `job` would not read when `view` runs it."""
    values = settings.to_dict()
    for name, required_value in view.required_job_settings.items():
        if name in names and values[name] != required_value:
            raise InputError(
                f"{name}={values[name]!r} does not apply to view={view.name!r}, "
                f"which trains with {name}={required_value!r}"
            )
    job.reject_unused_settings(names, settings.with_values(**view.required_job_settings))


def _get_display_setting_names(project: Project) -> set[str]:
    """Return the job settings that also change how the view shows a stored result."""
    names = {get_view(project.view).timeline}
    if project.graph and project.graph.activations:
        names.update(FILTER_SETTING_NAMES)  # a captured model is measured under this filter
    return names


def _exports_stored_results(project: Project, shows_figure: bool) -> bool:
    """Return whether the output comes from results that `project` already holds."""
    if get_view(project.view).requires_job_result(project.settings):
        return True
    return not shows_figure and bool(project.describe_results())


def _reject_hidden_settings(
    project: Project, names: Set[str], results: dict[Computation, Any]
) -> Job[None]:
    """Raise InputError for one of `names` whose control the view does not show."""
    view = get_view(project.view)
    options = yield from resolve_computations(
        lambda fetch_result: view.get_options(project.build_scene(fetch_result)), results
    )
    reason = f"has no effect on view={view.name!r} with the other settings"
    reject_settings(names - options.keys(), project.settings, reason)


def reject_unknown_runs(project: Project, overrides: Mapping[str, Any]) -> None:
    """Raise InputError if `run`, `left` or `right` in `overrides` names no run of `project`."""
    scene = project.build_scene()
    network_labels = list_network_labels(scene)
    labels_by_setting = {
        "run": list(get_available_runs(scene)),
        "left": network_labels,
        "right": network_labels,
    }
    for name, labels in labels_by_setting.items():
        label = overrides.get(name)
        if label and label not in labels:
            listing = ", ".join(map(repr, labels)) or "none"
            raise InputError(f"{name}={label!r} names no finished run; available runs: {listing}")
