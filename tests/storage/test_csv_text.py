"""A sheet's bytes are those that Python's `csv` writes one row at a time."""

import csv
import io
import math

import numpy as np
from support import SEED

from cardsim_parallel.content import Sheet
from cardsim_parallel.storage import csv_text


def test_long_sheets_of_every_kind_of_cell(monkeypatch):
    monkeypatch.setattr(csv_text, "ROWS_AT_ONCE", 7)
    rng = np.random.default_rng(SEED)
    floats = (rng.normal(size=60) * 10.0 ** rng.integers(-20, 20, 60)).tolist()
    floats += [0.0, -0.0, math.inf, -math.inf, math.nan]
    mixed = [None, True, 1.5, -2, 'a "b", c', "two\nlines", ""]
    rows = [[place, value, mixed[place % len(mixed)]] for place, value in enumerate(floats)]
    rows[30] = [30, None]  # a short row, among the others
    rows += [[], [], [""], [None], ["x"], [1.5], [np.float64(0.1), [1, 2], " a "], ["", ""]]
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows([["a", "b", "c"], *rows])
    assert csv_text.csv_bytes(Sheet(["a", "b", "c"], iter(rows))).decode() == expected.getvalue()


def test_a_carriage_return_is_quoted():
    assert csv_text.csv_bytes(Sheet(["a", "b"], [["x\ry", 1]])) == b'a,b\n"x\ry",1\n'


def test_only_text_is_kept_from_running_as_a_formula():
    sheet = Sheet(["=a", "b"], [[-1.5, "-x"], [-2.5, -3]])
    assert csv_text.csv_bytes(sheet) == b"'=a,b\n-1.5,'-x\n-2.5,-3\n"
