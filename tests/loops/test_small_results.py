"""Small results of a `parfor`, which wait in a worker and travel together."""

import collections
import copyreg
import importlib
import inspect
import io
import pickle
import threading
import types
import typing

import numpy as np
import pytest
from installing import install
from support import SEED

import cardsim_parallel as cp
from cardsim_parallel.loops.parts import packed
from cardsim_parallel.loops.small_results import SmallResults
from cardsim_parallel.parallel.pickling import ResultPickler


def test_numbers_keep_their_types_and_bits_on_the_way_back():
    for kind in (float, np.float64, np.float32, np.int64, np.bool_):

        def body(i, rng, kind=kind):
            return kind(-0.0 if i % 2 else 100 * rng.random())

        there, here = (cp.parfor(body, 3000, seed=SEED, workers=n) for n in (2, 1))
        assert set(map(type, there)) == {kind}
        assert list(map(repr, there)) == list(map(repr, here))


def described(value):
    if isinstance(value, np.ndarray):
        flags = value.flags.writeable, value.flags.c_contiguous
        return type(value), value.dtype, value.dtype.metadata, value.shape, flags, value.tolist()
    if isinstance(value, types.SimpleNamespace):
        return type(value), described(vars(value))
    if isinstance(value, dict):
        return type(value), described(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value), list(map(described, value))
    return type(value), value


SMALL_RESULTS = {
    "arrays": lambda i: np.arange(6.0).reshape(2, 3) + i,
    "of many types": lambda i: np.full(3, i % 100, ["f4", "i1", "?", "c16", "U3", "O"][i % 6]),
    "with units": lambda i: np.ones(1, np.dtype(float, metadata={"m": 1}) if i % 9 == 8 else float),
    "of many shapes": lambda i: np.ones((i % 3,) * (i % 4)),
    "of no dimensions": lambda i: np.array(i),
    "in columns": lambda i: np.asfortranarray(np.arange(6).reshape(2, 3) + i),
    "read-only": lambda i: np.frombuffer(bytes([i % 256] * 8), np.uint8),
    "tuples": lambda i: (i, np.float32(i), str(i), None),
    "nested": lambda i: {"a": [np.full(2, i), (i, [i])], "b": {i: [[[[i]]]]}},
    "keyed by tuples": lambda i: {(i, 1): [i]},
    "pairs of arrays": lambda i: (np.full(2, i), np.float64(i), [i / 2, np.ones(1)]),
    "keys in another order": lambda i: dict.fromkeys(["ab", "ba"][i % 2], np.float32(i)),
    "keys that are only equal": lambda i: {[1, 1.0, True][i % 3]: np.ones(1)},
    "objects": lambda i: types.SimpleNamespace(x=np.full(2, i), inner=types.SimpleNamespace(i=i)),
    "empty": lambda i: (types.SimpleNamespace(), [], {}, ()),
    "views": lambda i: np.split(np.arange(4.0) + i, 2),
    "large at times": lambda i: [0.5] * (10_000 if i % 50 == 0 else 3),
}


@pytest.mark.parametrize("make", SMALL_RESULTS.values(), ids=SMALL_RESULTS)
def test_small_results_come_back_as_they_were_made(make):
    found = cp.parfor(lambda i, rng: make(i), 1500, seed=SEED, workers=2)
    assert described(found) == described([make(i) for i in range(1500)])


def test_packing_changes_no_result():
    for make in SMALL_RESULTS.values():
        results = [make(i) for i in range(40)]
        arrived = pickle.loads(pickle.dumps(packed(results), protocol=5))
        assert described(list(arrived)) == described(results)


def test_small_arrays_travel_together_and_arrive_apart(receipts):
    found = cp.parfor(lambda i, rng: rng.random(3), 20_000, seed=SEED, workers=2)
    assert sum(receipt.parts for receipt in receipts) < 2000
    assert not any(isinstance(array.base, np.ndarray) for array in found)  # which would be kept


def test_a_list_of_numbers_is_still_a_list_from_a_fresh_process():
    found = cp.parfor(lambda i, rng: [0.5] * 30, 2, seed=SEED, workers=1, fresh=True)
    assert found == [[0.5] * 30] * 2


