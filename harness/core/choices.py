"""Defines the fixed sets of values that options and stored records choose from.

This module imports nothing slow, because `harness --help` needs it.
"""

from enum import StrEnum
from typing import TypeVar

from harness.support.errors import HarnessError

Choice = TypeVar("Choice", bound=StrEnum)


class Domain(StrEnum):
    """Whether a data set's images are natural scenes or visualizations, such as charts."""

    NATURAL = "natural"
    VISUALIZATION = "visualization"


class Kind(StrEnum):
    """How a data set's fixations were obtained: by eye tracking, by mouse or by simulation."""

    GAZE = "gaze"
    MOUSE = "mouse"
    SIMULATED = "simulated"


class PartName(StrEnum):
    """The parts of a data set. Held-out fixations stay private, and open ones may be shared."""

    HELD_OUT = "held-out"
    OPEN = "open"


class Output(StrEnum):
    """What a model predicts: a saliency map on any scale, or each pixel's log probability."""

    MAP = "map"
    LOG_DENSITY = "log-density"


class ProtocolName(StrEnum):
    """Whose definitions of the metrics are used: the MIT or the MIT/Tübingen benchmark's."""

    MIT = "mit"
    TUEBINGEN = "tuebingen"


class Origin(StrEnum):
    """Where a leaderboard row's maps came from."""

    BUILT_IN = "built-in"
    FOLDER = "folder"
    PRECOMPUTED = "precomputed"
    REFERENCE = "reference"


class Reference(StrEnum):
    """The leaderboard rows that the harness computes itself, to compare the models with."""

    CHANCE = "chance"
    CENTRE_PRIOR = "centre-prior"
    HUMANS = "humans"


class RunnerName(StrEnum):
    """How a model is run: isolated in a container, or as a local process."""

    DOCKER = "docker"
    APPTAINER = "apptainer"
    PROCESS = "process"


class Device(StrEnum):
    """The processor that a model runs on. `auto` takes a GPU if the model can use one."""

    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Format(StrEnum):
    """The forms in which a command can print its results."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"


class Units(StrEnum):
    """The units of x and y in a file: pixels, or fractions of the width and the height."""

    PIXELS = "pixels"
    FRACTIONS = "fractions"


class Rotation(StrEnum):
    """What to do with the EXIF rotation tags of images and maps."""

    APPLY = "apply"
    IGNORE = "ignore"


class Layout(StrEnum):
    """How a data set's files are arranged."""

    TABLE = "table"
    FIXATION_IMAGES = "fixation-images"
    CAT2000 = "cat2000"
    MASSVIS = "massvis"
    MIT1003 = "mit1003"
    OSIE = "osie"
    PYSALIENCY = "pysaliency"
    SALICON = "salicon"
    STOCKCHART = "stockchart"
    TASKVIS = "taskvis"


def as_choice(choices: type[Choice], value: str, argument: str) -> Choice:
    """Return the choice that a function's argument names, or raise with the valid ones."""
    try:
        return choices(value)
    except ValueError:
        valid = " or ".join(repr(choice.value) for choice in choices)
        raise HarnessError(f"There is no {argument} {value!r}. Use {valid}.") from None
