import copy
import functools
import operator
import pickle
import re
import threading
import time
import traceback
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from casino_war import CasinoWar
from support import SEED, assert_within, refused

import cardsim_parallel as cp

any_workers = pytest.mark.parametrize("workers", [1, 2, 3])


@any_workers
def test_iterations_get_numpys_spawned_generators_in_order(workers):
    scale = 3.0
    children = np.random.SeedSequence(SEED).spawn(1000)
    expected = [
        i + scale * np.random.default_rng(child).normal() for i, child in enumerate(children)
    ]

    def body(i, rng):
        return i + scale * rng.normal()

    assert cp.parfor(body, 1000, seed=SEED, workers=workers) == expected
    total = cp.parfor(body, 1e3, seed=SEED, workers=workers, reduce=operator.add)
    assert total == functools.reduce(operator.add, expected)
    assert cp.rerun(body, 617, seed=SEED) == expected[617]


def test_reduce_is_functools_reduce():
    def nest(total, value):
        return (total, value)

    assert cp.parfor(lambda i, rng: i, 3, seed=SEED, workers=2, reduce=nest) == ((0, 1), 2)
    assert cp.parfor(lambda i, rng: i, 1, seed=SEED, workers=2, reduce=nest, initial=None) == (
        None,
        0,
    )
    assert cp.parfor(print, 0, seed=SEED, reduce=nest, initial=5) == 5
    assert cp.parfor(print, 0, seed=SEED) == []


@any_workers
def test_blas_has_one_thread_inside_and_its_own_afterwards(workers):
    def threads(*_):
        return {library["num_threads"] for library in threadpoolctl.threadpool_info()}

    with threadpoolctl.threadpool_limits(2):
        before = threads()
        assert cp.parfor(threads, 2, seed=SEED, workers=workers) == [{1}, {1}]
        assert threads() == before


@any_workers
def test_an_error_names_the_first_failing_iteration_and_keeps_its_traceback(workers):
    class Awkward(Exception):
        def __init__(self, a, b):
            super().__init__(f"{a}{b}")  # which cannot be unpickled

    def fragile(i, rng):
        if i in (41, 42, 90):
            raise Awkward("bad ", "luck")

    with pytest.raises(
        cp.IterationError, match="i=41 with seed=7 raised Awkward: bad luck"
    ) as caught:
        cp.parfor(fragile, 100, seed=7, workers=workers)
    assert (caught.value.i, caught.value.seed) == (41, 7)
    assert "in fragile" in "".join(traceback.format_exception(caught.value))


def test_a_fresh_seed_is_reported_and_repeats(capsys):
    first = cp.parfor(lambda i, rng: rng.random(), 5, workers=1)
    seed = int(re.search(r"seed=(\d+)", capsys.readouterr().err)[1])
    assert cp.parfor(lambda i, rng: rng.random(), 5, workers=1, seed=seed) == first


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n": -1}, "n must be"),
        ({"n": 2.5}, "n must be"),
        ({"seed": 2**53}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"n": {1, 2}}, "not a set"),
        ({"on_error": "skip"}, "on_error must be"),
        ({"reduce": "+"}, "function of two values"),
        ({"force": True}, "without out"),
        ({"initial": 0}, "without reduce"),
        ({"n": 0, "reduce": max}, "initial"),
        ({"body": lambda i, rng, lock=threading.Lock(): i, "workers": 2}, "`lock` cannot be sent"),  # noqa: B008
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.parfor(**{"body": lambda i, rng: i, "n": 3, "seed": SEED} | arguments)


def test_work_waits_for_a_slow_consumer():
    def body(i, rng):
        Path(f"done {i}").touch()  # a reused worker has followed us to this folder
        return bytes(8_000_000)

    def slowly(ahead, result):
        time.sleep(0.02)
        return [*ahead, len(list(Path().iterdir())) - len(ahead)]

    ahead = cp.parfor(body, 60, seed=SEED, workers=2, reduce=slowly, initial=[])
    assert 1 < max(ahead) <= 9  # for each worker two tasks and 16 MB waiting; and one in hand


