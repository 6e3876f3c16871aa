"""Tables in Markdown, with everything escaped that it would take for markup."""

import re
from collections.abc import Iterator

from harness.reports.tables import Row, Table, one_line

# An underscore inside a word is not markup. Escaping the @, the colon of a scheme and the dot after
# www keeps an address from becoming a link.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!@]|\b_|_\b|(?<=\w):(?=\S)|(?<=www)\.")


def markdown_lines(table: Table) -> Iterator[str]:
    """Yield the lines of a table in GitHub's Markdown. Muted rows are in italics."""
    if table.title:
        caption = f"**{_markdown_text(table.title)}**. {_markdown_text(table.subtitle)}"
        yield caption.rstrip() + "\n"
    yield _markdown_row(table.heading_row)
    yield "|" + "".join("--:|" if heading.numeric else "---|" for heading in table.headings)
    yield from map(_markdown_row, table.rows)
    if table.notes:
        yield "\n" + " ".join(map(_markdown_text, table.notes))


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def _markdown_row(row: Row) -> str:
    texts = [_markdown_text(text) for text in row.texts]
    if row.muted:
        texts = [f"*{text}*" if text else "" for text in texts]
    return f"| {' | '.join(texts)} |"
