"""This module escapes text so that LaTeX prints it as it is, and never runs it."""

from pylatexenc.latexencode import unicode_to_latex

from harness.reports.tables import one_line

# At the start of a table's row, LaTeX would take a bracket or a star for an argument. BibTeX counts
# even escaped braces, so they are spelt out.
_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_"}
    | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "\\": r"\textbackslash{}"}
    | {"^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "≈": r"$\approx$"}
)


def latex_text(text: str) -> str:
    """Return the text as one line of LaTeX. A letter without a command, as in Chinese, stays."""
    escaped = one_line(text).translate(_ESCAPES)
    if escaped.isascii():
        return escaped
    return str(unicode_to_latex(escaped, non_ascii_only=True, unknown_char_warning=False))
