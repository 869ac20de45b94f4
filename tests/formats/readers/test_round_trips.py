"""Round trips of random graphs through other libraries' writers and each reader."""

import json
import warnings
from functools import partial

import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.io
import xlsxwriter
from scipy import sparse

import explorer

# Names that look like numbers, missing values, comments, markup or DOT syntax.
NODE_NAMES = [
    "007",
    "7",
    "NA",
    "1e3",
    "page#top",
    "New York",
    "Åsa",
    "猫",
    "a&b<c>",
    "x[1]",
    "node",
    "it's",
    "a -> b",
    "50%",
]
MATRIX_SIZE = 8


def build_random_network(seed):
    """Return a weighted graph with node attributes, which is directed if `seed` is odd."""
    rng = np.random.default_rng(seed)
    network = nx.gnm_random_graph(len(NODE_NAMES), 22, seed=seed, directed=seed % 2 == 1)
    for node, attributes in network.nodes(data=True):
        attributes.update(kind="ab"[node % 2], score=float(rng.normal()))
    for _, _, attributes in network.edges(data=True):
        attributes["weight"] = float(rng.integers(1, 40) / 8)
    return nx.relabel_nodes(network, dict(enumerate(NODE_NAMES)))


def write_json(network, path, serialize):
    path.write_text(json.dumps(serialize(network)))


def write_workbook(network, path):
    with xlsxwriter.Workbook(path) as workbook:
        node_sheet = workbook.add_worksheet("Nodes")
        node_sheet.write_row(0, 0, ["Id", "kind", "score"])
        for row, (node, attributes) in enumerate(network.nodes(data=True), 1):
            node_sheet.write_row(row, 0, [node, attributes["kind"], attributes["score"]])
        edge_sheet = workbook.add_worksheet("Edges")
        edge_sheet.write(0, 0, "Who knows whom")
        edge_sheet.write_row(2, 0, ["Source", "Target", "Weight"])
        for row, edge in enumerate(network.edges(data="weight"), 3):
            edge_sheet.write_row(row, 0, edge)


def write_table_directory(network, directory, extension):
    edges = pl.DataFrame(list(network.edges(data="weight")), ["src", "dst", "weight"], orient="row")
    nodes = pl.DataFrame([{"id": node, **fields} for node, fields in network.nodes(data=True)])
    write_table = {"csv": pl.DataFrame.write_csv, "parquet": pl.DataFrame.write_parquet}[extension]
    directory.mkdir()
    write_table(edges, directory / f"edges.{extension}")
    write_table(nodes, directory / f"nodes.{extension}")


GRAPH_WRITERS = {
    "g.graphml": nx.write_graphml_xml,
    "g.graphml.gz": nx.write_graphml_xml,
    "g.gexf": nx.write_gexf,
    "old.gexf.bz2": partial(nx.write_gexf, version="1.1draft"),
    "new.gexf": partial(nx.write_gexf, version="1.3"),
    "g.gml": nx.write_gml,
    "g.net": nx.write_pajek,
    "g.dot": nx.nx_pydot.write_dot,
    "links.json": partial(write_json, serialize=partial(nx.node_link_data, edges="links")),
    "edges.json": partial(write_json, serialize=partial(nx.node_link_data, edges="edges")),
    "adjacency.json": partial(write_json, serialize=nx.adjacency_data),
    "g.cyjs": partial(write_json, serialize=nx.cytoscape_data),
    "g.xlsx": write_workbook,
    "csv": partial(write_table_directory, extension="csv"),
    "parquet": partial(write_table_directory, extension="parquet"),
}
FILES_WITHOUT_DIRECTION = ("g.xlsx", "csv", "parquet")
FILES_WITHOUT_ATTRIBUTES = ("g.net",)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("file_name", GRAPH_WRITERS)
def test_round_trip_preserves_names_weights_and_attributes(tmp_path, file_name, seed):
    network = build_random_network(seed)
    with warnings.catch_warnings(action="ignore"):
        GRAPH_WRITERS[file_name](network.copy(), tmp_path / file_name)

    graph = explorer.load(tmp_path / file_name)

    names = [graph.get_display_name(node) for node in range(graph.node_count)]
    assert sorted(names) == sorted(NODE_NAMES)
    adjacency = nx.to_numpy_array(network, names)
    np.testing.assert_array_equal(graph.adjacency.toarray(), np.maximum(adjacency, adjacency.T))
    if file_name not in FILES_WITHOUT_DIRECTION:
        assert graph.directed == network.is_directed()
    if file_name not in FILES_WITHOUT_ATTRIBUTES:
        expected_scores = [network.nodes[name]["score"] for name in names]
        assert np.allclose(graph.attributes["score"], expected_scores)
        kinds = [graph.attributes["kind"].get_name(node) for node in range(graph.node_count)]
        assert kinds == [network.nodes[name]["kind"] for name in names]


def format_rows(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def prepend_row_names(names, rows):
    return [[name, *row] for name, row in zip(names, rows, strict=True)]


def write_pandas_matrix(path, matrix):
    indices = range(len(matrix))
    path.write_text(format_rows([["", *indices], *prepend_row_names(indices, matrix)]))


def write_spreadsheet_matrix(path, matrix):
    """Write a title line, semicolons, decimal commas, and an empty cell for each zero."""
    names = NODE_NAMES[5 : 5 + MATRIX_SIZE]
    cells = [[value or "" for value in row] for row in matrix]
    table = format_rows([["name", *names], *prepend_row_names(names, cells)], delimiter=";")
    path.write_text("Who trusts whom\n\n" + table.replace(".", ","))


def write_r_matrix(path, matrix):
    """Write the layout of R's `write.table`, whose header has no cell for the row names."""
    names = list("abcdefgh")
    path.write_text(format_rows([names, *prepend_row_names(names, matrix)], delimiter=" "))


MATRIX_WRITERS = {
    "m.mtx": lambda path, matrix: scipy.io.mmwrite(path, sparse.coo_array(matrix)),
    "dense.mtx": scipy.io.mmwrite,
    "csr.npz": lambda path, matrix: sparse.save_npz(path, sparse.csr_array(matrix)),
    "csc.npz": lambda path, matrix: sparse.save_npz(path, sparse.csc_array(matrix)),
    "coo.npz": lambda path, matrix: sparse.save_npz(path, sparse.coo_array(matrix)),
    "adj.npz": lambda path, matrix: np.savez(path, adj=matrix),
    "m.npy": np.save,
    "m.txt": np.savetxt,
    "bare.csv": lambda path, matrix: path.write_text(format_rows(matrix)),
    "header.csv": lambda path, matrix: path.write_text(format_rows([range(len(matrix)), *matrix])),
    "pandas.csv": write_pandas_matrix,
    "named.csv": write_spreadsheet_matrix,
    "r.csv": write_r_matrix,
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("file_name", MATRIX_WRITERS)
def test_round_trip_preserves_adjacency_matrix(tmp_path, file_name, seed):
    network = build_random_network(seed)
    matrix = nx.to_numpy_array(network)[:MATRIX_SIZE, :MATRIX_SIZE]
    MATRIX_WRITERS[file_name](tmp_path / file_name, matrix)

    graph = explorer.load(tmp_path / file_name)

    np.testing.assert_array_equal(graph.adjacency.toarray(), np.maximum(matrix, matrix.T))
    assert graph.directed == network.is_directed()
