"""Parsing of delimited text in the dialects that programs and spreadsheets write."""

import gzip

import pytest

import explorer

EDGE_CSV = "source,target,weight\nÅsa,bo,1.5\nbo,cy,2\ncy,Åsa,0.25\ncy,di,4\n"
LINES = EDGE_CSV.split()
CONTENT_BY_DIALECT = {
    "byte-order mark": "\ufeff" + EDGE_CSV,
    "upper case": EDGE_CSV.replace("source,target,weight", "SOURCE,Target,Weight"),
    "semicolons": EDGE_CSV.replace(",", ";").replace(".", ","),
    "tabs": EDGE_CSV.replace(",", "\t"),
    "spaces": EDGE_CSV.replace(",", "  "),
    "padded": EDGE_CSV.replace(",", ", "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in LINES),
    "title": "Friends in 2026\n\n" + EDGE_CSV,
    "padded title": "Friends in 2026,,\n,,\n" + EDGE_CSV,
    "empty rows": EDGE_CSV.replace("\n", "\n\n") + ",,\n",
    "comments": "# made by hand\n" + EDGE_CSV,
    "no header": EDGE_CSV.partition("\n")[2],
    "decomposed accents": EDGE_CSV.replace("Å", "A\u030a", 1),
    "code fences": f"```csv\n{EDGE_CSV}```\n",
    "totals": EDGE_CSV + "Total,,7.75\n",
    "empty columns": "".join(f",{line},,\n" for line in LINES),
    "crlf": EDGE_CSV.replace("\n", "\r\n"),
    "cr": EDGE_CSV.replace("\n", "\r"),
    "utf-16": EDGE_CSV.encode("utf-16"),
    "cp1252": EDGE_CSV.encode("cp1252"),
    "reversed columns": "".join(",".join(line.split(",")[::-1]) + "\n" for line in LINES),
}


@pytest.mark.parametrize("dialect", CONTENT_BY_DIALECT)
def test_parse_table_gives_same_graph_in_every_dialect(write, dialect):
    graph = explorer.load(write("edges.CSV", CONTENT_BY_DIALECT[dialect]))
    expected = [[0, 2, 0, 1.5], [2, 0, 4, 0.25], [0, 4, 0, 0], [1.5, 0.25, 0, 0]]
    assert graph.ids.tolist() == ["bo", "cy", "di", "Åsa"]
    assert graph.adjacency.toarray().tolist() == expected


def test_load_decompresses_gzipped_table(write):
    path = write("e.csv.gz", gzip.compress(EDGE_CSV.encode()))
    assert explorer.load(path).edge_count == 4


@pytest.mark.parametrize(
    ("invalid_row", "message"),
    [
        ("7,8,heavy", "'heavy' in column 'weight' is not a number"),
        ("7,8,1,9", "'9' is an extra cell; expected 3 cells per row"),
        ("seven,8,1", "'seven' in column 'source' is not an integer"),
    ],
)
def test_invalid_row_error_names_line_and_value(write, invalid_row, message):
    lines = ["source,target,weight", "", *(f"{node},{node + 1},1.5" for node in range(3000))]
    lines[1233] = invalid_row
    with pytest.raises(explorer.InputError, match=rf"^e\.csv: line 1234: {message}"):
        explorer.load(write("e.csv", "\n".join(lines)))
