"""This module chooses fixations by their time, their order and their condition."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.fixations import SHOWING_DETAILS, Fixations
from harness.support.errors import HarnessError, some_of

UNKNOWN: dict[str, Any] = {
    "index": 0,
    "onset_ms": math.nan,
    "duration_ms": math.nan,
    "condition": "",
    "question": "",
}
"""The value that stands for each of the `SHOWING_DETAILS` where it was not recorded."""

MAX_CONDITIONS_NAMED = 20
# Times are compared to the nanosecond, so that 1.1 s is exactly 1,100 ms.
MS_DECIMALS = 6


@dataclass(frozen=True)
class Subset:
    """Which fixations of each showing to use. A fixation must meet every limit that is given."""

    first_seconds: float | None = None
    """Only fixations that begin before this time are used."""
    skip_first: int = 0
    """Only fixations whose `index` is above this are used."""
    conditions: Sequence[str] = ()
    """Only fixations in one of these conditions are used. If it is empty, all conditions are."""

    def __post_init__(self) -> None:
        if self.first_seconds is not None and not 0 < self.first_seconds < math.inf:
            raise HarnessError("--first-seconds must be a number above 0.")
        if self.skip_first < 0:
            raise HarnessError("--skip-first must be 0 or more.")
        # Equal choices must compare as equal, in whatever order the conditions were given.
        object.__setattr__(self, "conditions", tuple(sorted(set(self.conditions))))

    @property
    def is_everything(self) -> bool:
        """Whether it sets no limit."""
        return self == Subset()

    def within(self, outer: "Subset") -> "Subset":
        """Return the subset that choosing `outer`, and then this one, gives.

        Raises `HarnessError` if this subset names a condition that `outer` leaves out.
        """
        if outer.conditions:
            _check_conditions_exist(self.conditions, outer.conditions)
        times = [time for time in (self.first_seconds, outer.first_seconds) if time is not None]
        return Subset(
            first_seconds=min(times, default=None),
            skip_first=max(self.skip_first, outer.skip_first),
            conditions=self.conditions or outer.conditions,
        )

    def __str__(self) -> str:
        """Return a phrase such as "condition A, the first 3 s, without the first fixation"."""
        limits = []
        if self.conditions:
            limits.append(f"condition {' or '.join(self.conditions)}")
        if self.first_seconds is not None:
            limits.append(f"the first {self.first_seconds:g} s")
        if self.skip_first == 1:
            limits.append("without the first fixation")
        elif self.skip_first:
            limits.append(f"without the first {self.skip_first:,} fixations")
        return ", ".join(limits) or "all fixations"


def choose_fixations(
    images: Sequence[Fixations], subset: Subset, advice: str = ""
) -> list[Fixations]:
    """Return the subset's fixations on each image that has any of them.

    `advice` is a further sentence for the error about a detail that was not recorded.

    Raises:
        HarnessError: A detail that the subset needs is unknown for any fixation that it could
            choose, a condition does not exist, or no fixation is left.
    """
    chosen = list(images)
    if subset.conditions:
        check_recorded(chosen, "condition", "--condition", advice)
        _check_conditions_exist(subset.conditions, conditions_of(chosen))
        masks = [np.isin(image.details["condition"], subset.conditions) for image in chosen]
        chosen = _keep(chosen, masks)
    if subset.skip_first:
        check_recorded(chosen, "index", "--skip-first", advice)
        chosen = _keep(chosen, [image.details["index"] > subset.skip_first for image in chosen])
    if subset.first_seconds is not None:
        check_recorded(chosen, "onset_ms", "--first-seconds", advice)
        end_ms = round(1000 * subset.first_seconds, MS_DECIMALS)
        masks = [image.details["onset_ms"].round(MS_DECIMALS) < end_ms for image in chosen]
        chosen = _keep(chosen, masks)
    if not chosen:
        raise HarnessError(
            f"None of the {_count(images):,} fixations is left by this choice: {subset}. "
            "Widen the choice."
        )
    return chosen


def remarks_on_choice(
    images: Sequence[Fixations], chosen: Sequence[Fixations], subset: Subset
) -> list[str]:
    """Return sentences that count the `chosen` fixations, and name the images that have none."""
    remarks = [f"Chose {_count(chosen):,} of {_count(images):,} fixations: {subset}."]
    emptied = sorted({image.image for image in images} - {image.image for image in chosen})
    if emptied:
        remarks.append(
            f"Left out {len(emptied):,} images that have none of them: {some_of(emptied)}."
        )
    return remarks


def is_recorded(image: Fixations, detail: str) -> NDArray[np.bool_]:
    """Return for which of an image's fixations one of the `SHOWING_DETAILS` is known."""
    values = image.details.get(detail)
    if values is None:
        return np.zeros(len(image), bool)
    if isinstance(UNKNOWN[detail], float):
        return np.asarray(~np.isnan(values))
    return np.asarray(values != UNKNOWN[detail])


def conditions_of(images: Sequence[Fixations]) -> list[str]:
    """Return the sorted names of the conditions in which any of the fixations were made."""
    names: set[str] = set()
    for image in images:
        if "condition" in image.details:
            names.update(image.details["condition"].tolist())
    return sorted(names - {UNKNOWN["condition"]})


def what_is_recorded(images: Sequence[Fixations]) -> str:
    """Return a sentence that names the `SHOWING_DETAILS` which these fixations have."""
    total = _count(images)
    names = []
    for detail in SHOWING_DETAILS:
        count = _count_recorded(images, detail)
        if count == total:
            names.append(detail)
        elif count:
            names.append(f"{detail} (for {count:,} of {total:,} fixations)")
    if not names:
        return f"None of these was recorded: {', '.join(SHOWING_DETAILS)}."
    return f"These were recorded: {', '.join(names)}."


def check_recorded(images: Sequence[Fixations], detail: str, option: str, advice: str) -> None:
    """Raise unless every fixation has the detail that `option` needs. `advice` is a sentence."""
    lacking = [image.image for image in images if not is_recorded(image, detail).all()]
    if not lacking:
        return
    problem = "which was not recorded"
    if recorded := _count_recorded(images, detail):
        total = _count(images)
        problem += f" for {total - recorded:,} of {total:,} fixations, on {some_of(lacking)}"
    sentences = [
        f"{option} needs each fixation's {detail}, {problem}.",
        what_is_recorded(images),
        advice,
        f"If a table has it under another heading, give --columns {detail}=HEADING.",
    ]
    if detail == "index":
        sentences.append("If its rows are in order of time, give --columns index=@row.")
    raise HarnessError(" ".join(sentence for sentence in sentences if sentence))


def _check_conditions_exist(wanted: Sequence[str], known: Sequence[str]) -> None:
    for condition in wanted:
        if condition not in known:
            raise HarnessError(
                f"There is no condition {condition!r}. Give --condition one of these, and repeat "
                f"the option for several: {some_of(known, MAX_CONDITIONS_NAMED)}."
            )


def _keep(images: Sequence[Fixations], masks: Sequence[NDArray[np.bool_]]) -> list[Fixations]:
    return [image.where(mask) for image, mask in zip(images, masks, strict=True) if mask.any()]


def _count(images: Sequence[Fixations]) -> int:
    return sum(map(len, images))


def _count_recorded(images: Sequence[Fixations], detail: str) -> int:
    return sum(int(is_recorded(image, detail).sum()) for image in images)
