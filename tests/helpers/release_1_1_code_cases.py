"""Folders of 1.1.0 that rest on a user's code. Run as a script, it stores them in a given folder.

A fingerprint holds the module path of each library class that the code reaches, and a recorded
error is pickled by its class's path. So these folders notice when a public class moves.
"""

import operator
import random
import sys
from pathlib import Path

import numpy as np

import cardsim_parallel as cp
from cardsim_parallel import Batch, Summary

CLASSES_OF_1_1 = (
    "Batch Estimate Failure InputError IterationError Maximum OwnGame Result RunError Shoes "
    "Summary Table Tally"
)
CLASSES = [getattr(cp, name) for name in CLASSES_OF_1_1.split()]
STORED_TRIALS = 30


def uniform(rng):
    """Raw words alone, since NumPy promises no more across its versions."""
    return int(rng.bit_generator.random_raw()) / 2**64


def reaches_our_classes(rng, law=max):
    return law(uniform(rng), 0.5) + len(CLASSES)


def draws_from_globals(rng):
    return np.random.random() + random.random()


def in_blocks(rng, size, shift):
    x = rng.bit_generator.random_raw(size) / 2**64
    return {"x": x + shift, "high": x > 0.5, "rare": (x > 0.999) * 1.0}


def sometimes_fails(rng):
    x = uniform(rng)
    return {"x": x, "y": float("nan") if x < 0.2 else 1 / int(x < 0.9), "hit": int(x > 0.5)}


class TopCard:
    name = "top-card"

    def play(self, shoes):
        return Batch({"rank": shoes.deal(1, 1)[:, 0] % 13 + len(CLASSES)})

    def summarize(self, tally):
        return Summary({"rank": tally.mean("rank")}, tally.mean("rank"))


# Each makes its folder so many trials long, or goes on in it.
def study_of_classes(trials, **options):
    return cp.study(reaches_our_classes, {"law": [max, min]}, trials=trials, **options).rows


def study_of_globals(trials, **options):
    return cp.study(draws_from_globals, trials=trials, seed_globals=True, **options).rows


def study_in_blocks(trials, **options):
    options |= {"batch": 4, "compare": True, "keep": True}
    return cp.study(in_blocks, {"shift": [0, 1]}, trials=trials, **options).rows


def study_with_failures(trials, **options):
    return cp.study(sometimes_fails, trials=trials, on_error="record", keep=True, **options).rows


def parfor_of_globals(trials, **options):
    return cp.parfor(lambda i, rng: draws_from_globals(rng), trials, seed_globals=True, **options)


def parfor_with_errors(trials, **options):
    results = cp.parfor(lambda i, rng: 1 / (i % 7), trials, on_error="record", **options)
    return [(x.i, x.seed, str(x)) if isinstance(x, cp.IterationError) else x for x in results]


def parfor_count(trials, **options):
    return cp.parfor(lambda i, rng: np.bool_(i % 3), trials, reduce=operator.add, **options)


def own_game(trials, **options):
    if Path(options.get("out", ""), "checkpoint.json").exists():
        options.pop("seed")
        return cp.resume(options.pop("out"), trials=trials, game=TopCard, **options).summary
    return cp.run({"output": {"report": False}}, trials=trials, game=TopCard, **options).summary


GROWING = [
    study_of_classes,
    study_of_globals,
    study_in_blocks,
    study_with_failures,
    parfor_of_globals,
    parfor_with_errors,
    own_game,
]

if __name__ == "__main__":
    import release_1_1_code_cases as cases  # so that the code has the name it has in the tests

    target = Path(sys.argv[1])
    for case in [*cases.GROWING, cases.parfor_count]:
        case(STORED_TRIALS, out=target / case.__name__, seed=1, workers=1)
    for pattern in (".cardsim.lock", "*.png", "*.html"):  # `report` draws these again
        for path in list(target.rglob(pattern)):
            path.unlink()
