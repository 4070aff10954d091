"""Simulate the published figures, and print the tables of docs/validation.md.

`python validation/published.py` takes several minutes; `--quick` plays a hundredth as much.
It exits with 1 if any figure is more than four standard errors from its reference.
"""

import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cardsim_parallel as cp

SEED, SIGMAS = 1, 4
H17, SURRENDER = {"hit_soft_17": True}, {"surrender": "late"}
HI_LO = {"count": "hi-lo", "ramp": {1: 2, 2: 4, 3: 8, 4: 12}}
# Eric Farmer's exact edges, to five decimals, and Hugues Hoppe's simulations, to three.
HOUSE_EDGES: list[tuple[str, dict[str, Any], float, float | None]] = [
    ("6 decks", {}, 0.40592, 0.427),
    ("6, hit soft 17", H17, 0.61815, 0.641),
    ("6, no double after split", {"double_after_split": False}, 0.54763, None),
    ("6, late surrender", SURRENDER, 0.33322, None),
    ("6, hit soft 17, late surrender", H17 | SURRENDER, 0.52985, 0.556),
    ("6, late surrender, resplit aces", SURRENDER | {"resplit_aces": True}, 0.26435, None),
    ("6, hit soft 17, 6:5", H17 | {"blackjack_pays": "6:5"}, 1.97784, None),
    ("6, hit soft 17, double 10-11", H17 | {"double_on": "10-11"}, 0.81865, None),
    ("6, two hands at most", {"max_hands": 2}, 0.45994, None),
    ("6, mimic the dealer", {"strategy": "mimic-dealer"}, 5.67565, None),
    ("8 decks", {"decks": 8}, 0.43248, 0.448),
    ("8, hit soft 17, no hole card", H17 | {"decks": 8, "hole_card": False}, 0.758, 0.774),
    ("2 decks", {"decks": 2}, 0.193, 0.257),
    ("1 deck, hit soft 17", H17 | {"decks": 1}, 0.044, 0.170),
]
# From the Wizard of Odds, and where there is a second, from Wikipedia. Neither gives an error.
SPANISH = {"variant": "spanish-21"}
VARIANT_EDGES: list[tuple[str, dict[str, Any], list[float]]] = [
    ("Free Bet", {"variant": "free-bet"}, [1.04]),
    ("Spanish 21", SPANISH, [0.76, 0.78]),
    ("Spanish 21, stand on soft 17", SPANISH | {"hit_soft_17": False}, [0.40, 0.37]),
    ("Spanish 21, redoubling", SPANISH | {"redoubles": 2}, [0.42]),
    ("Super Fun 21", {"variant": "super-fun-21", "decks": 1}, [1.16]),
]
CUTS = {1: 26, 2: 78, 6: 234, 8: 338}
ROUNDS = 400_000_000


class Check(NamedTuple):
    name: str
    value: float
    se: float
    reference: float
    reference_se: float = 0.0

    @property
    def z(self) -> float:
        return (self.value - self.reference) / math.hypot(self.se, self.reference_se)


def play(shoes: float, name: str, **game: Any) -> dict[str, Any]:
    config = {"game": {"name": name, **game}, "output": {"score": False}}
    return cp.run(config, shoes=math.ceil(shoes), seed=SEED).summary


def house_edges(scale: float) -> Iterator[Check]:
    for name, rules, fresh, with_cut in HOUSE_EDGES:
        for label, cut, edge in (
            ("fresh", 1, fresh),
            ("cut card", CUTS[rules.get("decks", 6)], with_cut),
        ):
            if edge is not None:
                run = play(scale * ROUNDS / max(1, cut / 5.5), "blackjack", cut=cut, **rules)
                yield Check(f"{name}; {label}", -100 * run["ev"], 100 * run["se"], edge)


