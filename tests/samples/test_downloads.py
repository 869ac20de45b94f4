"""Data set downloads, from an HTTP server on the loopback interface."""

import hashlib
import io
import socket
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.graphs import require_data_path

import explorer
from explorer.samples.downloads import Dataset, DatasetCounts, get_datasets

EDGE_LIST = b"a,b\nb,c\n"
EDGE_LIST_COUNTS = DatasetCounts(graph_count=1, node_count=3, edge_count=2)


class FileRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        content = self.server.files.get(self.path.removeprefix("/"))
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(content) + self.server.missing_byte_count)
        self.end_headers()
        self.wfile.write(content)
        self.server.close_event.wait()

    def log_message(self, *arguments):
        pass


class FileServer(ThreadingHTTPServer):
    """A server of in-memory files.

    Attributes:
        url: The base URL.
        files: The content of each file, by name.
        requested_paths: The path of each request so far.
        missing_byte_count: The amount by which Content-Length exceeds the content.
        close_event: While it is cleared, a connection stays open after its content is sent.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), FileRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {"edges.csv": EDGE_LIST}
        self.requested_paths = []
        self.missing_byte_count = 0
        self.close_event = threading.Event()
        self.close_event.set()


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOPSCOPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


@pytest.fixture
def server():
    with FileServer() as file_server:
        threading.Thread(target=file_server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield file_server
        file_server.close_event.set()
        file_server.shutdown()


@pytest.fixture
def refusing_url():
    """The URL of a port that is bound but not listening."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_socket.getsockname()[1]}"


@pytest.fixture
def register_dataset(monkeypatch):
    """A function that registers the data set "toy" with one file."""

    def register_toy_dataset(url, expected_content=EDGE_LIST, counts=EDGE_LIST_COUNTS):
        files = {url: hashlib.sha256(expected_content).hexdigest()}
        dataset = Dataset(title="Toy", group="Tests", counts=counts, files=files)
        monkeypatch.setitem(get_datasets(), "toy", dataset)

    return register_toy_dataset


def assert_download_fails(cache_directory, pattern):
    """Assert that loading "toy" raises an error that matches `pattern`, and caches nothing."""
    with pytest.raises(explorer.InputError, match=f"cannot download Toy: {pattern}"):
        explorer.load("toy")
    assert list(cache_directory.iterdir()) == []


def test_fetch_dataset_downloads_only_once(cache_directory, server, register_dataset):
    register_dataset(f"{server.url}/edges.csv")
    assert explorer.info("toy").edges == 2
    assert explorer.info("Toy").name == "Toy"
    assert server.requested_paths == ["/edges.csv"]
    assert [path.name for path in cache_directory.iterdir()] == ["toy"]


def test_fetch_dataset_rejects_a_hash_mismatch(cache_directory, server, register_dataset):
    register_dataset(f"{server.url}/edges.csv", expected_content=b"other content")
    assert_download_fails(cache_directory, r"edges\.csv does not have the expected SHA-256 hash")


def test_fetch_dataset_rejects_a_count_mismatch(cache_directory, server, register_dataset):
    counts = DatasetCounts(graph_count=1, node_count=9, edge_count=9)
    register_dataset(f"{server.url}/edges.csv", counts=counts)
    assert_download_fails(
        cache_directory, r"the graph, node and edge counts are \(1, 3, 2\); expected \(1, 9, 9\)"
    )


def test_fetch_dataset_rejects_an_oversized_file(cache_directory, server, register_dataset):
    server.files["edges.csv"] = EDGE_LIST * 2**12
    server.missing_byte_count = 300_000_000 - len(server.files["edges.csv"])
    register_dataset(f"{server.url}/edges.csv")
    assert_download_fails(cache_directory, "the response has at least 300,000,000 bytes")


def test_fetch_dataset_reports_the_http_status(cache_directory, server, register_dataset):
    register_dataset(f"{server.url}/missing.csv")
    assert_download_fails(cache_directory, r"127\.0\.0\.1 returned HTTP status 404")


def test_fetch_dataset_reports_a_truncated_response(cache_directory, server, register_dataset):
    server.missing_byte_count = 50
    register_dataset(f"{server.url}/edges.csv")
    assert_download_fails(cache_directory, r"the transfer from 127\.0\.0\.1 was interrupted")


def test_fetch_dataset_reports_a_connection_error(cache_directory, refusing_url, register_dataset):
    register_dataset(f"{refusing_url}/edges.csv")
    assert_download_fails(cache_directory, r"the connection to 127\.0\.0\.1 failed; .*offline")


def test_fetch_dataset_reports_a_tls_error(cache_directory, server, register_dataset):
    # The handshake fails because the server supports only plain HTTP.
    register_dataset(f"https://127.0.0.1:{server.server_port}/edges.csv")
    assert_download_fails(cache_directory, r"the TLS connection to 127\.0\.0\.1 failed")


def test_fetch_dataset_reports_a_proxy_error(
    cache_directory, server, refusing_url, register_dataset, monkeypatch
):
    register_dataset(f"{server.url}/edges.csv")
    monkeypatch.setenv("http_proxy", refusing_url)
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert_download_fails(cache_directory, r"the proxy did not connect to 127\.0\.0\.1")


def test_fetch_dataset_reports_progress_and_caches_nothing_if_canceled(
    cache_directory, server, register_dataset
):
    def cancel_during_download(progress):
        if progress.text == "Downloading Toy" and progress.fraction > 0.4:
            raise KeyboardInterrupt

    # The server sends two thirds of the announced bytes and then blocks.
    server.files["edges.csv"] = EDGE_LIST * 2**15
    server.missing_byte_count = 2**17
    server.close_event.clear()
    register_dataset(f"{server.url}/edges.csv")
    with pytest.raises(KeyboardInterrupt):
        explorer.load("toy", progress=cancel_during_download)
    server.close_event.set()
    for thread in threading.enumerate():
        if thread.name == "download":
            thread.join()
    assert list(cache_directory.iterdir()) == []


def read_dataset_file(dataset_name, file_name):
    """Return the content of a listed file from the local copy of the real data."""
    dataset = get_datasets()[dataset_name]
    if dataset.group == "Collections":
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for path in require_data_path(f"tu/{dataset.title}").iterdir():
                archive.write(path, f"{dataset.title}/{path.name}")
        return buffer.getvalue()
    directory = "planetoid" if dataset.group == "Citations" else f"geom-gcn/{dataset_name}"
    return require_data_path(f"{directory}/{file_name}").read_bytes()


@pytest.mark.parametrize("name", get_datasets())
def test_listed_hashes_and_counts_match_the_real_files(server, monkeypatch, name):
    dataset = get_datasets()[name]
    local_files = {}
    for url, expected_hash in dataset.files.items():
        file_name = url.rpartition("/")[2]
        server.files[file_name] = read_dataset_file(name, file_name)
        local_files[f"{server.url}/{file_name}"] = expected_hash
    monkeypatch.setitem(get_datasets(), name, replace(dataset, files=local_files))
    info = explorer.info(name)
    assert (info.graphs, info.nodes, info.edges) == dataset.counts
    assert info.classes > 1
