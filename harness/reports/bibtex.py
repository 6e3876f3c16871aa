"""This module turns the citation of a model or a data set into a BibTeX entry."""

import re
import unicodedata

from harness.reports.latex_text import latex_text
from harness.reports.tables import one_line
from harness.support.digests import digest

# This matches "Authors: Title. Venue, 2016." Any remark after the year is left out.
_CITATION = re.compile(
    r"(?P<authors>(?:[^:.]|\b\w\.|et al\.)+): "
    r"(?P<title>.+?[.?]) (?P<venue>.+?),? (?P<year>\d{4})\b"
)
_BETWEEN_AUTHORS = re.compile(r",? and |, ")


def citation_key(citation: str) -> str:
    r"""Return the key for `\cite`, such as `zhang2016exploiting`."""
    match = _CITATION.match(one_line(citation))
    if match is None:
        return f"source-{digest(citation)[:6]}"
    surname = _authors(match)[0].split()[-1]
    first_word = next((word for word in match["title"].split() if len(word) > 3), "")
    key = unicodedata.normalize("NFKD", f"{surname}{match['year']}{first_word}".lower())
    return re.sub("[^a-z0-9]", "", key)


def bibtex_entry(citation: str) -> str:
    """Return an entry on one line. A citation in another form than the usual becomes a note."""
    key = citation_key(citation)
    match = _CITATION.match(one_line(citation))
    if match is None:
        return f"@misc{{{key}, key = {{{key}}}, note = {{{latex_text(citation)}}}}}"
    fields = {
        "author": " and ".join(map(latex_text, _authors(match))),
        # The inner braces keep the title's capitals.
        "title": f"{{{latex_text(match['title'].removesuffix('.'))}}}",
        "howpublished": latex_text(match["venue"]),
        "year": match["year"],
    }
    return f"@misc{{{key}, {', '.join(f'{name} = {{{text}}}' for name, text in fields.items())}}}"


def _authors(match: re.Match[str]) -> list[str]:
    names = _BETWEEN_AUTHORS.split(match["authors"].replace(" et al.", " and others"))
    return [name for name in names if name.strip()] or ["Anonymous"]
