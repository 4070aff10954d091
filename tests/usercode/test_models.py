"""Small stand-ins for what real models hold: each is right on one worker and on many."""

import functools
import importlib
import itertools
import os
import sys
import types
import weakref
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from installing import FROM_FOLDER, install
from support import SEED, script

import cardsim_parallel as cp
from cardsim_parallel.usercode.ownership import in_library

one_and_many = pytest.mark.parametrize("workers", [1, 2])
WARD = """
class g:
    beds = 10
admitted = []
def beds():
    admitted.append(1)
    return g.beds + len(admitted)
def body(i, rng):
    return beds()
"""


def loop(body, n, workers, **options):
    """The check is off, so that a fault shows as a wrong result, and not as a refusal."""
    return cp.parfor(body, n, seed=SEED, workers=workers, check=False, **options)


@pytest.fixture
def imported(monkeypatch):
    """Imports a module from a folder, and forgets it afterwards."""

    def load(name, folder):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setitem(sys.modules, name, None)
        del sys.modules[name]
        return importlib.import_module(name)

    return load


@one_and_many
def test_a_package_installed_from_a_folder_is_the_users_code(workers, imported):
    ward = imported(f"own_ward_{workers}", install(f"own_ward_{workers}", WARD))
    ward.g.beds = 30
    assert loop(lambda i, rng: ward.beds(), 6, workers, out="out") == [31] * 6
    assert ward.admitted == []
    ward.g.beds = 31
    with pytest.raises(cp.InputError, match=r"has changed .* in `g`"):
        loop(lambda i, rng: ward.beds(), 6, workers, out="out")


@one_and_many
def test_the_package_that_defines_the_function_is_the_users_wherever_it_came_from(
    workers, imported
):
    name = f"published_ward_{workers}"
    ward = imported(name, install(name, WARD, origin=None))
    ward.g.beds = 30
    assert loop(functools.partial(ward.body), 6, workers) == [31] * 6


@pytest.mark.parametrize(
    ("origin", "installer", "is_users"),
    [
        (FROM_FOLDER, "uv", True),
        ({"url": "file:///repository", "vcs_info": {"vcs": "git"}}, "pip", True),
        (FROM_FOLDER, "conda", False),
        ({"url": "file:///a.whl", "archive_info": {}}, "pip", False),
        (None, "pip", False),
    ],
)
def test_whose_an_installed_package_is(origin, installer, is_users):
    file = install("some_package", "", origin, installer) / "some_package" / "__init__.py"
    assert in_library(str(file)) is not is_users
    assert in_library(cp.__file__)


def test_a_module_that_only_an_editable_installs_finder_finds_gets_its_values():
    Path("project").mkdir()
    Path("project/edited_ward.py").write_text(WARD)
    Path("sitecustomize.py").write_text(
        "import importlib.util, sys\n"
        "class Finder:\n"
        "    def find_spec(name, path=None, target=None):\n"
        "        if name == 'edited_ward':\n"
        "            file = f'project/{name}.py'\n"
        "            return importlib.util.spec_from_file_location(name, file)\n"
        "sys.meta_path.append(Finder)\n"
    )
    source = "import edited_ward as ward\nward.g.beds = 30\n"
    source += "print(cp.parfor(ward.body, 2, seed=1, workers=2, check=False))"
    assert script(source, PYTHONPATH=str(Path.cwd())).stdout == "[31, 31]\n"


@one_and_many
def test_a_compiled_object_that_takes_a_state_is_put_back_in_place(workers):
    element = ElementTree.Element("root")
    held = (element,)

    def body(i, rng):
        if i % 7 == 3:
            held[0].tag += "!"
        return held[0].tag

    assert loop(body, 40, workers) == ["root!" if i % 7 == 3 else "root" for i in range(40)]
    assert element.tag == "root"


@one_and_many
def test_a_compiled_object_that_takes_none_gives_way_to_a_copy_or_is_refused(workers):
    namespace = {"__name__": "__main__"}
    source = (
        "import decimal\ncontexts = [decimal.Context(prec=5)]\nheld = (decimal.Context(prec=5),)\n"
    )
    source += "def lower(context):\n    context.prec -= 1\n    return context.prec\n"
    exec(source, namespace)
    assert loop(eval("lambda i, rng: lower(contexts[0])", namespace), 9, workers) == [4] * 9
    assert namespace["contexts"][0].prec == 5
    with pytest.raises(cp.InputError, match=r"`held\[0\]`, which cannot be put back"):
        loop(eval("lambda i, rng: lower(held[0])", namespace), 9, workers)


@one_and_many
def test_arrays_that_share_memory_go_on_sharing_it(workers):
    grid = np.zeros((6, 6))
    inner = grid[1:-1, 1:-1]
    backwards = grid.T[::-1]
    names = np.array(["a", "b", "c"], object)
    last = names[2:]
    masked = np.ma.masked_array(grid[1])

    def body(i, rng):
        inner[...] = i
        last[0] = i
        return grid.sum(), backwards[1, 1], names[2], masked.sum()

    assert loop(body, 5, workers) == [(16 * i, i, i, 4 * i) for i in range(5)]


