"""Fit the readout of `seeker`: `python -m training.fit_seeker EXPORT`.

EXPORT is the folder of a data set whose fixations have questions. The script fits the readout on
its open part, by maximum likelihood with a ridge penalty. It then prints how well that readout and
some simpler ones predict each chart when they are fitted on the others.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cues import draw_cues
from fovea import Fovea
from ocr import Reader
from readout import FOVEA, Readout, readout_inputs
from torch import Tensor
from torch.nn import functional

from harness import score_maps
from harness.core.fixations import Fixations
from harness.core.questions import split_by_question
from harness.models.assets import stage_assets
from harness.models.submission import load_submission
from harness.support import resources
from harness.support.parallel import map_in_threads
from training.exported import Example, open_examples

READOUT_FILE = resources.SUBMISSIONS / "seeker" / "readout.json"
PENALTY = 0.1  # This is for each squared parameter, beside a loss in which each question counts 1.
GAZE_PARAMETER_COUNT = 6
WITHOUT_QUESTION = (FOVEA, "sentences", "labels", "ticks", "legend", "ink")


@dataclass(frozen=True)
class Sample:
    """A sample holds what the readout is given for one chart, and where people looked."""

    items: list[Fixations]
    """There is one for each question."""
    inputs: dict[str, Tensor]
    shares: Tensor
    """This and each input have the axes (question, row, column). A question's shares sum to 1."""
    cells_per_degree: float

    def stacked(self, names: Sequence[str]) -> Tensor:
        """Return some inputs as `Readout.density` takes them."""
        return torch.stack([self.inputs[name] for name in names], dim=1)


def make_sample(example: Example, fovea: Fovea, reader: Reader, ppd: float) -> Sample:
    """Read a chart, and draw the cues and the fixations for each of its questions."""
    image = example.image()
    items = split_by_question([example.fixations])
    canvas, cues = draw_cues(image, [item.details["question"][0] for item in items], reader)
    names = [FOVEA, *cues[0]]
    free_viewing = canvas.density(fovea.predict_batch([image])[0])
    inputs = readout_inputs(free_viewing, cues, names)
    shares = [
        np.bincount(item.pixels(canvas.shape), minlength=free_viewing.size) / len(item)
        for item in items
    ]
    return Sample(
        items=items,
        inputs=dict(zip(names, inputs.unbind(dim=1), strict=True)),
        shares=torch.tensor(np.array(shares), dtype=torch.float32).view(-1, *canvas.shape),
        cells_per_degree=ppd * canvas.cells_per_pixel(image),
    )


def readout_from(parameters: Tensor, names: Sequence[str], with_offsets: bool) -> Readout:
    """Return the readout for unbounded parameters. With all at 0, every cue has the same weight."""
    narrow, wide, wide_share, *offsets = parameters[:GAZE_PARAMETER_COUNT]
    pull_x, pull_y, drop = (offset * with_offsets for offset in offsets)
    return Readout(
        weights=dict(zip(names, parameters[GAZE_PARAMETER_COUNT:].exp(), strict=True)),
        narrow_spread_deg=0.6 * narrow.exp(),
        wide_spread_deg=1.5 * wide.exp(),
        wide_share=torch.sigmoid(2 * wide_share - 1),
        pull_x=pull_x / 10,
        pull_y=pull_y / 10,
        drop_deg=drop / 2,
    )


def fit(samples: Sequence[Sample], names: Sequence[str], with_offsets: bool = True) -> Readout:
    """Return the readout of some inputs that makes the samples' fixations most likely."""
    parameters = torch.zeros(GAZE_PARAMETER_COUNT + len(names), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [parameters], max_iter=50, tolerance_change=1e-3, line_search_fn="strong_wolfe"
    )
    inputs = [sample.stacked(names) for sample in samples]

    def loss_and_gradient() -> Tensor:
        optimiser.zero_grad()
        readout = readout_from(parameters, names, with_offsets)
        loss = PENALTY * parameters.square().sum()
        for sample, own_inputs in zip(samples, inputs, strict=True):
            density = readout.density(own_inputs, sample.cells_per_degree)
            loss = loss - (sample.shares * density.log()).sum()
        torch.autograd.backward(loss)
        return loss

    optimiser.step(loss_and_gradient)  # type: ignore[no-untyped-call]
    return readout_from(parameters.detach(), names, with_offsets)


def cross_validate(
    samples: Sequence[Sample], names: Sequence[str], with_offsets: bool = True
) -> list[Tensor]:
    """Return each chart's densities, from a readout that was fitted on the other charts."""
    densities = []
    for sample in samples:
        readout = fit([other for other in samples if other is not sample], names, with_offsets)
        densities.append(readout.density(sample.stacked(names), sample.cells_per_degree))
    return densities


def report(title: str, samples: Sequence[Sample], densities: Sequence[Tensor]) -> None:
    """Print the mean over the questions of NSS, and of the bits gained over a uniform density."""
    maps, points, bits = [], [], []
    for sample, density in zip(samples, densities, strict=True):
        bits += (sample.shares * torch.log2(density * density[0].numel())).sum((1, 2)).tolist()
        shape = sample.items[0].shape
        maps += list(functional.interpolate(density.log()[None], shape, mode="bilinear")[0].exp())
        points += [np.column_stack([item.x, item.y]) for item in sample.items]
    # NSS does not depend on the blur that the scorer asks for.
    nss = score_maps(maps, points, sigma_px=1, metrics=["nss"]).means()["nss"]
    print(f"| {title} | {nss:.3f} | {np.mean(bits):.3f} |", flush=True)


def main(export: Path) -> None:
    """Write the readout beside Seeker's code, and print the cross-validated scores."""
    ppd = json.loads((export / "dataset.json").read_text())["ppd"]
    fovea = Fovea("cpu", stage_assets(load_submission("fovea")), ppd)
    sample_of = partial(make_sample, fovea=fovea, reader=Reader(), ppd=ppd)
    samples = list(map_in_threads(sample_of, open_examples(export)))
    names = list(samples[0].inputs)
    fields = asdict(fit(samples, names))
    text = json.dumps(fields, indent=2, default=lambda tensor: round(float(tensor), 4))
    READOUT_FILE.write_text(text + "\n")

    print("| model | NSS | bits |\n|---|--:|--:|")
    report("fovea", samples, [sample.inputs[FOVEA] for sample in samples])
    for title, chosen in (("no cues", [FOVEA]), ("no question", WITHOUT_QUESTION), ("all", names)):
        report(f"{title}, no offsets", samples, cross_validate(samples, chosen, with_offsets=False))
        report(title, samples, cross_validate(samples, chosen))
    for name in names:
        others = [other for other in names if other != name]
        report(f"without {name}", samples, cross_validate(samples, others))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