def test_a_way_to_pickle_that_is_registered_during_a_task_is_used(monkeypatch):
    file = io.BytesIO()
    pickler = ResultPickler(file, originals={})
    pickler.dump(1)
    lock = threading.Lock()
    monkeypatch.setitem(copyreg.dispatch_table, type(lock), lambda _: (str, ("a lock",)))
    pickler.dump([lock, lambda: 5])
    file.seek(0)
    assert pickle.load(file) == 1
    name, function = pickle.load(file)
    assert (name, function()) == ("a lock", 5)


Named = collections.namedtuple("Named", "x")
HOLDERS = {
    "itself": lambda x: x,
    "a view": lambda x: x[:1],
    "a tuple": lambda x: (1, x),
    "a named tuple": Named,
    "a dict in a list": lambda x: [{"x": x}],
    "an ordered dict": lambda x: collections.OrderedDict(x=x),
    "an object": lambda x: types.SimpleNamespace(x=x),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_what_has_one_more_holder_waits_as_a_copy(hold):
    small = SmallResults()
    buffer = np.zeros(2)
    for i in range(3):
        buffer[:] = i
        result = hold(buffer)
        assert small.take(i, result)
    assert described(small.results) == described([hold(np.full(2, float(i))) for i in range(3)])


def test_a_refilled_container_waits_as_a_copy_that_keeps_its_own_aliases():
    small = SmallResults()
    array = np.zeros(2)
    result = {"x": array, "again": (array,), "list": [0]}
    for i in range(3):
        array[:] = i
        result["list"][0] = i
        assert small.take(i, result)
    for i, copy in enumerate(small.results):
        assert (copy["x"].tolist(), copy["list"]) == ([i, i], [i])
        assert copy["again"][0] is copy["x"]


def test_what_nothing_else_holds_waits_as_it_is():
    constant = (1, "a", (2,))
    small = SmallResults()
    result = [Named(np.zeros(2)), {"x": types.SimpleNamespace(y=[constant])}, Named]
    assert small.take(0, result)
    assert small.results[0] is result


def test_what_is_not_small_plain_data_does_not_wait():
    class Clone:
        def __deepcopy__(self, memo):
            return None

    class Made:
        def __new__(cls, *, x):
            return super().__new__(cls)

    class Short(typing.NamedTuple):
        x: int

        def __iter__(self):
            return iter(())

    cycle = []
    cycle.append(cycle)
    hidden = [object(), ValueError(), np.full(1, None), np.ma.zeros(1), [inspect.currentframe()]]
    large = [np.zeros(10**5), (1, bytes(10**6))]
    for unfit in (cycle, Clone(), [Made(x=1)], Short(1), *hidden, *large):
        small = SmallResults()
        assert not small.take(0, unfit)
        assert small.results[0] is unfit


@pytest.fixture
def library(monkeypatch, request):
    """Its buffer is not watched, as a compiled library's is not."""
    source = (
        "import numpy as np\nout = np.zeros(2)\ndef solve(x):\n    out[:] = x\n    return out\n"
    )
    name = "buffer_" + request.node.callspec.id.replace("-", "_")
    monkeypatch.syspath_prepend(install(name, source, origin=None))
    return importlib.import_module(name)


@pytest.mark.parametrize("first_in_buffer", [0, 900])
@pytest.mark.parametrize("is_alone", [False, True])
def test_a_librarys_buffer_is_right_however_often_it_comes(library, is_alone, first_in_buffer):
    def body(i, rng):
        array = library.solve(i) if i % 1000 >= first_in_buffer else np.full(2, float(i))
        return array if is_alone else [array]

    found = cp.parfor(body, 10_000, seed=SEED, workers=2)
    assert np.ravel(found)[::2].tolist() == list(range(10_000))


def test_a_result_that_cannot_travel_is_blamed_among_those_that_wait():
    def body(i, rng):
        return [threading.Lock() if i == 4321 else i]

    with pytest.raises(cp.IterationError, match="i=4321 "):
        cp.parfor(body, 10_000, seed=SEED, workers=2)


def test_results_that_hold_one_captured_array_arrive_with_one_each():
    times = np.arange(3.0)
    found = cp.parfor(lambda i, rng: (times, times, i), 3000, seed=SEED, workers=2)
    assert all(first is second for first, second, _ in found)
    assert len({id(first) for first, _, _ in found}) == 3000
