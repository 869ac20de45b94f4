"""Repaint times, slider frame times and event loop stalls in the main window."""

import sys
import time

import numpy as np
import pyqtgraph as pg
from common import compare_speed, create_random_graph, get_planetoid_path
from gui_timing import benchmark_slider, wait_seconds, wait_until

from explorer.core.figure import Panel, Points, Segments
from explorer.core.jobs import run_to_completion
from explorer.gui.application import configure_responsive_process
from explorer.gui.canvas.panel import PanelWidget
from explorer.gui.window import MainWindow
from explorer.structure.layout import compute_layout
from explorer.views.common import palette
from explorer.views.common.jobs import TRAINING_JOB

CLASS_COUNT = 8
MARKER_SIZE = 4
EPOCH_COUNT = 150


def benchmark_recoloring():
    """Compare recoloring and repainting a graph with pyqtgraph's `GraphItem`."""
    graph = create_random_graph(node_count=20_000, edge_count=45_000)
    rng = np.random.default_rng(0)
    xy = run_to_completion(compute_layout(graph))
    panel_widget = PanelWidget(format_node_tooltip=str)
    edges = Segments(xy, graph.edges, opacity=0.2)
    baseline_widget = pg.PlotWidget()
    graph_item = pg.GraphItem()
    baseline_widget.setAntialiasing(True)
    baseline_widget.addItem(graph_item)
    graph_item.setData(pos=xy, adj=graph.edges, size=MARKER_SIZE, symbolPen=None, antialias=True)
    brushes = np.array([pg.mkBrush(color) for color in palette.CATEGORY_COLORS])

    def repaint_panel():
        colors, _ = palette.compute_marker_styles(rng.integers(0, CLASS_COUNT, len(xy)))
        marks = edges, Points(xy, colors, size=MARKER_SIZE)
        panel = Panel(title="", cell=(0, 0, 1, 1), marks=marks, camera="graph")
        panel_widget.show_panel(panel, view_range=None)
        panel_widget.plot.viewport().repaint()

    def repaint_baseline():
        graph_item.scatter.setBrush(brushes[rng.integers(0, CLASS_COUNT, len(xy))])
        baseline_widget.viewport().repaint()

    for index, widget in enumerate((panel_widget, baseline_widget)):
        widget.setGeometry(760 * index, 40, 750, 750)
        widget.show()
    wait_seconds(0.5)
    compare_speed(
        "Recolor and repaint 20k nodes, 45k edges",
        repaint_panel,
        "GraphItem, shared brushes",
        repaint_baseline,
        rounds=3,
        repeats=3,
    )
    panel_widget.close()
    baseline_widget.close()


def benchmark_opening(window, dataset):
    """Print the seconds until the first and the complete figure of a Planetoid dataset."""
    start_time = time.perf_counter()
    window.graphs.open_source(get_planetoid_path(dataset))
    stalls = [
        wait_until(lambda: not window.graphs.is_loading),
        wait_until(lambda: window.canvas.figure),
    ]
    first_figure_seconds = time.perf_counter() - start_time
    stalls.append(wait_until(lambda: window.is_idle))
    print(
        f"Opening {dataset}: first picture after {first_figure_seconds:.1f} s, all curves after "
        f"{time.perf_counter() - start_time:.1f} s; longest stall {max(stalls):.0f} ms"
    )


def benchmark_training(window):
    """Print the stalls, the epoch time and the slider's frame times during training."""
    assert "torch" not in sys.modules
    window.store.set_setting("depth", 64)
    window.store.set_setting("epochs", EPOCH_COUNT)
    window.store.show_view("train")
    window.view_jobs.start_training()
    max_stall = wait_until(lambda: window.store.project.runs)
    print(f"Importing torch, and the first epoch: longest stall {max_stall:.0f} ms")

    start_time = time.perf_counter()
    max_stall = wait_until(lambda: window.is_idle)
    epoch_milliseconds = 1000 * (time.perf_counter() - start_time) / EPOCH_COUNT
    print(
        f"Training both at depth 64: {epoch_milliseconds:.0f} ms an epoch; "
        f"longest stall {max_stall:.0f} ms"
    )

    window.store.show_view("smoothing")
    window.view_jobs.start_training()
    wait_until(lambda: window.store.project.runs)
    benchmark_slider(window, "Depth slider on cora while training")
    window.runner.cancel_job(TRAINING_JOB.id)


def measure_setting_latency(window, name, value):
    """Return the milliseconds from changing a setting until the figure's caption changes."""
    wait_until(lambda: window.is_idle)
    window.store.set_setting(name, value)
    previous_caption = window.canvas.figure.caption
    start_time = time.perf_counter()
    wait_until(lambda: window.canvas.figure.caption != previous_caption)
    return 1000 * (time.perf_counter() - start_time)


def benchmark_generator(window):
    """Print the median latency of the generator view, for a sparse and a dense graph."""
    window.store.show_view("generator")
    window.store.set_setting("node_count", 2000)
    wait_until(lambda: window.is_idle)
    for degree in 12, 175:
        window.store.set_setting("mean_degree", degree)
        latencies = [
            measure_setting_latency(window, "density_gap", density_gap)
            for density_gap in np.linspace(0, 1, 11)
        ]
        median = np.median(latencies)
        print(f"Generator, 2,000 nodes of degree {degree}: {median:.0f} ms to a picture")


def benchmark_main_window():
    """Run the benchmarks that need a main window."""
    window = MainWindow()
    window.resize(1440, 900)
    window.show()
    wait_seconds(0.3)
    for dataset in "pubmed", "cora":
        benchmark_opening(window, dataset)
        benchmark_slider(window, f"Depth slider on {dataset}")
    benchmark_training(window)
    benchmark_generator(window)
    window.close()


if __name__ == "__main__":
    with configure_responsive_process():
        benchmark_recoloring()
        benchmark_main_window()
