"""This module takes the maintainer's paths and passwords out of a message that goes to a team."""

import os
import re
import sys
from pathlib import Path

from harness.store.workspace import Workspace
from harness.support import resources
from harness.support.escaping import printable

MAX_CHARACTERS = 10_000
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def redacted(message: str, workspace: Workspace) -> str:
    """Return the message with only the last name of each path on this machine, as in `…/a.py`."""
    folders = [
        workspace.home,
        workspace.database.parent,
        resources.cache_root(),
        resources.SUBMISSIONS.parent,
        Path(sys.prefix),
        Path(sys.base_prefix),
        Path.home(),
    ]
    if mirror := os.environ.get("HARNESS_MIRROR"):
        folders.append(Path(mirror))
    names = {str(form) for folder in folders for form in (folder.absolute(), folder.resolve())}
    roots = "|".join(map(re.escape, sorted(names - {"/"}, key=len, reverse=True)))
    message = re.sub(rf"""(?:{roots})(?![\w-])(/[^\s/'"]+)*""", r"…\1", message)
    return printable(_CREDENTIALS.sub("", message)[:MAX_CHARACTERS])
