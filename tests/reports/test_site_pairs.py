"""The site shows a number of pairs that is linear in the data sets, and leaves out no set."""

from itertools import product
from typing import NamedTuple

from harness.reports.site.pairs import with_largest_partners


class Sized(NamedTuple):
    name: str
    images: int


def all_pairs(scene_sizes, chart_sizes):
    scenes = [Sized(f"s{number}", images) for number, images in enumerate(scene_sizes)]
    charts = [Sized(f"c{number}", images) for number, images in enumerate(chart_sizes)]
    return list(product(scenes, charts))


def test_each_set_is_paired_with_the_largest_of_the_other_domain():
    chosen = with_largest_partners(all_pairs([10, 500, 20], [30, 90]), 1)
    names = [scenes.name + charts.name for scenes, charts in chosen]
    assert names == ["s0c1", "s1c0", "s1c1", "s2c1"]


def test_sets_of_equal_size_give_a_linear_number_of_pairs():
    pairs = all_pairs([50] * 20, [50] * 20)
    assert len(with_largest_partners(pairs, 1)) == 39
    assert len(with_largest_partners(pairs, 4)) == 20 * 20 - 16 * 16


def test_every_pair_is_kept_while_one_domain_has_few_sets():
    pairs = all_pairs(range(1, 10), [4, 3, 2, 1])
    assert with_largest_partners(pairs, 4) == pairs
