"""This module finds a question's words among a chart's texts."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
from chart import Chart
from question import FUNCTION_WORDS, Question, Term
from scales import Floats
from texts import Box, Text, X, Y, is_year

MIN_SIMILARITY = 0.8
COMMON_WORD_WEIGHT = 0.4  # A name has the weight 1.
SUBJECT_WEIGHT = 0.4  # A word of the heading is about the whole chart, so it points at less.
LISTED_STRENGTH = 0.9
MAX_TARGETS = 6


class Target(NamedTuple):
    """A target is a label, or a year between two ticks, that the question seems to name."""

    text: Text
    strength: float
    """This is 1 for a name that stands once in the picture, as a whole label."""


def similarity(asked: str, written: str) -> float:
    """Return from 0 to 1 how alike two words are, allowing for endings and misread letters."""
    if asked == written:
        return 1
    shorter, longer = sorted((len(asked), len(written)))
    if shorter < 3 or not (asked.isalpha() or written.isalpha()):
        return 0
    stem = next((index for index in range(shorter) if asked[index] != written[index]), shorter)
    if stem >= max(4, shorter - 2, longer / 2) or (stem == shorter and longer - stem == 1):
        return 0.9
    if stem == shorter == len(written):  # This may be an abbreviation, such as "Feb".
        return 0.5
    matcher = SequenceMatcher(None, asked, written)
    if shorter < 5 or matcher.quick_ratio() < MIN_SIMILARITY:
        return 0
    ratio = matcher.ratio()
    return ratio**2 if ratio >= MIN_SIMILARITY else 0


def relevance(chart: Chart, question: Question) -> dict[Text, float]:
    """Return how much of the question each text holds.

    Each word's weight is divided among the texts that have it, so a rare word counts most. A text
    gets more of it if the lines above and below have other words of the question.
    """
    texts = chart.texts
    matches = np.array([[_match(term, text) for text in texts] for term in question.terms])
    matches = matches.reshape(len(question.terms), len(texts))
    found = np.flatnonzero(matches.any(axis=0))
    texts, matches = [texts[index] for index in found], matches[:, found]
    if not texts:
        return {}
    neighbours = np.array([[_in_one_block(first, second) for first in texts] for second in texts])
    words_in_block = (matches[:, None, :] * neighbours).max(axis=2).sum(axis=0)
    claims = matches**4 * words_in_block**2
    shares = claims / (claims.sum(axis=1, keepdims=True) + 1e-9) * matches.max(axis=1)[:, None]
    return dict(zip(texts, (_term_weights(chart, question) @ shares).tolist(), strict=True))


def find_targets(chart: Chart, question: Question, relevant: Mapping[Text, float]) -> list[Target]:
    """Return the labels that the question names, the surest first."""
    candidates = [*chart.labels, *chart.ticks, *(entry.text for entry in chart.legend)]
    candidates = list(dict.fromkeys(candidates))
    weights = _term_weights(chart, question)
    matches = np.array([[_match(term, text) for text in candidates] for term in question.terms])
    matches = matches.reshape(len(question.terms), len(candidates))
    claims = np.zeros(len(candidates))
    coverages = np.zeros(len(candidates))
    for index in np.flatnonzero(matches.any(axis=0)):
        coverages[index] = _coverage(candidates[index], question.terms)
        claims[index] = coverages[index] ** 2 * relevant[candidates[index]]
    # Labels compete for a word, so that "Korea" in "South Korea" does not name "North Korea".
    contest = matches**4 * claims
    shares = contest / (contest.sum(axis=1, keepdims=True) + 1e-9) * matches
    strengths = np.minimum(weights @ shares, 1) * np.sqrt(coverages)
    # A whole item of a list is a name even without a capital, unless the question has a surer one.
    entry_texts = {entry.text for entry in chart.legend}
    has_name = any(
        strength > LISTED_STRENGTH and text not in entry_texts
        for text, strength in zip(candidates, strengths, strict=True)
    )
    for index in np.flatnonzero(coverages == 1):
        text = candidates[index]
        if text in entry_texts or (not has_name and _is_listed(chart, text)):
            strengths[index] = max(strengths[index], LISTED_STRENGTH * shares[:, index].max())
    targets = [Target(*pair) for pair in zip(candidates, strengths.tolist(), strict=True)]
    targets += _years_between_ticks(chart, question)
    targets.sort(key=lambda target: -target.strength)
    return [target for target in targets[:MAX_TARGETS] if target.strength > 0.05]


def _is_listed(chart: Chart, text: Text) -> bool:
    """Return whether a text is one of a row or column of names."""
    return text.value is None and any(chart.peers(text, axis) for axis in (X, Y))


def _match(term: Term, text: Text) -> float:
    """Return how well a term matches the best of a text's words."""
    words = text.words
    if len(words) > 1:
        # Widely spaced letters are read as words, and the question may use the initials.
        words = [*words, "".join(words)]
        if term.is_name and all(word.isalpha() for word in words):
            words.append("".join(word[0] for word in text.words))
    if text.value is not None and not text.is_year and is_year(term.word):
        return 0
    return max((similarity(term.word, word) for word in words), default=0)


def _coverage(text: Text, terms: Sequence[Term]) -> float:
    """Return the share of a text's words that are in the question."""
    words = [word for word in text.words if word not in FUNCTION_WORDS] or text.words
    found = [max(similarity(term.word, word) for term in terms) > 0 for word in words]
    # If no word is found, the text was matched as a whole or by its initials.
    return float(np.mean(found)) if any(found) else 1


def _term_weights(chart: Chart, question: Question) -> Floats:
    """Return how likely each term is to point at one place."""
    weights = []
    for term in question.terms:
        weight = 1 if term.is_name else COMMON_WORD_WEIGHT
        if any(_match(term, heading) for heading in chart.headings):
            weight *= SUBJECT_WEIGHT
        weights.append(weight)
    return np.array(weights, dtype=float)


def _in_one_block(first: Text, second: Text) -> bool:
    """Return whether two lines are so close above each other that they may be one phrase."""
    return first.box.gap(second.box, X) == 0 and first.box.gap(second.box, Y) < 1.2 * first.height


def _years_between_ticks(chart: Chart, question: Question) -> list[Target]:
    """Return the places on time scales of those years that are not written out there."""
    targets = []
    time_scales = [scale for scale in chart.scales if scale.is_time]
    for year in (term.word for term in question.terms if is_year(term.word)):
        for scale in time_scales:
            position = scale.position(int(year))
            if position is None or any(tick.content == year for tick in scale.ticks):
                continue
            x, y = (position, scale.offset) if scale.axis == X else (scale.offset, position)
            height = scale.ticks[0].height
            box = Box(x - height / 2, y - height / 2, x + height / 2, y + height / 2)
            targets.append(Target(Text(year, box, height), 1 / len(time_scales)))
    return targets
