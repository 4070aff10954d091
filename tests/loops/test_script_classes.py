"""Results of a script's own classes, which no worker can import."""

from pathlib import Path

import pytest
from support import script, slow

ways = pytest.mark.parametrize(
    "way", ["workers=2", "workers=1, fresh=True", slow("workers=2, fresh=True")]
)
KINDS = """
import collections, dataclasses, enum, functools, typing
class Typed(typing.NamedTuple):
    x: object
T = typing.TypeVar("T")
class Generic(typing.NamedTuple, typing.Generic[T]):
    x: T
class Slotted:
    __slots__ = ("x", "__hidden")
    def __init__(self, x):
        self.x = self.__hidden = x
class Meta(type):
    pass
class WithMeta(metaclass=Meta):
    __slots__ = ("x",)
    def __init__(self, x):
        self.x = x
@dataclasses.dataclass
class Lazy:
    x: object
    twice = functools.cached_property(lambda self: 2 * self.x)
    @functools.cache
    def remembered(self):
        return 1
    @functools.singledispatchmethod
    def dispatched(self, other):
        return 2
class Sized(typing.Protocol):
    __slots__ = ()
@dataclasses.dataclass(slots=True)
class Fitting(Sized):
    x: object
kinds = [Typed, Generic, Slotted, WithMeta, Lazy, Fitting, collections.namedtuple("Named", "x")]
for slots in (False, True):
    for frozen in (False, True):
        kinds.append(dataclasses.make_dataclass("Data", ["x"], slots=slots, frozen=frozen))
"""


def test_many_small_objects_come_back_as_the_scripts_own():
    source = """
for kind in kinds:
    found = cp.parfor(lambda i, rng: kind(np.full(2, i)), 3000, seed=1, workers=2)
    print({type(each) for each in found} == {kind}, sum(each.x[1] for each in found))
"""
    assert script(KINDS + source).stdout.splitlines() == [f"True {sum(range(3000))}"] * 11


@pytest.mark.parametrize("workers", [1, slow(2)])
def test_objects_from_fresh_processes_are_the_scripts_own(workers):
    source = f"""
body = lambda i, rng: [kind(i) for kind in kinds]
for found in cp.parfor(body, 3, seed=1, workers={workers}, fresh=True):
    print(list(map(type, found)) == kinds, sum(each.x for each in found))
"""
    assert script(KINDS + source).stdout.splitlines() == ["True 0", "True 11", "True 22"]


@ways
def test_a_class_still_sees_the_scripts_globals_after_it_has_come_back(way):
    source = f"""
import enum, warnings
RATE = 2
class Priced:
    def price(self):
        return RATE
class Result(Priced):
    pass
class Level(Priced, enum.Enum):
    LOW = 1
class Problem(Priced, Exception):
    pass
class Doubt(Priced, UserWarning):
    pass
def body(i, rng):
    warnings.warn("hm", Doubt)
    return Result(), Level.LOW, Problem()
def fails(i, rng):
    raise Problem()
found = cp.parfor(body, 3, seed=1, {way})
cp.parfor(fails, 3, seed=1, on_error="record", {way})
RATE = 10
print(found[0][0].price(), found[0][1] is Level.LOW, type(found[0][2]) is Problem)
print(cp.parfor(lambda i, rng: Result().price(), 2, seed=1, {way}))
"""
    assert script(source).stdout == "10 True True\n[10, 10]\n"


def test_reading_a_folder_leaves_a_class_as_it_is():
    source = """
RATE = 2
def make_class():
    class Local:
        def price(self):
            return RATE
    return Local
Local = make_class()
for _ in range(2):
    found = cp.parfor(lambda i, rng: Local(), 3, seed=1, workers=1, out="out")
RATE = 10
print(type(found[0]) is Local, Local().price())
"""
    assert script(source).stdout == "True 10\n"


