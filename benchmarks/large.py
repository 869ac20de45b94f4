"""Benchmarks on power-law graphs of up to one million nodes.

Arguments select sections. Each section runs in its own process, to isolate its peak memory.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import DATA_DIRECTORY, get_planetoid_path, measure_seconds
from scipy.spatial import KDTree

import explorer
from explorer.api.run_config import resolve_run_config
from explorer.core.graph import TEST, TRAIN, VALIDATION
from explorer.core.jobs import run_to_completion
from explorer.samples.generator import BlockModelSettings
from explorer.structure.layout import compute_layout

GENERATOR_SETTINGS = {
    "class_count": 8,
    "mean_degree": 20,
    "density_gap": 0.9,
    "power_law": 0.5,
    "feature_count": 32,
}
LAYOUT_GENERATOR_SETTINGS = {
    "class_count": 8,
    "mean_degree": 6,
    "density_gap": 0.95,
    "power_law": 0.5,
}
FACEBOOK_PATH = DATA_DIRECTORY / "musae" / "facebook"
PRESERVATION_SAMPLE_SIZE = 10_000
SAMPLED_EPOCH_COUNT = 4
SAMPLED_BATCH_COUNT = 50
ACCURACY_TOLERANCE = 0.01
BASELINE_TIMEOUT_FACTOR = 12  # relative to the time that sampled training takes


def format_peak_memory():
    """Format this process's peak resident set size (Linux)."""
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB"


def ensure_graph_file(node_count):
    """Return the path of a generated graph, written by a subprocess to keep peak memory low."""
    path = Path(tempfile.gettempdir()) / f"hopscope-benchmark-{node_count}.npz"
    if not path.exists():
        subprocess.check_call([sys.executable, __file__, "--write", str(node_count), path])
    return path


def write_graph_file(node_count, path):
    """Generate a graph, and save it with PyG's array names."""
    graph = explorer.generate(node_count=node_count, **GENERATOR_SETTINGS)
    np.savez(
        path,
        edge_index=graph.edges.T,
        x=graph.features,
        y=graph.labels.codes,
        train_mask=graph.split == TRAIN,
        val_mask=graph.split == VALIDATION,
        test_mask=graph.split == TEST,
    )


def compute_neighborhood_preservation(graph, xy):
    """Return the mean Jaccard index of a node's k neighbors and its k nearest points in `xy`."""
    tree = KDTree(xy)
    rng = np.random.default_rng(0)
    jaccard_indices = []
    for node in rng.choice(np.flatnonzero(graph.degrees), PRESERVATION_SAMPLE_SIZE):
        _, nearest_rows = tree.query(xy[node], graph.degrees[node] + 1)
        nearest = set(nearest_rows.tolist()) - {node}
        neighbors = set(graph.get_neighbors(node).tolist())
        jaccard_indices.append(len(nearest & neighbors) / len(nearest | neighbors))
    return np.mean(jaccard_indices)


def compare_layouts(graph):
    """Print the duration and neighborhood preservation of `compute_layout` and of sfdp."""
    statements = [str(node) for node in graph.node_indices]
    statements += [f"{source}--{target}" for source, target in graph.edges.tolist()]
    dot_source = "graph{node[shape=point];" + ";".join(statements) + "}"

    start_time = time.perf_counter()
    xy = run_to_completion(compute_layout(graph))
    seconds = time.perf_counter() - start_time

    command = ["sfdp", "-Tplain", "-Goverlap=true", "-Gsplines=none"]
    start_time = time.perf_counter()
    output = subprocess.run(command, input=dot_source, text=True, capture_output=True).stdout
    sfdp_seconds = time.perf_counter() - start_time
    # Each node's line has the form "node NAME X Y ...".
    node_lines = [line for line in output.splitlines() if line.startswith("node")]
    sfdp_xy = np.array([line.split()[2:4] for line in node_lines], float)

    print(
        f"Layout of {graph!r}: {seconds:.1f} s; sfdp: {sfdp_seconds:.1f} s; "
        f"{sfdp_seconds / seconds:.1f}x. "
        f"Preservation {compute_neighborhood_preservation(graph, xy):.4f} "
        f"against {compute_neighborhood_preservation(graph, sfdp_xy):.4f}",
        flush=True,
    )