def test_parfor_inside_parfor_and_on_threads():
    def inner(i, rng):
        return cp.parfor(lambda j, rng: i * j, 4, seed=i, reduce=operator.add)

    found = []
    threads = [
        threading.Thread(target=lambda: found.append(cp.parfor(inner, 3, seed=SEED, workers=2)))
        for _ in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [[0, 6, 12]] * 2


def test_casino_war_against_its_exact_return():
    # With 6 decks, by hand: a tie has chance 23/311, and the war ties too with 7086/95790.
    exact = 23 / 311 * (1 - 3 * (1 - 7086 / 95790) / 2)
    ev = cp.run({"run": {"shoes": 3_000_000, "seed": SEED}}, game=CasinoWar, workers=2).summary[
        "ev"
    ]
    assert ev["exact"] == pytest.approx(exact)
    assert_within(ev["value"], exact, ev["se"])


def test_an_own_games_settings_are_saved_and_checked():
    config = {"run": {"shoes": 50, "seed": SEED}, "output": {"report": False}}
    by_instance = cp.run(config, game=CasinoWar(decks=2), out="out")
    assert cp.run(config | {"game": {"decks": 2}}, game=CasinoWar).summary == by_instance.summary
    assert (
        cp.resume("out", shoes=60, game=CasinoWar).summary
        == cp.run(config, shoes=60, game=CasinoWar(2)).summary
    )
    with pytest.raises(cp.InputError, match="decks"):
        cp.resume("out", shoes=70, game=CasinoWar(decks=3))
    with pytest.raises(cp.InputError, match="did you mean decks"):
        cp.run(config | {"game": {"deck": 2}}, game=CasinoWar)
    assert "game=" in refused("resume", "out")


@pytest.mark.parametrize("kind", [np.int64, Fraction, lambda n: {"pays": np.array([n, 1])}])
def test_settings_that_toml_cannot_hold_are_checked_too(kind):
    @dataclass(frozen=True)
    class Priced(CasinoWar):
        pays: object = None

    config = {"run": {"shoes": 20, "seed": SEED}, "output": {"report": False}}
    cp.run(config, game=Priced(pays=kind(11)), out="out", workers=1)
    assert cp.resume("out", shoes=30, game=Priced(pays=kind(11)), workers=1).summary["complete"]
    with pytest.raises(cp.InputError, match="game"):
        cp.resume("out", shoes=40, game=Priced(pays=kind(50)))
    with pytest.raises(cp.InputError, match="another run"):
        cp.run(config, shoes=30, game=Priced(pays=kind(50)), out="out")


def test_an_own_game_may_write_a_score_and_stop_at_a_precision():
    @dataclass
    class TopCard:
        name = "top-card"
        score_width = 1

        def play(self, shoes):
            rank = shoes.deal(1, depth=1) % 13
            return cp.Batch(
                {"ace": rank[:, 0] == 0}, score=np.frombuffer(b"A23456789TJQK", np.uint8)[rank]
            )

        def summarize(self, tally):
            return cp.Summary({"aces": tally.total("ace")}, tally.mean("ace"))

    result = cp.run(
        {"run": {"shoes": 10**6, "precision": 0.005}}, seed=SEED, game=TopCard, out="out"
    )
    assert result.summary["trials"] == 3200  # the SD is 0.266, so 2,840 shoes are needed
    assert Path("out/score.txt").read_text().count("A\n") == result.summary["aces"]


@pytest.mark.parametrize("seed", [0, 1, 2**32 - 1, 2**32, 2**53 - 1])
@pytest.mark.parametrize("i", [0, 1023, 1024, 2**32 - 1, 2**32, 10**15])
def test_an_iterations_generator_is_numpys_own_in_every_way(seed, i):
    def probe(_, rng):
        sequence = rng.bit_generator.seed_seq
        facts = [isinstance(sequence, np.random.SeedSequence), sequence.entropy, sequence.spawn_key]
        facts += [sequence.generate_state(4, np.uint64).tolist(), sequence.pool.tolist()]
        children = [*rng.spawn(2), *pickle.loads(pickle.dumps(rng)).spawn(1), copy.deepcopy(rng)]
        children += [np.random.default_rng(sequence), rng]
        return [*facts, repr(sequence), sequence.state, *(x.random() for x in children)]

    plain = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(i,)))
    assert cp.rerun(probe, i, seed=seed) == probe(i, plain)
    words = np.random.SeedSequence(seed, spawn_key=(i, 2**32 - 1)).generate_state(4)
    assert (
        cp.rerun(lambda *_: np.random.rand(), i, seed=seed) == np.random.RandomState(words).rand()
    )
