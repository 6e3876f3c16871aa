"""Fetching files of a commit, from repositories that the tests make and serve on loopback."""

import os
import random
import shutil
from pathlib import Path

import pytest

from harness.support import git_files, git_store, retrying
from harness.support.git_files import fetch_files
from harness.support.retrying import TransferError
from tests.servers import git

NOISE = random.Random(0).randbytes(300_000)


@pytest.fixture
def get(tmp_path):
    """Return a function that fetches a commit, and returns its files' contents by their paths."""

    def run(url, commit, is_wanted=lambda path: True):
        target = tmp_path / "deep" / "files"
        shutil.rmtree(target, ignore_errors=True)
        fetch_files(url, commit, is_wanted, tmp_path / "downloads", target)
        paths = [path for path in target.rglob("*") if not path.is_dir()]
        return {path.relative_to(target).as_posix(): path.read_bytes() for path in paths}

    return run


def forge(remote, name, tree):
    """Point a repository's branch at a commit of this tree, and return the commit."""
    commit = git(remote.folder / name, "commit-tree", tree, "-m", "Forged")
    git(remote.folder / name, "update-ref", "HEAD", commit)
    return commit


def write_tree(repository, entries):
    """Store a tree of (mode, name, id) entries without any of git's checks, and return its id."""
    data = b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(id) for mode, name, id in entries)
    return git(repository, "hash-object", "-w", "-t", "tree", "--literally", "--stdin", stdin=data)


@pytest.mark.parametrize("filters", [True, False])
def test_only_the_wanted_files_of_the_commit_are_sent_and_only_once(remote, get, filters):
    remote.filters = filters
    remote.commit("r", {"data/a b.txt": NOISE[::-1]})
    files = {"data/a b.txt": b"a\r\n", "data/é.txt": b"", "data/copy": b"a\r\n"}
    url, commit = remote.commit("r", files | {"large": NOISE})
    remote.commit("r", {"data/later": "later"})
    assert get(url, commit, lambda path: path.startswith("data/")) == files
    assert remote.bytes_sent < 10_000 + (0 if filters else len(NOISE))
    remote.requests.clear()
    assert get(url, commit, lambda path: path.startswith("data/")) == files
    assert not remote.requests


def test_broken_requests_are_repeated_and_the_next_command_continues(remote, get, monkeypatch):
    monkeypatch.setattr(git_files, "FILES_PER_REQUEST", 1)
    files = {"a": NOISE[:150_000], "b": NOISE[150_000:]}
    source = remote.commit("r", files)
    # A fetch of objects by their ids asks for the server's abilities, and then for the pack.
    one_fetch = [None] * 2
    remote.faults = [429, None, "cut", *one_fetch, *one_fetch] + [503] * retrying.ATTEMPTS
    with pytest.raises(TransferError, match="HTTP 503 Service Unavailable"):
        get(*source)
    assert 150_000 < remote.bytes_sent < 170_000
    assert get(*source) == files
    assert remote.bytes_sent < 320_000


@pytest.mark.slow
def test_a_stalled_request_is_repeated(remote, get, monkeypatch):
    monkeypatch.setattr(retrying, "STALL_S", 1)
    remote.faults = ["stall"]
    assert get(*remote.commit("r", {"a": "a"})) == {"a": b"a"}


def test_each_failure_is_named(remote, get, monkeypatch, tmp_path):
    url, commit = remote.commit("r", {"a": "a"})
    with pytest.raises(TransferError, match="HTTP 404 Not Found"):
        get(f"{url}-absent", commit)
    with pytest.raises(TransferError, match="does not offer that commit"):
        get(url, "1" * 40)
    remote.faults = [200, 200]
    with pytest.raises(TransferError, match="no git server answers"):
        get(url, commit)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(TransferError, match="git is not installed"):
        get(url, commit)


