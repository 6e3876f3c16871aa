"""This module implements `harness new`, which makes a folder ready to submit."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from harness.core.naming import is_workspace
from harness.models.manifest import MANIFEST, ModelCard
from harness.models.model_files import ADAPTER, MAIN_FILES
from harness.models.submission import check_name_is_free
from harness.support import resources
from harness.support.errors import HarnessError

_MANIFEST_TEMPLATE = """\
name = "{name}"
title = "{name}"
citation = ""
licence = ""
paper_url = ""
code_url = ""
output = "map"      # or "log-density"
devices = ["cpu"]   # or ["cpu", "cuda"]
trained_on = []     # such as ["osie:open"]

# Weights are mounted, not built into the image. The model finds them in its `assets` folder, and
# also at their own paths beside its code.
# [[assets]]
# file = "weights.pt"

# The files of a git repository can be put beside those of this folder.
# [code]
# git = "https://github.com/OWNER/NAME"
# commit = "ALL 40 DIGITS"
"""
_REQUIREMENTS = "# List one package on each line, such as torch or scipy==1.17.1\n"


@dataclass(frozen=True)
class Scaffold:
    """The names of the files that `new_submission` wrote, and of the one that is to be edited."""

    written: list[str]
    model_file: str


def new_submission(folder: Path, name: str | None = None) -> Scaffold:
    """Add to a new or existing folder what it lacks of a manifest, requirements and a model.

    The model is a copy of `center`. Its name defaults to the folder's.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        raise HarnessError(f"{folder} is not a folder. Choose another name.")
    if is_workspace(folder):
        raise HarnessError(f"{folder} is a workspace. Keep the model in a folder of its own.")
    if os.path.lexists(folder / MANIFEST):
        raise HarnessError(f"{folder} has a {MANIFEST} already. Try it with `harness check`.")
    name = ModelCard.checked({"name": name or _name_for(folder)}, folder).name
    check_name_is_free(name)

    # A repository's own model.py or Dockerfile will not follow the harness's contract, and a new
    # model.py would hide its package `model`.
    taken = (*MAIN_FILES, "model")
    model_file = ADAPTER if any(os.path.lexists(folder / file) for file in taken) else "model.py"
    contents = {
        model_file: (resources.SUBMISSIONS / "center" / "model.py").read_text(),
        "requirements.txt": _REQUIREMENTS,
        MANIFEST: _MANIFEST_TEMPLATE.format(name=name),
    }
    missing = [file for file in contents if not os.path.lexists(folder / file)]
    folder.mkdir(parents=True, exist_ok=True)
    for file in missing:
        (folder / file).write_text(contents[file])
    return Scaffold(written=missing, model_file=model_file)


def _name_for(folder: Path) -> str:
    """Return the folder's name in lower case, with a hyphen for what a name cannot hold."""
    return re.sub(r"[^a-z0-9._-]+", "-", folder.resolve().name.lower()).strip("._-")
