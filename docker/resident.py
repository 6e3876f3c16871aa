"""This script keeps a Python model loaded, and runs the entry point for one request after another.

A request is a line of JSON on standard input, with the paths of the input folder, the output folder
and the log. The reply is a line on standard output. The script ends when its input does.
"""

import functools
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any


def main() -> None:
    """Answer the requests. An error in the model ends the process, with its trace in the log."""
    sys.path.insert(0, str(Path.cwd()))
    entry_point: Any = importlib.import_module("_entrypoint")
    entry_point.load_model = functools.cache(entry_point.load_model)
    replies = os.dup(sys.stdout.fileno())
    for line in sys.stdin:
        images, output, log = map(Path, json.loads(line))
        with log.open("ab") as file:
            os.dup2(file.fileno(), sys.stdout.fileno())
            os.dup2(file.fileno(), sys.stderr.fileno())
        entry_point.main(images, output)
        os.write(replies, b"done\n")


if __name__ == "__main__":
    main()
