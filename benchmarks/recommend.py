"""The recommended model's test accuracy against each baseline model with its defaults or preset.

Arguments select datasets, and --alone skips the baseline models. Texas and Wisconsin have few
nodes, so their results are means over three splits.
"""

import sys
from typing import NamedTuple

import numpy as np
from common import DATA_DIRECTORY, format_skip_message

import explorer


class Dataset(NamedTuple):
    """A dataset, with the number of splits and the number of seeds for each baseline model."""

    relative_path: str
    split_count: int
    seed_count: int
    has_preset: bool = False


BASELINE_MODELS = ("mlp", "gcn", "sage", "gat", "appnp", "jknet", "gcnii", "dagnn", "grand")
DATASETS = {
    "cora": Dataset("planetoid/ind.cora.graph", split_count=1, seed_count=3, has_preset=True),
    "citeseer": Dataset(
        "planetoid/ind.citeseer.graph", split_count=1, seed_count=3, has_preset=True
    ),
    "texas": Dataset("geom-gcn/texas", split_count=3, seed_count=1),
    "wisconsin": Dataset("geom-gcn/wisconsin", split_count=3, seed_count=1),
    "chameleon": Dataset("npz/heterophilous/chameleon_filtered.npz", split_count=1, seed_count=3),
    "facebook": Dataset("musae/facebook", split_count=1, seed_count=1),
}


def benchmark_recommendation(dataset_name, graphs):
    """Print the recommendation for each split in `graphs`, and the mean test accuracy."""
    results = [explorer.recommend(graph, device="cpu") for graph in graphs]
    for result in results:
        label = result.tried[0]["label"]
        print(f"  {label}: {result.test_accuracy:.1%} in {result.seconds:.0f} s")
    mean_accuracy = np.mean([result.test_accuracy for result in results])
    print(f"{dataset_name}: recommended {mean_accuracy:.1%}", flush=True)


def benchmark_baselines(dataset_name, graphs):
    """Print each baseline model's mean test accuracy over all splits and seeds."""
    dataset = DATASETS[dataset_name]
    settings = {"preset": dataset_name} if dataset.has_preset else {}
    for model in BASELINE_MODELS:
        accuracies = [
            explorer.train(graph, model, seed=seed, device="cpu", **settings).test_accuracy
            for graph in graphs
            for seed in range(dataset.seed_count)
        ]
        print(f"  {model}: {np.mean(accuracies):.1%}", flush=True)


def main(arguments):
    for dataset_name, dataset in DATASETS.items():
        if arguments and dataset_name not in arguments:
            continue
        path = DATA_DIRECTORY / dataset.relative_path
        if not path.exists():
            print(format_skip_message(path))
            continue
        graphs = [explorer.load(path, split=split) for split in range(dataset.split_count)]
        benchmark_recommendation(dataset_name, graphs)
        if "--alone" not in arguments:
            benchmark_baselines(dataset_name, graphs)


if __name__ == "__main__":
    main(sys.argv[1:])
