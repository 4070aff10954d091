"""Look-up tables for the kernels, generated from `rules`."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.cards.text import VALUE_OF
from cardsim_parallel.games.baccarat.codes import FIELD_BITS, RESULTS
from cardsim_parallel.games.baccarat.rules import WINNERS, Result, finish_hand

POINTS = VALUE_OF % 10


class Tables(NamedTuple):
    results: list[Result]  # all that can happen: Banker's wins, then Player's, then ties
    result_of: Bytes  # by Player's total, Banker's total, fifth card and sixth card
    winner_of: Bytes  # by result, as an index into WINNERS
    first_of: Bytes  # the first result of each winner
    progress: Ints  # what each result adds to a shoe's progress word


@functools.cache
def tables() -> Tables:
    hands = list(itertools.starmap(finish_hand, itertools.product(range(10), repeat=4)))
    results = sorted(set(hands), key=lambda result: (WINNERS.index(result.winner), result))
    index = {result: i for i, result in enumerate(results)}
    result_of = np.array([index[hand] for hand in hands], np.uint8).reshape(10, 10, 10, 10)
    winner_of, progress = np.full(RESULTS, len(WINNERS), np.uint8), np.zeros(RESULTS, np.int64)
    for i, result in enumerate(results):
        winner_of[i] = winner = WINNERS.index(result.winner)
        progress[i] = result.cards + (1 << FIELD_BITS * (1 + winner))
    first_of = np.searchsorted(winner_of, range(len(WINNERS))).astype(np.uint8)
    return Tables(results, result_of, winner_of, first_of, progress)
