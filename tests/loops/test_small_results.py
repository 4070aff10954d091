"""Small results of a `parfor`, which wait in a worker and travel together."""

import collections
import copyreg
import importlib
import io
import pickle
import threading
import types
from pathlib import Path

import numpy as np
import pytest
from installing import install
from support import SEED, script

import cardsim_parallel as cp
from cardsim_parallel.loops.parts import packed
from cardsim_parallel.loops.unshared import unshared_size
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
        return type(value), value.dtype, value.shape, flags, value.tolist()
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
    pickler = ResultPickler(file)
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
def test_one_more_holder_of_any_part_of_any_result_is_seen(hold):
    arrays = [np.zeros(100) for _ in range(5)]
    results = [hold(array) for array in arrays]
    del arrays[1:]
    assert unshared_size(results) is None
    arrays.clear()
    assert 4000 < unshared_size(results) < 6000
    results.append(results[2])
    assert unshared_size(results) is None


def test_what_cannot_be_seen_through_is_not_taken_for_unshared():
    def cycle():
        members = []
        members.append(members)
        return members

    for make in (cycle, threading.Lock, lambda: np.full(1, None), lambda: np.ma.zeros(1)):
        assert unshared_size([make()]) is None
    constant, holder = (1, "a"), ([],)
    assert unshared_size([[constant]])
    assert unshared_size([[holder]]) is None


@pytest.fixture
def library(monkeypatch, request):
    """Its buffer is not watched, as a compiled library's is not."""
    source = (
        "import numpy as np\nout = np.zeros(2)\ndef solve(x):\n    out[:] = x\n    return out\n"
    )
    name = request.node.originalname
    monkeypatch.syspath_prepend(install(name, source, origin=None))
    return importlib.import_module(name)


def test_a_buffer_that_first_comes_late_is_right_and_is_printed_of_once(library, capsys):
    def body(i, rng):
        if i % 100 == 0:
            print(i)
        return i, library.solve(i) if i % 1000 > 900 else np.full(2, float(i))

    found = cp.parfor(body, 10_000, seed=SEED, workers=2)
    assert [x[0] for _, x in found] == list(range(10_000))
    assert capsys.readouterr().out.split() == [str(i) for i in range(0, 10_000, 100)]


def test_a_buffer_that_a_failed_iteration_fills_again_is_right(library):
    def body(i, rng):
        if i < 5000:
            return np.zeros(2)
        if i < 30_000:
            return 0.0
        result = library.solve(i)
        if i % 2:
            raise ValueError
        return result

    found = cp.parfor(body, 30_010, seed=SEED, workers=2, on_error="record")
    assert [x[0] for x in found[30_000::2]] == list(range(30_000, 30_010, 2))


def test_a_body_that_writes_is_not_played_again_for_its_buffer(library):
    def body(i, rng):
        with Path("log").open("a") as log:
            log.write(f"{i}\n")
        return library.solve(i) if i % 100 > 90 else np.full(2, float(i))

    found = cp.parfor(body, 1000, seed=SEED, workers=2)
    assert [x[0] for x in found] == list(range(1000))
    assert sorted(map(int, Path("log").read_text().split())) == list(range(1000))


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


def test_a_scripts_own_classes_come_back_with_or_without_slots():
    ended = script("""
import collections, dataclasses, typing
class Typed(typing.NamedTuple):
    x: object
class Slotted:
    __slots__ = ("x", "__hidden")
    def __init__(self, x):
        self.x = self.__hidden = x
kinds = [Typed, Slotted, collections.namedtuple("Named", "x")]
for slots in (False, True):
    for frozen in (False, True):
        kinds.append(dataclasses.make_dataclass("Data", ["x"], slots=slots, frozen=frozen))
for kind in kinds:
    found = cp.parfor(lambda i, rng: kind(np.full(2, i)), 3000, seed=1, workers=2)
    print({type(each) for each in found} == {kind}, sum(each.x[1] for each in found))
""")
    assert ended.stdout.splitlines() == [f"True {sum(range(3000))}"] * 7
