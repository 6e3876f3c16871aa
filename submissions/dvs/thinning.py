"""This module thins a region to its skeleton, with the result of scikit-image's `skeletonize`.

That is the method of Zhang and Suen (1984). Its two passes take turns to remove pixels from the
region's border, until neither removes any. Here a word of 64 bits holds as many pixels, so the
interior and the finished parts of a region cost almost nothing.
"""

import numpy as np
from compiled import kernel_part
from numpy.typing import NDArray

Words = NDArray[np.uint64]

# Bit i of a neighbourhood says whether the pixel has neighbour i of this list.
NEIGHBOURS = ("NW", "N", "NE", "E", "SE", "S", "SW", "W")
NEITHER_PASS, FIRST_PASS, SECOND_PASS, BOTH_PASSES = range(4)
# scikit-image departs from the published rule for pixels that have exactly these neighbours.
EXCEPTIONS = {
    NEITHER_PASS: "SE S, NW W",
    FIRST_PASS: "NW N, N NE, NE E, NW N E, N NE E, NW N W, N NE W, NW S W, N SW W, N NE SW W",
    SECOND_PASS: "E SE, S SW, SW W, N E SE, E SE S, E S SW, SE S W, S SW W, NE E S SW",
    BOTH_PASSES: "N E, E S, S W, N W",
}
ONE, LAST_BIT = np.uint64(1), np.uint64(63)


def _removing_passes() -> NDArray[np.uint8]:
    """Return, for each of the 256 neighbourhoods, the passes that remove a pixel which has it."""
    has = (np.arange(256) >> np.arange(8)[:, None]) % 2 == 1
    north, east, south, west = has[1::2]
    is_one_arc = (has & ~np.roll(has, 1, axis=0)).sum(axis=0) == 1
    is_removable = is_one_arc & (has.sum(axis=0) >= 2) & (has.sum(axis=0) <= 6)
    in_first = is_removable & ~(east & south & (north | west))
    in_second = is_removable & ~(north & west & (east | south))
    passes = np.asarray(FIRST_PASS * in_first + SECOND_PASS * in_second, np.uint8)
    for own_passes, neighbourhoods in EXCEPTIONS.items():
        for names in neighbourhoods.split(","):
            passes[sum(1 << NEIGHBOURS.index(name) for name in names.split())] = own_passes
    return passes


REMOVING_PASSES = _removing_passes()


@kernel_part
def thin(words: Words, spare: Words, row_words: int) -> None:
    """Replace the region in `words` with its skeleton. `spare` is an empty array of the same size.

    A row of pixels takes `row_words` words, from the lowest bit of the first. The last pixel of
    each row must be empty, and so must the first and the last `row_words + 1` words.
    """
    while True:
        first_removed = _remove_border(words, spare, row_words, np.uint8(FIRST_PASS))
        second_removed = _remove_border(spare, words, row_words, np.uint8(SECOND_PASS))
        if not first_removed and not second_removed:
            return


@kernel_part
def _remove_border(before: Words, after: Words, row_words: int, this_pass: np.uint8) -> bool:
    """Write the region without the pixels that one pass removes, and say if there were any."""
    above, level, below = before[:], before[row_words:], before[2 * row_words :]
    result = after[row_words:]
    has_changed = False
    for i in range(len(below) - 2):
        pixels = level[i + 1]
        # Each of these words has the bits of the pixels' neighbours in one direction.
        n, s = above[i + 1], below[i + 1]
        nw, ne = n << ONE | above[i] >> LAST_BIT, n >> ONE | above[i + 2] << LAST_BIT
        w, e = pixels << ONE | level[i] >> LAST_BIT, pixels >> ONE | level[i + 2] << LAST_BIT
        sw, se = s << ONE | below[i] >> LAST_BIT, s >> ONE | below[i + 2] << LAST_BIT

        # A pixel can only go if its neighbours hang together. Going round it clockwise, a group of
        # neighbours then begins after exactly one of its four sides.
        after_n, after_e = ~n & (ne | e), ~e & (se | s)
        after_s, after_w = ~s & (sw | w), ~w & (nw | n)
        is_odd = after_n ^ after_e ^ after_s ^ after_w
        candidates = pixels & is_odd & ~(after_n & after_e) & ~(after_s & after_w)
        while candidates:
            bit = candidates & ~(candidates - ONE)
            candidates ^= bit
            neighbourhood = (nw & bit > 0) + 2 * (n & bit > 0) + 4 * (ne & bit > 0)
            neighbourhood += 8 * (e & bit > 0) + 16 * (se & bit > 0) + 32 * (s & bit > 0)
            neighbourhood += 64 * (sw & bit > 0) + 128 * (w & bit > 0)
            pixels ^= bit * np.uint64(REMOVING_PASSES[neighbourhood] & this_pass > 0)
        result[i + 1] = pixels
        has_changed |= pixels != level[i + 1]
    return has_changed
