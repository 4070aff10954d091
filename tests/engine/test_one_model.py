"""Going on with stored results never mixes two models, and never hands back the wrong data."""

import cmath
import functools
import json
import math
import operator
import os
import time
from pathlib import Path

import pytest
import scipy.ndimage
import scipy.signal
from support import SEED

import cardsim_parallel as cp

pytestmark = pytest.mark.usefixtures("no_drawing")
QUICK = {"seed": SEED, "workers": 1, "out": "out"}


def shift_in_file():
    return float(Path("shift").read_text())


def shift_in_environment():
    return float(os.environ["SHIFT"])


@pytest.fixture
def set_shift(monkeypatch):
    def write(value):
        Path("shift").write_text(str(value))
        monkeypatch.setenv("SHIFT", str(value))

    write(0)
    return write


def study(shift, trials, **options):
    def trial(rng):
        return {"steady": rng.random(), "x": rng.normal(shift())}

    return cp.study(trial, trials=trials, **QUICK | options).rows[0]["x"]


def study_in_blocks(shift, trials, **options):
    def trial(rng, size):
        return {"x": rng.normal(shift(), size=size)}

    return cp.study(trial, trials=trials, batch=50, **QUICK | options).rows[0]["x"]


def loop(shift, trials, **options):
    results = cp.parfor(lambda i, rng: {"x": rng.normal(shift())}, trials, **QUICK | options)
    return sum(result["x"] for result in results) / trials


def total(shift, trials, **options):
    options = QUICK | options | {"reduce": operator.add}
    return cp.parfor(lambda i, rng: rng.normal(shift()), trials, **options) / trials


def own_game(shift, trials, **options):
    class Game:
        name = "shifted"

        def play(self, shoes):
            return cp.Batch({"x": (shoes.deal(decks=1, depth=1)[:, 0] - 25.5) / 15 + shift()})

        def summarize(self, tally):
            return cp.Summary({"x": tally.mean("x")}, tally.mean("x"))

    if Path("out").exists():
        return cp.resume("out", trials=trials, game=Game, **{"workers": 1} | options).rows[0]["x"]
    config = {"output": {"report": False}}
    return cp.run(config, trials=trials, game=Game, **QUICK | options).rows[0]["x"]


every_kind = pytest.mark.parametrize("kind", [study, study_in_blocks, loop, total, own_game])


@every_kind
@pytest.mark.parametrize(("shift", "workers"), [(shift_in_file, 1), (shift_in_environment, 2)])
def test_a_parameter_from_outside_cannot_change_unnoticed(kind, shift, workers, set_shift):
    play = functools.partial(kind, shift, workers=workers)
    play(100)
    set_shift(5)
    with pytest.raises(cp.InputError, match=r"no longer gives .*(x'|result).* differs"):
        play(200)
    set_shift(0)
    assert abs(play(200)) < 4 / 200**0.5
    set_shift(5)
    assert abs(play(400, accept_changed_code=True) - 2.5) < 4 / 400**0.5
    play(500)


@every_kind
def test_a_change_in_the_last_bits_is_no_change(kind, set_shift):
    set_shift(1)
    kind(shift_in_file, 100)
    set_shift(1 + 1e-14)
    assert abs(kind(shift_in_file, 200) - 1) < 4 / 200**0.5


def test_a_module_imported_inside_the_function_cannot_change_unnoticed(monkeypatch):
    def shift():
        import imported_inside

        return imported_inside.SHIFT

    Path("imported_inside.py").write_text("SHIFT = 0")
    monkeypatch.syspath_prepend(Path.cwd())
    study(shift, 100)
    monkeypatch.setattr("imported_inside.SHIFT", 5)
    with pytest.raises(cp.InputError, match=r"no longer gives|has changed"):
        study(shift, 200)


def test_a_timing_is_left_out_of_the_comparison_with_a_notice(set_shift, capsys):
    def trial(rng):
        return {"x": rng.normal(shift_in_file()), "clock": time.perf_counter_ns()}

    cp.study(trial, trials=100, **QUICK)
    assert cp.study(trial, trials=200, **QUICK).rows[0]["trials"] == 200
    assert "clock does not repeat" in capsys.readouterr().err
    set_shift(5)
    with pytest.raises(cp.InputError, match="'x' differs"):
        cp.study(trial, trials=300, **QUICK)


def test_a_slow_function_is_tried_for_one_trial():
    def trial(rng):
        with Path("calls").open("a") as calls:
            calls.write("x")
        time.sleep(0.3)
        return rng.random()

    cp.study(trial, trials=3, **QUICK)
    cp.study(trial, trials=4, **QUICK)
    assert Path("calls").read_text() == "x" * (3 + 1 + 1)


def pretend_it_was_played_with(**versions):
    info = json.loads(Path("out/run.json").read_text())
    info["versions"] |= versions
    Path("out/run.json").write_text(json.dumps(info))


def test_a_changed_library_is_named_and_its_first_version_stays_on_record(set_shift):
    study(shift_in_file, 100)
    pretend_it_was_played_with(numpy="1.26.0")
    study(shift_in_file, 200)
    set_shift(5)
    with pytest.raises(cp.InputError, match=r"numpy was 1\.26\.0 and is now"):
        study(shift_in_file, 300)


def test_a_folder_of_another_python_says_that_this_is_why():
    study(lambda: 0, 100)
    pretend_it_was_played_with(Python="3.9.1")
    with pytest.raises(cp.InputError, match=r"stored under Python 3\.9, and this is"):
        study(lambda: 0 + 0 * math.pi, 200)


@pytest.mark.parametrize(
    "namesakes", [(scipy.signal.convolve, scipy.ndimage.convolve), (math.sqrt, cmath.sqrt)]
)
def test_functions_of_one_name_from_two_modules_are_two(namesakes):
    def using(function):
        return lambda rng: rng.random() if rng else function(1)

    cp.study(using(namesakes[0]), trials=10, **QUICK)
    with pytest.raises(cp.InputError, match="has changed"):
        cp.study(using(namesakes[1]), trials=20, **QUICK)


def test_the_order_of_a_condition_counts_where_the_function_can_see_it():
    def first(rng, **condition):
        return next(iter(condition.values()))

    for condition, expected in [({"a": 1, "b": 2}, 1), ({"b": 2, "a": 1}, 2)]:
        assert cp.study(first, [condition], trials=5, **QUICK).rows[0]["value"] == expected


def test_values_are_checked_against_their_own_study():
    result = cp.study(lambda rng: rng.random(), trials=10, keep=True, **QUICK)
    (path,) = Path("out").glob("values-*.bin")
    good = path.read_bytes()
    path.write_bytes(good[:-1] + bytes([good[-1] ^ 1]))
    with pytest.raises(cp.InputError, match="damaged"):
        cp.load("out").values()
    cp.study(lambda rng: rng.normal(), trials=10, keep=True, force=True, **QUICK)
    with pytest.raises(cp.InputError, match="another study has replaced it"):
        result.values()


@pytest.mark.parametrize("reduce", ["study", None, lambda total, result: 0])
def test_stored_failures_are_raised_by_a_call_that_does_not_record_them(reduce):
    def trial(rng):
        return 1 / int(rng.bit_generator.seed_seq.spawn_key != (3,))

    def play(**options):
        if reduce == "study":
            return cp.study(trial, trials=10, **QUICK, **options)
        return cp.parfor(lambda i, rng: trial(rng), 10, reduce=reduce, **QUICK, **options)

    play(on_error="record")
    with pytest.raises(cp.IterationError, match="ZeroDivisionError") as raised:
        play()
    assert raised.value.i == 3
