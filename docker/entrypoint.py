"""This script runs a Python model on a folder of images: `entrypoint.py INPUT OUTPUT`.

It lies beside the author's model.py, in the container or in the process runner's folder, and needs
only numpy and Pillow. Its bytes are part of every Python model's version, so any edit here makes
all stored runs stale.
"""

import ctypes
import importlib
import json
import os
import platform
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

THREADS = min(16, int(os.environ["SALIENCY_CORES"]))
BATCHES_READ_AHEAD = 3
QUESTIONS_FILE = "questions.json"


def load_model() -> Any:
    """Import the author's harness_model.py or model.py, and return an instance of its `Model`."""
    device = os.environ["SALIENCY_DEVICE"]
    # Research code often opens its files by paths that are relative to its own folder.
    os.chdir(Path(__file__).parent)
    name = "harness_model" if Path("harness_model.py").exists() else "model"
    module = importlib.import_module(name)
    if not hasattr(module, "Model"):
        sys.exit(f"{name}.py must define a class Model.")
    torch = sys.modules.get("torch")
    if device == "cuda" and torch and not torch.cuda.is_available():
        sys.exit("The run is on CUDA, but torch finds no GPU. Check the driver, or use the CPU.")
    assets = Path(os.environ["SALIENCY_ASSETS"])
    ppd = float(os.environ["SALIENCY_PPD"])
    parameters = json.loads(os.environ["SALIENCY_PARAMETERS"])
    return module.Model(device=device, assets=assets, ppd=ppd, **parameters)


def batches(paths: list[Path], size: int, mixed_sizes: bool) -> Iterator[list[Path]]:
    """Yield the paths in batches of up to `size` images, of one shape unless `mixed_sizes`.

    Mixed sizes are sorted by their proportions, so that a batch needs little padding.
    """
    by_shape: dict[tuple[int, int], list[Path]] = {}
    for path in paths:
        with Image.open(path) as image:
            by_shape.setdefault(image.size, []).append(path)
    groups = list(by_shape.values())
    if mixed_sizes:
        shapes = sorted(by_shape, key=lambda shape: shape[0] / shape[1])
        groups = [[path for shape in shapes for path in by_shape[shape]]]
    for group in groups:
        for start in range(0, len(group), size):
            yield group[start : start + size]


def read(path: Path) -> NDArray[np.uint8]:
    """Return the image's pixels."""
    with Image.open(path) as image:
        return np.array(image)


def as_map(result: Any) -> NDArray[Any]:
    """Return the model's array or tensor as a 2-D array, or raise if it is not a map.

    The array is a copy, since the model may reuse its buffer while a thread is still saving it.
    """
    if hasattr(result, "detach"):
        result = result.detach().cpu().numpy()
    saliency = np.array(result)
    if saliency.ndim != 2 or saliency.dtype.kind not in "buif":
        raise TypeError(f"A map is a 2-D array of numbers, not {saliency.dtype} {saliency.shape}.")
    return saliency


def write(saliency: NDArray[Any], folder: Path, stem: str) -> None:
    """Save a map of 8-bit or 16-bit unsigned integers as a PNG, and any other as a .npy file."""
    if saliency.dtype in (np.uint8, np.uint16):
        Image.fromarray(saliency).save(folder / f"{stem}.png", compress_level=1)
    else:
        np.save(folder / f"{stem}.npy", saliency)


def predict_in_batches(model: Any, images: list[NDArray[np.uint8]]) -> list[NDArray[Any]]:
    """Return the maps from `predict_batch`, halving the batch size whenever memory runs out."""
    maps: list[NDArray[Any]] = []
    out_of_memory = getattr(sys.modules.get("torch"), "OutOfMemoryError", MemoryError)
    while images:
        batch = images[: getattr(model, "batch_size", 1)]
        try:
            maps += [as_map(result) for result in model.predict_batch(batch)]
            images = images[len(batch) :]
        except out_of_memory:
            if len(batch) == 1:
                raise
            model.batch_size = len(batch) // 2
            print(f"Out of memory. Going on with batches of {model.batch_size}.")
    return maps


