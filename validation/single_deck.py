"""Why the single-deck cut-card edge lies a little below Hoppe's 0.170%.

His simulator lets the dealer draw afresh against each split hand. That leaves a round's expectation
alone, but uses more cards, and so moves the cut card. This small simulator, which shares only the
strategy chart with the package, plays the same decks both ways. It takes a few minutes.
"""

import numpy as np
from numba import njit

import cardsim_parallel as cp
from cardsim_parallel.registry import load_plan

CUT, BATCHES, DECKS_A_BATCH = 26, 400, 400_000
RULES = {"name": "blackjack", "decks": 1, "hit_soft_17": True, "cut": CUT}
KINDS = ("hard", "soft", "pair")
HIT, STAND, DOUBLE, DOUBLE_OR_STAND, SPLIT = range(5)


def chart_array():
    chart = load_plan({"run": {"shoes": 1}, "game": RULES}).simulation.game.chart
    plays = np.full((len(KINDS), 32, 12), STAND)
    for ((kind, number, _), up), cell in chart.items():
        plays[KINDS.index(kind), number, up] = ("H", "S", "Dh", "Ds", "P").index(cell)
    return plays


@njit
def add(total, aces, card):
    """`aces` counts those still worth 11."""
    total, aces = total + card, aces + (card == 11)
    while total > 21 and aces:
        total, aces = total - 10, aces - 1
    return total, aces


@njit
def dealer_total(deck, gone, up, hole):
    total, aces = add(up, int(up == 11), hole)
    while total < 17 or (total == 17 and aces):
        (total, aces), gone = add(total, aces, deck[gone]), gone + 1
    return gone, total if total <= 21 else 0


@njit
def play_round(deck, gone, plays, dealer_per_hand, totals, stakes):
    first, up, second, hole = deck[gone], deck[gone + 1], deck[gone + 2], deck[gone + 3]
    gone += 4
    if first + second == 21 or up + hole == 21:
        return gone, 1.5 * (up + hole != 21) - (first + second != 21)
    hands, played = 1, 0
    while played < hands:
        if hands > 1:
            second, gone = deck[gone], gone + 1
        split_ace = hands > 1 and first == 11
        total, aces = add(first, int(first == 11), second)
        play = plays[aces, total, up]
        if first == second and plays[2, first, up] != SPLIT:
            play = plays[2, first, up]
        elif first == second and hands < 4 and not split_ace:
            hands += 1
            continue
        play = STAND if split_ace else play
        stakes[played] = 1 + (play in (DOUBLE, DOUBLE_OR_STAND))
        if stakes[played] == 2:
            (total, aces), gone, play = add(total, aces, deck[gone]), gone + 1, STAND
        while play in (HIT, DOUBLE):
            (total, aces), gone = add(total, aces, deck[gone]), gone + 1
            play = plays[aces, total, up]
        totals[played], played = total, played + 1
    net, dealer = 0.0, -1
    for hand in range(hands):
        if totals[hand] <= 21 and (dealer < 0 or dealer_per_hand):
            gone, dealer = dealer_total(deck, gone, up, hole)
        net += stakes[hand] * (-1 if totals[hand] > 21 else np.sign(totals[hand] - dealer))
    return gone, net


@njit
def play_decks(picks, plays):
    """Net and rounds, with one dealer hand a round and with one for each split hand."""
    sums, totals, stakes = np.zeros((2, 2)), np.zeros(4, np.int64), np.zeros(4, np.int64)
    deck = np.array([2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 11] * 8)  # a spare deck lies behind
    for row in picks:
        for i in range(51):
            j = i + int(row[i] * (52 - i))
            deck[i], deck[j] = deck[j], deck[i]
        for way in range(2):
            gone = 0
            while gone < CUT:
                gone, net = play_round(deck, gone, plays, way == 1, totals, stakes)
                sums[way, 0] += net
                sums[way, 1] += 1
    return sums


if __name__ == "__main__":
    chart = chart_array()
    sums = cp.parfor(
        lambda i, rng: play_decks(rng.random((DECKS_A_BATCH, 51)), chart),
        BATCHES,
        seed=1,
    )
    usual, per_hand = -100 * np.array([batch[:, 0] / batch[:, 1] for batch in sums]).T
    for name, edges in {
        "One dealer hand": usual,
        "One for each split hand": per_hand,
        "Difference": per_hand - usual,
    }.items():
        print(f"{name}: {edges.mean():.4f} ± {edges.std(ddof=1) / BATCHES**0.5:.4f}")
    ours = cp.run({"game": RULES}, shoes=1_000_000_000, seed=2).summary
    print(f"The package, on another seed: {-100 * ours['ev']:.4f} ± {100 * ours['se']:.4f}")
