"""The colours and the drawing steps that all figures share."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL.Image import Image

from harness.core.bars import Bar
from harness.support.errors import HarnessError

# These are Okabe and Ito's colours, which colour-blind readers can tell apart, and two greys.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#d55e00", "#f0e442", "#444444", "#aaaaaa"),
)
FORMATS = (".png", ".svg", ".pdf", ".jpg")
MAX_IMAGE_SIDE = 1400


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure of this size in inches, which needs no display."""
    return Figure((width, height), dpi=110, layout="constrained")


def plain(text: str) -> str:
    """Return the text with its dollar signs escaped, which matplotlib would take for a formula."""
    return text.replace("$", r"\$")


def show_image(axes: Axes, image: Image) -> None:
    """Draw an image in the coordinates of its fixations. A large one is shrunk in place."""
    width, height = image.size
    image.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
    axes.imshow(image, extent=(0, width, height, 0))
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
    axes.spines[:].set_color("#bbbbbb")


def draw_landmarks(axes: Axes, bar: Bar) -> None:
    """Draw the triangle of a bar's base, tip and ruler point."""
    x, y = bar.landmarks[[0, 1, 2, 0]].T
    axes.plot(x, y, "-o", color="black", linewidth=1, markerfacecolor="white", markersize=5)


def check_figure_path(path: Path) -> None:
    """Raise unless the file's extension names a format in which a figure can be saved."""
    if path.suffix.lower() not in FORMATS:
        raise HarnessError(f"A figure's file must end in {', '.join(FORMATS)}.")


def save_figure(figure: Figure, path: Path) -> None:
    """Save a figure in the format that the file's extension names, and make its folder."""
    check_figure_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Many publishers refuse the Type 3 fonts that matplotlib puts into a PDF by default.
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(path)
