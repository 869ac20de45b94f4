"""Ten-fold cross-validation accuracy on the TU datasets. Arguments select datasets or models."""

import sys
import time

from common import DATA_DIRECTORY, format_skip_message

import explorer
from explorer.models import get_graph_models

DATASETS = ("MUTAG", "PTC_MR", "PROTEINS", "NCI1", "IMDB-BINARY")


def select_names(names, arguments):
    """Return the `names` that occur in `arguments`, or all of them if none does."""
    return [name for name in names if name in arguments] or list(names)


def main(arguments):
    for dataset in select_names(DATASETS, arguments):
        path = DATA_DIRECTORY / "tu" / dataset
        if not path.exists():
            sys.exit(format_skip_message(path))
        for model in select_names(get_graph_models(), arguments):
            start_time = time.perf_counter()
            result = explorer.train(path, model)
            duration = time.perf_counter() - start_time
            mean = 100 * result.test_accuracy
            std = 100 * result.test_deviation
            print(f"{model} on {dataset}: {mean:.1f} ± {std:.1f} in {duration:.0f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
