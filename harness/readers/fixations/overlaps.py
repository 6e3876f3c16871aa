"""Finds the fixations that an earlier file has listed already, as overlapping exports do."""

from collections.abc import Hashable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from harness.core.spelling import spelling_key
from harness.readers.fixations.fixation_rows import FixationRows
from harness.readers.fixations.showings import rows_by_label

MIN_MATCHES_WITHOUT_TIMES = 3


class Overlaps:
    """Remembers the fixations of the files that have been read."""

    def __init__(self) -> None:
        # Hashes take a fraction of the memory that the values would.
        self._seen: set[int] = set()

    def repeated_rows(self, file: FixationRows, images: list[str]) -> NDArray[np.bool_]:
        """Return which of a file's rows repeat an earlier file, and remember the others.

        `images` has each row's image. A repeat has the same observer, image, trial, task, position
        and time. One such match may be chance, so a showing needs several.
        """
        is_repeat = np.zeros(len(file.x), bool)
        times = file.details.get("duration_ms", file.details.get("onset_ms"))
        if times is None and not file.names_observers and not file.tracker.is_export:
            return is_repeat
        roles = ["recording", "trial", "bar", "condition"]
        if file.names_observers:
            roles.append("observer")
        parts: list[list[Hashable]] = [list(images), file.x.tolist(), file.y.tolist()]
        parts += [list(file.columns.cells[role]) for role in roles if role in file.columns.cells]
        if questions := file.columns.cells.get("question"):
            parts.append(list(map(cache(spelling_key), questions)))
        if times is not None:
            parts.append(np.nan_to_num(times).tolist())
        keys = list(map(hash, zip(*parts, strict=True)))

        has_position = np.isfinite(file.x + file.y)
        is_known = np.array([key in self._seen for key in keys], bool) & has_position
        self._seen.update(np.array(keys, np.int64)[has_position].tolist())
        if not is_known.any():
            return is_repeat
        for rows in rows_by_label(file.showings):
            matches, positions = is_known[rows].sum(), has_position[rows].sum()
            needed = MIN_MATCHES_WITHOUT_TIMES if times is None else min(2, positions)
            if matches >= needed:
                is_repeat[rows] = is_known[rows]
        return is_repeat
