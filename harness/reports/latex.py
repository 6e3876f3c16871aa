"""Tables in LaTeX, which go into a paper of one or two columns as they are."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.reports.bibtex import bibtex_entry, citation_key
from harness.reports.latex_text import latex_text
from harness.reports.tables import Cell, Row, Table

# A table with longer rows than this, in characters, spans both columns of the page.
ONE_COLUMN_CHARACTERS = 60


def latex_lines(table: Table) -> Iterator[str]:
    """Yield the lines of a table with its caption and label, and its BibTeX in comments."""
    width = sum(max(map(len, column)) + 1 for column in zip(*_plain_rows(table), strict=True))
    environment = "table*" if width > ONE_COLUMN_CHARACTERS else "table"
    alignment = "".join("r" if heading.numeric else "l" for heading in table.headings)
    yield r"% This needs \usepackage{booktabs,graphicx}."
    yield rf"\begin{{{environment}}}[t]"
    yield r"\centering"
    yield rf"\caption{{{_caption(table)}}}"
    yield rf"\label{{tab:{'-'.join(re.findall('[a-z0-9]+', table.title.lower())) or 'results'}}}"
    yield r"\smallskip"
    yield r"\small\setlength{\tabcolsep}{4pt}"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}"
    yield r"\toprule"
    yield " & ".join(map(latex_text, table.heading_row.texts)) + r" \\"
    yield r"\midrule"
    yield from _body(table)
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield rf"\end{{{environment}}}"
    if entries := _entries([table]).values():
        yield "% These are the entries that it cites. --bibtex FILE adds them to a file."
        yield from (f"% {entry}" for entry in entries)


def add_to_bibliography(tables: Iterable[Table], path: Path) -> None:
    """Append the entries that the tables cite to a .bib file, unless it has their keys already."""
    present = path.read_bytes() if path.exists() else b""
    new = [entry for key, entry in _entries(tables).items() if f"{key},".encode() not in present]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"\n{entry}\n" for entry in new)


def _entries(tables: Iterable[Table]) -> dict[str, str]:
    """Return the BibTeX entry of each publication that the tables cite, by its key."""
    citations = []
    for table in tables:
        citations += table.citations
        citations += [cell.citation for row in table.rows for cell in row.cells]
    return {citation_key(citation): bibtex_entry(citation) for citation in citations if citation}


def _plain_rows(table: Table) -> list[list[str]]:
    return [
        [cell.text + cell.aside for cell in row.cells] for row in (table.heading_row, *table.rows)
    ]


def _caption(table: Table) -> str:
    title = f"{latex_text(table.title)}{_cite(table.citations)}." if table.title else ""
    has_best = any(cell.is_best for row in table.rows for cell in row.cells)
    sentences = [table.subtitle, *table.notes, "The best model is in bold." if has_best else ""]
    return " ".join(filter(None, [title, *map(latex_text, sentences)]))


def _body(table: Table) -> Iterator[str]:
    # A paper needs a model's name only where another model has the same title.
    named = {(cell.text, cell.name) for row in table.rows for cell in row.cells}
    uses_of_title = Counter(title for title, _ in named)

    def row_text(row: Row) -> str:
        cells = (_cell(cell, row.muted, uses_of_title[cell.text] > 1) for cell in row.cells)
        return " & ".join(cells) + r" \\"

    first_apart = table.first_apart
    for row in table.rows:
        if row is first_apart:
            yield r"\midrule"
        yield row_text(row)


def _cell(cell: Cell, is_muted: bool, with_name: bool) -> str:
    text = latex_text(cell.text)
    if cell.value is not None:
        text = re.sub("^-", "$-$", text)
    if cell.is_best:
        text = rf"\textbf{{{text}}}"
    elif is_muted and text:
        text = rf"\textit{{{text}}}"
    text += _cite([cell.citation])
    if aside := cell.name_and_aside if with_name else cell.aside:
        text += rf"\,{{\scriptsize {latex_text(aside)}}}"
    return text


def _cite(citations: Iterable[str]) -> str:
    keys = dict.fromkeys(citation_key(citation) for citation in citations if citation)
    return rf"~\cite{{{','.join(keys)}}}" if keys else ""
