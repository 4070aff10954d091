"""An iteration meets the program as it was at the call, whatever its body does."""

import copy
import dataclasses
import decimal
import functools
import importlib
import io
import itertools
import operator
import os
import queue
import random
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.interpolate
import scipy.sparse
import scipy.spatial
import scipy.stats
from support import SEED, slow

import cardsim_parallel as cp

one_and_many = pytest.mark.parametrize("workers", [1, 2])


def generators(count):
    return list(map(np.random.default_rng, np.random.SeedSequence(SEED).spawn(count)))


def loop(body, n, workers, **options):
    return cp.parfor(body, n, seed=SEED, workers=workers, **options)


def note_call(letter):
    with Path("calls").open("a") as calls:
        calls.write(letter)


@one_and_many
def test_a_permutation_test_on_a_captured_array_an_item_or_a_condition(workers, capsys):
    def statistic(rng, x):
        rng.shuffle(x)
        return x[:10].mean()

    pooled = np.arange(20.0) ** 1.5
    expected = [rng.permutation(pooled)[:10].mean() for rng in generators(300)]
    assert loop(lambda i, rng: statistic(rng, pooled), 300, workers) == expected
    (notice,) = capsys.readouterr().err.splitlines()
    assert all(words in notice for words in ("`pooled`", "costs about", "functools.cache"))
    assert loop(lambda x, rng: statistic(rng, x), [pooled] * 300, workers) == expected
    own = [{"x": pooled.copy(), "k": k} for k in range(300)]
    assert loop(lambda item, rng: statistic(rng, item["x"]), own, workers) == expected
    assert "`item['x']`" in capsys.readouterr().err
    options = {"trials": 300, "seed": SEED, "workers": workers, "keep": True}
    result = cp.study(statistic, {"x": [pooled, pooled]}, **options)
    assert result.values(1)["value"].tolist() == expected
    for array in (pooled, *(item["x"] for item in own)):
        assert (array == np.arange(20.0) ** 1.5).all()


@one_and_many
def test_items_that_share_a_large_array_which_one_iteration_changes(workers):
    def body(item, rng):
        data, k = item
        if k == 50:
            data.put(1234, 1)
        return data[1234]

    data = np.zeros(300_000)
    assert loop(body, [(data, k) for k in range(200)], workers) == [k == 50 for k in range(200)]
    assert not data.any()


def test_the_callers_objects_come_back_after_an_error_or_an_interrupt():
    def body(i, rng):
        if i == 9:
            small.append(1)
            large.put(1234, 1)
            raise stop
        return i

    small, large = [], np.zeros(300_000)
    for errors in ((ValueError, cp.IterationError), (KeyboardInterrupt, KeyboardInterrupt)):
        stop, raised = errors
        with pytest.raises(raised):
            loop(body, 20, 1)
        assert (small, large.any()) == ([], False)


@one_and_many
def test_an_error_that_only_an_earlier_change_caused_is_not_raised(workers):
    def body(i, rng):
        assert not large[1234]
        large.put(1234, i == 5)
        return i

    large = np.zeros(300_000)
    assert loop(body, 50, workers) == list(range(50))


@one_and_many
def test_a_module_of_ones_own_is_as_the_caller_left_it(workers, own_module):
    source = """
import numpy as np, types
calls, settings, rng = 0, None, np.random.default_rng()
class Box:
    made = 0
    def __init__(self):
        Box.made += 1
        self.size = 1
box = Box()
def count():
    global calls
    calls += 1
    Box()
    return calls, Box.made, box.size, settings.rate, rng.random()
"""
    model = importlib.import_module(own_module(source))
    model.calls, model.settings, box = 10, model.types.SimpleNamespace(rate=3), model.box

    def body(i, rng):
        box.size += i  # the same object as the module's, in a worker too
        return model.count()

    found = loop(body, 40, workers)
    assert [x[:4] for x in found] == [(11, 2, 1 + i, 3) for i in range(40)]
    keys = [np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 2, 0)) for i in range(40)]
    assert [x[4] for x in found] == [np.random.default_rng(key).random() for key in keys]
    assert (model.calls, model.Box.made, box.size) == (10, 1, 1)


