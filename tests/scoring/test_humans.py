"""The human row leaves out one observer at a time, or one group if there are many."""

import numpy as np
import pytest

from harness.core.choices import Output, ProtocolName
from harness.core.fixations import Fixations
from harness.scoring import humans
from harness.scoring.protocols import choose_metrics
from harness.scoring.truth import Part
from tests.scoring import oracles

SHAPE, SIGMA = (40, 50), 2


def viewed_by(observers, each=3, seed=0):
    """Return an image on which every observer looks near some of five spots."""
    random = np.random.default_rng(seed)
    who = np.append(np.arange(observers), random.integers(observers, size=observers * (each - 1)))
    spots = random.uniform(5, 35, (5, 2))
    points = random.normal(random.choice(spots, len(who)), 3) % 40
    return Fixations(str(seed), SHAPE, *points.T, {"observer": who.astype(str)})


@pytest.mark.parametrize(
    ("observers", "sizes"), [(2, [1] * 2), (7, [1] * 7), (20, [1] * 20), (45, [3] * 5 + [2] * 15)]
)
def test_each_group_is_predicted_from_all_the_other_observers(observers, sizes):
    image = viewed_by(observers)
    splits = list(humans.one_left_out(Part([image], SIGMA), image))
    groups = [set(image.observer[np.isin(image.x, s.predicted.fixations.x)]) for s in splits]
    assert [len(group) for group in groups] == [split.weight for split in splits] == sizes
    assert len(set.union(*groups)) == observers
    for split, group in zip(splits, groups, strict=True):
        known = image.where(~np.isin(image.observer, list(group)))
        expected = oracles.density(np.column_stack([known.x, known.y]), SHAPE, SIGMA)
        np.testing.assert_allclose(split.mass, expected, rtol=1e-5, atol=0)
        assert split.total == len(known)


def test_groups_score_nearly_as_single_observers_do(monkeypatch):
    part = Part([viewed_by(60, seed=seed) for seed in range(3)], SIGMA)
    metrics = choose_metrics(ProtocolName.TUEBINGEN, Output.LOG_DENSITY, ["auc", "nss", "ig"])

    def means():
        results = humans.score_humans(part, metrics, jobs=1)
        return np.mean([list(result.values.values()) for result in results], axis=0)

    in_groups = means()
    monkeypatch.setattr(humans, "MOST_GROUPS", 60)
    assert in_groups == pytest.approx(means(), rel=0.02)