def test_a_class_statement_in_the_body_has_its_globals():
    source = """
import dataclasses, threading
rate = 3
lock = threading.Lock()
class Journal:
    guard = lock
journal: Journal = Journal()
Count = int
def body(i, rng):
    @dataclasses.dataclass
    class Local:
        lock: Count = i
        rate = rate * lock
    return Local.rate
print(cp.parfor(body, 3, seed=1, workers=2))
"""
    assert script(source).stdout == "[0, 3, 6]\n"


def test_a_class_that_only_a_worker_has_comes_back_whole():
    source = """
import functools
@functools.cache
def make_class():
    class Local:
        def __init__(self, x):
            self.x = x
        twice = functools.cached_property(lambda self: 2 * self.x)
    return Local
found = cp.parfor(lambda i, rng: make_class()(i), 3000, seed=1, workers=2)
print(sum(each.twice for each in found), len(set(map(type, found))) <= 2)
"""
    assert script(source).stdout == f"{2 * sum(range(3000))} True\n"


@ways
def test_classes_that_the_body_makes_come_back_with_their_slots_and_cycles(way):
    source = f"""
def body(i, rng):
    class Node:
        __slots__ = ("x",)
        def child(self):
            return Leaf()
    class Leaf(Node):
        __slots__ = ()
    leaf = Leaf()
    leaf.x = i
    return leaf
for leaf in cp.parfor(body, 2, seed=1, {way}):
    print(leaf.x, type(leaf.child()) is type(leaf), hasattr(leaf, "__dict__"))
"""
    assert script(source).stdout == "0 True False\n1 True False\n"


@ways
def test_a_scripts_functions_come_back_as_themselves(way):
    source = f"""
import functools
def plain():
    return 1
@functools.cache
def cached():
    return 2
print(cp.parfor(lambda i, rng: (plain, cached), 2, seed=1, {way}) == [(plain, cached)] * 2)
"""
    assert script(source).stdout == "True\n"


def test_warm_workers_follow_a_class_that_loses_attributes():
    source = """
class Base:
    rate = 1
class Variant(Base):
    'It pays more.'
    rate = 2
    bonus = 5
body = lambda i, rng: Variant.rate + getattr(Variant, "bonus", 0)
print(set(cp.parfor(body, 9, seed=1, workers=2, check=False)))
del Variant.bonus
Variant.__doc__ = None
Variant.rate = Base.rate
print(set(cp.parfor(body, 9, seed=1, workers=2, check=False)))
"""
    assert script(source).stdout == "{7}\n{1}\n"


def test_a_class_that_the_script_has_dropped_can_still_come_from_a_workers_cache():
    Path("solver.py").write_text("import functools\nsolve = functools.cache(lambda x: x)\n")
    source = """
import collections, gc
from solver import solve
for _ in range(4):
    Place = collections.namedtuple("Place", "x")
    print(sum(x for (x,) in cp.parfor(lambda i, rng: solve(Place(i % 2)), 8, seed=1, workers=2)))
    gc.collect()
"""
    assert script(source).stdout == "4\n" * 4


def test_a_warning_filter_does_not_cut_its_class_off_from_setup():
    source = """
import warnings
LIMIT = 1
class Doubt(UserWarning):
    def limit(self):
        return LIMIT
def setup():
    global LIMIT
    LIMIT = 7
warnings.simplefilter("ignore", Doubt)
for workers in (2, 1):
    print(cp.parfor(lambda i, rng: Doubt().limit(), 2, seed=1, workers=workers, setup=setup))
"""
    assert script(source).stdout == "[7, 7]\n" * 2


def test_results_are_unpickled_on_one_thread_as_they_were_made():
    source = """
import threadpoolctl
def threads():
    return max(library["num_threads"] for library in threadpoolctl.threadpool_info())
class Counting:
    def __reduce__(self):
        return threads, ()
threadpoolctl.threadpool_limits(2)
print(cp.parfor(lambda i, rng: Counting(), 2, seed=1, workers=2, check=False), threads())
"""
    assert script(source).stdout == "[1, 1] 2\n"