@one_and_many
def test_a_module_that_the_body_imports_for_itself(workers, own_module):
    namespace = {}
    name = own_module("calls = []")
    exec(
        f"def body(i, rng):\n import {name} as m\n m.calls.append(i)\n return len(m.calls)",
        namespace,
    )
    assert loop(namespace["body"], 30, workers) == [1] * 30


@one_and_many
def test_closures_share_their_variables(workers):
    def add(x):
        nonlocal total
        total += x

    def body(i, rng):
        add(i)
        return total

    total = 100
    assert loop(body, 20, workers) == list(range(100, 120))
    assert total == 100


@pytest.mark.parametrize("workers", [1, slow(2)])
def test_results_that_are_only_assigned_are_refused_by_name(workers):
    def appends(i, rng):
        found.append(rng.random())

    def assigns(i, rng):
        y[i] = 1

    def keep(i):
        table[i] = 1

    found, table, y = [], {}, np.zeros(10)
    for body, name in [
        (appends, "found"),
        (assigns, "y"),
        (lambda i, rng: table.update({i: 1}), "table"),
        (lambda i, rng: keep(i), "table"),
    ]:
        others = [{}, {"reduce": operator.add}] if workers == 1 else []
        for options in [{"on_error": "record"}, *others]:
            with pytest.raises(cp.InputError, match=f"`{name}` .* return the value"):
                loop(body, 10, workers, **options)
    with pytest.raises(cp.InputError, match="`found`"):
        cp.rerun(appends, 3, seed=SEED)
    with pytest.raises(cp.InputError, match="`found`"):
        cp.study(lambda rng: found.append(1), trials=9, workers=workers, on_error="record")
    assert (found, table, y.any()) == ([], {}, False)


@one_and_many
def test_a_body_may_return_none_at_times_or_write_only_to_files(workers):
    def searches(i, rng):
        scratch[:] = i
        if i == 8:
            return scratch[0]
        return None

    def writes(i, rng):
        column[i] = i
        mapped.flush()
        Path(f"{i}.txt").write_text("")

    scratch = np.ones(3)
    assert loop(searches, 10, workers) == [None] * 8 + [8, None]
    mapped = np.lib.format.open_memmap("y.npy", "w+", float, (10, 3))
    column = mapped[::-1, 1]
    assert loop(writes, 10, workers) == [None] * 10
    assert np.load("y.npy").tolist() == [[0, 9 - i, 0] for i in range(10)]
    assert len(list(Path().glob("*.txt"))) == 10


@pytest.mark.parametrize("workers", [1, slow(2)])
def test_a_source_of_values_in_turn_is_refused_with_its_cure(workers):
    class Feed:
        def __init__(self):
            self.values = iter(range(99))
            # From Python 3.14 on, nothing of itertools can be sent to a worker.
            self.colours = itertools.cycle("ab") if sys.version_info < (3, 14) else iter("ab")

    values, lazy, feed = iter(range(99)), (x for x in range(99)), Feed()
    sampler, sequence = scipy.stats.qmc.Halton(2, seed=0), np.random.SeedSequence(0)
    for body, words in [
        (lambda i, rng: next(values), "`values` is an iterator.* items"),
        (lambda i, rng: next(lazy), "`lazy` is an iterator"),
        (lambda i, rng: i > 5 and next(feed.values), "`feed.values` is an iterator"),
        (lambda i, rng: sampler.random(), "`sampler` is a QMC engine.* from `rng`"),
        (lambda i, rng: len(sequence.spawn(1)), "`sequence` is a SeedSequence"),
    ]:
        with pytest.raises(cp.InputError, match=words):
            loop(body, 20, workers, on_error="record")
    assert (next(values), next(lazy), sampler.num_generated) == (0, 0, 0)
    assert loop(lambda i, rng: feed is not None, 5, workers) == [True] * 5
    points = loop(lambda i, rng: sampler.reset().fast_forward(i).random()[0], 6, workers)
    assert np.array_equal(points, scipy.stats.qmc.Halton(2, seed=0).random(6))


