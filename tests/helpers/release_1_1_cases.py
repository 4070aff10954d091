"""The kinds of folder that are new in 1.1.0. `python release_1_1_cases.py DIR` stores them."""

import operator
import sys
from pathlib import Path

import cardsim_parallel as cp

SIDE_BETS = {
    "name": "blackjack",
    "count": "hi-lo",
    "spots": {"2": 2},
    "ramp": {"2": 2.5},
    "surrender": "early-ten",
    "side_bets": ["lucky-ladies"],
    "side_counts": [
        {"name": "tens", "bet": "lucky-ladies", "trigger": 3, "tags": {"T": -1, "5": 4}}
    ],
}
SYSTEM = {
    "progression": {"on_loss": [1, 3]},
    "virtual_losses": 1,
    "side_bets": [{"bet": "tiger-pair", "units": 0.5, "count": "big-tiger"}],
}
TRIPS = {"game": {"name": "baccarat"}, "trips": {"hands": 90, "stop_loss": 20, "systems": [SYSTEM]}}
NO_REPORT = {"output": {"report": False}}


def trial(rng, scale=1):
    """Raw words alone, since NumPy promises no more across its versions."""
    x = scale * int(rng.bit_generator.random_raw()) / 2**64
    return {"x": x, "high": x > 0.5}


def body(i, rng):
    return trial(rng, i)["x"]


# Each makes its folder so many trials long, or goes on in it.
def study(trials, **options):
    grid = {"scale": [1, 2.5]}
    return cp.study(trial, grid, trials=trials, keep=True, compare=True, **options).rows


def sweep(trials, **options):
    config = {"game": {"name": "blackjack"}} | NO_REPORT
    return cp.sweep(config, {"game.decks": [1, 6]}, trials=trials, compare=True, **options).rows


def parfor_list(trials, **options):
    return cp.parfor(body, trials, **options)


def parfor_total(trials, **options):
    return cp.parfor(body, trials, reduce=operator.add, **options)


GROWING = [study, sweep, parfor_list, parfor_total]
RUNS = {"side-bets": {"game": SIDE_BETS} | NO_REPORT, "posted-system": TRIPS | NO_REPORT}
# These two lack totals that their errors and joint bankroll now need.
MARTINGALE = {"hands": 200, "stop_win": 1, "systems": [{"progression": "martingale"}]}
RUNS["martingale"] = {"game": {"name": "baccarat"}, "trips": MARTINGALE} | NO_REPORT
RUNS["three-seats"] = {"game": {"name": "blackjack", "count": "hi-lo", "players": 3}} | NO_REPORT
STORED_TRIALS = 30


def protection(**options):
    return cp.protect({"game": {"name": "baccarat", "decks": 1}}, "lucky6", shoes=60, **options)


if __name__ == "__main__":
    import release_1_1_cases as cases  # so that the code has the name it has in the tests

    target, options = Path(sys.argv[1]), {"seed": 1, "workers": 1}
    for case in cases.GROWING:
        case(STORED_TRIALS, out=target / case.__name__, **options)
    for name, config in RUNS.items():
        cp.run(config, trials=STORED_TRIALS, out=target / name, **options)
    protection(out=target / "protection", **options)
    for pattern in (".cardsim.lock", "*.png", "*.html"):  # `report` draws these again
        for path in list(target.rglob(pattern)):
            path.unlink()
