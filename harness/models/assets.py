"""This module makes the folder of weights and other files that a model gets as its assets."""

import shutil
from pathlib import Path

from filelock import FileLock

from harness.models.submission import Submission
from harness.support import resources
from harness.support.digests import digest, short_digest
from harness.support.downloads import fetch
from harness.support.files import move_into_place, share_with_containers
from harness.support.leases import lease


def stage_assets(submission: Submission) -> Path:
    """Return a cached folder that holds the model's assets, downloading them if necessary.

    The files are copies, so that mounting the folder shows the model nothing else of the
    submission's folder or of the download mirror.
    """
    assets = submission.manifest.assets
    pins = [(asset.file, asset.sha256) for asset in assets]
    folder = resources.cache("assets") / short_digest(digest(pins, submission.local_assets_digest))
    if folder.is_dir():
        return folder

    # Downloads outlive a command that fails, so that the next one can continue them.
    downloads = resources.cache("downloads") / folder.name
    lock = FileLock(resources.cache("locks") / f"assets-{folder.name}")
    with lock, lease(resources.cache("scratch")) as scratch:
        if folder.is_dir():
            return folder
        staged = scratch / "assets"
        staged.mkdir()
        for asset in assets:
            if asset.address is None:
                source = submission.local_assets[asset.file]
            else:
                checksum = f"sha256:{asset.sha256}"
                own_folder = downloads / short_digest(digest(asset.file))
                source = fetch(asset.address, checksum, submission.name, asset.file, own_folder)
            (staged / asset.file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, staged / asset.file)
        share_with_containers(staged)
        move_into_place(staged, folder)
        shutil.rmtree(downloads, ignore_errors=True)
    return folder
