"""Error handling of all readers on malformed, misnamed and oversized files."""

import gzip
import io
import json
import os
import tracemalloc
from functools import partial

import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.io
import torch
import xlsxwriter

import explorer

GRAPHML = "\n".join(nx.generate_graphml(nx.path_graph(3)))
MATRIX_MARKET_BANNER = "%%MatrixMarket matrix coordinate real general\n"
MAX_PEAK_BYTES = 4 * 2**20
FUZZ_ITERATIONS = int(os.environ.get("HOPSCOPE_DAMAGE_ROUNDS", 40))
# Bytes that are significant in at least one format.
FUZZ_BYTES = list(b'09-.,;"[]{}<>*\n x\xff')


def format_parameter_id(value):
    return repr(value)[:24]


def build_npy_header(shape):
    """Return an .npy file that declares `shape` and has no data."""
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("g.csv", GRAPHML, r"line 1: the content is GraphML.*\.graphml"),
        ("g.gexf", GRAPHML, "the content is GraphML"),
        ("g.csv", gzip.compress(b"a,b\n"), "gzipped"),
        ("g.graphml", "a,b\nb,c\n", "line 1: malformed XML"),
        ("g.graphml", "<graphml><graph>\n<node/>", "line 2: required attribute 'id' is missing"),
        (
            "g.gml",
            "graph [\n node [ id 1 ]\n edge [ source 1 ]\n]",
            "line 3: expected exactly one 'target'",
        ),
        ("g.gml", "graph [\n node [ id 1 ]\n", "line 2: graph .* is not closed"),
        (
            "g.net",
            "*Vertices 2\n*Edges\n1 3\n",
            "line 3: expected a node number from 1 to 2, got '3'",
        ),
        ("g.dot", "graph {\n a -- ;\n}", "line 2: expected '{', got ';'"),
        ("g.dot", "graph {\n a [color=", "line 2: expected an identifier, got end of file"),
        ("g.json", '{"nodes": [\n{"id": 1},\n', "line 3: malformed JSON"),
        ("g.json", '{"a": 1}', "the JSON contains no graph"),
        ("g.mtx", MATRIX_MARKET_BANNER + "2 2 2\n1 2 1\n1 x 1\n", "line 4: Invalid integer"),
        ("g.g6", "DQc\nDQ\n", "line 2: 'DQ' is not valid graph6"),
        ("g.smi", "CCO\nC1CC\n", "line 2: 'C1CC' is not a valid molecule"),
        ("m.csv", "name,smiles\na,CCO\n\nb,C(C\n", r"line 4: 'C\(C' is not a valid molecule"),
        ("m.csv", ",a,b,c\na,0,1,0\nb,1,0,x\nc,0,1,0\n", "line 3: 'x'"),
        ("m.csv", "d,c,b,a,\n2,0,1,0,a\n0,1,0,1,b\n0,0,1,0,c\n0,0,0,2,d\n", "like a matrix"),
        ("m.csv", ",a,b,c,d\na,0,1,0,1\nb,1,0,1,0\nc,0,1,0,0\n", "'d' as a row or"),
        ("m.txt", "0 1 0 0 0 0 0 0 0 1\n" * 6, "neither edges nor a square"),
        ("g.gml", "graph [ " + "a [ " * 500, "101 levels of nesting"),
        ("g.dot", "graph " + "{" * 5000, "101 levels of nesting"),
        ("g.json", "[" * 200_000, "exceeds the limit on nesting depth"),
        ("g.graphml", "<graphml>" + "<graph><node id='a'>" * 500, "101 levels of nesting"),
    ],
    ids=format_parameter_id,
)
def test_load_reports_file_name_and_cause_in_one_line(write, file_name, content, message):
    with pytest.raises(explorer.InputError, match=message) as exception_info:
        explorer.load(write(file_name, content))

    assert str(exception_info.value).startswith(file_name)
    assert len(str(exception_info.value).splitlines()) == 1


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("g.net", "*Vertices 9000000000\n", "9,000,000,000 nodes"),
        ("g.mtx", MATRIX_MARKET_BANNER + "9000000000 9000000000 1\n1 1 1\n", "9,000,000,000 nodes"),
        (
            "g.mtx",
            MATRIX_MARKET_BANNER + "9 9 400000000\n1 1 1\n",
            "400,000,000 entries.*truncated",
        ),
        (
            "g.mtx",
            "%%MatrixMarket matrix array real general\n20000 20000\n1\n",
            "400,000,000 entries.*truncated",
        ),
        ("g.s6", ":~~~~~~~~\n", "68,719,476,735 nodes"),
        ("g.npy", build_npy_header((40_000, 40_000)), r"shape \(40000, 40000\) is truncated"),
        ("g.txt", "# Nodes: 5 Edges: 9000000000\n1 2\n", "9,000,000,000 edges"),
    ],
    ids=format_parameter_id,
)
def test_load_rejects_oversized_header_before_allocating(write, file_name, content, message):
    path = write(file_name, content)
    # The first call imports the reader's dependencies, which must not count toward the peak.
    with pytest.raises(explorer.InputError, match=message):
        explorer.load(path)

    tracemalloc.start()
    try:
        with pytest.raises(explorer.InputError, match=message):
            explorer.load(path)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak_bytes < MAX_PEAK_BYTES


def write_workbook(network, path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, list(network))
        sheet.write_column(0, 1, list(network)[::-1])


def write_json(network, path):
    path.write_text(json.dumps(nx.node_link_data(network, edges="links")))


def write_npz(network, path):
    np.savez(path, edges=list(network.edges), y=np.arange(len(network)) % 2)


def write_pt(network, path):
    torch.save({"edge_index": torch.tensor(list(network.edges)).T}, path)


def write_parquet(network, path):
    pl.DataFrame(list(network.edges), orient="row").write_parquet(path)


WRITERS = {
    "g.graphml": nx.write_graphml_xml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.net": nx.write_pajek,
    "g.dot": nx.nx_pydot.write_dot,
    "g.g6": nx.write_graph6,
    "g.csv": partial(nx.write_weighted_edgelist, delimiter=","),
    "m.txt": lambda network, path: np.savetxt(path, nx.to_numpy_array(network), "%g"),
    "g.json": write_json,
    "g.mtx": lambda network, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(network)),
    "g.npz": write_npz,
    "g.pt": write_pt,
    "g.parquet": write_parquet,
    "g.xlsx": write_workbook,
    "g.edges.gz": nx.write_edgelist,
}


def corrupt_content(content, rng, truncate):
    """Truncate `content` at a random offset, or overwrite two bytes at that offset."""
    offset = rng.integers(len(content))
    replacement = rng.choice(FUZZ_BYTES, 2).astype(np.uint8).tobytes()
    if truncate:
        return content[:offset]
    return content[:offset] + replacement + content[offset + len(replacement) :]


@pytest.mark.parametrize("file_name", WRITERS)
def test_load_raises_only_input_error_on_corrupt_file(tmp_path, file_name):
    path = tmp_path / file_name
    WRITERS[file_name](nx.karate_club_graph().subgraph(range(12)).copy(), path)
    valid_content = path.read_bytes()
    rng = np.random.default_rng(0)

    messages = []
    for iteration in range(FUZZ_ITERATIONS):
        path.write_bytes(corrupt_content(valid_content, rng, truncate=iteration % 4 == 0))
        try:
            explorer.load(path)
        except explorer.InputError as error:
            messages.append(str(error))

    assert messages
    for message in messages:
        assert file_name.removesuffix(".gz") in message
        assert message.count("\n") == 0
