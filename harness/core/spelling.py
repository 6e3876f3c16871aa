"""This module tells when two texts that people typed are the same."""

import unicodedata

STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def spelling_key(text: str) -> str:
    """Return what all spellings of a text share, whichever program saved them.

    They may differ in their spaces, capitals, quotation marks and encoding of accents.
    """
    plain = unicodedata.normalize("NFKC", text).translate(STRAIGHT_QUOTES)
    return " ".join(plain.casefold().split())