def hi_lo(scale: float) -> Iterator[Check]:
    both = H17 | SURRENDER | {"deviations": ["illustrious-18", "fab-4"]}
    for name, rules, units, sd in [
        ("No deviations", {}, 1.249, 3.943),
        ("Illustrious 18", {"deviations": ["illustrious-18"]}, 1.782, 4.058),
        ("Hit soft 17, late surrender, both sets", both, 1.848, 3.992),
    ]:
        run = play(scale * 25_000_000, "blackjack", **HI_LO | rules)
        yield Check(f"{name}: units per 100 rounds", 100 * run["ev"], 100 * run["se"], units, 0.025)
        # The reference's error in units tells its length, and so the error of its SD.
        yield Check(
            f"{name}: SD", run["sd"], run["sd_se"], sd, run["sd_se"] * 0.025 / (100 * run["se"])
        )


def simple_game(scale: float) -> Iterator[Check]:
    for shuffle, rounds, rounds_se, net, ruin in [
        ("each-deck", 3232, 17, -4.17, 92),
        ("together", 2982, 16, -4.58, 96),
    ]:
        run = play(max(scale * 100_000, 1500), "blackjack-simple", shuffle=shuffle)
        length, length_se = run["rounds_per_game"], run["rounds_per_game_se"]
        yield Check(f"{shuffle}: rounds a game", length, length_se, rounds, rounds_se)
        yield Check(f"{shuffle}: net per hand, %", 100 * run["ev"], 100 * run["se"], net, 0.03)
        # The reference is of 3,000 games, and rounded to a whole percent.
        ruin_se = math.hypot(100 * run["ruin_se"] * (run["trials"] / 3000) ** 0.5, 12**-0.5)
        yield Check(f"{shuffle}: ruin, %", 100 * run["ruin"], 100 * run["ruin_se"], ruin, ruin_se)


def baccarat(scale: float) -> Iterator[Check]:
    run = play(scale * 50_000_000, "baccarat", procedure="matlab")
    widen = (run["shoes"] / 1e6) ** 0.5  # the MATLAB run was of a million shoes
    length = run["hands_per_shoe"]
    yield Check("MATLAB: hands a shoe", length["mean"], length["se"], 80.5977, length["se"] * widen)
    for name, count in {"banker": 36967725, "player": 35961327, "tie": 7668609}.items():
        share, se = 100 * run["outcomes"][name]["share"], 100 * run["outcomes"][name]["se"]
        yield Check(f"MATLAB: {name}, %", share, se, 100 * count / 80597661, se * widen)
    counts = play(scale * 50_000_000, "baccarat", cut=402, counts=["dragon7", "panda8"])["counts"]
    # Jacobson gives no errors; only the rounding of his figures is allowed for.
    for name, bet, digit, edge, units in [
        ("dragon7", 9.163, 0.001, 8.03, 0.597),
        ("panda8", 4.61, 0.01, 6.34, 0.238),
    ]:
        found, rounding = counts[name], 12**-0.5
        frequency, frequency_se = 100 * found["frequency"], 100 * found["frequency_se"]
        yield Check(f"{name}: hands bet, %", frequency, frequency_se, bet, digit * rounding)
        yield Check(f"{name}: edge, %", 100 * found["ev"], 100 * found["se"], edge, 0.01 * rounding)
        won, won_se = found["units_per_shoe"], found["units_per_shoe_se"]
        yield Check(f"{name}: units a shoe", won, won_se, units, 0.001 * rounding)


TABLES: dict[str, Callable[[float], Iterator[Check]]] = {
    "Baccarat": baccarat,
    "Simple game": simple_game,
    "House edge, %": house_edges,
    "Hi-Lo": hi_lo,
}


def main(scale: float) -> int:
    missed = 0
    for title, checks in TABLES.items():
        print(f"\n| {title} | Ours | Reference | z |\n|---|--:|--:|--:|")
        for check in checks(scale):
            ours = cp.Estimate(check.value, check.se)
            print(f"| {check.name} | {ours} | {check.reference:g} | {check.z:+.1f} |", flush=True)
            missed += abs(check.z) > SIGMAS
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(0.01 if "--quick" in sys.argv else 1))
