"""This module runs a model on images that are in memory, and returns its maps as arrays."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from harness.core.choices import RunnerName
from harness.models.submission import Submission
from harness.pipeline.predicting import Predictor, RunOptions, predict_folder
from harness.readers.maps.sources import maps_in_folder
from harness.support import resources
from harness.support.errors import naming_map
from harness.support.leases import lease

MOST_MODELS_LOADED = 2

_loaded: dict[tuple[str, RunOptions, float], Predictor] = {}
_lock = threading.Lock()


def predict_images(
    submission: Submission,
    images: Sequence[Image.Image],
    options: RunOptions,
    ppd: float,
    question: str = "",
) -> list[NDArray[Any]]:
    """Return the model's map or log density for each RGB image, at the image's size.

    Unless another runner is named, a built-in model runs as a local process, since its code is the
    harness's own. A model in a local process stays loaded for the next call.
    """
    from harness.scoring.scorer import at_image_size

    names = [f"image-{number}" for number in range(1, len(images) + 1)]
    with _lock, lease(resources.cache("scratch")) as scratch:
        for name, image in zip(names, images, strict=True):
            image.save(scratch / f"{name}.png", compress_level=1)
        predictor = _predictor(submission, options, ppd)
        out = scratch / "maps"
        predict_folder(predictor, scratch, out, ppd, own_resolution=True, question=question)
        files = maps_in_folder(out, names)
        maps = []
        for name, image in zip(names, images, strict=True):
            with naming_map(name):
                shape = (image.height, image.width)
                maps.append(
                    at_image_size(files.read(name), shape, submission.manifest.output).copy()
                )
    return maps


def _predictor(submission: Submission, options: RunOptions, ppd: float) -> Predictor:
    is_local = options.runner is RunnerName.PROCESS or (submission.built_in and not options.runner)
    if not is_local:
        return Predictor(submission, options)
    key = (submission.digest, options, ppd)
    if key in _loaded:
        # A model that is used again goes to the end, so that the one used longest ago is first.
        _loaded[key] = _loaded.pop(key)
    else:
        _loaded[key] = Predictor(submission, replace(options, keep_loaded=True))
    if len(_loaded) > MOST_MODELS_LOADED:
        del _loaded[next(iter(_loaded))]
    return _loaded[key]
