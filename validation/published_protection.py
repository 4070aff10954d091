"""Prints what `protect` finds beside a separate simulation's figures, and fails if they differ.

Those come from a program in plain C++, and are not published. Gains are units per 100 hands.
"""

import math
import sys

import cardsim_parallel as cp

SEED, SIGMAS = 1, 4
# Eight decks, cut at 403. Perfect play's gain, its error, and the share of hands bet in percent.
BACCARAT = {
    "dragon7": (0.882, 0.006, 11.7),
    "panda8": (0.380, 0.003, 5.2),
    "big-tiger": (0.383, 0.003, 3.9),
    "player-pair": (0.249, 0.002, 2.2),
    "tie": (0.0125, 0.0003, 0.17),
}
JACOBSON = {"dragon7": (0.756, 0.005), "panda8": (0.300, 0.003), "big-tiger": (0.274, 0.003)}
# Six decks, cut at 260. That program only modelled the lengths of rounds: its error is about 3%.
BLACKJACK = {"21+3": (0.238, 0.007), "lucky-ladies": (0.463, 0.014)}


def beside(gain: dict, key: str, reference: float, error: float) -> tuple[str, bool]:
    ours, se = gain[key], gain[f"{key}_se"]
    z = (ours - reference) / math.hypot(se, error)
    return f"{ours:.4f} ± {se:.4f} | {reference:.4g} ± {error:.2g} | {z:+.1f}", abs(z) <= SIGMAS


def main() -> None:
    passed, counts = [], []
    print("| Perfect play | Ours | Reference | z | Hands bet, % |\n|---|--:|--:|--:|--:|")
    for bet, (units, error, *share) in (BACCARAT | BLACKJACK).items():
        game = {"name": "baccarat", "cut": 403, "counts": [bet] * (bet in JACOBSON)}
        game = game if share else {"name": "blackjack", "cut": 260}
        (found,) = cp.protect({"game": game}, bet, seed=SEED)["cuts"]
        cells, agrees = beside(found["perfect"], "units_per_100", units, error)
        shares = f"{100 * found['perfect']['frequency']:.2f}" + "".join(f" ({x})" for x in share)
        print(f"| `{bet}` | {cells} | {shares} |", flush=True)
        passed.append(agrees)
        if bet in JACOBSON:
            (his,) = [x for x in found["counts"] if x["name"] == f"config's {bet}"]
            counts.append((bet, his, found["count"]))

    header = "| Bet | Jacobson's count, by us | Reference | z | The best count that `protect` found"
    print(f"\n{header} | Its gain, as a share of his |")
    print("|---|--:|--:|--:|--:|--:|")
    for bet, his, best in counts:
        cells, agrees = beside(his, "units_per_100", *JACOBSON[bet])
        ratio = best["units_per_100"] / his["units_per_100"]
        print(f"| `{bet}` | {cells} | {best['units_per_100']:.4f} | {ratio:.0%} |")
        passed += [agrees, ratio >= 0.97]

    print(
        "\n| The count found, units a shoe | By exact edge | By pay-offs | z |\n|---|--:|--:|--:|"
    )
    own = [{"name": x, "bet": x, "tags": c["tags"], "trigger": c["trigger"]} for x, _, c in counts]
    config = {"game": {"name": "baccarat", "cut": 403, "counts": own}, "output": {"score": False}}
    run = cp.run(config, shoes=16_000_000, seed=SEED + 1).summary["counts"]
    for bet, _, best in counts:
        paid = run[bet]["units_per_shoe"], run[bet]["units_per_shoe_se"]
        cells, agrees = beside(best, "units_per_shoe", *paid)
        print(f"| `{bet}` | {cells} |")
        passed.append(agrees)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
