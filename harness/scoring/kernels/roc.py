"""Compiled loops for the areas under ROC curves, from the counts that a `Tally` gives.

The arrays are short. They are compiled because a chain of small NumPy calls would hold the GIL, and
keep other threads from scoring.
"""

from harness.core.arrays import Floats
from harness.scoring.kernels.tally import Counts
from harness.support.compiling import brief_kernel


@brief_kernel
def area_at_fixations(below: Counts, at_most: Counts, pixels: int) -> float:
    """Return the area with a threshold at each fixated pixel, against the unfixated pixels.

    `below` and `at_most` count all the pixels against each fixated one, from the lowest up.
    """
    fixated = len(below)
    area = false_alarms = 0.0
    stop = fixated
    while stop > 0:
        # The fixated pixels from `start` up to `stop` are tied.
        start = stop - 1
        while start > 0 and below[start - 1] == below[start]:
            start -= 1
        fixated_above, fixated_tied = fixated - stop, stop - start
        unfixated_above = pixels - at_most[start] - fixated_above
        unfixated_tied = at_most[start] - below[start] - fixated_tied
        # The original program breaks ties with random noise. On average, that spreads the tied
        # unfixated pixels evenly between the tied fixated ones.
        for tied in range(1, fixated_tied + 1):
            reached = unfixated_above + unfixated_tied * tied / (fixated_tied + 1)
            area += (reached - false_alarms) * (fixated_above + tied - 0.5)
            false_alarms = reached
        stop = start
    area += (pixels - fixated - false_alarms) * fixated
    return area / (pixels - fixated) / fixated


@brief_kernel
def area_at_steps(positives: Floats, steps: Floats, below: Counts, negatives: int) -> float:
    """Return the area with thresholds at the falling `steps`.

    `below` counts the negatives that are lower than each step.
    """
    area = 0.0
    last_hits = last_false_alarms = 0
    for step in range(len(steps)):
        hits = 0
        for i in range(len(positives)):
            hits += positives[i] >= steps[step]
        false_alarms = negatives - below[step]
        area += (false_alarms - last_false_alarms) * (hits + last_hits) / 2
        last_hits, last_false_alarms = hits, false_alarms
    area += (negatives - last_false_alarms) * (len(positives) + last_hits) / 2
    return area / negatives / len(positives)


@brief_kernel
def exact_area(below: Counts, at_most: Counts, weights: Counts, negatives: int) -> float:
    """Return the share of negatives that a positive beats on average. Ties count half.

    `below` and `at_most` count the negatives against each positive, which has a weight.
    """
    beaten = 0.0
    total_weight = 0
    for i in range(len(weights)):
        beaten += weights[i] * ((below[i] + at_most[i]) / 2)
        total_weight += weights[i]
    return beaten / total_weight / negatives
