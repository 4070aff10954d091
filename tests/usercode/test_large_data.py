"""Large plain data is watched in bulk. A change anywhere in it is still put back."""

import numpy as np
import pytest
from support import SEED

import cardsim_parallel as cp
from cardsim_parallel.usercode.reach import Reach

NODES = 3000
CHANGES = {
    "a value": lambda node: node["edges"][1].update(weight=2),
    "a key": lambda node: node["edges"][1].update(other=node["edges"][1].pop("weight")),
    "a type": lambda node: node["edges"][1].update(weight=True),
    "an empty dict": lambda node: node["edges"][2].update(new=1),
    "an order": lambda node: node["edges"].update({1: node["edges"].pop(1)}),
    "a list in a tuple": lambda node: node["path"][1].append(0),
    "a set": lambda node: node["seen"].add(-1),
}


def graph():
    return {
        n: {"edges": {1: {"weight": 1}, 2: {}}, "path": (n, [n]), "seen": {n}} for n in range(NODES)
    }


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_deep_within_is_put_back(change):
    nodes = graph()
    held = nodes[7]["edges"][1]

    def body(i, rng):
        node = nodes[[7, 2000][i % 2]]
        before = repr(node)
        if i > 3:
            change(node)
        return before

    results = cp.parfor(body, 40, seed=SEED, workers=1, check=False)
    assert results == [repr(graph()[7]), repr(graph()[2000])] * 20
    assert repr(nodes) == repr(graph())
    assert nodes[7]["edges"][1] is held


def test_items_that_share_a_part_of_it_each_meet_it_unchanged():
    nodes = graph()

    def body(item, rng):
        item[5]["path"][1].append(0)
        return len(item[5]["path"][1])

    assert cp.parfor(body, [dict(nodes) for _ in range(4)], seed=SEED, workers=1) == [2] * 4


def test_only_what_is_all_plain_goes_in_bulk():
    nodes = graph()
    assert sum(map(len, Reach(nodes).bulk)) == 5 * NODES
    nodes[9]["edges"][2]["rng"] = generator = np.random.default_rng()
    assert any(found is generator for found in Reach(nodes).objects)