@one_and_many
def test_captured_generators_are_seeded_apart_and_left_as_they_were(workers):
    def body(law, rng):
        draws = [first.random(), second.random(), legacy.normal(), frozen.rvs(), law.rvs()]
        return [*draws, first.spawn(1)[0].random(), rng.random()]

    first, second = np.random.default_rng(0), np.random.default_rng(0)
    legacy = np.random.RandomState(np.random.PCG64(0))
    frozen, law = scipy.stats.norm(), scipy.stats.norm()
    frozen.random_state, law.random_state = np.random.default_rng(0), 0
    legacy.normal()  # which keeps a second one for later
    untouched = copy.deepcopy([first, legacy, frozen])
    found = loop(body, [law] * 50, workers)
    assert len(set(np.ravel(found))) == 50 * 7
    assert found[31] == cp.rerun(body, 31, seed=SEED, items=[law] * 50)
    assert found != cp.parfor(body, [law] * 50, seed=SEED + 1, workers=workers)
    assert [first.random(), first.spawn(1)[0].random(), legacy.normal(), frozen.rvs()] == [
        untouched[0].random(),
        untouched[0].spawn(1)[0].random(),
        untouched[1].normal(),
        untouched[2].rvs(),
    ]


@one_and_many
def test_a_copy_of_a_distribution_that_uses_the_global_state(workers):
    law = scipy.stats.norm()
    found = loop(lambda i, rng: copy.deepcopy(law).rvs(), 20, workers)
    assert found == loop(lambda i, rng: np.random.normal(), 20, 1)


def test_reading_data_and_filling_caches_is_no_change(capsys):
    class Model:
        @functools.cached_property
        def table(self):
            note_call("p")
            return np.arange(5)

    @functools.cache
    def slow(k):
        note_call("f")
        return np.arange(k)

    data = np.random.default_rng(0).random((200, 2))
    frame = pd.DataFrame({"x": data[:, 0], "g": ["a", "b"] * 100, "t": pd.Timestamp(0)})
    frame["c"], frame["n"] = frame["g"].astype("category"), pd.array(range(200), "Int64")
    series, matrix = frame["x"], scipy.sparse.random(50, 50, 0.1, "csr", random_state=0)
    mesh, tree = scipy.spatial.Delaunay(data), scipy.spatial.KDTree(data)
    spline = scipy.interpolate.CubicSpline(range(200), data)
    laws = [scipy.stats.gamma(2), scipy.stats.binom(9, 0.5), scipy.stats.truncnorm(0, 1)]
    model, path, square = Model(), Path("a/b"), np.vectorize(lambda x: x * x, otypes=[float])

    def body(i, rng):
        frame.groupby("g")["x"].mean(), frame.loc[i], frame.sample(3, random_state=rng)
        frame.describe(), frame.to_numpy(), frame["c"].cat.codes, series.sort_values(), series[i]
        matrix @ np.ones(50), matrix[i], matrix.T.sum(), matrix.max(), matrix[i, 3], matrix + matrix
        mesh.transform, tree.query(data[i]), spline(i), str(path), hash(path), square([1, 2])
        [(law.rvs(random_state=rng), law.cdf(0.5), law.mean()) for law in laws]
        return model.table.sum() + slow(3).sum()

    for workers in (2, 1):
        assert loop(body, 12, workers) == [13] * 12
        assert capsys.readouterr().err == ""
        assert 1 <= Path("calls").read_text().count("p") <= workers
        assert 1 <= Path("calls").read_text().count("f") <= workers
        Path("calls").unlink()


