"""This module works out what an English question asks for, and which of its words to look for."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from texts import NUMBER, is_year, parse_number, plain_punctuation, words_of

MORE = "more|higher|greater|larger|longer|bigger|older|above|over|exceed(?:s|ed|ing)?|at least"
LESS = "less|lower|fewer|smaller|shorter|younger|below|under|at most"
MOST = (
    "most|highest|largest|biggest|greatest|longest|tallest|oldest|fastest|strongest|richest|best"
    "|maximum|maximal|peak|top"
)
LEAST = (
    "least|lowest|smallest|shortest|fewest|youngest|cheapest|slowest|weakest|poorest|worst"
    "|minimum|minimal"
)
AMOUNT = rf"(?P<sign>-?)[$€£]?(?P<amount>{NUMBER})"
THAN = r"(?:[^\d?]{0,60}?\bthan)?(?: or equal to)?"
BOUNDS = (
    rf"\b(?:(?P<more>{MORE})|{LESS})\b{THAN} (?:\w+ )?{AMOUNT}",
    rf"{AMOUNT}\S*+(?: \w+){{0,2}} (?:or|and) (?:(?P<more>{MORE})|{LESS})\b",
)
BETWEEN = rf"\bbetween \D?({NUMBER})\D{{0,20}}and \D?({NUMBER})"
SYNONYMS = (("United States", "USA", "US", "America"), ("United Kingdom", "UK", "Britain"))
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        f"""a about all an and any are as at be been between by can did do does for from had has
        have how in is it its many much name of on one or s than that the their there this to was
        were what when where which who whose will with {MORE} {LESS} {MOST} {LEAST}""",
    )
)


class Kind(StrEnum):
    """These are the three kinds of question that people are commonly asked about a chart."""

    VALUE = "value"
    FILTER = "filter"
    EXTREMUM = "extremum"


class Term(NamedTuple):
    """A term is a word of the question that may stand in the picture."""

    word: str
    is_name: bool
    """A year or a capitalised word more often names a mark than the chart's subject."""


@dataclass(frozen=True)
class Question:
    """A question asks for a named thing's value, for the things in a range, or for an extreme."""

    kind: Kind
    terms: tuple[Term, ...]
    low: float = -math.inf
    high: float = math.inf
    """A filter asks for the values from `low` to `high`."""
    wants_least: bool = False

    @property
    def bounds(self) -> list[float]:
        """Return the limits that a filter states."""
        return [bound for bound in (self.low, self.high) if math.isfinite(bound)]


def parse_question(text: str) -> Question:
    """Return what a question asks for. One that fits no pattern is taken to ask for a value."""
    # A space may mark the thousands, as in "20 000".
    text = re.sub(r"(?<!\d{4})(?<=\d) (?=\d{3}\b)", ",", plain_punctuation(text))
    lower_case = text.casefold()
    terms = _terms(text)
    low, high = _range(lower_case)
    if (low, high) != (-math.inf, math.inf):
        limits = {abs(low), abs(high)}
        others = (t for t in terms if not (_is_number(t.word) and parse_number(t.word) in limits))
        return Question(Kind.FILTER, tuple(others), low, high)
    extreme = re.search(rf"\b(?:(?P<least>{LEAST})|{MOST})\b", lower_case)
    if extreme:
        return Question(Kind.EXTREMUM, terms, wants_least=bool(extreme["least"]))
    is_comparison = re.search(rf"\b(?:{MORE}|{LESS})\b.*\bthan\b", lower_case)
    return Question(Kind.FILTER if is_comparison else Kind.VALUE, terms)


def _range(text: str) -> tuple[float, float]:
    """Return the least and the greatest value that a question in lower case allows."""
    between = re.search(BETWEEN, text)
    if between and not is_year(between[1]):
        low, high = sorted(map(parse_number, between.groups()))
        return low, high
    low, high = -math.inf, math.inf
    for pattern in BOUNDS:
        for match in re.finditer(pattern, text):
            if is_year(match["amount"]) and int(match["amount"]) % 100:
                continue
            amount = parse_number(match["amount"]) * (-1 if match["sign"] else 1)
            if match["more"]:
                low = amount
            else:
                high = amount
    return low, high


def _terms(text: str) -> tuple[Term, ...]:
    """Return the question's words in order, without those that only hold a sentence together."""
    terms = []
    for index, token in enumerate(text.split()):
        is_capitalised = index > 0 and token.lstrip("(\"'")[:1].isupper()
        for word in words_of(token):
            if word not in FUNCTION_WORDS or (is_capitalised and token.isupper()):
                terms.append(Term(word, is_capitalised or is_year(word)))
    for names in SYNONYMS:
        if re.search(rf"\b({'|'.join(names)})\b", text.replace(".", "")):
            terms += [Term(word, is_name=True) for word in words_of(" ".join(names))]
    return tuple(dict.fromkeys(terms))


def _is_number(word: str) -> bool:
    return re.fullmatch(NUMBER, word) is not None
