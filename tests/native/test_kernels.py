"""The kernel boundary: calling machine code, keeping it, and checking its indices."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from support import HELPERS

from cardsim_parallel.native import kernel as boundary
from cardsim_parallel.native.kernel import helper, kernel

FACTOR = 2


class Layout(NamedTuple):
    table: np.ndarray
    scale: float
    flag: bool


@helper
def scaled(value):
    return FACTOR * value


def mixed(layout, extra, out):
    out[0] = layout.table[1, 2] * layout.scale + layout.flag
    if extra is not None:
        out[1] = scaled(extra)
    return len(layout.table)


def test_arrays_numbers_tuples_and_none_reach_the_machine_code():
    compiled, out = kernel(mixed), np.zeros(2)
    for kind in (np.uint8, np.int32):
        table = np.arange(12, dtype=kind).reshape(3, 4)
        assert compiled(Layout(table, 0.25, True), None, out) == 3
        assert out.tolist() == [2.5, 0]
    compiled(Layout(table, 1.0, False), -21, out)
    assert out.tolist() == [6, -42]
    with pytest.raises(TypeError, match="contiguous"):
        compiled(Layout(table.T, 1.0, False), None, out)


def test_a_changed_constant_in_a_helper_is_not_served_from_the_cache(monkeypatch):
    from cardsim_parallel.native import compiler

    def result():
        boundary.globals_read.cache_clear()  # as in a new process
        compiler._compiled_helper.cache_clear()
        out = np.zeros(2)
        kernel(mixed)(Layout(np.zeros((2, 3)), 1.0, False), 10, out)
        return out[1]

    assert result() == 20
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "FACTOR", 3)
        assert result() == 30
    assert result() == 20


def bounds_checked(*arguments):
    environment = os.environ | {"CARDSIM_CHECK_BOUNDS": "1", "PYTHONPATH": str(HELPERS)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_every_kernel_stays_inside_its_arrays():
    Path("check.py").write_text(
        """
import gc, importlib, pkgutil
import cardsim_parallel, cardsim_parallel as cp, release_cases as cases
from support import tables
from cardsim_parallel.native.kernel import Kernel

for module in pkgutil.walk_packages(cardsim_parallel.__path__, "cardsim_parallel."):
    if module.name.endswith("kernel"):
        importlib.import_module(module.name)
for name in cases.CASES:
    cases.run_pins(name)
for name in cases.COMMANDS:
    cases.command_pins(name)

detailed = {"name": "red", "lines": [{"player_third": 5, "banker_hand": "red any", "pays": 9}]}
side = [{"bet": "tie", "count": "dragon7"}]
system = {"bet": {"B": "red", "P": "tie"}, "side_bets": side, "virtual_losses": 1}
cp.run(tables(bets=[detailed], counts=["big-tiger"], streaks=True, decks=30))
cp.run(tables(bets=[detailed], trips={"systems": [system], "paths": 2}), out="trips")
cp.protect(tables(decks=1), "panda8", shoes=50, workers=1)
tens = {"name": "tens", "bet": "21+3", "trigger": 1, "tags": {"Q": -1}}
rules = {"decks": 1, "cut": 52, "count": "hi-lo", "hole_card": False, "charlie": 5, "others": 4}
cp.run(tables("blackjack", spots={"1": 3}, side_counts=[tens], **rules))
cp.run(tables("blackjack", side_bets=["buster"], ace_adjust=1, **rules))
cp.run(tables(trips={"systems": [{"bet": {"road": "cockroach"}}]}))
cp.hand(tables("blackjack"), "8 8", "T")
cardsim_parallel.usercode.seed_kernel.pcg64_states(1, range(5, 70))
print([x.function.__name__ for x in gc.get_objects() if type(x) is Kernel and not x._versions])
"""
    )
    finished = bounds_checked("check.py")
    assert (finished.returncode, finished.stdout) == (0, "[]\n"), finished.stderr  # none unused


def test_the_bounds_check_can_fail():
    Path("check.py").write_text(
        """
import numpy as np
from cardsim_parallel.native.kernel import kernel
from cardsim_parallel.native.primitives import read_two

kernel(lambda cards: read_two(cards, 3))(np.zeros(4, np.uint8))
"""
    )
    assert "went outside an array" in bounds_checked("check.py").stderr
