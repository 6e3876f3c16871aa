"""This module works out the parts of a chart. That is done once for all questions about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from colours import Colours, behind, difference, to_lab, without_texts
from ink import Mask, find_ink
from legends import Entry, find_legend_entries
from numpy.typing import NDArray
from scales import Scale, find_scales
from texts import Text, Y

LONGER_SIDE_PX = 1000  # Every picture is brought to this size, to which all lengths refer.
MAX_LABEL_WORDS = 5
MIN_PEERS = 3
ENTRY_TOLERANCE = 8  # A pixel has an entry's colour if it differs by less than this.
FOOTNOTE = re.compile(r"(sources?|notes?)\b|[*†‡§©]|.*(www\.|\.com|\.org)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Chart:
    """A chart is a picture with what has been recognised in it."""

    texts: list[Text]
    colours: Colours
    erased: Colours
    """This is the picture without its text."""
    ink: Mask
    scales: list[Scale]
    legend: list[Entry]

    def peers(self, label: Text, axis: int) -> list[Text]:
        """Return the other labels in a label's row (`X`) or column (`Y`), if they make a list."""
        tolerance = 0.3 * label.height
        others = [
            other
            for other in dict.fromkeys([*self.labels, *self.ticks])
            if (other.value is None) == (label.value is None)
            and abs(other.anchor[axis] - label.anchor[axis]) > 0.5 * label.height
            and other.box.is_aligned(label.box, axis, tolerance)
        ]
        return others if len(others) >= MIN_PEERS else []

    def pixels_of(self, entries: Sequence[Entry]) -> Mask:
        """Return the pixels that have the colours of some of the legend's entries."""
        indices = [self.legend.index(entry) for entry in entries]
        pixels = np.isin(self._legend_indices, indices).astype(np.uint8)
        for entry in entries:
            pixels[entry.swatch.grown(2).slices()] = 0
        return pixels

    @cached_property
    def _legend_indices(self) -> NDArray[np.intp]:
        """Return for each pixel the entry whose colour it has, or a number that is no entry's."""
        # The page's colour comes last, so that a pale entry does not claim the background.
        palette = [
            *(entry.colour for entry in self.legend),
            behind(self.colours, self.legend[0].text),
        ]
        distances = np.array([difference(self.erased, colour) for colour in palette])
        return np.where(distances.min(axis=0) < ENTRY_TOLERANCE, distances.argmin(axis=0), -1)

    @cached_property
    def number_pixels(self) -> Mask:
        """Return the pixels in and just around the boxes of the written numbers."""
        mask = np.zeros_like(self.ink)
        for number in self.numbers:
            mask[number.box.grown(0.3 * number.height).slices()] = 1
        return mask

    @cached_property
    def ticks(self) -> list[Text]:
        """Return the numbers on the scales."""
        return [tick for scale in self.scales for tick in scale.ticks]

    @cached_property
    def footnotes(self) -> list[Text]:
        """Return the notes and credits."""
        return [text for text in self.texts if FOOTNOTE.match(text.content)]

    @cached_property
    def headings(self) -> list[Text]:
        """Return the title, which is the largest line near the top, and the line below it."""
        near_top = [
            text
            for text in self.texts
            if text.box.top < 0.12 * len(self.ink) and sum(map(str.isalpha, text.words)) > 1
        ]
        if not near_top:
            return []
        title = max(near_top, key=lambda text: text.height)
        return [
            text
            for text in self.texts
            if text.value is None
            and text.box.distance(title.box) < 0.6 * title.height
            and text.box.is_aligned(title.box, Y, title.height)
        ]

    @cached_property
    def labels(self) -> list[Text]:
        """Return the short texts that may name a mark, a row, a column or a colour."""
        others = {*self.footnotes, *self.headings}
        return [
            text
            for text in self.texts
            if (text.value is None or text.is_year)
            and len(text.words) <= MAX_LABEL_WORDS
            and text not in others
        ]

    @cached_property
    def sentences(self) -> list[Text]:
        """Return the long lines that are neither headings nor footnotes."""
        others = {*self.footnotes, *self.headings}
        long_lines = [text for text in self.texts if len(text.words) > MAX_LABEL_WORDS]
        return [text for text in long_lines if text not in others]

    @cached_property
    def numbers(self) -> list[Text]:
        """Return the numbers that are data, such as a table's cells and the values on bars."""
        others = {*self.ticks, *(entry.text for entry in self.legend)}
        numbers = [text for text in self.texts if text.value is not None and not text.is_year]
        return [text for text in numbers if text not in others]


def at_working_size(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return an image resized so that its longer side is `LONGER_SIDE_PX`."""
    height, width, _ = image.shape
    factor = LONGER_SIDE_PX / max(height, width)
    size = max(round(factor * width), 1), max(round(factor * height), 1)
    interpolation = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=interpolation), np.uint8)


def parse_chart(picture: NDArray[np.uint8], texts: list[Text]) -> Chart:
    """Return the parts of an RGB picture at the working size, given the texts in it."""
    colours = to_lab(picture)
    legend = find_legend_entries(colours, texts)
    entry_texts = {entry.text for entry in legend}
    scales = find_scales([text for text in texts if text not in entry_texts])
    erased = without_texts(colours, texts)
    ink = find_ink(erased, scales, ignored=[entry.swatch.grown(2) for entry in legend])
    return Chart(texts=texts, colours=colours, erased=erased, ink=ink, scales=scales, legend=legend)
