import hashlib
import itertools
import math

import numpy as np
import pytest
from support import SEED, assert_uniform, assert_within, seeded

from cardsim_parallel.casino.cards.shoes import ShoeSource
from cardsim_parallel.casino.cards.shuffle_kernel import place_two
from cardsim_parallel.casino.cards.streams import rejection_thresholds
from cardsim_parallel.casino.cards.text import card_names


def documented_shuffle(seed, trial, k, cards):
    """docs/reproducibility.md, on NumPy's own generators. Also counts the rejected draws."""
    group, place = divmod(trial, 65536)
    words = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(group,))).random_raw(3 * 65536)
    state = [*words[3 * place : 3 * place + 3].tolist(), (1 + k * 0x9E3779B97F4A7C15) % 2**64]
    sfc = np.random.SFC64()
    sfc.state = sfc.state | {"state": {"state": np.array(state, np.uint64)}}
    raw = sfc.random_raw(12 + len(cards))[12:].tolist()
    draws = (half for word in raw for half in (word % 2**32, word >> 32))
    cards, i, rejected = list(cards), 0, 0
    while (left := len(cards) - i) >= 2:
        ways = left * (left - 1)
        picks, remainder = divmod(next(draws) * ways, 2**32)
        if remainder < 2**32 % ways:
            rejected += 1
            continue
        for pick in divmod(picks, left - 1):
            cards[i], cards[i + pick] = cards[i + pick], cards[i]
            i += 1
    return cards, rejected


@pytest.mark.parametrize(
    ("seed", "trial", "k", "decks"),
    [(0, 0, 0, 1), (2018, 65535, 0, 8), (2018, 65536, 3, 6), (2**53 - 1, 10**12, 999, 2)],
)
def test_the_shuffle_is_the_documented_one(seed, trial, k, decks):
    shoe = ShoeSource(seed).shoes(range(trial, trial + 1)).numbered(range(k, k + 1))
    assert (
        shoe.deal(decks)[0].tolist() == documented_shuffle(seed, trial, k, [*range(52)] * decks)[0]
    )


def test_rejected_draws_are_skipped_as_documented():
    expected, rejected = documented_shuffle(SEED, 0, 0, [*range(52)] * 1000)
    assert rejected > 1000
    assert seeded(1).deal(1000)[0].tolist() == expected


def test_discards_use_the_reserved_shuffle():
    cards = np.arange(52, dtype=np.uint8)[None]
    expected, _ = documented_shuffle(SEED, 0, 2**63, range(37))
    assert seeded(1).reshuffled(cards, np.array([37]))[0].tolist() == [*expected, *range(37, 52)]


def test_a_biased_draw_is_rejected_and_its_neighbour_is_not():
    # 2^32 = 6 x 715827882 + 4, so four draws must go; the draw 0 is one of them.
    for draw, placed in ((0, 0), (1, 2)):
        arguments = map(np.uint64, (3, 0, draw))
        thresholds = rejection_thresholds(3)
        assert place_two(np.arange(3, dtype=np.uint8), *arguments, thresholds) == placed


def test_pinned_cards():
    """Released. If this fails, the code is wrong, not the test."""
    assert (
        " ".join(card_names(seeded(1, 2018).deal(8)[0, :12]))
        == "3s 8s Js 2h 2d 3h 8d 2d Jd Qs 3s 3s"
    )
    shoes = ShoeSource(2018).shoes(range(65_000, 66_000)).numbered(range(3)).deal(8)
    assert hashlib.sha256(shoes.tobytes()).hexdigest()[:16] == "0e4dcf8912734e6a"


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_every_order_of_a_tiny_deck_is_equally_likely(size):
    shoes = seeded(240_000)
    piles = np.tile(np.arange(size, dtype=np.uint8), (len(shoes), 1))
    orders = shoes.reshuffled(piles, np.full(len(shoes), size)) @ size ** np.arange(size)
    _, counts = np.unique(orders, return_counts=True)
    assert len(counts) == math.factorial(size)
    assert_uniform(counts, len(counts) - 1)


def test_every_card_is_equally_likely_at_each_of_416_places():
    cards = seeded(50_000).deal(8)
    counts = np.array([np.bincount(place, minlength=52) for place in cards.T])
    assert_uniform(counts, 415 * 51, scale=415 / 416)  # a shoe's places draw without replacement
    assert (np.sort(cards[:100]) == np.repeat(np.arange(52), 8)).all()


@pytest.mark.parametrize("depth", [1, 2, 3, 7, 100, 415])
def test_stopping_early_gives_the_same_cards(depth):
    assert (seeded(500).deal(8, depth) == seeded(500).deal(8)[:, :depth]).all()


def test_neighbouring_trials_shuffles_and_seeds_are_uncorrelated():
    n = 100_000
    base = seeded(n).deal(1)
    neighbours = {
        "trial": ShoeSource(SEED).shoes(range(1, n + 1)).deal(1),
        "group": ShoeSource(SEED).shoes(range(65536 * 2, 65536 * 2 + n)).deal(1),
        "k": seeded(n).numbered(range(1, 2)).deal(1),
        "seed": seeded(n, SEED + 1).deal(1),
        "discards": seeded(n).reshuffled(np.sort(base), np.full(n, 52)),
    }
    for other, place in itertools.product(neighbours.values(), (0, 1, 25, 51)):
        joint = np.bincount(52 * base[:, place].astype(int) + other[:, place], minlength=52 * 52)
        assert_uniform(joint, 52 * 52 - 1)
    for other in neighbours.values():  # two random orders agree in one place, with variance 1
        assert_within((base == other).sum() / n, 1, n**-0.5)