@one_and_many
def test_a_view_of_a_modules_array_stays_one(workers, imported):
    Path(f"cells_{workers}.py").write_text(
        "import numpy as np\ngrid = np.zeros(4)\nedge = grid[:1]"
    )
    cells = imported(f"cells_{workers}", Path.cwd())
    cells.grid = np.arange(6.0).reshape(2, 3)
    cells.edge = cells.grid[0]
    column = cells.grid[:, 2]

    def body(i, rng):
        cells.grid += i
        return cells.edge[0], column[1]

    assert loop(body, 4, workers) == [(i, 5 + i) for i in range(4)]


def test_a_lone_view_keeps_its_strides_and_tables_stay_apart():
    data = np.random.default_rng(0).random((50, 7))
    views = [data[:, 2], data.copy()[::-2, 1:3], np.broadcast_to(np.arange(3), (4, 3))]
    for view in views:
        (found,) = loop(lambda x, rng: (x.strides, x.flags.writeable, x.tolist()), [view], 2)
        assert found == (view.strides, view.flags.writeable, view.tolist())
    frame = pd.DataFrame({"x": [1.0, 2.0]})
    series = frame["x"]

    def body(i, rng):
        frame.loc[0, "x"] = 9.0
        return series[0]

    assert loop(body, 3, 2) == loop(body, 3, 1)


@one_and_many
def test_a_global_that_only_a_string_names_travels_and_is_fingerprinted(workers):
    namespace = {"__name__": "__main__", "ages": pd.DataFrame({"age": range(60)}), "cut": 30}
    namespace |= {"np": np, "age": iter([1]), "QUERY": "age > @cut"}
    count = eval("lambda i, rng: len(ages.query(QUERY))", namespace)
    assert loop(count, 3, workers, out="out") == [29] * 3
    namespace["cut"] = 40
    with pytest.raises(cp.InputError, match=r"has changed .* `cut`"):
        loop(count, 3, workers, out="out")
    trial = eval("lambda rng, formula: eval(formula)", namespace)
    grid = {"formula": ["np.sqrt(cut + 9)"]}
    assert cp.study(trial, grid, trials=2, seed=SEED, workers=workers).rows[0]["value"] == 7


@one_and_many
def test_a_librarys_settings_reach_workers_and_are_put_back(workers):
    def body(i, rng):
        if i == 2:
            pd.set_option("display.max_rows", 3)
        return pd.get_option("display.max_rows")

    with pd.option_context("display.max_rows", 17):
        assert loop(body, 30, workers) == [3 if i == 2 else 17 for i in range(30)]
        assert pd.get_option("display.max_rows") == 17
    assert loop(body, 1, workers) == [pd.get_option("display.max_rows")]


def test_settings_reach_a_library_that_a_worker_imports_late():
    source = """
import pandas
pandas.set_option("display.max_rows", 17)
def body(i, rng):
    import pandas
    return pandas.get_option("display.max_rows")
print(cp.parfor(body, 2, seed=1, workers=2, check=False))
"""
    assert script(source).stdout == "[17, 17]\n"


@one_and_many
def test_the_environment_and_the_working_folder_are_put_back(workers, imported):
    home = Path.cwd()
    Path("inner").mkdir()
    source = "import os\ndef storm():\n    os.environ['WEATHER'] = 'storm'\n    os.chdir('inner')\n"
    name = f"weather_library_{workers}"
    library = imported(name, install(name, source, origin=None))

    def body(i, rng):
        if i == 20:
            library.storm()
        return os.getenv("WEATHER"), Path.cwd().name

    expected = [("storm", "inner") if i == 20 else (None, home.name) for i in range(40)]
    assert loop(body, 40, workers) == expected
    assert (os.getenv("WEATHER"), Path.cwd()) == (None, home)


@one_and_many
@pytest.mark.parametrize("size", [None, 500])
def test_a_change_to_a_value_in_a_large_cache_is_seen(workers, size):
    @functools.lru_cache(size)
    def row(k):
        return [k]

    def body(i, rng):
        rows = [row(k) for k in range(200)]
        if i % 5 == 0:  # as the iteration that fills it does
            rows[150].append(i)
        return len(rows[150])

    assert loop(body, 4, workers) == [2, 1, 1, 1]
    assert loop(body, 30, workers) == [2 if i % 5 == 0 else 1 for i in range(30)]


@one_and_many
def test_a_module_that_is_first_imported_in_a_branch_is_put_back(workers, monkeypatch):
    name = f"late_tally_{workers}"
    Path(f"{name}.py").write_text("seen = []\n")
    monkeypatch.syspath_prepend(Path.cwd())
    namespace = {"__name__": "__main__"}
    source = f"def body(i, rng):\n    if i > 2:\n        import {name} as tally\n"
    exec(
        source + "        tally.seen.append(i)\n        return len(tally.seen)\n    return 0",
        namespace,
    )
    for _ in range(2):
        assert loop(namespace["body"], 20, workers) == [0] * 3 + [1] * 17
    assert getattr(sys.modules.pop(name, None), "seen", []) == []


