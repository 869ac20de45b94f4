"""Helpers that build the figure of a view and look up its marks."""

import numpy as np

from explorer.core.figure import Points, Text
from explorer.core.jobs import run_to_completion
from explorer.project import Project
from explorer.views import get_default_settings, get_view
from explorer.views.common.job_spec import JobUsage


def build_view_figure(graph, view_name, selection=(), **settings):
    """Return the figure of the view `view_name`, with all of its computations finished."""
    project = Project(graph, view_name).with_selection(selection).with_settings(**settings)
    return run_to_completion(project.build_figure({}))


def get_points(panel):
    """Return the first `Points` mark of `panel`."""
    return next(mark for mark in panel.marks if isinstance(mark, Points))


def get_texts(panel):
    """Return the strings of the `Text` marks of `panel`."""
    return [mark.text for mark in panel.marks if isinstance(mark, Text)]


def get_short_job_settings(view_name, graph, sweep_settings):
    """Return settings that minimize the duration of the job whose result the view requires."""
    view = get_view(view_name)
    if view.get_job_usage(get_default_settings()) is not JobUsage.REQUIRED_RESULT:
        return {}
    settings_by_job = {
        "train": {"epochs": 3, "depth": 2},
        "sweep": {"epochs": 3, "workers": 1, **sweep_settings},
        "recommend": {"minutes": 0.01},
    }
    return settings_by_job[view.get_job(graph).id]


def assert_panel_is_drawable(panel):
    """Assert that `panel` has marks or a message, and that its axes and points are finite."""
    assert panel.marks or panel.message, panel.title
    for axis in (panel.x, panel.y):
        assert np.isfinite(axis.get_limits()).all(), panel.title
    for mark in panel.marks:
        if isinstance(mark, Points):
            assert np.isfinite(mark.xy).all(), panel.title