@one_and_many
@pytest.mark.parametrize("size", [None, 4])
def test_a_cached_value_that_the_body_changes_is_made_afresh(workers, size):
    class Model:
        scale = 1

        @functools.cached_property
        def data(self):
            return np.arange(9) * self.scale

    @functools.lru_cache(size)
    def load():
        return np.arange(9)

    def first_after_shuffle(rng, x):
        rng.shuffle(x)
        return x[0]

    def rescaled(i, rng):
        model.scale = i
        return model.data[1]

    model, expected = Model(), [rng.permutation(9)[0] for rng in generators(60)]
    assert loop(lambda i, rng: first_after_shuffle(rng, load()), 60, workers) == expected
    assert loop(lambda i, rng: first_after_shuffle(rng, model.data), 60, workers) == expected
    assert loop(rescaled, 60, workers) == list(range(60))
    assert load().tolist() == model.data.tolist() == list(range(9))


@one_and_many
def test_a_cache_that_holds_a_generator_or_its_draws_is_refused(workers):
    @functools.cache
    def engine():
        return np.random.default_rng(0)

    @functools.cache
    def population():
        return np.random.normal(size=5)

    @functools.cache
    def fixed():
        return np.random.default_rng(0).normal(size=5)

    with pytest.raises(cp.InputError, match="`engine` caches a generator"):
        loop(lambda i, rng: engine().random(), 20, workers)
    with pytest.raises(cp.InputError, match="`population` caches what it draws"):
        loop(lambda i, rng: population()[0], 20, workers)
    first = np.random.default_rng(0).normal()
    assert loop(lambda i, rng: (fixed()[0], np.random.random())[0], 20, workers) == [first] * 20


@one_and_many
def test_a_set_gives_up_the_same_member_in_every_iteration(workers):
    members = set(range(0, 90, 7))
    found = loop(lambda i, rng: (members.pop(), list(members)), 50, workers)
    assert found == [found[0]] * 50 and len(members) == 13


@one_and_many
def test_items_that_are_objects_may_share_an_array_which_they_change(workers):
    @dataclasses.dataclass
    class Item:
        data: np.ndarray
        k: int

    def body(item, rng):
        item.data[item.k] += 1
        return item.data.sum()

    data = np.zeros(300_000)
    assert loop(body, [Item(data, k) for k in range(80)], workers) == [1] * 80
    assert not data.any()


@one_and_many
def test_a_search_that_finds_nothing_is_not_refused(workers):
    def searches(i, rng):
        rng.shuffle(scratch)
        if scratch[0] > 99:
            return i

    scratch = np.arange(9)
    assert loop(searches, 10, workers) == [None] * 10


def test_a_large_array_is_not_copied_in_memory_nor_made_read_only():
    data = np.arange(5e6)
    tracemalloc.start()
    found = loop(lambda i, rng: (np.interp(i, data, data), data.flags.writeable), 50, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [(i, True) for i in range(50)]
    assert peak < data.nbytes / 10


@one_and_many
def test_what_reduce_changes_is_kept_and_no_iteration_sees_it(workers):
    class Job:
        def __init__(self):
            self.seen = []

        def run(self, i, rng):
            time.sleep(0.005)
            return len(self.seen) + total.sum() + np.ones(2)

        def collect(self, so_far, result):
            self.seen.append(result[0])
            so_far += result
            return so_far

    job, total = Job(), np.zeros(2)
    assert loop(job.run, 60, workers, reduce=job.collect, initial=total) is total
    assert (job.seen, total.tolist()) == ([1] * 60, [60, 60])


@one_and_many
def test_a_file_that_is_being_read_is_where_it_was(workers):
    Path("lines").write_text("a\nb\nc\n")
    with Path("lines").open() as file:
        assert loop(lambda i, rng: next(file), 9, workers) == ["a\n"] * 9
        assert file.read() == "a\nb\nc\n"
    sink = io.StringIO()
    with pytest.raises(cp.InputError, match="`sink`"):
        loop(lambda i, rng: print(i, file=sink), 3, workers)


def test_locks_queues_and_open_files_are_never_copied():
    lock, waiting = threading.Lock(), queue.Queue()
    with Path("log").open("w") as log:

        def body(i, rng):
            with lock:
                waiting.put(i)
                print(i, file=log)

        loop(body, 5, 1)
    assert (list(waiting.queue), Path("log").read_text().split()) == ([*range(5)], [*"01234"])


def test_loops_on_threads_do_not_disturb_each_other():
    def body(i, rng):
        np.random.shuffle(pooled)
        time.sleep(0.0005)
        return pooled[0] + random.random()

    pooled = np.arange(9.0)
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(lambda _: loop(body, 300, 1), range(3)))
    assert found == [loop(body, 300, 2)] * 3


