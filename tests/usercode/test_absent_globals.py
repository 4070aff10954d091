"""A global that an iteration adds is removed, and those that none adds cost next to nothing."""

import importlib
from unittest import mock

import pytest
from support import SEED

import cardsim_parallel as cp
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.snapshot import Snapshot
from cardsim_parallel.usercode.watched import WatchedVariable


def test_the_very_next_iteration_does_not_meet_an_added_global(own_module):
    model = importlib.import_module(own_module("rate = 1"))

    def body(i, rng):
        was_there = hasattr(model, "extra")
        if i % 100 == 50:
            model.extra = i
        elif was_there:  # which would hide the change from any later check
            del model.extra
        return was_there

    assert cp.parfor(body, 1000, seed=SEED, workers=1, check=False) == [False] * 1000
    assert not hasattr(model, "extra")


@pytest.mark.parametrize("check", ["quick_check", "full_check", "differences"])
def test_every_check_sees_an_added_global_at_once(own_module, check):
    model = importlib.import_module(own_module("rate = 1"))

    def body():
        model.extra = 1

    snapshot = Snapshot(Reach(body))
    snapshot.unchecked_calls = 10
    body()
    changed = getattr(snapshot, check)()
    assert [watched.value.key for watched in changed] == ["extra"]
    assert not snapshot.found_late
    snapshot.restore(changed)
    assert not hasattr(model, "extra")


def test_names_of_attributes_are_not_compared_as_globals(own_module):
    lines = [f"    box.name_{number} = 1" for number in range(200)]
    model = importlib.import_module(own_module("def fill(box):\n" + "\n".join(lines)))
    snapshot = Snapshot(Reach(lambda box: model.fill(box)))
    with mock.patch.object(WatchedVariable, "changed", return_value=False) as compare:
        snapshot.quick_check()
        snapshot.full_check()
    assert compare.call_count < 10
