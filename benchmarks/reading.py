"""Time and peak memory of the file readers against networkx, and at ten times the edge count."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

WARM_UP_EDGE_COUNT = 500
EDGES_PER_NODE = 5
CLASS_COUNT = 7

# Each measurement runs in a new process, after a warm-up on a small file. It prints the seconds
# and the increase of the peak resident set size in megabytes (Linux only).
MEASUREMENT_SCRIPT = """
import re, sys, time
from functools import partial
import networkx as nx
import explorer

def read_memory_megabytes(field):
    with open("/proc/self/status") as status:
        return int(re.search(field + r":\\s+(\\d+)", status.read())[1]) / 1024

library, warm_up_path, path = sys.argv[1:]
networkx_readers = {
    "csv": partial(nx.read_edgelist, delimiter=","),
    "graphml": nx.read_graphml,
    "gexf": nx.read_gexf,
}
read_graph = explorer.load if library == "hopscope" else networkx_readers[path.rpartition(".")[2]]
read_graph(warm_up_path)
initial_megabytes = read_memory_megabytes("VmRSS")
start_time = time.perf_counter()
graph = read_graph(path)
print(time.perf_counter() - start_time, read_memory_megabytes("VmHWM") - initial_megabytes)
"""


class XmlTemplate(NamedTuple):
    """The fragments of an XML graph file. `node` and `edge` are format strings."""

    header: str
    node: str
    separator: str
    edge: str
    footer: str


GRAPHML_TEMPLATE = XmlTemplate(
    header=(
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        '<key id="c" for="node" attr.name="class" attr.type="int"/>'
        '<key id="w" for="edge" attr.name="weight" attr.type="double"/>'
        '<graph edgedefault="undirected">'
    ),
    node='<node id="n{}"><data key="c">{}</data></node>',
    separator="",
    edge='<edge source="n{}" target="n{}"><data key="w">{}</data></edge>',
    footer="</graph></graphml>",
)
GEXF_TEMPLATE = XmlTemplate(
    header=(
        '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">'
        '<graph defaultedgetype="undirected">'
        '<attributes class="node"><attribute id="c" title="class" type="integer"/></attributes>'
        "<nodes>"
    ),
    node='<node id="n{}"><attvalues><attvalue for="c" value="{}"/></attvalues></node>',
    separator="</nodes><edges>",
    edge='<edge source="n{}" target="n{}" weight="{}"/>',
    footer="</edges></graph></gexf>",
)


class Case(NamedTuple):
    """One file format. `write_file` takes a path, a table of edges and the node count."""

    title: str
    suffix: str
    edge_count: int
    write_file: Callable[[Path, pl.DataFrame, int], None]


class Measurement(NamedTuple):
    """The duration of reading a file, and the resulting increase of peak memory."""

    seconds: float
    megabytes: float


def write_integer_csv(path, edges, node_count):
    """Write `edges` as a CSV edge list with integer ids."""
    edges.write_csv(path, include_header=False)


def write_string_csv(path, edges, node_count):
    """Write `edges` as a CSV edge list with ids of the form "user_17"."""
    columns = [pl.concat_str(pl.lit("user_"), pl.col(name)).alias(name) for name in edges.columns]
    edges.select(columns).write_csv(path, include_header=False)


def write_xml(template, path, edges, node_count):
    """Write an XML graph file with a class for each node and a weight for each edge."""
    node_lines = [template.node.format(node, node % CLASS_COUNT) for node in range(node_count)]
    edge_lines = [
        template.edge.format(source, target, 1 + source % 8 / 4)
        for source, target in edges.iter_rows()
    ]
    lines = [template.header, *node_lines, template.separator, *edge_lines, template.footer]
    path.write_text("\n".join(lines))


CASES = (
    Case("CSV, integer ids", ".csv", edge_count=10**6, write_file=write_integer_csv),
    Case("CSV, text ids", ".csv", edge_count=10**6, write_file=write_string_csv),
    Case("GraphML", ".graphml", edge_count=10**5, write_file=partial(write_xml, GRAPHML_TEMPLATE)),
    Case("GEXF", ".gexf", edge_count=10**5, write_file=partial(write_xml, GEXF_TEMPLATE)),
)


def write_random_graph(directory, case, edge_count):
    """Write a graph with about `edge_count` unique undirected edges, and return its path."""
    rng = np.random.default_rng(0)
    node_count = edge_count // EDGES_PER_NODE
    edge_keys = rng.permutation(np.unique(rng.integers(0, node_count**2, edge_count)))
    edges = pl.DataFrame({"source": edge_keys // node_count, "target": edge_keys % node_count})
    edges = edges.unique([pl.min_horizontal(pl.all()), pl.max_horizontal(pl.all()).alias("max")])
    path = Path(directory) / f"{edge_count}{case.suffix}"
    case.write_file(path, edges, node_count)
    return path


def measure_readers(libraries, warm_up_path, path, round_count):
    """Return each library's minimum time and memory over rounds in which they alternate."""
    commands = [
        [sys.executable, "-c", MEASUREMENT_SCRIPT, library, warm_up_path, path]
        for library in libraries
    ]
    outputs = [
        [subprocess.check_output(command).split() for command in commands]
        for _ in range(round_count)
    ]
    minima = np.array(outputs).astype(float).min(axis=0)
    return [Measurement(seconds=seconds, megabytes=megabytes) for seconds, megabytes in minima]


def benchmark_case(case):
    """Print the measurements for one file format."""
    with tempfile.TemporaryDirectory() as directory:
        warm_up_path = write_random_graph(directory, case, WARM_UP_EDGE_COUNT)
        path = write_random_graph(directory, case, case.edge_count)
        hopscope, networkx = measure_readers(
            ["hopscope", "networkx"], warm_up_path, path, round_count=3
        )
        tenfold_path = write_random_graph(directory, case, 10 * case.edge_count)
        (tenfold,) = measure_readers(["hopscope"], warm_up_path, tenfold_path, round_count=2)
    print(
        f"{case.title}, {case.edge_count:,} edges: "
        f"{hopscope.seconds:.2f} s and {hopscope.megabytes:.0f} MB; "
        f"networkx: {networkx.seconds:.2f} s and {networkx.megabytes:.0f} MB; "
        f"{networkx.seconds / hopscope.seconds:.1f}x. "
        f"At ten times the size: {tenfold.seconds:.1f} s and {tenfold.megabytes:.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    for case in CASES:
        benchmark_case(case)
