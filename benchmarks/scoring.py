"""This module times scoring from files on disk, against pysaliency and on two cores."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha512
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.inputs import Files, Inputs
from benchmarks.measuring import Measurement, seconds
from benchmarks.peers import pysaliency_python
from harness.api import score_map, score_maps
from harness.core.choices import Output, ProtocolName
from harness.pipeline.standalone import read_own_data, score_files
from harness.readers.fixations.fixation_files import ReadingOptions
from harness.readers.maps.decoding import read_map
from harness.scoring.protocols import choose_metrics
from harness.support.errors import HarnessError
from harness.support.progress import step

HERE = Path(__file__).parent
ALL_METRICS = choose_metrics(ProtocolName.MIT, Output.MAP)
WITHOUT_EMD = [metric for metric in ALL_METRICS if metric.name != "emd"]


def against_pysaliency(inputs: Inputs) -> Iterator[Measurement]:
    """Yield how many times less CPU time we need than pysaliency, for each set and kind of map."""
    for name in ("osie", "stockchart"):
        files = inputs.catalog_set(name)
        byte_maps, float_maps = files.maps(), files.float_maps()
        peer = run_pysaliency(files.stimuli, files.table, files.ppd, byte_maps, float_maps)
        our_s = {
            maps: seconds(partial(score_folder, files, maps)) for maps in (byte_maps, float_maps)
        }
        _check_agreement(score_folder(files, float_maps), peer[str(float_maps)]["means"])
        for work, maps, densities_s, target in (
            ("8-bit maps", byte_maps, peer["densities_s"], 40),
            ("float32 maps", float_maps, peer["densities_s"], 12),
            ("8-bit maps, its densities cached", byte_maps, 0, 8),
        ):
            peer_s = peer["reading_s"] + densities_s + peer[str(maps)]["metrics_s"]
            our_ms = 1000 * our_s[maps] / len(files.images)
            peer_ms = 1000 * peer_s / len(files.images)
            detail = f"{our_ms:.1f} ms an image against {peer_ms:.0f}"
            yield Measurement(
                f"{name}, {work}", peer_ms / our_ms, "x", at_least=target, detail=detail
            )


def one_map_at_a_time(inputs: Inputs) -> Iterator[Measurement]:
    """Yield how many times more CPU time NSS takes in a loop over `score_map` than in one call."""
    files = inputs.catalog_set("osie")
    images = files.images[:200]
    points = [np.column_stack([image.x, image.y]) for image in images]
    byte_maps = [read_map(files.maps() / f"{image.image}.png") for image in images]
    options: dict[str, Any] = {"sigma_px": files.ppd, "metrics": ["nss"]}

    def loop(maps: list[Any]) -> None:
        for saliency, fixations in zip(maps, points, strict=True):
            score_map(saliency, fixations, **options)

    float_maps = [saliency / np.float32(255) for saliency in byte_maps]
    for kind, maps in (("8-bit", byte_maps), ("float32", float_maps)):
        loop_s = seconds(partial(loop, maps), repeats=5)
        batch_s = seconds(partial(score_maps, maps, points, jobs=1, **options), repeats=5)
        detail = (
            f"{1000 * loop_s / len(maps):.2f} ms a map against {1000 * batch_s / len(maps):.2f}"
        )
        work = f"score_map in a loop against score_maps, NSS, {kind} maps"
        yield Measurement(work, loop_s / batch_s, "x", at_most=2, detail=detail)


def on_two_cores(inputs: Inputs) -> Iterator[Measurement]:
    """Yield how many times less wall time scoring needs on two cores than on one."""
    files = inputs.catalog_set("osie")
    for work, metrics in (("seven metrics", WITHOUT_EMD), ("all eight", ALL_METRICS)):
        one_core_s, two_cores_s = _wall_times(partial(score_folder, files, files.maps(), metrics))
        detail = f"{two_cores_s:.2f} s against {one_core_s:.2f}"
        yield Measurement(
            f"osie, {work}", one_core_s / two_cores_s, "x", at_least=1.8, detail=detail
        )
    # Two virtual cores may be one physical core, which limits what any program can gain.
    one_core_s, two_cores_s = _wall_times(_hash_in_threads)
    yield Measurement("this machine, hashing", one_core_s / two_cores_s, "x")


def score_folder(
    files: Files, maps: Path, metrics: Any = WITHOUT_EMD, jobs: int = 1, output: Output = Output.MAP
) -> dict[str, float]:
    """Score a folder of maps as `harness score` does, and return each metric's mean."""
    data, sigma_px = read_own_data(files.stimuli, [files.table], ReadingOptions(), files.ppd)
    return score_files(data, maps, sigma_px, metrics, output, jobs).means()


def _wall_times(work: Callable[[int], object]) -> list[float]:
    """Return the wall times of `work(jobs)` with one job and with two."""
    return [seconds(partial(work, jobs), clock=time.perf_counter) for jobs in (1, 2)]


def _hash_in_threads(jobs: int) -> None:
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(sha512, [bytes(2**24)] * 40))


def _check_agreement(ours: dict[str, float], theirs: dict[str, float]) -> None:
    """Raise if the metrics that both programs define alike differ, since the work then differs."""
    for name in ("cc", "kl"):
        if abs(ours[name] - theirs[name]) > 1e-3:
            raise HarnessError(f"Our {name} is {ours[name]}, but pysaliency's is {theirs[name]}.")


def run_pysaliency(*arguments: object, script: str = "pysaliency_peer.py") -> Any:
    """Run a script in pysaliency's environment, and return its results."""
    python = pysaliency_python()
    with step("Timing pysaliency"):
        command = [str(python), "-P", "-Wignore", str(HERE / script)]
        output = subprocess.check_output([*command, *map(str, arguments)])
    return json.loads(output.splitlines()[-1])
