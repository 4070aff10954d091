"""Price the variants, and print their table in docs/validation.md. It takes a minute or two.

It exits with 1 if a run to the usual cut is more than 0.07 points from a published edge.
"""

import sys

from published import SEED, VARIANT_EDGES

import cardsim_parallel as cp

TOLERANCE = 0.07
DECKS_DEALT = 150_000_000


def main() -> int:
    missed = 0
    print("| House edge, % | Best play | Basic | Basic, to the cut card | Published |")
    print("|---|--:|--:|--:|--:|")
    for name, rules, published in VARIANT_EDGES:
        config = {"game": {"name": "blackjack", **rules}}
        exact = cp.exact(config)
        run = cp.run(config, shoes=DECKS_DEALT // exact["decks"], seed=SEED).summary
        edge = cp.Estimate(-100 * run["ev"], 100 * run["se"])
        best = -100 * exact["optimal_ev"]
        basic = -100 * exact["ev"]
        theirs = " or ".join(f"{figure:.2f}" for figure in published)
        print(f"| {name} | {best:.3f} | {basic:.3f} | {edge} | {theirs} |", flush=True)
        missed += any(abs(-100 * run["ev"] - figure) > TOLERANCE for figure in published)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
