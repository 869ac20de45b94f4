"""Level of detail on the canvas, and the Neighborhood, Sampling and Schedule tabs."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from explorer.core.figure import Points
from explorer.kernels import level_of_detail
from explorer.samples.generator import BlockModelSettings


def wait_until_painted(user, widget):
    """Repaint `widget` until it has been drawn at full quality."""
    user.wait_until(lambda: not widget.grab().isNull() and user.window.is_idle)


def test_canvas_draws_a_density_image_and_labeled_selectable_nodes_when_zoomed_in(
    user, monkeypatch
):
    monkeypatch.setattr(level_of_detail, "MAX_MARKERS", 500)
    user.open_source(BlockModelSettings(node_count=3000, mean_degree=10))
    user.open_view("overview")
    select_labeled_rows = level_of_detail.select_labeled_rows
    labeled_rows_by_frame = []

    def record_labeled_rows(*arguments):
        rows = select_labeled_rows(*arguments)
        labeled_rows_by_frame.append(rows)
        return rows

    monkeypatch.setattr(level_of_detail, "select_labeled_rows", record_labeled_rows)
    widget = user.get_panel(0)
    wait_until_painted(user, widget)
    assert len(np.unique(widget.view_box.raster._pixels)) > 100
    assert labeled_rows_by_frame == []

    node = 77
    points = next(mark for mark in widget.panel.marks if isinstance(mark, Points))
    widget.view_box.scaleBy((0.03, 0.03), center=QPointF(*points.xy[node].tolist()))
    widget.view_box.sigRangeChangedManually.emit([True, True])
    wait_until_painted(user, widget)
    assert node in labeled_rows_by_frame[-1]
    user.click(*user.locate_node(0, node))
    assert user.project.selection == (node,)


def test_neighborhood_tab_limits_hub_degrees_and_centers_on_the_clicked_node(user):
    user.open_view("neighborhood")
    assert "node 33" in user.figure.caption
    assert "1 hub subsampled" in user.figure.caption
    user.drag_slider(user.get_control("max_neighbors"), 4, 9)
    user.wait_until()
    assert user.figure.caption.startswith("With 2 layers, node 33 aggregates from 24 nodes")
    assert "subsampled" not in user.figure.caption
    user.click(*user.locate_node(0, 8))
    user.wait_until()
    assert "node 8 aggregates from 31 nodes" in user.figure.caption


@pytest.mark.parametrize("sampler", ["walk", "edge"])
def test_sampling_tab_steps_through_subgraphs(user, sampler):
    user.open_view("sampling")
    user.select_with_arrows("sampler", sampler)
    first_subgraph_xy = user.figure.panels[0].marks[3].xy
    user.click(user.window.playback_bar.buttons["forward"])
    user.wait_until()
    assert f"{sampler} sampler's subgraph 2" in user.figure.caption
    assert not np.array_equal(first_subgraph_xy, user.figure.panels[0].marks[3].xy)
    normalized_error, unnormalized_error = (curve.y[-1] for curve in user.figure.panels[2].marks)
    assert normalized_error < unnormalized_error / 2


def test_schedule_tab_compares_lr_decay_with_batch_size_growth(user):
    user.open_view("schedule")
    user.set_settings(period=1)
    user.click(user.get_control("compare_schedules"))
    user.wait_until(lambda: "updates" in user.figure.caption and user.window.is_idle)
    lr_decay_curve, batch_growth_curve = user.figure.panels[3].marks
    assert len(lr_decay_curve.x) == len(batch_growth_curve.x) == 5
    assert batch_growth_curve.x[-1] < lr_decay_curve.x[-1] / 2
