"""Downloads of single files, from a loopback server that breaks off, stalls and refuses."""

import hashlib
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.support import progress, retrying
from harness.support.downloads import fetch
from harness.support.errors import HarnessError
from harness.support.http_transfer import CHUNK_BYTES

CONTENT = random.Random(0).randbytes(128 * CHUNK_BYTES)
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
HALF = len(CONTENT) // 2
GIVING_UP = ["cut"] + [503] * retrying.ATTEMPTS


@pytest.fixture
def download(remote, tmp_path):
    (remote.folder / "w.bin").write_bytes(CONTENT)

    def run(checksum=CHECKSUM, url=f"{remote.address}/w.bin"):
        return fetch(url, checksum, "mine", "w.bin", tmp_path / "downloads").read_bytes()

    return run


def test_the_size_and_the_progress_are_shown_and_the_file_is_fetched_once(
    download, remote, capsys, monkeypatch, tmp_path
):
    monkeypatch.setattr(progress, "LOG_INTERVAL_S", 0)
    assert download() == download() == CONTENT
    assert len(remote.requests) == 1
    shown = capsys.readouterr().err
    assert "w.bin (8.4 MB)" in shown
    assert "4.2 MB of 8.4 MB" in shown
    assert {path.name for path in (tmp_path / "downloads").iterdir()} <= {"w.bin", ".lock"}


@pytest.mark.parametrize("checksum", [CHECKSUM, None], ids=["pinned", "unpinned"])
def test_no_byte_is_sent_twice_however_often_the_connection_breaks(download, remote, checksum):
    remote.faults = ["cut"] * (retrying.ATTEMPTS + 1)
    assert download(checksum) == CONTENT
    assert remote.bytes_sent == len(CONTENT)


def test_a_stalled_download_is_continued(download, remote, monkeypatch):
    monkeypatch.setattr(retrying, "STALL_S", 0.5)
    remote.faults = ["stall"]
    assert download() == CONTENT
    assert remote.requests[-1]["Range"] == f"bytes={HALF}-"


def test_the_next_command_continues(download, remote):
    remote.faults = list(GIVING_UP)
    with pytest.raises(HarnessError, match="HTTP 503 Service Unavailable.*4.2 MB that have"):
        download()
    assert download() == CONTENT
    assert remote.bytes_sent == len(CONTENT)


def test_a_server_that_ignores_ranges_sends_the_whole_file_again(download, remote):
    remote.honours_ranges = False
    remote.faults = ["cut"]
    assert download() == CONTENT
    assert remote.bytes_sent == HALF + len(CONTENT)


def test_a_download_that_never_gets_further_is_given_up(download, remote):
    remote.honours_ranges = False
    remote.faults = ["cut"] * 100
    with pytest.raises(HarnessError, match="the connection broke"):
        download()
    assert len(remote.requests) == 1 + retrying.ATTEMPTS


@pytest.mark.parametrize("sends_tags", [True, False])
@pytest.mark.parametrize("is_pinned", [True, False])
@pytest.mark.parametrize("new_size", [10, len(CONTENT)])
def test_parts_of_two_files_are_never_joined(download, remote, sends_tags, is_pinned, new_size):
    changed = bytes(new_size)
    checksum = f"md5:{hashlib.md5(changed).hexdigest()}" if is_pinned else None
    remote.sends_tags = sends_tags
    remote.faults = list(GIVING_UP)
    with pytest.raises(HarnessError):
        download(checksum)
    (remote.folder / "w.bin").write_bytes(changed)
    assert download(checksum) == changed


@pytest.mark.parametrize(
    ("status", "text", "requests"),
    [
        (403, "HTTP 403 Forbidden", 1),
        (404, "HTTP 404 Not Found", 1),
        (429, "HTTP 429 Too Many Requests", retrying.ATTEMPTS),
        (503, "HTTP 503 Service Unavailable", retrying.ATTEMPTS),
        ((429, {"Retry-After": 3600}), "asks to wait 3,600 s", 1),
        ((503, {"Retry-After": "soon"}), "HTTP 503", retrying.ATTEMPTS),
    ],
)
def test_the_status_is_named(download, remote, status, text, requests):
    remote.faults = [status] * 100
    with pytest.raises(HarnessError, match=f"{text}.*DIR/mine/w.bin and set HARNESS_MIRROR"):
        download()
    assert len(remote.requests) == requests


def test_pauses_grow_and_follow_the_servers_wish(download, remote, monkeypatch):
    pauses = []
    monkeypatch.setattr(retrying, "FIRST_WAIT_S", 1)
    monkeypatch.setattr(time, "sleep", pauses.append)
    remote.faults = [503, 502, (429, {"Retry-After": 60}), 503]
    assert download() == CONTENT
    assert pauses == [1, 2, 60, 8]


def test_a_refused_connection_is_named(download):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        with pytest.raises(HarnessError, match=r"\(Connection refused\)"):
            download(url=f"http://127.0.0.1:{refusing.getsockname()[1]}/w.bin")


def test_a_wrong_file_is_not_kept(download, tmp_path):
    with pytest.raises(HarnessError, match="does not have the pinned checksum"):
        download(f"sha256:{'0' * 64}")
    assert {path.name for path in (tmp_path / "downloads").iterdir()} <= {".lock"}


def test_two_downloads_at_once_fetch_the_file_once(download, remote):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(download, [CHECKSUM] * 2)) == [CONTENT] * 2
    assert len(remote.requests) == 1


def test_the_users_passwords_are_not_sent(download, remote, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login maintainer password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    remote.faults = [(302, {"Location": "/w.bin"})]
    assert download() == CONTENT
    assert [request["Authorization"] for request in remote.requests] == [None, None]
