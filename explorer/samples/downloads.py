"""Public data sets, which are downloaded into the user's cache directory on first use."""

import json
import shutil
import threading
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress, run_to_completion
from explorer.core.paths import create_staging_directory, get_cache_directory
from explorer.formats import loading
from explorer.formats.graph_builder import build_graph

MAX_FILE_BYTES = 2**28  # The largest listed file has 11 MB.
_CHUNK_BYTES = 2**14
_REQUEST_TIMEOUT_SECONDS = 20
_JOIN_TIMEOUT_SECONDS = 1
_POLL_INTERVAL_SECONDS = 0.05


class DatasetCounts(NamedTuple):
    """The total size of a data set."""

    graph_count: int
    node_count: int
    edge_count: int


@dataclass(frozen=True)
class Dataset:
    """An entry of `resources/datasets.json`.

    Attributes:
        title: The display name.
        group: The section of the Datasets menu.
        counts: The expected size, which a download must match.
        files: The SHA-256 hash of the file at each URL, or None if it is unknown.
    """

    title: str
    group: str
    counts: DatasetCounts
    files: dict[str, str | None]


@cache
def get_datasets() -> dict[str, Dataset]:
    """Return the downloadable data sets by their lowercase names."""
    text = (resources.files("explorer.resources") / "datasets.json").read_text("utf-8")
    return {name: _parse_dataset(entry) for name, entry in json.loads(text).items()}


def _parse_dataset(entry: dict[str, Any]) -> Dataset:
    graph_count, node_count, edge_count = entry["counts"]
    return Dataset(
        title=entry["title"],
        group=entry["group"],
        counts=DatasetCounts(graph_count=graph_count, node_count=node_count, edge_count=edge_count),
        files=entry["files"],
    )


class _DownloadProgress:
    """pooch's progress bar interface. An exception from `update` aborts the download.

    Attributes:
        total: The size of the current file in bytes, or 0 if it is unknown. pooch sets it.
        received_bytes: The number of bytes received of the current file.
        completed_file_count: The number of files that were received completely.
        cancel_event: Set by another thread to abort the download.
    """

    def __init__(self) -> None:
        self.total = 0
        self.received_bytes = 0
        self.completed_file_count = 0
        self.cancel_event = threading.Event()

    def update(self, byte_count: int) -> None:
        self.received_bytes += byte_count
        if self.cancel_event.is_set():
            raise InputError("the download was canceled")
        file_bytes = max(self.received_bytes, self.total)
        if file_bytes > MAX_FILE_BYTES:
            raise InputError(
                f"the response has at least {file_bytes:,} bytes; the limit is {MAX_FILE_BYTES:,}"
            )

    def reset(self) -> None:
        self.received_bytes = 0

    def close(self) -> None:
        self.completed_file_count += 1
        self.received_bytes = 0

    def compute_fraction(self, file_count: int) -> float:
        """Return the completed fraction of a download of `file_count` files."""
        file_fraction = min(self.received_bytes / self.total, 1) if self.total else 0
        return (self.completed_file_count + file_fraction) / file_count


def fetch_dataset(name: str) -> Job[Path]:
    """Return the cache directory of the data set `name`, downloading it first if it is absent.

    The directory is created atomically, after all files have been verified.

    Raises:
        InputError: If the download or the verification fails.
    """
    dataset = get_datasets()[name]
    directory = get_cache_directory() / name
    if directory.is_dir():
        return directory
    progress = _DownloadProgress()
    future = Future[None]()

    def run_download() -> None:
        try:
            _download_dataset(dataset, directory, progress)
            future.set_result(None)
        except BaseException as error:  # polars' PanicException is not an Exception.
            future.set_exception(error)

    # A separate thread, so that an unresponsive server does not block cancellation.
    thread = threading.Thread(target=run_download, name="download", daemon=True)
    thread.start()
    try:
        while not wait([future], _POLL_INTERVAL_SECONDS).done:
            fraction = progress.compute_fraction(len(dataset.files))
            yield Progress(f"Downloading {dataset.title}", fraction)
    finally:
        progress.cancel_event.set()
        thread.join(_JOIN_TIMEOUT_SECONDS)
    future.result()
    return directory


def _download_dataset(dataset: Dataset, directory: Path, progress: _DownloadProgress) -> None:
    """Download and verify `dataset` in a staging directory, then move it to `directory`."""
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with create_staging_directory(directory.parent) as staging_directory:
            download_directory = staging_directory / directory.name
            for url, expected_hash in dataset.files.items():
                _download_file(url, expected_hash, download_directory, progress)
            _verify_counts(download_directory, dataset.counts)
            if not directory.exists():  # Another process may have finished the same download.
                shutil.move(download_directory, directory)
    except (InputError, OSError, ValueError) as error:
        raise InputError(f"cannot download {dataset.title}: {error}") from error


def _download_file(
    url: str, expected_hash: str | None, directory: Path, progress: _DownloadProgress
) -> None:
    """Download `url` into `directory`, and verify its SHA-256 hash unless that is None."""
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    file_name = url.rpartition("/")[2]
    # pooch leaves the connection of a failed transfer open, so every response is closed here.
    with ExitStack() as responses:
        downloader = pooch.HTTPDownloader(
            progressbar=progress,
            chunk_size=_CHUNK_BYTES,
            timeout=_REQUEST_TIMEOUT_SECONDS,
            hooks={"response": lambda response, **_: responses.enter_context(response)},
        )
        try:
            pooch.retrieve(url, expected_hash, file_name, directory, downloader=downloader)
        except requests.RequestException as error:
            raise InputError(_describe_request_error(error, urlsplit(url).hostname)) from error
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{file_name} does not have the expected SHA-256 hash") from error


def _describe_request_error(error: Exception, host: str | None) -> str:
    """Return the error message for an exception that `requests` raised."""
    import requests

    if isinstance(error, requests.HTTPError):
        status_code = getattr(error.response, "status_code", "unknown")
        return f"{host} returned HTTP status {status_code}"
    # ProxyError and SSLError are subclasses of ConnectionError.
    if isinstance(error, requests.exceptions.ProxyError):
        return f"the proxy did not connect to {host}; check HTTPS_PROXY and HTTP_PROXY"
    if isinstance(error, requests.exceptions.SSLError):
        return (
            f"the TLS connection to {host} failed; if your network has a private certificate "
            "authority, set REQUESTS_CA_BUNDLE to its certificate file"
        )
    if isinstance(error, requests.ReadTimeout):
        return f"the request to {host} timed out after {_REQUEST_TIMEOUT_SECONDS} s"
    if isinstance(error, requests.ConnectionError):
        return f"the connection to {host} failed; check whether this computer is offline"
    return f"the transfer from {host} was interrupted"


def _verify_counts(directory: Path, expected: DatasetCounts) -> None:
    """Load the graph in `directory`, and raise `InputError` unless it has the `expected` size."""
    raw_graph = run_to_completion(loading.load_raw_graph(directory, ImportOptions()))
    graph = run_to_completion(build_graph(raw_graph, ImportOptions()))
    actual = DatasetCounts(
        graph_count=graph.graph_count, node_count=graph.node_count, edge_count=graph.edge_count
    )
    if actual != expected:
        raise InputError(
            f"the graph, node and edge counts are {tuple(actual)}; expected {tuple(expected)}"
        )
