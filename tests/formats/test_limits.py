"""Tests of the size limits, and of the restrictions on extracting archives."""

import gzip
import tarfile
import zipfile

import pytest

import explorer
from explorer.core import limits


def test_check_size_limits_accepts_large_graphs():
    limits.check_size_limits(node_count=10**7, edge_count=10**8, byte_count=2**33)


def test_check_size_limits_rejects_node_count_above_limit():
    with pytest.raises(explorer.InputError, match="50,000,001 nodes"):
        limits.check_size_limits(node_count=limits.MAX_NODES + 1)


def test_load_rejects_deeply_nested_archives(write):
    content = b"a,b\n"
    for _ in range(4):
        content = gzip.compress(content)
    with pytest.raises(explorer.InputError, match="nest deeper"):
        explorer.load(write("e.csv.gz.gz.gz.gz", content))


def test_load_rejects_archive_above_uncompressed_size_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**5)
    with pytest.raises(explorer.InputError, match=r"400,000 bytes.* limit of 100,000"):
        explorer.load(write("e.csv.gz", gzip.compress(b"a,b\n" * 10**5)))


def test_load_extracts_parent_paths_inside_temporary_directory(tmp_path):
    with zipfile.ZipFile(tmp_path / "g.zip", "w") as archive:
        archive.writestr(f"../../../..{tmp_path}/e.csv", "a,b\n")

    assert explorer.load(tmp_path / "g.zip").edge_count == 1
    assert not (tmp_path / "e.csv").exists()


def test_load_skips_symbolic_links_in_archive(tmp_path):
    link_target = tmp_path / "outside.csv"
    link_target.write_text("a,b\n")
    link = tarfile.TarInfo("e.csv")
    link.type = tarfile.SYMTYPE
    link.linkname = str(link_target)
    with tarfile.open(tmp_path / "g.tar", "w") as archive:
        archive.addfile(link)

    with pytest.raises(explorer.InputError, match="no graph file"):
        explorer.load(tmp_path / "g.tar")
    assert not (tmp_path / "e.csv").exists()
