"""Tables that are read in blocks give what they would give row by row."""

import pytest

from harness.readers.delimited import BLOCK_ROWS, read_columns
from harness.support.errors import HarnessError

PLAIN = ["a ,1,note"] * (BLOCK_ROWS + 3)


def read(tmp_path, odd_row):
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["name,x,other", *PLAIN, odd_row, *PLAIN]))
    return read_columns(path, ["name", "x"])


@pytest.mark.parametrize(
    ("odd_row", "kept"),
    [
        ("name,x,other", []),
        (" ,,note", []),
        ("", []),
        ("b,2", [("b", "2")]),
        (",2,", [("", "2")]),
        ("name,2,", [("name", "2")]),
    ],
)
def test_an_odd_row_among_plain_ones(tmp_path, odd_row, kept):
    columns = read(tmp_path, odd_row)
    plain = [("a", "1")] * len(PLAIN)
    assert list(zip(*columns.cells.values(), strict=True)) == [*plain, *kept, *plain]
    assert len(columns.lines) == 2 * len(PLAIN) + len(kept)
    assert columns.lines[-1] == 2 * len(PLAIN) + 2


@pytest.mark.parametrize("odd_row", ["a,1,note,more", 'a,"1\n2",note'])
def test_a_broken_row_among_plain_ones_is_refused_with_its_line(tmp_path, odd_row):
    with pytest.raises(HarnessError, match=f"line {len(PLAIN) + 2}:"):
        read(tmp_path, odd_row)
