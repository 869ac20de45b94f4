"""Timing functions and dataset paths shared by the benchmarks."""

import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import explorer

DATA_DIRECTORY = Path(
    os.environ.get("HOPSCOPE_DATA", Path(__file__).parents[2] / "shared" / "data")
)


def format_skip_message(path):
    """Return the message for a benchmark whose dataset `path` does not exist."""
    return f"Skipped: {path} is absent. Set HOPSCOPE_DATA."


def get_planetoid_path(dataset_name):
    """Return the path of a Planetoid dataset. Exit with status 0 if it does not exist."""
    path = DATA_DIRECTORY / "planetoid" / f"ind.{dataset_name}.graph"
    if not path.exists():
        print(format_skip_message(path))
        sys.exit()
    return path


def create_random_graph(node_count, edge_count):
    """Return an unweighted graph whose edge endpoints are sampled uniformly, with seed 0."""
    endpoints = np.random.default_rng(0).integers(0, node_count, (2, edge_count))
    adjacency = sparse.coo_array((np.ones(edge_count), endpoints), shape=(node_count, node_count))
    return explorer.load(adjacency, edge_weights="off")


def measure_seconds(function, /, *args, **kwargs):
    """Return the wall-clock duration of `function(*args, **kwargs)`."""
    start_time = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start_time


def compare_speed(
    title, function, baseline_name, baseline, rounds=5, repeats=1, warm_up_baseline=True
):
    """Print the median durations of `function` and `baseline`, and their ratio.

    The two alternate in each round, so that a change in system load affects both.

    Args:
        title: The description of `function`.
        function: The Hopscope implementation, called without arguments.
        baseline_name: The description of `baseline`.
        baseline: The implementation to compare with, called without arguments.
        rounds: The number of alternations.
        repeats: The number of timed calls in each round. One untimed warm-up call precedes the
            first round, or every round if `repeats` exceeds 1.
        warm_up_baseline: Whether `baseline` also gets warm-up calls.
    """
    durations, baseline_durations = [], []
    for round_index in range(rounds):
        needs_warm_up = repeats > 1 or round_index == 0
        if needs_warm_up:
            function()
        durations += [measure_seconds(function) for _ in range(repeats)]
        if needs_warm_up and warm_up_baseline:
            baseline()
        baseline_durations += [measure_seconds(baseline) for _ in range(repeats)]
    milliseconds = 1000 * statistics.median(durations)
    baseline_milliseconds = 1000 * statistics.median(baseline_durations)
    print(
        f"{title}: {milliseconds:,.1f} ms; {baseline_name}: {baseline_milliseconds:,.1f} ms; "
        f"{baseline_milliseconds / milliseconds:.1f}x",
        flush=True,
    )