@one_and_many
def test_masks_structured_arrays_and_weak_dicts_are_put_back(workers):
    masked = np.ma.masked_array([1.0, 2.0], [True, False], hard_mask=True)
    records = np.array([(1, [])], [("id", int), ("visits", object)])

    class Agent:
        pass

    agent = Agent()
    herd = types.SimpleNamespace(members=[agent], weak=None)

    def body(i, rng):
        found = (masked.fill_value, masked.hardmask, len(records[0]["visits"]))
        masked.fill_value = i
        masked.soften_mask()
        records[0]["visits"].append(i)
        return found

    assert loop(body, 9, workers) == [(1e20, True, 0)] * 9
    herd.weak = weakref.WeakKeyDictionary({agent: 1})
    assert loop(lambda i, rng: herd.weak.pop(herd.members[0]), 9, 1) == [1] * 9


@one_and_many
def test_a_counter_is_put_back_as_a_number_would_be(workers, capsys):
    class Patient:
        ids = itertools.count(1)

        def __init__(self):
            self.id = next(Patient.ids)

    halves = itertools.count(0.5, 0.5).__next__
    huge = itertools.count(2**70)

    def body(i, rng):
        return Patient().id, Patient().id, halves(), next(huge) if i == 25 else None

    expected = [(1, 2, 0.5, 2**70 if i == 25 else None) for i in range(30)]
    assert loop(body, 30, workers) == expected
    assert (next(Patient.ids), halves(), next(huge)) == (1, 0.5, 2**70)
    assert "`Patient.ids`" in capsys.readouterr().err


def test_a_function_cached_under_another_name_travels():
    root = functools.cache(script)
    assert loop(lambda i, rng: root.cache_info().currsize, 2, 2) == [0, 0]


@one_and_many
def test_relative_imports_and_metaclasses_are_watched(workers, imported):
    package = Path(f"nested_{workers}")
    package.mkdir()
    (package / "extra.py").write_text("seen = []\n")
    (package / "__init__.py").write_text(
        "class Single(type):\n    _made = {}\n"
        "    def __call__(cls):\n        return cls._made.setdefault(cls, [])\n"
        "class Log(metaclass=Single):\n    pass\n"
        "def body(i, rng):\n    from .extra import seen\n    seen.append(i)\n"
        "    Log().append(i)\n    return len(seen), len(Log())\n"
    )
    assert loop(imported(package.name, Path.cwd()).body, 9, workers) == [(1, 1)] * 9


def test_a_librarys_own_strings_name_no_global():
    namespace = {"__name__": "__main__", "law": scipy.stats.norm(), "size": 1}
    body = eval("lambda i, rng: law.rvs(random_state=rng)", namespace)
    first = loop(body, 3, 1, out="out")
    namespace["size"] = 2
    assert loop(body, 5, 1, out="out")[:3] == first


def test_a_scripts_single_dispatch_and_what_setup_has_made_reach_workers():
    source = """
import functools, sqlite3
@functools.singledispatch
def size(x):
    return -1
size.register(int, lambda x: 2 * x)
def setup():
    global database, log
    database = sqlite3.connect(":memory:")
    log = open("log", "a")
def body(i, rng):
    log.write("x")
    return size(i) + database.execute("select 1").fetchone()[0]
print(cp.rerun(body, 1, seed=1, setup=setup), cp.parfor(body, 3, seed=1, workers=2, setup=setup))
print(open("log").read())
"""
    assert script(source).stdout == "3 [1, 3, 5]\nxxxx\n"


def test_a_condition_that_holds_a_set_of_strings_is_known_again_in_a_new_process():
    source = """
import collections
Rules = collections.namedtuple("Rules", "allowed")
grid = {"x": [Rules(frozenset("abcdef"))]}
cp.study(lambda rng, x: rng.random(), grid, trials=2, seed=1, workers=1, out="out")
"""
    assert [script(source, PYTHONHASHSEED=seed).stderr for seed in "12"] == ["", ""]


def test_scipys_distributions_arrive_with_their_parameters():
    laws = [scipy.stats.Normal(mu=3, sigma=2), scipy.stats.Normal(), scipy.stats.Uniform(a=1, b=5)]
    assert loop(lambda law, rng: float(law.mean()), laws, 2) == [3, 0, 3]


def test_one_granted_core_still_plays_in_a_worker(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert os.getpid() not in loop(lambda i, rng: os.getpid(), 3, None)
    row = cp.study(lambda rng: os.getpid(), trials=1, seed=SEED, check=False).rows[0]
    assert row["value"] != os.getpid()
    nested = loop(
        lambda i, rng: loop(lambda k, rng: os.getpid(), 1, None) == [os.getpid()], 1, None
    )
    assert nested == [True]


@pytest.mark.parametrize("workers", [1, 2])
def test_the_masked_constant_can_be_captured(workers):
    missing = np.ma.masked
    assert loop(lambda i, rng: missing is np.ma.masked, 3, workers) == [True] * 3
