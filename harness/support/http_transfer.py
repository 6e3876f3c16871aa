"""Brings one file over HTTP, and continues where an earlier attempt or command stopped."""

from contextlib import suppress
from pathlib import Path

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from harness.support import retrying
from harness.support.digests import digest, short_digest
from harness.support.progress import format_bytes, note, step
from harness.support.retrying import TransferError, status_error, with_retries

CHUNK_BYTES = 2**16
BROKEN_CONNECTION = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)


class Transfer:
    """The download of one URL into a hidden file of a folder. The caller must lock the folder.

    Bytes from two requests are joined only if the server vouches that its file is the same, or if
    the caller will verify a checksum (`is_pinned`).
    """

    def __init__(self, url: str, folder: Path, is_pinned: bool) -> None:
        self.url = url
        self.is_pinned = is_pinned
        self.path = folder / f".{short_digest(digest(url))}.partial"
        self.was_resumed = False
        self._validator_file = self.path.with_suffix(".validator")

    @property
    def received(self) -> int:
        """Return how many of the file's bytes are on the disk."""
        return self.path.stat().st_size if self.path.exists() else 0

    def complete(self) -> None:
        """Get the rest of the file, or raise a `TransferError` and keep what has arrived."""
        # The count of attempts starts again whenever one has brought the file further.
        while not with_retries(self._attempt):
            note(f"  The connection broke after {format_bytes(self.received)}. Continuing.")

    def discard(self) -> None:
        """Delete what is left of this transfer, so that the next one starts at the first byte."""
        self.path.unlink(missing_ok=True)
        self._validator_file.unlink(missing_ok=True)
        self.was_resumed = False

    def _attempt(self) -> bool:
        """Make one request. Return True if the file is whole, and False if it has only grown."""
        before = self.received
        try:
            with _get(self.url, self._range_headers()) as response:
                self._save(response)
        except requests.RequestException as error:
            if isinstance(error, BROKEN_CONNECTION) and self.received > before:
                return False
            is_refused = isinstance(error, requests.exceptions.SSLError)
            is_temporary = isinstance(error, BROKEN_CONNECTION) and not is_refused
            raise TransferError(_first_cause(error), is_temporary=is_temporary) from error
        return True

    def _range_headers(self) -> dict[str, str]:
        """Return the headers that ask for the missing bytes, or none if all must come again."""
        if not self.received:
            return {}
        headers = {"Range": f"bytes={self.received}-"}
        if self.is_pinned:
            return headers
        validator = self._validator_file.read_text() if self._validator_file.exists() else ""
        return headers | {"If-Range": validator} if validator else {}

    def _save(self, response: requests.Response) -> None:
        start = self._start_of(response)
        self.was_resumed = start > 0
        length = response.headers.get("Content-Length", "")
        total = start + int(length) if length.isdecimal() else None
        title = f"Downloading {self.url}" + (f" ({format_bytes(total)})" if total else "")
        with (
            self.path.open("ab" if start else "wb") as file,
            step(title, total, in_bytes=True) as report,
        ):
            if not start:
                self._validator_file.write_text(_validator(response))
            for chunk in response.iter_content(CHUNK_BYTES):
                file.write(chunk)
                report(file.tell())

    def _start_of(self, response: requests.Response) -> int:
        """Return the position in the file of the response's first byte, or raise for its status."""
        status = response.status_code
        if status == requests.codes.ok:
            return 0
        if status not in (requests.codes.partial_content, requests.codes.range_not_satisfiable):
            raise status_error(status, _retry_after_s(response))
        if response.headers.get("Content-Range", "").startswith(f"bytes {self.received}-"):
            return self.received
        self.discard()
        raise TransferError(f"HTTP {status}, without the missing bytes", is_temporary=True)


def _get(url: str, headers: dict[str, str]) -> requests.Response:
    """Start a request with the user's proxies and certificates, but without `~/.netrc`.

    A team chooses the addresses of its assets, so they must not get the maintainer's passwords.
    """
    session = requests.Session()
    settings = session.merge_environment_settings(url, {}, True, None, None)
    session.trust_env = False
    # Ranges count the bytes as they are sent, so the server must not compress them.
    headers = headers | {"Accept-Encoding": "identity"}
    return session.get(url, headers=headers, timeout=retrying.STALL_S, **settings)


def _validator(response: requests.Response) -> str:
    """Return what identifies this state of the server's file in `If-Range`, or else ""."""
    tag = response.headers.get("ETag")
    if tag is None:
        return response.headers.get("Last-Modified", "")
    return "" if tag.startswith("W/") else tag


def _retry_after_s(response: requests.Response) -> float:
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0


def _first_cause(error: BaseException) -> str:
    """Return the text of the error that led to this one, which has no layers of wrapping."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if type(error).__name__ == "IncompleteRead":
        return "the connection broke"
    return getattr(error, "strerror", None) or str(error)
