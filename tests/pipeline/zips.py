"""Models' zips, both as `harness pack` writes them and as they could be written by hand."""

import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path

from harness.models.submission import load_submission
from harness.pipeline.packing import write_zip
from tests.helpers import write_model

MANIFEST = {"model/submission.toml": 'name = "theirs"'}
PYTHON_MODEL = MANIFEST | {"model/model.py": ""}
DOCKER_MODEL = MANIFEST | {"model/Dockerfile": "FROM scratch"}


def zip_of(files, path="theirs.zip", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Path(path)


def packed(path, name="theirs", predict="return image[..., 0]", manifest=""):
    """The zip of a Python model, without the check that `harness pack` runs first."""
    write_zip(load_submission(str(write_model(name, predict, manifest))), None, path)
    return path


def layer_of(name="file", content=b"text", **pax_headers):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size, member.pax_headers = len(content), pax_headers
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def image_of(layer, **changes):
    """The files of a packed image of one layer."""
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    config = {"architecture": "amd64", "os": "linux", "config": {}, "rootfs": rootfs} | changes
    return {"image/config.json": json.dumps(config), "image/0.tar": layer}
