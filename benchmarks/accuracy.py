"""Test accuracy on the public Planetoid splits, compared with the published results.

Arguments select datasets, models, or "depths" for the table by depth. The complete benchmark takes
an hour on two cores. An interrupted run resumes from the result cache.
"""

import sys
from typing import NamedTuple

from common import get_planetoid_path

import explorer


class Case(NamedTuple):
    """One configuration, with its published test accuracy in percent if there is one."""

    dataset: str
    model: str
    depth: int
    seed_count: int
    published_accuracy: float | None


CASES = [
    Case("cora", "gcn", depth=2, seed_count=5, published_accuracy=81.5),
    Case("cora", "gat", depth=2, seed_count=5, published_accuracy=83.0),
    Case("cora", "gcnii", depth=64, seed_count=5, published_accuracy=85.5),
    Case("citeseer", "gcnii", depth=32, seed_count=3, published_accuracy=73.4),
    Case("pubmed", "gcnii", depth=16, seed_count=3, published_accuracy=80.3),
    Case("cora", "dagnn", depth=10, seed_count=5, published_accuracy=84.4),
    Case("cora", "dgi", depth=1, seed_count=3, published_accuracy=82.3),
    Case("cora", "grand", depth=8, seed_count=3, published_accuracy=85.4),
    Case("citeseer", "grand", depth=2, seed_count=3, published_accuracy=75.4),
    Case("cora", "unitary", depth=2, seed_count=3, published_accuracy=None),
]
DEPTHS = (2, 4, 8, 16, 32, 64)
# Chen et al. (2020) on Cora, taken from secondary sources that reproduce their table.
PUBLISHED_ACCURACY_BY_DEPTH = {
    "gcn": (81.1, 80.4, 69.5, 64.9, 60.3, 28.7),
    "gcnii": (82.2, 82.6, 84.2, 84.6, 85.4, 85.5),
}


def format_accuracy(row):
    """Format the mean and standard deviation of a sweep result row, in percent."""
    return f"{100 * row['test_accuracy']:.1f} ± {100 * row['test_deviation']:.1f}"


def run_preset_sweep(dataset, model, **settings):
    """Run a sweep on the CPU with the preset for `dataset`."""
    path = get_planetoid_path(dataset)
    return explorer.sweep(path, model, preset=dataset, device="cpu", **settings)


def benchmark_case(case):
    """Print the mean, per-seed and published test accuracies of `case`."""
    result = run_preset_sweep(case.dataset, case.model, depths=case.depth, seeds=case.seed_count)
    seed_accuracies = ", ".join(f"{100 * run['test_accuracy']:.1f}" for run in result.runs)
    print(
        f"{case.model}-{case.depth} on {case.dataset}: {format_accuracy(result.best)} "
        f"({seed_accuracies}); published {case.published_accuracy}",
        flush=True,
    )


def benchmark_depths():
    """Print the measured and published test accuracies on Cora for each of `DEPTHS`."""
    print("Cora by depth", *DEPTHS, sep=" | ")
    for model, published_accuracies in PUBLISHED_ACCURACY_BY_DEPTH.items():
        rows = run_preset_sweep("cora", model, depths=DEPTHS, seeds=5, hidden=64).means
        print(model, *map(format_accuracy, rows), sep=" | ")
        print("published", *published_accuracies, sep=" | ", flush=True)


def main(arguments):
    for case in CASES:
        if not arguments or case.dataset in arguments or case.model in arguments:
            benchmark_case(case)
    if not arguments or "depths" in arguments:
        benchmark_depths()


if __name__ == "__main__":
    main(sys.argv[1:])
