"""Sums of floats are exactly those of Fractions."""

from fractions import Fraction

import numpy as np
import pytest
from support import SEED

from cardsim_parallel.stats.float_sums import exact_sums
from cardsim_parallel.stats.slices import SLICED_ROWS
from cardsim_parallel.stats.tally import product_name

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "offset": lambda rng, n: 1e9 + rng.normal(size=n),
    "many sizes": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-60, 60, n),
    "huge": lambda rng, n: rng.normal(size=n) * 1e300,
    "subnormal": lambda rng, n: rng.normal(size=n) * 1e-310,
    "zeros": lambda rng, n: np.zeros(n),
    "integers": lambda rng, n: rng.integers(-(2**62), 2**62, n),
    "all bits set": lambda rng, n: np.full(n, np.nextafter(1.0, 0)),
    "bools": lambda rng, n: rng.random(n) < 0.3,
}


@pytest.mark.parametrize("rows", [1, 300, SLICED_ROWS + 70])
@pytest.mark.parametrize("kind", COLUMNS)
def test_sums_squares_and_products(kind, rows):
    rng = np.random.default_rng(SEED)
    columns = {"x": COLUMNS[kind](rng, rows), "y": rng.exponential(size=rows)}
    x, y = (list(map(Fraction, column.tolist())) for column in columns.values())
    sums = exact_sums(columns, [("x", "y")])
    assert sums["x"] == sum(x)
    assert sums[product_name("x", "x")] == sum(a * a for a in x)
    assert sums[product_name("x", "y")] == sum(a * b for a, b in zip(x, y, strict=True))
