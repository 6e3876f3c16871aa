"""Reads the three forms of pysaliency's `fixations.hdf5` into arrays with a value per fixation.

`Fixations` has such arrays already. `FixationTrains` has a row for each scanpath, padded with NaN,
and so has the `ScanpathFixations` of version 0.3, in its group `scanpaths`.
"""

from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import TASK_DETAILS

# The median fixation, and the median time from one onset to the next, lie in this range.
TYPICAL_MS = (50, 5000)
HISTORY_BLOCK_ROWS = 2**15

Attributes = dict[str, NDArray[Any]]
"""A value for each fixation, under a key of `ATTRIBUTE_NAMES`."""

ATTRIBUTE_NAMES = {
    "t": ("t", "ts", "train_ts"),
    "subject": ("subjects", "subject", "train_subjects"),
    "duration": ("duration", "durations"),
    "condition": ("condition", "conditions", "task", "tasks"),
    "question": ("question", "questions"),
}
"""The names that each attribute may have in a file. The first that the file has is read."""


class FixationArrays(NamedTuple):
    """The fixations on all images."""

    x: Floats
    y: Floats
    image_indices: NDArray[np.int_]
    details: dict[str, NDArray[Any]]


def read_fixation_arrays(file: Any) -> FixationArrays:
    """Return the fixations in an open file, with whichever details it records."""
    if "x" in file:
        return _single_fixations(file)
    if "scanpaths" in file or "xs" in file:
        group = file.get("scanpaths", file)
        xs, ys, image_indices = group["xs"][()], group["ys"][()], group["n"][()]
        is_fixation = np.arange(xs.shape[1]) < group["length"][()][:, None]
        per_fixation = group.get("fixation_attributes", {})
    else:
        group = file
        xs, ys, image_indices = file["train_xs"][()], file["train_ys"][()], file["train_ns"][()]
        is_fixation = ~np.isnan(xs)
        per_fixation = file.get("scanpath_fixation_attributes", {})
    scanpaths, steps = np.nonzero(is_fixation)

    # `FixationTrains` may have attributes with a value for each fixation, beside the scanpaths.
    attributes = _attributes(group, scanpaths.shape)
    for source in (group, per_fixation):
        for name, values in _attributes(source, xs.shape).items():
            attributes[name] = values[scanpaths, steps]
    per_scanpath = dict(group.get("scanpath_attributes", {}))
    if "train_subjects" in group:
        per_scanpath["subjects"] = group["train_subjects"]
    for name, values in _attributes(per_scanpath, xs.shape[:1]).items():
        attributes[name] = values[scanpaths]
    return FixationArrays(
        x=xs[scanpaths, steps].astype(float),
        y=ys[scanpaths, steps].astype(float),
        image_indices=image_indices[scanpaths].astype(int),
        details=_details(attributes, steps),
    )


def _single_fixations(file: Any) -> FixationArrays:
    x = file["x"][()].astype(float)
    attributes = _attributes(file, x.shape)
    return FixationArrays(
        x=x,
        y=file["y"][()].astype(float),
        image_indices=file["n"][()].astype(int),
        details=_details(attributes, _steps(file, attributes)),
    )


def _steps(file: Any, attributes: Attributes) -> NDArray[Any] | None:
    """Return how many fixations came before each single one, or None if the order is unknown."""
    if "x_hist" in file:
        steps = _history_lengths(file["x_hist"])
        if steps.any():
            return steps
    if "t" in attributes and _counts_fixations(attributes["t"]):
        return attributes["t"].astype(int)
    return None


def _history_lengths(histories: Any) -> NDArray[np.int64]:
    """Return how many earlier fixations each row lists, without holding all rows at once.

    Every row is padded with NaN to the longest, so these rows are most of the file.
    """
    lengths = np.zeros(len(histories), np.int64)
    for first in range(0, len(histories), HISTORY_BLOCK_ROWS):
        block = slice(first, first + HISTORY_BLOCK_ROWS)
        lengths[block] = np.isfinite(histories[block]).sum(axis=1)
    return lengths


def _counts_fixations(times: NDArray[Any]) -> bool:
    """Return whether the times only count each scanpath's fixations, as 0, 1, 2 and so on."""
    follows = times == np.concatenate([[-1], times[:-1]]) + 1
    return bool(times.any() and (follows | (times == 0)).all())


def _attributes(group: Any, shape: tuple[int, ...]) -> Attributes:
    """Return the known attributes that an HDF5 group has as arrays of this shape."""
    found = {}
    for attribute, names in ATTRIBUTE_NAMES.items():
        for name in names:
            array = group.get(name)
            if isinstance(array, h5py.Dataset) and array.shape == shape:
                is_text = h5py.check_string_dtype(array.dtype)
                found[attribute] = array.asstr("utf-8")[()].astype(str) if is_text else array[()]
                break
    return found


def _details(attributes: Attributes, steps: NDArray[Any] | None) -> dict[str, NDArray[Any]]:
    """Return the fixations' details. `steps` counts those of each scanpath from 0, if known."""
    details: dict[str, NDArray[Any]] = {}
    if "subject" in attributes:
        details["observer"] = _labels(attributes["subject"])
    if steps is not None:
        details["index"] = steps + 1
    if steps is not None and "t" in attributes:
        times = attributes["t"].astype(float)
        intervals = np.diff(times)[np.diff(steps) == 1]
        if scale := _milliseconds_per_unit(intervals):
            onsets = times * scale
            if _count_from_appearance(onsets[steps == 0]):
                details["onset_ms"] = onsets
    if "duration" in attributes:
        durations = attributes["duration"].astype(float)
        if scale := _milliseconds_per_unit(durations):
            details["duration_ms"] = durations * scale
    for name in TASK_DETAILS:
        if name in attributes:
            details[name] = _labels(attributes[name])
    return details


def _milliseconds_per_unit(spans: Floats) -> int | None:
    """Return 1000 if these spans of fixations are seconds, 1 if milliseconds, and otherwise None.

    pysaliency's data sets use both units. Those without times put the fixations' numbers in `t`.
    """
    spans = spans[np.isfinite(spans)]
    if not spans.size:
        return None
    shortest, longest = TYPICAL_MS
    median = np.median(spans)
    if shortest <= median <= longest:
        return 1
    are_counts = (spans == spans.round()).all()
    if not are_counts and shortest <= 1000 * median <= longest:
        return 1000
    return None


def _count_from_appearance(first_onsets_ms: Floats) -> bool:
    """Return whether scanpaths start near time 0, as they do not on a recording's own clock."""
    known = first_onsets_ms[np.isfinite(first_onsets_ms)]
    return bool(known.size and np.median(np.abs(known)) <= TYPICAL_MS[1])


def _labels(values: NDArray[Any]) -> NDArray[np.str_]:
    """Return numbers or text as text, with `3` for 3.0 and nothing for NaN."""
    if values.dtype.kind != "f":
        return values.astype(str)
    distinct, positions = np.unique(values, return_inverse=True)
    labels = ["" if np.isnan(value) else str(value).removesuffix(".0") for value in distinct]
    return np.array(labels, str)[positions]
