"""This module runs models from Python, on images and on charts. docs/charts.md has examples."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from harness.core.choices import Device, Format, RunnerName, as_choice
from harness.models.submission import load_submission
from harness.models.variants import variant_of
from harness.pipeline.in_memory import predict_images
from harness.pipeline.looking import Attention, RegionShare, choose_model, predict_attention
from harness.pipeline.predicting import RunOptions
from harness.readers.arrays import as_fixations, drop_off_image
from harness.readers.charts.any_chart import read_charts, read_picture
from harness.readers.charts.region_files import with_regions_from
from harness.reports.formats import write_report
from harness.reports.look import look_report, trust_note
from harness.support.errors import HarnessError
from harness.triangles.design import ExpectedErrors, expected_errors

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Look:
    """The attention that a model predicts for some charts. A notebook shows it as a figure."""

    charts: Sequence[Attention]
    """For each chart, its picture in `chart.image`, and the predicted `density`."""
    model: str

    @property
    def regions(self) -> list[RegionShare]:
        """The shares of every region of every chart. `pandas.DataFrame` takes them as they are."""
        return [share for attention in self.charts for share in attention.shares]

    @property
    def bars(self) -> dict[str, list[ExpectedErrors]]:
        """Each bar's expected reading errors, by its chart's name."""
        return {one.chart.name: expected_errors(one.chart.bars) for one in self.charts}

    def figure(self) -> "Figure":
        """Return a new matplotlib figure with the charts under their attention."""
        from harness.reports.look_figure import look_figure

        return look_figure(self.charts, trust_note(self.model))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the figure as a PNG, PDF, SVG or JPEG file."""
        from harness.reports.drawing import save_figure

        save_figure(self.figure(), Path(path))

    def __repr__(self) -> str:
        """Return the tables that `harness look` prints."""
        text = io.StringIO()
        write_report(look_report(self.charts, self.model), Format.TABLE, text)
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        png = io.BytesIO()
        self.figure().savefig(png, format="png")
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        return f'<img src="{source}" alt="Predicted attention"><pre>{html.escape(repr(self))}</pre>'


def look(
    *charts: Any,
    names: Sequence[str] = (),
    question: str = "",
    regions: str | PathLike[str] | None = None,
    fixations: Any = None,
    model: str | PathLike[str] | None = None,
    ppd: float = 35,
    device: str = "auto",
    runner: str | None = None,
) -> Look:
    """Predict where people will look on one chart, or on several that are to be compared.

    Args:
        charts: Matplotlib figures, Altair charts, Vega-Lite specifications, images as for
            `predict`, or the paths of SVG or Vega-Lite files. They may also come in one list.
        names: What to call each chart.
        question: What the reader wants to find out.
        regions: A table with the columns region, left, top, width and height, in pixels.
        fixations: Measured fixations, as rows of x and y or as a fixation map. For several charts,
            give a list with those of each.
        model: A built-in model's name, or a folder. The default is fovea, or seeker for a question.
        ppd: The pixels per degree of visual angle at which the charts will be seen.
        device: "auto", "cpu" or "cuda".
        runner: As for `predict`.

    Raises:
        HarnessError: A chart or the regions cannot be read, or the model fails.
    """
    given = charts[0] if len(charts) == 1 and isinstance(charts[0], list | tuple) else charts
    if names and len(set(names)) != len(given):
        raise HarnessError(f"Give a different name for each of the {len(given)} charts.")
    read = read_charts(given, names)
    if regions is not None:
        read = with_regions_from(Path(regions), read)
    measured = []
    if fixations is not None:
        by_chart = [fixations] if len(read) == 1 else fixations
        if len(by_chart) != len(read):
            raise HarnessError(f"Give a list with the fixations on each of the {len(read)} charts.")
        points = zip(read, by_chart, strict=True)
        measured = drop_off_image([as_fixations(one.name, own, one.shape) for one, own in points])
    name = choose_model(str(model) if model else None, question)
    return Look(
        predict_attention(read, name, _options(runner, device, ppd), ppd, question, measured), name
    )


def predict(
    model: str | PathLike[str],
    images: Any,
    *,
    question: str = "",
    parameters: Mapping[str, Any] | None = None,
    ppd: float = 35,
    device: str = "auto",
    runner: str | None = None,
) -> Any:
    """Run a model on images, and return its maps as arrays of the images' sizes.

    Args:
        model: A built-in model's name, or a folder.
        images: One image, a list or a batch of them, or a dictionary of them by name. An image is a
            file's path, a Pillow image, or a uint8 array of shape (height, width, 3).
        question: What to ask a model that reads questions.
        parameters: Further keyword arguments of the model.
        ppd: The pixels per degree of visual angle at which the images are seen.
        device: "auto", "cpu" or "cuda".
        runner: "docker" or "process". By default a built-in model runs as a local process, and any
            other in a container. A local process stays loaded for the next call.

    Returns:
        One array, a list or a dictionary, to match `images`. A model whose output is a log density,
        such as fovea, gives natural logarithms of probabilities.

    Raises:
        HarnessError: An image cannot be read, or the model fails.
    """
    submission = variant_of(load_submission(str(model)), parameters or {})
    options = _options(runner, device, ppd)

    def maps_of(given: Sequence[Any]) -> list[NDArray[Any]]:
        pictures = [read_picture(image) for image in given]
        return predict_images(submission, pictures, options, ppd, question) if pictures else []

    if isinstance(images, Mapping):
        return dict(zip(images, maps_of(list(images.values())), strict=True))
    if isinstance(images, list | tuple) or getattr(images, "ndim", 0) == 4:
        return maps_of(images)
    return maps_of([images])[0]


def _options(runner: str | None, device: str, ppd: float) -> RunOptions:
    if not 0 < ppd < float("inf"):
        raise HarnessError("ppd must be a number of pixels above 0.")
    chosen_runner = as_choice(RunnerName, runner, "runner") if runner else None
    return RunOptions(runner=chosen_runner, device=as_choice(Device, device, "device"))
