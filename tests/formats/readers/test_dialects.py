"""Edge cases of each format's specification, and conventions of the programs that write it."""

import json
from typing import NamedTuple

import pytest
from support.graphs import get_edge_id_pairs

import explorer


class DialectCase(NamedTuple):
    """File content with its expected node count and edges, written as "a-b b-c"."""

    content: str
    node_count: int
    edges: str


GEXF_TEMPLATE = """<gexf {namespace}><graph><attributes class="node">
<attribute id="0" title="age" type="float">
<default>7</default></attribute></attributes><nodes><node id="a" label="Ada"><attvalues>
<attvalue for="0" value="36"/></attvalues><nodes><node id="b"/></nodes></node></nodes>
<edges><edge source="a" target="b" weight="2"/>
<edge source="b" target="c"/></edges></graph></gexf>"""

CASES = {
    "isolated-nodes.net": DialectCase("*Vertices 5\n*Edges\n1 2\n", node_count=5, edges="1-2"),
    "lists.net": DialectCase(
        "% note\n*vertices 4\n*Edgeslist\n1 2 3\n*Arcslist\n4 1\n",
        node_count=4,
        edges="1-2 1-3 1-4",
    ),
    "two-mode.net": DialectCase(
        "*Vertices 5 2\n*Matrix\n1 0 1\n0 1 0\n", node_count=5, edges="1-3 1-5 2-4"
    ),
    "relations.net": DialectCase(
        '*Vertices 3\n*Arcs :1 "likes"\n1 2 c Red\n*Arcs :2\n2: 2 3 1 [1-4]\n',
        node_count=3,
        edges="1-2 2-3",
    ),
    "project.paj": DialectCase(
        "*Network n\n*Vertices 2\n*Edges\n1 2\n*Partition class\n*Vertices 2\n1\n2\n",
        node_count=2,
        edges="1-2",
    ),
    "minimal.gml": DialectCase(
        "graph [ node [ id 5 ] node [id 9] edge [source 5 target 9] edge [source 9 target 5] ]",
        node_count=2,
        edges="5-9",
    ),
    "special-characters.gml": DialectCase(
        '# note\ngraph[node[id 1 label "a ] # \n b" w 1.E-3]edge[source 1 target 2]]',
        node_count=2,
        edges="1-2",
    ),
    "gml-content.txt": DialectCase(
        "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]",
        node_count=2,
        edges="1-2",
    ),
    "chain.dot": DialectCase("strict Graph { a -- b -- c; d }", node_count=4, edges="a-b b-c"),
    "subgraphs.gv": DialectCase(
        "digraph g { {a b} -> subgraph s {c; d} [color=red] rankdir=LR }",
        node_count=4,
        edges="a-c a-d b-c b-d",
    ),
    "ports.dot": DialectCase(
        'digraph { node [shape=record] a:f0:n -> "b":f1 // x -> y\n/* p -> q */ }',
        node_count=2,
        edges="a-b",
    ),
    "strings.dot": DialectCase(
        '# cpp\ngraph { "a" + "b" -- "c\\\nd" [label=<<b>x</b>; y>]; ab -- 1.5 }',
        node_count=3,
        edges="ab-cd ab-1.5",
    ),
    "out.bip": DialectCase(
        "% bip unweighted\n% 2 2 1\n1 1\n2 1\n", node_count=3, edges="left:1-right:1 left:2-right:1"
    ),
    "wide.mtx": DialectCase(
        "%MatrixMarket matrix coordinate pattern general\n1 2 1\n1 2",
        node_count=3,
        edges="left:1-right:2",
    ),
    "floats.csv": DialectCase("source,target\n1,2.0\n2,3.0\n3,\n", node_count=3, edges="1-2 2-3"),
    "savetxt.txt": DialectCase(
        "1.000e+00 1.200e+01\n1.200e+01 3.000e+00\n", node_count=3, edges="1-12 12-3"
    ),
    "index.csv": DialectCase(",from_user,to_user\n0,a,b\n1,b,c\n", node_count=3, edges="a-b b-c"),
    "genes.csv": DialectCase("Gene A,Gene B\nTP53,MDM2\n", node_count=2, edges="TP53-MDM2"),
    "people.csv": DialectCase(
        "person1,person2\nperson2,person3\n", node_count=3, edges="person1-person2 person2-person3"
    ),
    "three-columns.txt": DialectCase("1 2 1\n2 3 1\n3 1 1\n", node_count=3, edges="1-2 2-3 1-3"),
    "four-columns.txt": DialectCase(
        "1 2 1 2020\n2 3 1 2021\n3 4 1 2021\n4 1 5 2022\n", node_count=4, edges="1-2 2-3 3-4 1-4"
    ),
    "small-matrix.txt": DialectCase("0 1 0\n1 0 1\n0 1 0\n", node_count=3, edges="0-1 1-2"),
    "shuffled.csv": DialectCase(",b,a,c\na,1,0,0\nb,0,1,0\nc,0,0,0\n", node_count=3, edges="a-b"),
    "incidence.csv": DialectCase(
        ",p,q,r,s\na,1,0,0,0\nb,0,1,1,0\n", node_count=6, edges="a-p b-q b-r"
    ),
    "regex-header.csv": DialectCase("source,target,^a$,*\na,b,1,2\n", node_count=2, edges="a-b"),
    "prefixed.graphml": DialectCase(
        '<g:graphml xmlns:g="u"><g:graph><g:edge source="a" target="b"/></g:graph></g:graphml>',
        node_count=2,
        edges="a-b",
    ),
    "no-namespace.gexf": DialectCase(
        GEXF_TEMPLATE.format(namespace=""), node_count=3, edges="a-b b-c"
    ),
    "gephi.gexf": DialectCase(
        GEXF_TEMPLATE.format(namespace='xmlns="http://www.gephi.org/gexf/1.1draft"'),
        node_count=3,
        edges="a-b b-c",
    ),
    "d3.json": DialectCase(
        json.dumps(
            {"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0}]}
        ),
        node_count=2,
        edges="a-b",
    ),
    "integer-ids.json": DialectCase(
        json.dumps(
            {"nodes": [{"id": 1}, {"id": 0}, {"id": 2}], "links": [{"source": 0, "target": 2}]}
        ),
        node_count=3,
        edges="0-2",
    ),
    "vis.json": DialectCase(
        json.dumps({"nodes": [{"id": 1}, {"id": 2}], "edges": [{"from": 1, "to": 2}]}),
        node_count=2,
        edges="1-2",
    ),
    "cytoscape-list.json": DialectCase(
        json.dumps([{"data": {"id": "a"}}, {"data": {"id": "e", "source": "a", "target": "b"}}]),
        node_count=2,
        edges="a-b",
    ),
    "jgf.json": DialectCase(
        json.dumps(
            {"graph": {"nodes": {"a": {}, "b": {}}, "edges": [{"source": "a", "target": "b"}]}}
        ),
        node_count=2,
        edges="a-b",
    ),
    "graphology.json": DialectCase(
        json.dumps(
            {"nodes": [{"key": "a"}, {"key": "b"}], "edges": [{"source": "a", "target": "b"}]}
        ),
        node_count=2,
        edges="a-b",
    ),
}


@pytest.mark.parametrize("file_name", CASES)
def test_load_parses_nodes_and_edges_of_dialect(write, file_name):
    case = CASES[file_name]

    graph = explorer.load(write(file_name, case.content))

    assert graph.node_count == case.node_count
    assert get_edge_id_pairs(graph) == {frozenset(edge.split("-")) for edge in case.edges.split()}


def test_read_gexf_applies_defaults_and_node_names(write):
    graph = explorer.load(write("g.gexf", GEXF_TEMPLATE.format(namespace="")))

    assert graph.attributes["age"].tolist() == [36, 7, 7]
    assert graph.adjacency[*graph.edges.T].tolist() == [2, 1]
    assert [graph.get_display_name(node) for node in range(3)] == ["Ada", "b", "c"]


def test_read_dot_applies_defaults_only_to_new_nodes_in_scope(write):
    content = 'graph { a; { node [group=x] b; a; c [group=y, pos="1,2!"] } d }'

    graph = explorer.load(write("g.dot", content), label="group")

    assert [graph.labels.get_name(node) for node in range(4)] == ["", "x", "y", ""]


def test_read_pajek_inverts_y_axis_and_excludes_coordinates_from_features(write):
    content = '*Vertices 2\n1 "top" 0.1 0.2\n2 "low" 0.3 0.9\n*Edges\n1 2'

    graph = explorer.load(write("g.net", content))

    assert graph.positions.tolist() == [[0.1, -0.2], [0.3, -0.9]]
    assert not graph.has_features
