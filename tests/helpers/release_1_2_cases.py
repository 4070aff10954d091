"""The folders whose form is new in 1.2.0. `python release_1_2_cases.py DIR` stores them."""

import sys
from pathlib import Path

from release_1_1_cases import NO_REPORT, protection

import cardsim_parallel as cp

OPTIONS = {"seed": 1, "workers": 1}
TRIALS = 60
COUNTER = {"name": "blackjack", "count": "hi-opt-2", "ace_adjust": 2, "double_on": "9-15"}
ROADS = {"systems": [{"bet": {"road": "small-road"}, "side_bets": ["tie"]}], "hands": 90}
RUNS = {
    "dealer-bet": {"game": COUNTER | {"side_bets": ["buster"]}} | NO_REPORT,
    "roads": {"game": {"name": "baccarat"}, "trips": ROADS} | NO_REPORT,
}


def trial(rng, method, weights):
    """Raw words alone, since NumPy promises no more across its versions."""
    x, y = (int(word) / 2**64 for word in rng.bit_generator.random_raw(2))
    if x < 0.03:
        raise ValueError("no fit")
    estimate = weights[0] * x + (y if method == "both" else 0.5)
    return {"estimate": estimate, "se": 0.4, "curve": [x, y]}


# Each makes its folder so many trials long, or goes on in it.
def study(trials, **options):
    """It has formulas, a distribution, arrays, failures and a long value that is stored once."""
    grid = {"method": ["one", "both"], "weights": [[1.0] * 400]}
    derive = {"q": "quantile(estimate, 0.5)", "spread": "sd(estimate) / q"}
    options |= {"truth": 1, "compare": "method", "keep": True, "on_error": "record"}
    return cp.study(trial, grid, trials=trials, derive=derive, **OPTIONS, **options)


def run(trials, **options):
    return cp.run({"game": {"name": "baccarat"}} | NO_REPORT, trials=trials, **OPTIONS, **options)


def sweep(trials, **options):
    config, decks = {"game": {"name": "blackjack"}} | NO_REPORT, {"game.decks": [1, 6]}
    return cp.sweep(config, decks, trials=trials, compare=True, **OPTIONS, **options)


SHARDED = [study, run, sweep]

if __name__ == "__main__":
    import release_1_2_cases as cases  # so that the code has the name it has in the tests

    target = Path(sys.argv[1])
    cases.study(TRIALS, out=target / "study")
    for case in cases.SHARDED:
        for k in 1, 2:
            case(TRIALS, shard=(k, 2), out=target / f"{case.__name__}-shard-{k}")
    for name, config in RUNS.items():
        cp.run(config, trials=TRIALS, out=target / name, **OPTIONS)
    protection(out=target / "protection", **OPTIONS)
    for pattern in ("*.png", "*.html"):  # `report` draws these again
        for path in list(target.rglob(pattern)):
            path.unlink()