def test_local_repositories_are_not_read(remote, get):
    url, commit = remote.commit("r", {"a": "a"})
    local = remote.folder / "r"
    for address in (str(local), local.as_uri()):
        with pytest.raises(TransferError, match="not allowed"):
            get(address, commit)
    remote.faults = [(302, {"Location": f"{local.as_uri()}/info/refs"})] * retrying.ATTEMPTS
    with pytest.raises(TransferError, match='Protocol "file"'):
        get(url, commit)


def test_the_users_credentials_and_settings_are_not_used(remote, get, monkeypatch, tmp_path):
    files = {"a.txt": "$Id$\n", ".gitattributes": "* filter=mark ident eol=crlf"}
    url, commit = remote.commit("r", files)
    home = tmp_path / "home"
    home.mkdir()
    script = home / "reference-transaction"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\necho username=me\necho password=secret\n")
    script.chmod(0o755)
    (home / ".netrc").write_text("machine 127.0.0.1 login me password secret")
    (home / ".gitconfig").write_text(
        f"[credential]\nhelper = {script}\n[http]\nextraHeader = Authorization: secret\n"
        f'[filter "mark"]\nsmudge = {script}\n[core]\nhooksPath = {home}\n'
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    monkeypatch.setenv("GIT_ASKPASS", str(script))
    remote.faults = [(401, {"WWW-Authenticate": 'Basic realm="r"'})]
    with pytest.raises(TransferError, match="HTTP 401 Unauthorized"):
        get(url, commit)
    assert get(url, commit) == {"a.txt": b"$Id$\n"}
    assert not any(request["Authorization"] for request in remote.requests)
    assert not (tmp_path / "ran").exists()


def test_links_submodules_and_paths_that_lead_outside_are_left_out(remote, get, tmp_path, capsys):
    (tmp_path / "private").write_text("private")
    url, first = remote.commit("r", {"a": "a", "link": tmp_path / "private", "up": Path("..")})
    repository = remote.folder / "r"
    blob, link, up = git(repository, "rev-parse", "HEAD:a", "HEAD:link", "HEAD:up").split()
    inner = write_tree(repository, [("100644", "escaped", blob)])
    entries = [
        ("40000", "..", inner),
        ("40000", ".git", inner),
        ("100644", f"{tmp_path}/escaped", blob),
        ("120000", "link", link),
        ("160000", "module", first),
        ("100755", "run", blob),
        ("120000", "up", up),
        ("40000", "up", inner),
    ]
    commit = forge(remote, "r", write_tree(repository, entries))
    assert get(url, commit) == {"run": b"a", "up/escaped": b"a"}
    assert list(tmp_path.rglob("escaped")) == [tmp_path / "deep/files/up/escaped"]
    assert os.access(tmp_path / "deep/files/run", os.X_OK)
    assert "link, module, up" in capsys.readouterr().err


@pytest.mark.parametrize(
    "files",
    [{"a": NOISE * 7, "b": NOISE[::-1] * 7}, {"a": bytes(2 * 10**6), "b": bytes(2 * 10**6)}],
    ids=["as it arrives", "once unpacked"],
)
def test_too_many_bytes_are_refused(remote, get, monkeypatch, tmp_path, files):
    monkeypatch.setattr(git_store, "MAX_BYTES", 3 * 10**6)
    with pytest.raises(TransferError, match="over the limit of 3.0 MB"):
        get(*remote.commit("r", files))
    assert not (tmp_path / "deep").exists()


@pytest.mark.parametrize(("depth", "message"), [(3, "over 20,000 files"), (9, "list of files")])
def test_a_small_commit_of_very_many_files_is_refused(remote, get, monkeypatch, depth, message):
    monkeypatch.setattr(git_files, "MAX_LISTING_BYTES", 3 * 10**6)
    url, _ = remote.commit("r", {"a": "a"})
    repository = remote.folder / "r"
    mode, child = "100644", git(repository, "rev-parse", "HEAD:a")
    for _ in range(depth):
        child = write_tree(repository, [(mode, f"{number:02}", child) for number in range(30)])
        mode = "40000"
    with pytest.raises(TransferError, match=message):
        get(url, forge(remote, "r", child))
