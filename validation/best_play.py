"""Check by simulation what `indices` and `ramp` promise. It prints tables of docs/validation.md.

It takes about five minutes on two cores. Every run here has another seed than the promise had.
"""

import tempfile
from typing import Any

import cardsim_parallel as cp

SHOES, TRIPS = 10_000_000, 100_000
HI_LO = {"count": "hi-lo", "ramp": {1: 2, 2: 4, 3: 8, 4: 12}}
GAMES: dict[str, dict[str, Any]] = {
    "Hi-Lo": HI_LO,
    "Zen": {"count": "zen", "ramp": {2: 2, 4: 4, 6: 8, 8: 12}},
    "KO": {"count": "ko", "ramp": {-4: 2, -1: 6, 2: 12}},
    "Hi-Lo, one deck, 1 to 4": {"count": "hi-lo", "ramp": {1: 2, 3: 4}, "decks": 1, "cut": 32},
    "Hi-Lo, no hole card": HI_LO | {"hole_card": False},
}


def config(seed: int, trials: int, **game: Any) -> dict[str, Any]:
    return {"run": {"seed": seed, "trials": trials}, "game": {"name": "blackjack", **game}}


def paired_gain(game: dict[str, Any], before: list[Any], after: list[Any]) -> cp.Estimate:
    row = cp.sweep(
        config(1, SHOES, **game), {"game.deviations": [before, after]}, compare=True
    ).rows[1]
    return cp.Estimate(row["ev_diff"], row["ev_diff_se"]) * 100


def index_gains() -> None:
    print("| Units per 100 rounds | Plays | Promised | Gained |\n|---|--:|--:|--:|")
    for name, game in GAMES.items():
        found = cp.indices(config(1, 1, **game))
        gain = paired_gain(game, [], found["indices"])
        print(f"| {name} | {len(found['indices'])} | {100 * found['gain']:.3f} | {gain} |")
    best = cp.indices(config(1, 1, **HI_LO), top=18)["indices"]
    gain = paired_gain(HI_LO, ["illustrious-18"], best)
    print(f"| Hi-Lo's best 18, over the Illustrious 18 | 18 | | {gain} |")


def ramp_promises() -> None:
    game = HI_LO | {"deviations": ["illustrious-18"]}
    print("\n| A minimum of 15, and a spread of 12 | Promised | Found |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        cp.run(config(1, SHOES, **game), out=folder)
        best = cp.ramp(folder, bankroll=10_000, min=15, spread=12)
        game["ramp"] = best["ramp"]
        run = cp.run(config(2, SHOES, **game)).summary
        promised = cp.Estimate(best["win_per_hour"], best["win_per_hour_se"])
        print(f"| Win an hour | {promised} | {cp.Estimate(run['ev'], run['se']) * 1500} |")
        for bankroll, hours in ((1500, 4), (3000, 20), (6000, 100)):
            risk = cp.ramp(folder, bankroll=bankroll, min=15, spread=12, hours=hours)["trip_risk"]
            trips = {"trips": {"hands": 100 * hours, "bankroll": bankroll // 15}}
            found = cp.run(config(2, TRIPS, **game) | trips).summary["systems"]["flat"]
            ruin = cp.Estimate(found["ruin"], found["ruin_se"], percent=True)
            print(f"| Ruin of {bankroll:,} in {hours} hours | {risk:.2%} | {ruin} |")


def sized_ramp() -> None:
    """A trip ends once it has doubled. With a lifetime risk r, r / (1 + r) are ruined first."""
    game = {"count": "hi-opt-2", "ace_adjust": 2, "penetration": 0.83}
    print(
        "\n| Sized for 15,000 at 15 to 500, and a risk of 20% | Promised | Found |\n|---|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        cp.run(config(1, SHOES, **game), out=folder)
        best = cp.ramp(folder, bankroll=15_000, min=15, max=500, risk=0.2)
    trips = {"trips": {"hands": 10**7, "bankroll": 1000, "stop_win": 1000}}
    found = cp.run(config(2, 20_000, **game, ramp=best["ramp"]) | trips).summary["systems"]["flat"]
    win = cp.Estimate(found["mean_net"], found["mean_net_se"]) * (1500 / found["mean_hands"])
    print(f"| Win an hour | {cp.Estimate(best['win_per_hour'], best['win_per_hour_se'])} | {win} |")
    ruin = cp.Estimate(found["ruin"], found["ruin_se"], percent=True)
    print(f"| Ruin before doubling | {best['risk'] / (1 + best['risk']):.2%} | {ruin} |")


def ace_side_count() -> None:
    game: dict[str, Any] = {"decks": 2, "hit_soft_17": True, "penetration": 0.67}
    game |= {"count": "hi-opt-2", "ramp": {2: 2, 4: 4, 6: 8}}
    print("\n| Hi-Opt II, two decks, 25 indices, 1 to 8 | SCORE |\n|---|--:|")
    for ace_adjust in 0, 2:
        game["ace_adjust"] = ace_adjust
        plays = cp.indices(config(1, 1, **game), top=25)["indices"]
        with tempfile.TemporaryDirectory() as folder:
            cp.run(config(1, 3 * SHOES, **game, deviations=plays), out=folder)
            best = cp.ramp(folder, bankroll=10_000, min=10, spread=8, chip=1)
        score = cp.Estimate(best["score_index"], best["score_index_se"])
        print(f"| ace_adjust = {ace_adjust} | {score} |")


if __name__ == "__main__":
    index_gains()
    ramp_promises()
    sized_ramp()
    ace_side_count()
