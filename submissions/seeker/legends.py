"""This module finds colour keys: short texts that each have a swatch of their own colour."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from colours import Colours, commonest, difference
from texts import NUMBER, Box, Text, X, Y, parse_number

MAX_ENTRY_WORDS = 6
SAME_COLOUR = 4.0  # Colours that are closer than this count as one.
# A swatch is looked for at these distances to the left of a text, in heights of the text.
SWATCH_OFFSETS = (0.6, 0.3, 0.9, 1.3, 0.0, -0.45)


@dataclass(frozen=True, eq=False)
class Entry:
    """An entry of a legend says what a colour stands for."""

    text: Text
    swatch: Box
    colour: Colours

    @property
    def value(self) -> float | None:
        """Return the middle of a class such as "10-20", or a value just inside ">40" or "<5"."""
        bounds = [parse_number(digits) for digits in re.findall(NUMBER, self.text.content)]
        if not bounds or self.text.is_year:
            return None
        content = self.text.content.casefold()
        if re.search(r"[>≥+]|over|above|more", content):
            return bounds[0] * 1.01
        if re.search(r"[<≤]|under|below|less", content):
            return bounds[0] * 0.99
        return float(np.mean(bounds[:2]))


def find_legend_entries(colours: Colours, texts: Sequence[Text]) -> list[Entry]:
    """Return the entries of all of a chart's legends."""
    short_texts = [text for text in texts if len(text.words) <= MAX_ENTRY_WORDS]
    candidates = [entry for text in short_texts if (entry := _with_swatch(colours, text))]
    entries = []
    for group in _groups(candidates):
        # Bars or dots with labels also look like entries, but most of them share a colour.
        distinct = [
            entry
            for index, entry in enumerate(group)
            if all(difference(entry.colour, other.colour) > SAME_COLOUR for other in group[:index])
        ]
        if len(distinct) >= max(2, 0.7 * len(group)):
            entries += group
    return entries


def _with_swatch(colours: Colours, text: Text) -> Entry | None:
    """Return the text with the small patch of one colour that precedes it, if there is one."""
    _, middle = text.box.centre
    height = text.height
    left = text.box.left
    window = Box(
        left - 4 * height, middle - 1.2 * height, left + 1.5 * height, middle + 1.2 * height
    )
    rows, columns = window.slices()
    area = colours[rows, columns]
    background = commonest(colours[text.box.slices()])
    for offset in SWATCH_OFFSETS:
        row, column = round(middle) - rows.start, round(left - offset * height) - columns.start
        if not (0 <= row < area.shape[0] and 0 <= column < area.shape[1]):
            continue
        colour = area[row, column]
        if difference(colour, background) < SAME_COLOUR:
            continue
        tolerance = np.clip(difference(colour, background) / 3, SAME_COLOUR, 15)
        similar = (difference(area, colour) < tolerance).astype(np.uint8)
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(similar, connectivity=4)
        x, y, patch_width, patch_height, pixel_count = statistics[labels[row, column]].tolist()
        is_enclosed = y > 0 and y + patch_height < area.shape[0] and x > 0
        is_solid = pixel_count >= 0.7 * patch_width * patch_height
        is_block = min(patch_width, patch_height) >= 0.3 * height
        is_line = patch_width >= 0.7 * height and offset > 0
        if is_enclosed and is_solid and (is_block or is_line):
            x, y = x + columns.start, y + rows.start
            patch_colour = np.median(area[labels == labels[row, column]], axis=0)
            return Entry(text, Box(x, y, x + patch_width, y + patch_height), patch_colour)
    return None


def _groups(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Return the entries in groups, in which each is the neighbour of another."""
    groups: list[list[Entry]] = []
    for entry in entries:
        touching = [group for group in groups if any(_are_neighbours(entry, o) for o in group)]
        groups = [group for group in groups if group not in touching]
        groups.append([other for group in touching for other in group] + [entry])
    return groups


def _are_neighbours(first: Entry, second: Entry) -> bool:
    """Return whether two entries have like swatches, and follow each other in a row or column."""
    height = first.text.height
    if abs(first.swatch.size(X) - second.swatch.size(X)) > 0.4 * height:
        return False
    in_row = first.swatch.is_aligned(second.swatch, X, 0.2 * height)
    in_column = first.swatch.is_aligned(second.swatch, Y, 0.2 * height)
    gap = first.text.box.distance(second.text.box)
    return (in_row and gap < 7 * height) or (in_column and gap < 2 * height)
