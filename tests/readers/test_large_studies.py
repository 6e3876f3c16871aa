"""The readers' shortcuts for large studies give what the plain way would."""

import h5py
import numpy as np

from harness.readers.fixations.eyes import LEFT, PAIRING_BLOCK_ROWS, RIGHT, pair_eyes
from harness.readers.layouts.pysaliency_fixations import HISTORY_BLOCK_ROWS, read_fixation_arrays
from tests.readers.parsed_files import read_files


def test_the_eyes_of_a_long_showing_are_paired_in_every_block():
    count = 2 * PAIRING_BLOCK_ROWS + 10
    left_starts = 300.0 * np.arange(count)
    start = np.concatenate([left_starts, left_starts + 20])
    unknown, too_late = count + PAIRING_BLOCK_ROWS, 2 * count - 1
    start[unknown] = np.nan
    start[too_late] += 81
    eyes = np.repeat([LEFT, RIGHT], count)

    expected = np.tile(np.arange(count), 2)
    expected[[unknown, too_late]] = unknown, too_late
    assert pair_eyes(np.zeros_like(eyes), eyes, start, start + 200).tolist() == expected.tolist()


def test_pysaliency_histories_are_counted_in_every_block(tmp_path):
    steps = np.arange(HISTORY_BLOCK_ROWS + 5) % 3
    zeros = np.zeros(len(steps))
    history = np.where(np.arange(2) < steps[:, None], 1.0, np.nan)
    with h5py.File(tmp_path / "fixations.hdf5", "w") as file:
        file.update(x=zeros, y=zeros, n=zeros, x_hist=history)
        assert read_fixation_arrays(file).details["index"].tolist() == (steps + 1).tolist()


def test_fixations_share_the_text_of_their_question(tmp_path):
    table = "image,x,y,question\ncat,100,200,How many?\ncat,500,100,How many?\n"
    (image,) = read_files(tmp_path, {"all.csv": table}).images
    first, second = image.details["question"]
    assert first == "How many?"
    assert first is second