@contextmanager
def naming_images(names: str) -> Iterator[None]:
    """Name the files that the model is predicting, in the log and in any error."""
    sys.stdout.write(f"Predicting {names}\n")
    try:
        yield
    except Exception as error:
        error.add_note(f"The model was predicting {names}.")
        raise


def predict(model: Any, paths: list[Path], images: list[NDArray[np.uint8]]) -> list[NDArray[Any]]:
    """Return the model's maps for the images."""
    with naming_images(", ".join(path.name for path in paths)):
        if hasattr(model, "predict_batch"):
            return predict_in_batches(model, images)
        return [as_map(model.predict(image)) for image in images]


def run_on_all_cores(model: Any, groups: Iterator[list[Path]], output: Path) -> None:
    """Read, predict and save several batches at once, for a model that is thread-safe."""

    def work(paths: list[Path]) -> None:
        maps = predict(model, paths, [read(path) for path in paths])
        for path, saliency in zip(paths, maps, strict=True):
            write(saliency, output, path.stem)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, groups))


def run_in_order(model: Any, groups: Iterator[list[Path]], output: Path) -> None:
    """Run the model on the main thread, while other threads read its images and save its maps."""
    reads: deque[tuple[list[Path], Iterator[NDArray[np.uint8]]]] = deque()
    writes: deque[Future[None]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        while True:
            for paths in islice(groups, BATCHES_READ_AHEAD - len(reads)):
                reads.append((paths, pool.map(read, paths)))
            if not reads:
                break
            paths, images = reads.popleft()
            for path, saliency in zip(paths, predict(model, paths, list(images)), strict=True):
                writes.append(pool.submit(write, saliency, output, path.stem))
            while len(writes) > 2 * max(len(paths), THREADS):
                writes.popleft().result()
        for pending in writes:
            pending.result()


def answer_questions(model: Any, input_folder: Path, output: Path) -> None:
    """Write a map for each question, and read each picture once."""
    records_of: dict[str, list[dict[str, str]]] = {}
    for record in json.loads((input_folder / QUESTIONS_FILE).read_bytes()):
        records_of.setdefault(record["image"], []).append(record)

    def work(name: str) -> None:
        image = read(input_folder / name)
        questions = [record["question"] for record in records_of[name]]
        with naming_images(name):
            if hasattr(model, "predict_questions"):
                results = model.predict_questions(image, questions)
            else:
                # The model may draw on its image, which the next question must not see.
                results = (model.predict(image.copy(), question) for question in questions)
            maps = [as_map(result) for result in results]
            if len(maps) != len(questions):
                raise ValueError(f"There are {len(maps)} maps for {len(questions)} questions.")
        for record, saliency in zip(records_of[name], maps, strict=True):
            write(saliency, output, record["map"])

    with ThreadPoolExecutor(THREADS) as pool:
        for_each = pool.map if getattr(model, "thread_safe", False) else map
        list(for_each(work, records_of))


def reuse_freed_memory() -> None:
    """Make glibc keep freed memory for the next array.

    By default it returns large arrays to the kernel, so every new one causes page faults again.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in ((trim_threshold, 2**30), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def limit_blas_to_one_thread() -> None:
    """Keep BLAS from starting a thread for each core under each of our own threads."""
    with suppress(ImportError):  # A Python that the user has chosen may not have the package.
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, user_api="blas")


def main(input_folder: Path, output_folder: Path) -> None:
    """Write a map for every image, and leave a marker file if a torch model left its GPU unused."""
    reuse_freed_memory()
    model = load_model()
    if getattr(model, "thread_safe", False):
        limit_blas_to_one_thread()
    # The harness writes this file only for a model whose manifest says that it reads questions.
    if (input_folder / QUESTIONS_FILE).exists():
        answer_questions(model, input_folder, output_folder)
    else:
        groups = batches(
            sorted(input_folder.iterdir()),
            size=getattr(model, "batch_size", 1),
            mixed_sizes=getattr(model, "mixed_sizes", False),
        )
        run = run_on_all_cores if getattr(model, "thread_safe", False) else run_in_order
        run(model, groups, output_folder)
    torch = sys.modules.get("torch")
    if os.environ["SALIENCY_DEVICE"] == "cuda" and torch and not torch.cuda.max_memory_allocated():
        (output_folder / ".ran-on-cpu").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
