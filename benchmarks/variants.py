"""Each variant on six decks against ordinary blackjack, and the time that `exact` takes.

A whole run is timed, so deriving the strategy counts too.
"""

import statistics
from functools import partial
from typing import Any

from timing import compare, report, seconds

import cardsim_parallel as cp

ROUNDS = 5
SHOES = 6_000_000
GAMES: dict[str, dict[str, Any]] = {
    "Free Bet": {"variant": "free-bet"},
    "Spanish 21": {"variant": "spanish-21"},
    "Spanish 21, redoubling": {"variant": "spanish-21", "redoubles": 2},
    "Super Fun 21": {"variant": "super-fun-21"},
    "Five-card Charlie": {"charlie": 5},
}


def config_of(rules: dict[str, Any]) -> dict[str, Any]:
    return {"game": {"name": "blackjack", "decks": 6, **rules}}


def seconds_a_hand(rules: dict[str, Any], workers: int | None) -> float:
    results = []
    run = partial(cp.run, config_of(rules), shoes=SHOES, seed=1, workers=workers)
    taken = seconds(lambda: results.append(run()))
    return taken / results[0].summary["hands"]


if __name__ == "__main__":
    for name, rules in GAMES.items():
        ratios = []
        for workers in (1, None):
            ordinary = partial(seconds_a_hand, {}, workers)
            ratios.append(compare(ordinary, partial(seconds_a_hand, rules, workers), ROUNDS)[0])
        exact = statistics.median(seconds(partial(cp.exact, config_of(rules))) for _ in range(3))
        report(name, f"{ratios[0]:.2f}x, and {ratios[1]:.2f}x on all cores; exact {exact:.1f} s")
