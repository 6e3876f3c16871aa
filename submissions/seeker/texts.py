"""This module has the record for a piece of text on a chart, and reads words and numbers."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

X, Y = 0, 1
"""These index a point's coordinates, and name the direction in which a scale runs."""

# The possessive quantifiers keep a long run of digits from being tried in every possible split.
NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d++(?:[.,]\d++)?+|[.,]\d++"
QUANTITY = re.compile(rf"[<>≤≥~+']?(-?[$€£¥]?-?)({NUMBER})(?:%|[kKmMB]|bn|s|°)?[*†+]?")
FIRST_YEAR, LAST_YEAR = 1700, 2100
PLAIN_PUNCTUATION = str.maketrans("\u2212\u2013\u2014\u2018\u2019\u201c\u201d", "---''\"\"")


class Box(NamedTuple):
    """A box is an upright rectangle, in pixels from the top left."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def centre(self) -> tuple[float, float]:
        """Return the x and y of its middle."""
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def span(self, axis: int) -> tuple[float, float]:
        """Return where it starts and ends along `X` or `Y`."""
        return self[axis], self[axis + 2]

    def size(self, axis: int) -> float:
        """Return its width for `X`, and its height for `Y`."""
        return self[axis + 2] - self[axis]

    def gap(self, other: "Box", axis: int) -> float:
        """Return the space between two boxes along an axis, which is 0 where they overlap."""
        return max(self[axis] - other[axis + 2], other[axis] - self[axis + 2], 0)

    def distance(self, other: "Box") -> float:
        """Return the length of the shortest line between two boxes."""
        return float((self.gap(other, X) ** 2 + self.gap(other, Y) ** 2) ** 0.5)

    def is_aligned(self, other: "Box", axis: int, tolerance: float) -> bool:
        """Return whether two boxes stand in one row (`X`) or column (`Y`), flush or centred."""
        across = 1 - axis
        starts, ends = (self[side] - other[side] for side in (across, across + 2))
        return min(abs(starts), abs(ends), abs(starts + ends) / 2) <= tolerance

    def grown(self, margin: float) -> "Box":
        """Return it with a margin added on every side."""
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def slices(self) -> tuple[slice, slice]:
        """Return the rows and columns of its pixels."""
        left, top, right, bottom = (max(round(side), 0) for side in self)
        return slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1))


@dataclass(frozen=True)
class Text:
    """A text is a line of words, or one number that stands on its own."""

    content: str
    box: Box
    height: float
    """This is the height of the line, measured across the direction of writing."""

    @property
    def anchor(self) -> tuple[float, float]:
        """Return the x and y that it points at: its centre, or its upper right end if it slants."""
        if min(self.box.size(X), self.box.size(Y)) > 1.6 * self.height:
            return self.box.right - self.height / 2, self.box.top + self.height / 2
        return self.box.centre

    @cached_property
    def words(self) -> list[str]:
        """Return its words and numbers in lower case."""
        return words_of(self.content)

    @cached_property
    def value(self) -> float | None:
        """Return the number that it is, such as 1200 for "$1,200", or None."""
        match = QUANTITY.fullmatch(self.content)
        if match is None:
            return None
        sign = -1 if match[1].strip("$€£¥") else 1
        return sign * parse_number(match[2])

    @property
    def is_year(self) -> bool:
        """Return whether it is a number that looks like a year."""
        return self.value is not None and is_year(self.content.rstrip("s*†"))


def plain_punctuation(text: str) -> str:
    """Return a text without spaces at its ends, and with dashes and quotation marks in ASCII."""
    return text.strip().translate(PLAIN_PUNCTUATION)


def words_of(text: str) -> list[str]:
    """Return the words and numbers of a text, in lower case and without accents or full stops."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    joined_initials = re.sub(r"\b([a-z])\.", r"\1", plain)
    return re.findall(rf"[^\W\d_]+\d?(?!\d)|[^\W\d_]+|{NUMBER}", joined_initials)


def parse_number(digits: str) -> float:
    """Return the value of a match of `NUMBER`. A comma before three digits marks thousands."""
    return float(re.sub(r",(?=\d{3})", "", digits).replace(",", "."))


def is_year(word: str) -> bool:
    """Return whether a word is four digits that could be a year."""
    return bool(re.fullmatch(r"\d{4}", word)) and FIRST_YEAR <= int(word) <= LAST_YEAR
