"""Errors from loading a file."""

import re

import pytest

import explorer
from explorer.core import limits


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("g.graphml", "<graphml>\n<graph>\n<node id='a'>", "line 3: malformed XML"),
        (
            "g.graphml",
            "<!DOCTYPE g [<!ENTITY a 'b'>]><graphml/>",
            "entity declarations are not supported",
        ),
        ("g.graphml", "<html></html>", "expected the root element <graphml>, got <html>"),
        ("g.csv", "", "the file is empty"),
        ("g.csv", bytes(range(256)), "not text in UTF-8, UTF-16 or Windows-1252"),
        ("g.csv", "one\ntwo\n", "an edge list needs two columns, source and target; got 1"),
        ("g.docx", "a b", ".docx is not the extension of a known format"),
        ("g.zip", "a b", "the file is corrupt, truncated, or not a .zip file"),
        ("ind.g.graph", "a b", "ind.g.tx is missing"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_invalid_file_error_is_one_line_with_file_name(write, file_name, content, message):
    with pytest.raises(explorer.InputError, match=re.escape(message)) as error_info:
        explorer.load(write(file_name, content))
    assert file_name in str(error_info.value)
    assert "\n" not in str(error_info.value)


def test_load_rejects_file_over_size_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(explorer.InputError, match=r"^e\.csv: 40 bytes is over the limit of 10$"):
        explorer.load(write("e.csv", "a,b\n" * 10))