def benchmark_layout():
    """Compare the graph layout with Graphviz's sfdp on three graphs."""
    if not shutil.which("sfdp"):
        sys.exit("Skipped: Graphviz's sfdp is not installed.")
    run_to_completion(compute_layout(explorer.load("karate")))  # compiles the kernels
    small_graph = explorer.generate(node_count=20_000, **LAYOUT_GENERATOR_SETTINGS)
    large_graph = explorer.generate(node_count=200_000, **LAYOUT_GENERATOR_SETTINGS)
    for graph in small_graph, explorer.load(FACEBOOK_PATH), large_graph:
        compare_layouts(graph)


def benchmark_scaling():
    """Print the durations of loading, WL refinement and smoothing at three graph sizes."""
    total_seconds = {}
    for node_count in 1000, 100_000, 1_000_000:
        path = ensure_graph_file(node_count)
        start_time = time.perf_counter()
        graph = explorer.load(path)
        durations = [
            time.perf_counter() - start_time,
            measure_seconds(explorer.wl, graph),
            measure_seconds(explorer.smooth, graph, depth=64),
        ]
        total_seconds[node_count] = sum(durations)
        print(
            f"{graph!r}: open, WL, smooth: {np.round(durations, 2)} s; peak {format_peak_memory()}",
            flush=True,
        )
    ratio = total_seconds[1_000_000] / total_seconds[100_000]
    print(f"Ten times the size takes {ratio:.1f} times as long")


def benchmark_sampled_training(graph, config):
    """Print the time to reach a target validation accuracy with a GraphSAINT sampler.

    Returns:
        The target accuracy, and the seconds until it was reached.
    """
    from explorer.training.node_trainer import NodeTrainer

    start_time = time.perf_counter()
    trainer = NodeTrainer(graph, config)
    iter_batches = trainer.network.iter_batches
    request_times, ready_times = [], []

    def iter_timed_batches(batch_count):
        request_time = time.perf_counter()
        for batch in iter_batches(batch_count):
            request_times.append(request_time)
            ready_times.append(time.perf_counter())
            yield batch
            request_time = time.perf_counter()

    trainer.network.iter_batches = iter_timed_batches
    elapsed_seconds = []
    for _ in range(SAMPLED_EPOCH_COUNT):
        run_to_completion(trainer.prepare_epoch())
        run_to_completion(trainer.run_epoch())
        elapsed_seconds.append(time.perf_counter() - start_time)
    del trainer.network.iter_batches  # breaks a reference cycle, so that returning frees the memory

    step_seconds = np.median(np.diff(request_times))
    wait_fraction = np.median(np.subtract(ready_times, request_times)) / step_seconds
    accuracies = trainer.history.validation_score[:SAMPLED_EPOCH_COUNT]
    target_accuracy = accuracies.max() - ACCURACY_TOLERANCE
    seconds = elapsed_seconds[np.argmax(accuracies >= target_accuracy)]
    print(
        f"GraphSAINT reaches {target_accuracy:.1%} after {seconds:.1f} s, "
        f"at a peak of {format_peak_memory()} "
        f"(estimated {config.estimate_memory_bytes(graph) / 2**30:.1f} beyond the graph). "
        f"Waiting for the sampler is {wait_fraction:.0%} of a step of {1000 * step_seconds:.0f} ms",
        flush=True,
    )
    sampler = trainer.network.sampler
    sampling_seconds = measure_seconds(
        lambda: [sampler.sample_batch() for _ in range(SAMPLED_BATCH_COUNT)]
    )
    print(f"A draw by itself takes {1000 * sampling_seconds / SAMPLED_BATCH_COUNT:.1f} ms")
    return target_accuracy, seconds


def benchmark_sampling():
    """Compare the time to a target accuracy of GraphSAINT and of full-batch training in PyG."""
    from training import create_pyg_epoch

    settings = {"sampler": "walk", "device": "cpu"}
    warm_up_graph = explorer.load(ensure_graph_file(1000))
    explorer.train(warm_up_graph, "gcn", epochs=1, **settings)
    graph, config = resolve_run_config(ensure_graph_file(1_000_000), "gcn", settings, None)
    target_accuracy, sampled_seconds = benchmark_sampled_training(graph, config)

    start_time = time.perf_counter()
    deadline = start_time + BASELINE_TIMEOUT_FACTOR * sampled_seconds
    run_pyg_epoch = create_pyg_epoch(graph, config)
    accuracy = 0
    while accuracy < target_accuracy and time.perf_counter() < deadline:
        _, accuracy = run_pyg_epoch()
    pyg_seconds = time.perf_counter() - start_time
    print(
        f"Full-batch PyG: {accuracy:.1%} after {pyg_seconds:.0f} s; "
        f"{pyg_seconds / sampled_seconds:.1f}x; {format_peak_memory()}"
    )


