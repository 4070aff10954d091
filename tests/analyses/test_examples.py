"""The examples of `solve` and `sensitivity`, on their real libraries."""

import math
import subprocess
import sys

import pytest
from support import ROOT, assert_within

import cardsim_parallel as cp


def played(example, folder):
    path = ROOT / "examples" / f"{example}.py"
    subprocess.run([sys.executable, path], check=True, capture_output=True)
    return cp.load(folder)


@pytest.mark.slow
def test_logistic_regression():
    (row,) = played("logistic_sample_size", "sample-size").rows
    # Hsieh, Bloch and Larsen (1998), formula 1. It ignores the slope's own effect, so is a bit low.
    approximate = (1.96 + 0.8416) ** 2 / (0.3 * 0.7 * math.log(1.5) ** 2)
    assert approximate < row["n"] < 1.2 * approximate


@pytest.mark.slow
def test_fewest_servers():
    def erlang_wait(servers, load):
        all_busy = load**servers / math.factorial(servers) * servers / (servers - load)
        some_idle = sum(load**k / math.factorial(k) for k in range(servers))
        return 10 * all_busy / (all_busy + some_idle) / (servers - load)

    for row in played("fewest_servers", "servers").rows:
        load = row["per_hour"] / 6
        enough = [n for n in range(int(load) + 1, 30) if erlang_wait(n, load) <= 1]
        assert row["servers"] == min(enough)


@pytest.mark.slow
def test_borehole():
    result = played("borehole", "borehole")
    totals = {row["input"]: row for row in result.rows}
    # Total indices for these distributions, from 2^17 points of SALib 1.6.
    for name, total in {"radius": 0.694, "upper_head": 0.106, "length": 0.103}.items():
        assert_within(totals[name]["total"], total, totals[name]["total_se"])
