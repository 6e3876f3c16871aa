"""Limits how much a parser may read of an untrusted file."""

import io

from harness.support.errors import HarnessError


class LimitedReader(io.BufferedReader):
    """A file that refuses to be read beyond an allowance, which its owner can set at any time.

    `zipfile` and `tarfile` read an archive's list of files and its headers whole, however large
    those claim to be.
    """

    def __init__(self, raw: io.FileIO, allowance: int, message: str) -> None:
        super().__init__(raw)
        self.allowance = allowance
        self._message = message

    def read(self, size: int | None = -1) -> bytes:
        """Return the next bytes, or raise a `HarnessError` if they pass the allowance."""
        if size is None or not 0 <= size <= self.allowance:
            size = self.allowance + 1
        data = super().read(size)
        if len(data) > self.allowance:
            raise HarnessError(self._message)
        self.allowance -= len(data)
        return data
