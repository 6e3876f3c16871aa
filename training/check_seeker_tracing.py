"""Measure how often `seeker` finds the answering mark: `python -m training.check_seeker_tracing`.

It asks three questions about each of some generated charts. A question counts as answered if the
strongest place of the cue for the marks' tips is near the tip of a mark that answers it.
"""

from collections import defaultdict
from functools import partial

import numpy as np
from cues import draw_cues
from ocr import Reader
from question import Kind

from harness.support.parallel import map_in_threads
from training.question_charts import CHART_TYPES, QuestionChart, question_chart

SEEDS = range(1000, 1080)  # The rules were written with the seeds under 64 in view.
TOLERANCE_PX = 35


def answered(chart: QuestionChart, reader: Reader) -> list[bool]:
    """Return for each of a chart's questions whether its mark was found."""
    canvas, cues = draw_cues(chart.image, [asked.text for asked in chart.questions], reader)
    results = []
    for asked, own_cues in zip(chart.questions, cues, strict=True):
        tips = own_cues["mark's tip"]
        row, column = np.unravel_index(tips.argmax(), tips.shape)
        peak = (np.array([column, row]) + 0.5) / canvas.cells_per_pixel(chart.image)
        results.append(bool(np.linalg.norm(asked.tips - peak, axis=1).min() < TOLERANCE_PX))
    return results


def main() -> None:
    """Print the share of the questions that were answered, by the type of chart and question."""
    charts = [question_chart(seed) for seed in SEEDS]
    results = defaultdict(list)
    for chart, own in zip(
        charts, map_in_threads(partial(answered, reader=Reader()), charts), strict=True
    ):
        results[chart.chart_type].append(own)
    print(f"| chart | {' | '.join(Kind)} |\n|---|--:|--:|--:|")
    for chart_type in CHART_TYPES:
        shares = [f"{share:.0%}" for share in np.mean(results[chart_type], axis=0)]
        print(f"| {chart_type} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
