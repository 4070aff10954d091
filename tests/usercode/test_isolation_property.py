"""Bodies built from people's habits, against a plain loop that unpickles a fresh copy each time."""

import random
from typing import NamedTuple

import cloudpickle
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import slow

import cardsim_parallel as cp
from cardsim_parallel.parallel import scheduler, task

PRELUDE = """
import collections, copy, dataclasses, random
import numpy as np, pandas as pd, scipy.sparse, scipy.stats

class Walker:
    made = 0
    def __init__(self):
        self.place, self.path = 0.0, []
    def run(self, rng):
        self.place += rng.normal()
        self.path.append(self.place)
        return self.place + len(self.path)

@dataclasses.dataclass(slots=True)
class Purse:
    coins: float = 5.0

def counting():
    calls = 0
    def count():
        nonlocal calls
        calls += 1
        return calls
    return count
"""


class Habit(NamedTuple):
    setup: str  # `V` stands for its variable
    change: str  # made only by some iterations
    read: str  # by all of them
    generator: str = ""  # the name of one that it captures


HABITS = [
    Habit("V = np.arange(20.0)", "rng.shuffle(V)", "V[:5].sum()"),
    Habit("V = np.arange(30_000.0)", "rng.shuffle(V)", "V[:5].sum()"),
    Habit("V = np.ones(30_000)", "np.negative(V, out=V)", "V[77]"),  # twice undoes it
    Habit("V = np.ones(30_000)", "V[77] *= -1", "V[77]"),
    Habit("V = np.zeros((300, 200)).T", "V.put(1234, rng.random() + V.take(1234))", "V.sum()"),
    Habit("V = np.zeros(3)", "V[:] = rng.random(3)", "V"),
    Habit("V = {'x': np.zeros(3)}", "V['x'] += rng.random(3)", "V"),
    Habit("V = list(range(9))", "V.reverse()", "V[0]"),
    Habit("V = list(range(9000))", "V.append(rng.random())", "V[-1]"),
    Habit("V = [[k] for k in range(900)]", "V[rng.integers(900)].append(1)", "sum(map(len, V))"),
    Habit("V = {1, 2}", "V.add(int(rng.integers(99)))", "len(V)"),
    Habit("V = collections.deque([1, 2, 3])", "V.rotate()", "V[0]"),
    Habit("V = collections.Counter(a=2)", "V.update('ab')", "V['a'] + V['b']"),
    Habit("V = 0", "V += 1", "V"),
    Habit("V = counting()", "V()", "V()"),
    Habit("V = Walker()", "V.run(rng)", "V.place + len(V.path)"),
    Habit("V = Purse()", "V.coins -= rng.random()", "V.coins"),
    Habit("V = pd.DataFrame({'x': [3.0, 1.0]})", "V.loc[0, 'x'] += 1", "V['x'].sum()"),
    Habit("V = pd.DataFrame({'x': [3.0, 1.0]})", "V[len(V.columns)] = 1", "V.shape[1]"),
    Habit("V = scipy.sparse.eye(4, format='csr')", "V.data *= 2", "V.sum()"),
    Habit("V = None", "np.random.rand()", "np.random.normal()"),
    Habit("V = None", "out.append(np.random.normal())", "0"),
    Habit("V = None", "out.append(random.gauss(0, 1))", "0"),
    Habit("V = None", "out.append(scipy.stats.norm.rvs())", "0"),
    Habit("V = np.random.default_rng()", "out.append(V.normal())", "V is None", "V"),
    Habit("V = np.random.default_rng()", "V.random()", "copy.deepcopy(V).random()", "V"),
    Habit("V = np.random.RandomState()", "V.normal()", "V.normal()", "V"),
    Habit("V = random.Random()", "V.gauss(0, 1)", "V.gauss(0, 1)", "V"),
]
WHEN = ["True", "False", "i == 7", "i in (3, 5)", "i > 11", "rng.random() < 0.3"]


def build(chosen):
    """The body, and a function that lists the generators of any copy of it."""
    names = [f"v{k}" for k in range(len(chosen))]
    setup = [habit.setup.replace("V", name) for name, (habit, _) in zip(names, chosen, strict=True)]
    lines = [f"global {', '.join(names)}", "out = []"]
    for name, (habit, when) in zip(names, chosen, strict=True):
        lines += [f"if {when}: {habit.change}".replace("V", name)]
        lines += [f"out.append({habit.read})".replace("V", name)]
    source = "\n".join([PRELUDE, *setup, "def body(i, rng):", *(f"    {x}" for x in lines)])
    namespace = {"__name__": "__main__"}
    exec(source + "\n    return out", namespace)
    generators = [name for name, (habit, _) in zip(names, chosen, strict=True) if habit.generator]
    return namespace["body"], generators


def as_integer(words):
    return int.from_bytes(words.astype("<u4").tobytes(), "little")


def plain_loop(body, generators, n, seed):
    """The rule, and the spawn keys, as the manual gives them."""
    pickled, results = cloudpickle.dumps(body), []
    for i in range(n):
        fresh = cloudpickle.loads(pickled)
        words = np.random.SeedSequence(seed, spawn_key=(i, 2**32 - 1)).generate_state(8)
        np.random.seed(words[:4])
        random.seed(as_integer(words[4:]))
        for k, name in enumerate(generators):
            sequence = np.random.SeedSequence(seed, spawn_key=(i, 2**32 - 2, k))
            fresh.__globals__[name] = {
                np.random.Generator: np.random.default_rng(sequence),
                np.random.RandomState: np.random.RandomState(sequence.generate_state(4)),
                random.Random: random.Random(as_integer(sequence.generate_state(4))),
            }[type(fresh.__globals__[name])]
        results.append(
            fresh(i, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(i,))))
        )
    return results


def check(chosen, workers, task_seconds, seed):
    body, generators = build(chosen)
    expected = plain_loop(body, generators, 24, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(task, "TASK_SECONDS", task_seconds)
        patch.setattr(task, "PLAY_PER_CHECK", 0)
        patch.setattr(scheduler, "SHORTEST_SECONDS", task_seconds)
        np.testing.assert_equal(cp.parfor(body, 24, seed=seed, workers=workers), expected)
    np.testing.assert_equal(cp.rerun(body, 7, seed=seed), expected[7])
    # The caller's own objects are as they were.
    np.testing.assert_equal(plain_loop(body, generators, 2, seed), expected[:2])


@pytest.mark.parametrize("workers", [slow(1), 2, slow(3)])
@settings(max_examples=30)
@given(
    chosen=st.lists(
        st.tuples(st.sampled_from(HABITS), st.sampled_from(WHEN)), min_size=1, max_size=5
    ),
    task_seconds=st.sampled_from([1e-9, 0.001, 1.0]),
    seed=st.integers(0, 99),
)
def test_any_workers_and_tasks_give_the_plain_loops_results(workers, chosen, task_seconds, seed):
    check(chosen, workers, task_seconds, seed)


@pytest.mark.parametrize("habit", HABITS, ids=lambda habit: habit.change)
@pytest.mark.parametrize("when", [when if when == "i == 7" else slow(when) for when in WHEN])
def test_each_habit_alone_however_late_it_shows(habit, when):
    check([(habit, when)], workers=1, task_seconds=1.0, seed=1)