@one_and_many
def test_the_decimal_context_and_the_recursion_limit_are_the_callers(workers):
    def depth(n):
        return n and 1 + depth(n - 1)

    def body(i, rng):
        seventh = str(decimal.Decimal(1) / 7)
        decimal.getcontext().prec = 3 if i == 4 else 40
        return seventh, depth(3000)

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    try:
        with decimal.localcontext(prec=40):
            assert loop(body, 9, workers) == [("0." + "142857" * 6 + "1429", 3000)] * 9
    finally:
        sys.setrecursionlimit(limit)


@pytest.mark.slow
def test_sets_of_strings_have_one_order_on_workers_in_every_run():
    script = """
import cardsim_parallel as cp
names = {f"name {k}" for k in range(40)}
body = lambda i, rng: (list(names), [x for x in {"up", "down", "in", "out"}], list(set("abcd")))
print(cp.parfor(body, 4, seed=1, workers=2))
"""
    environment = {key: x for key, x in os.environ.items() if key != "PYTHONHASHSEED"}
    runs = {subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in "abc"}
    assert len(runs) == 1


@one_and_many
@pytest.mark.parametrize("add", [operator.add, operator.iadd, np.add, lambda a, b: a + b])
def test_adding_numpys_true_and_false_counts_them(workers, add):
    assert loop(lambda i, rng: np.bool_(i % 3), 300, workers, reduce=add) == 200
    counts = loop(lambda i, rng: np.arange(3) <= i % 3, 300, workers, reduce=add)
    assert counts.tolist() == [300, 200, 100]


@dataclasses.dataclass
class Game:
    habit: str
    name = "game"

    def __post_init__(self):
        self._played, self._memo, self._rng = 0, {}, np.random.default_rng()

    def play(self, shoes):
        rank = shoes.deal(1, 1)[:, 0].astype(int) % 13
        extra = {
            "harmless": lambda: self._memo.setdefault("x", 0) * shoes.rng(0).integers(9),
            "counts": lambda: self._played > 500,
            "global": lambda: np.random.randint(9, size=len(shoes)),
            "captured": lambda: self._rng.integers(9, size=len(shoes)),
        }[self.habit]()
        self._played += len(shoes)
        return cp.Batch({"x": rank + extra})

    def summarize(self, tally):
        return cp.Summary({"x": tally.mean("x")}, tally.mean("x"))


@pytest.mark.parametrize("workers", [1, slow(2)])
@pytest.mark.parametrize(
    ("habit", "cause"),
    [("counts", "changes `self`"), ("global", "from np.random"), ("captured", "from `self._rng`")],
)
def test_an_own_game_that_does_not_repeat_is_refused(workers, habit, cause):
    config = {"run": {"shoes": 5000, "seed": SEED, "workers": workers}}
    with pytest.raises(cp.InputError, match=rf"{cause}.*shoes\.rng\(row\)"):
        cp.run(config, game=Game(habit))
    assert cp.run(config, game=Game("harmless")).summary["complete"]
