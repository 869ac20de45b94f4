"""Time of one epoch (a training step and an evaluation) against PyG, on the CPU and on CUDA.

With the argument `gpu`, only the CUDA comparisons run.
"""

import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from common import DATA_DIRECTORY, compare_speed, get_planetoid_path
from torch.nn.functional import cross_entropy

import explorer
from explorer.api.run_config import resolve_run_config
from explorer.backends.cuda_graphs import WARMUP_STEPS
from explorer.core.graph import TRAIN, VALIDATION, to_dense
from explorer.core.jobs import run_to_completion
from explorer.kernels.parallel import get_core_count, set_core_count
from explorer.models import Architecture
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import build_filter
from explorer.training.node_trainer import NodeTrainer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.pyg_reference_models import REFERENCE_MODEL_NAMES, ReferenceModel

warnings.simplefilter("ignore")

CORE_COUNT = get_core_count()
LARGE_GRAPH_NODE_COUNT = 5000
DENORMAL_EPOCH_COUNT = 400


def create_hopscope_epoch(graph, config):
    """Return a function that trains Hopscope's model for one epoch."""
    trainer = NodeTrainer(graph, config)
    return lambda: run_to_completion(trainer.run_epoch())


def build_pyg_edges(graph, model_name, device):
    """Build the edge input on which PyG runs the model fastest, normalized in advance."""
    if model_name in ("sage", "sgc"):
        matrix = graph.adjacency
    else:
        matrix = build_filter(graph, FilterSpec()).matrix
    if model_name == "gat":
        return torch.tensor(np.stack(matrix.tocoo().coords), device=device).long()
    return torch.sparse_csr_tensor(
        torch.tensor(matrix.indptr, dtype=torch.int64),
        torch.tensor(matrix.indices, dtype=torch.int64),
        torch.tensor(matrix.data, dtype=torch.float32),
        matrix.shape,
    ).to(device)


def create_pyg_epoch(graph, config):
    """Return a function that trains the equivalent PyG model for one epoch."""
    training = config.training
    device = training.device
    edges = build_pyg_edges(graph, config.model.name, device)
    x = torch.tensor(to_dense(graph.features), device=device)
    y = torch.tensor(graph.labels.codes, device=device).long()
    train_nodes = torch.tensor(graph.get_split_nodes(TRAIN), device=device)
    validation_nodes = torch.tensor(graph.get_split_nodes(VALIDATION), device=device)
    architecture = Architecture(
        in_channels=x.shape[1],
        out_channels=graph.class_count,
        depth=config.propagation.depth,
        hidden_channels=training.hidden,
    )
    model = ReferenceModel(
        config.model.name,
        architecture,
        hidden_dropout=training.dropout,
        input_dropout=training.input_dropout,
    ).to(device)
    optimizer = torch.optim.Adam(
        model.parameters(), training.lr, weight_decay=training.weight_decay
    )

    def run_epoch():
        optimizer.zero_grad()
        cross_entropy(model.train()(x, edges)[train_nodes], y[train_nodes]).backward()
        optimizer.step()
        with torch.no_grad():
            logits = model.eval()(x, edges)[validation_nodes]
            loss = cross_entropy(logits, y[validation_nodes])
            accuracy = (logits.argmax(1) == y[validation_nodes]).float().mean()
            return torch.stack([loss, accuracy]).tolist()

    return run_epoch


EPOCH_FACTORIES = {"hopscope": create_hopscope_epoch, "pyg": create_pyg_epoch}


def compare_epoch_time(graph, model_name, device="cpu", thread_count=CORE_COUNT, **settings):
    """Print the duration of an epoch in Hopscope and in PyG."""
    torch.set_num_threads(thread_count)
    set_core_count(thread_count)
    _, config = resolve_run_config(graph, model_name, {"device": device, **settings}, None)
    run_hopscope_epoch = create_hopscope_epoch(graph, config)
    run_pyg_epoch = create_pyg_epoch(graph, config)
    if device == "cuda":
        # Run until the CUDA graph has been captured and timed.
        for _ in range(2 * WARMUP_STEPS + 1):
            run_hopscope_epoch()
    compare_speed(
        f"{config.title} on {graph.name}, {device}, {thread_count} thread(s)",
        run_hopscope_epoch,
        "PyG",
        run_pyg_epoch,
        rounds=3,
        repeats=3 if graph.node_count < LARGE_GRAPH_NODE_COUNT else 2,
    )


def read_memory_megabytes(field_name):
    """Return a field of /proc/self/status in megabytes (Linux only)."""
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field_name}:\s+(\d+)", status)[1]) / 1024


def measure_peak_memory(library_name, source, depth):
    """Return by how many megabytes five epochs of GCNII raise the resident set size."""
    graph, config = resolve_run_config(source, "gcnii", {"depth": depth, "device": "cpu"}, None)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak, VmHWM
    initial_megabytes = read_memory_megabytes("VmRSS")
    run_epoch = EPOCH_FACTORIES[library_name](graph, config)
    for _ in range(5):
        run_epoch()
    return read_memory_megabytes("VmHWM") - initial_megabytes


def print_peak_memory(library_name):
    """Print the memory of GCNII-64 on Cora, after a small run has loaded all code."""
    measure_peak_memory(library_name, "karate", depth=2)
    print(measure_peak_memory(library_name, get_planetoid_path("cora"), depth=64))


def compare_peak_memory():
    """Print the training memory of both libraries, each measured in a new process."""
    megabytes = {
        library_name: float(subprocess.check_output([sys.executable, __file__, library_name]))
        for library_name in EPOCH_FACTORIES
    }
    print(
        f"GCNII-64's training memory on Cora: {megabytes['hopscope']:.0f} MB; "
        f"PyG: {megabytes['pyg']:.0f} MB"
    )


def compare_denormal_epoch_time(cora):
    """Time a deep GCN after weight decay has driven its activations into the denormal range."""
    _, config = resolve_run_config(cora, "gcn", {"depth": 64, "device": "cpu"}, None)
    run_late_epoch = create_hopscope_epoch(cora, config)
    for _ in range(DENORMAL_EPOCH_COUNT):
        run_late_epoch()
    compare_speed(
        f"GCN-64 after {DENORMAL_EPOCH_COUNT} epochs",
        run_late_epoch,
        "at initialization",
        create_hopscope_epoch(cora, config),
        rounds=3,
        repeats=3,
    )


def main():
    cora = explorer.load(get_planetoid_path("cora"))
    if torch.cuda.is_available():
        compare_epoch_time(cora, "gcnii", "cuda", preset="cora")
        for model_name in REFERENCE_MODEL_NAMES:
            compare_epoch_time(cora, model_name, "cuda")
    else:
        print("Skipped on the GPU: there is no CUDA device.")
    if "gpu" in sys.argv:
        return
    compare_epoch_time(cora, "gcnii", thread_count=1, preset="cora")
    compare_epoch_time(cora, "gcnii", preset="cora")
    compare_peak_memory()
    compare_denormal_epoch_time(cora)
    compare_epoch_time(explorer.load(get_planetoid_path("citeseer")), "gcnii", preset="citeseer")
    for model_name in REFERENCE_MODEL_NAMES:
        compare_epoch_time(cora, model_name, depth=16)
    for source in (cora, get_planetoid_path("pubmed"), DATA_DIRECTORY / "musae" / "facebook"):
        graph = explorer.load(source)
        for model_name in REFERENCE_MODEL_NAMES:
            compare_epoch_time(graph, model_name)


if __name__ == "__main__":
    if sys.argv[-1] in EPOCH_FACTORIES:
        print_peak_memory(sys.argv[-1])
    else:
        main()