def benchmark_sampler_accuracy():
    """Print the test accuracy of a GCN with each sampler, over three seeds."""
    for path in get_planetoid_path("pubmed"), FACEBOOK_PATH:
        graph = explorer.load(path)
        for sampler in "full", "node", "edge", "walk", "frontier", "neighbor":
            runs = [explorer.train(graph, "gcn", sampler=sampler, seed=seed) for seed in range(3)]
            accuracies = 100 * np.array([run.test_accuracy for run in runs])
            mean, std = accuracies.mean(), accuracies.std(ddof=1)
            print(f"{graph.name}, {sampler}: {mean:.1f} ± {std:.1f}", flush=True)


def benchmark_window():
    """Print the frame times and cancellation latencies of the window on large graphs."""
    # Imported here, so that Qt does not add to the peak memory of the other sections.
    from gui_timing import benchmark_frames, benchmark_slider, wait_seconds, wait_until

    from explorer.gui.application import configure_responsive_process
    from explorer.gui.window import MainWindow
    from explorer.propagation.depth_metrics import compute_depth_curves
    from explorer.views.common.jobs import TRAINING_JOB

    def get_view_box():
        return next(iter(window.canvas.panels.values())).view_box

    def pan_camera(offset):
        get_view_box().translateBy((offset, 0))
        get_view_box().sigRangeChangedManually.emit([True, True])

    def zoom_camera(factor):
        get_view_box().scaleBy((factor, factor))
        get_view_box().sigRangeChangedManually.emit([True, True])

    def cancel_jobs():
        window.runner.cancel_job(TRAINING_JOB.id)
        window.result_cache.pause()

    def benchmark_cancellation(title):
        wait_seconds(4)
        blocking_seconds = measure_seconds(cancel_jobs)
        stopping_seconds = measure_seconds(wait_until, lambda: not window.jobs.running_threads)
        print(
            f"Canceling {title}: free in {1000 * blocking_seconds:.0f} ms, "
            f"stopped in {stopping_seconds:.2f} s"
        )

    def has_depth_series():
        """Return whether only the smoothness metrics are still being computed."""
        computations = window.result_cache._threads
        return all(computation.function is compute_depth_curves for computation in computations)

    with configure_responsive_process():
        window = MainWindow()
        window.resize(1440, 900)
        window.show()
        for node_count in 200_000, 1_000_000:
            window.store.show_view("overview")
            window.graphs.open_source(
                BlockModelSettings(node_count=node_count, **GENERATOR_SETTINGS)
            )
            wait_until(lambda: not window.runner.threads)
            latency = measure_seconds(wait_until, lambda: window.canvas.figure)
            print(f"{node_count:,} nodes: drawn {latency:.1f} s after opening")
            benchmark_cancellation("the layout")  # its last partial result stays displayed
            benchmark_frames(window, "Pan", pan_camera, [0.01, -0.01] * 20)
            benchmark_frames(window, "Zoom", zoom_camera, [0.8] * 25 + [1.25] * 25)

            window.store.show_view("smoothing")
            wait_seconds(1)
            wait_until(lambda: window.canvas.figure and has_depth_series())
            benchmark_cancellation("the curves")
            benchmark_slider(window, "Depth slider")
            for view_name in "fields", "filters", "spectrum", "sampling":
                window.store.show_view(view_name)
                benchmark_cancellation(view_name)

            window.store.show_view("train")
            for sampler in "full", "walk":
                window.store.set_project(
                    window.store.project.with_settings(sampler=sampler, depth=2, second="none")
                )
                print(f"Peak so far: {format_peak_memory()}")
                window.view_jobs.start_training()
                wait_seconds(6)
                benchmark_cancellation(f"training ({sampler})")
        window.close()


SECTIONS = {
    "layout": benchmark_layout,
    "scaling": benchmark_scaling,
    "sampling": benchmark_sampling,
    "accuracy": benchmark_sampler_accuracy,
    "frames": benchmark_window,
}


def main(arguments):
    match arguments:
        case ["--write", node_count, path]:
            write_graph_file(int(node_count), path)
        case [section_name]:
            SECTIONS[section_name]()
        case _:
            for section_name in arguments or SECTIONS:
                subprocess.call([sys.executable, __file__, section_name])


if __name__ == "__main__":
    main(sys.argv[1:])
