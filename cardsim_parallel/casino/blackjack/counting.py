"""A counter's system: tags, the true count, the bet ramp and index plays."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Floats, Ints
from cardsim_parallel.casino.blackjack.chart import Row
from cardsim_parallel.casino.blackjack.chart_words import CARDS, read_label
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO, COUNTS
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings, IndexPlay
from cardsim_parallel.casino.cards.text import DECK
from cardsim_parallel.casino.tags import SLACK, read_tags
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.vocabulary import shipped_toml

ALWAYS, NEVER = -COUNT_ZERO, COUNT_ZERO + 1
ESTIMATE_CARDS = {"half-decks": DECK // 2, "whole-decks": DECK, "exact": 1}


class Indices(NamedTuple):
    plays: dict[tuple[Row, int], dict[str, int]]  # by row and dealer's card, each play's index
    insurance: int
    own: list[tuple[Row, int, str]]  # the plays that the user wrote
    left_out: list[tuple[Row, int]]  # a built-in set's doubles, which these rules make losing


class Count:
    def __init__(self, rules: BlackjackSettings) -> None:
        table = _builtin()["tags"][rules.count] if isinstance(rules.count, str) else rules.count
        with error_context("game.count"):
            self.tags = read_tags(table)
            if self.tags.tells_tens_apart:
                raise InputError("tens and faces must share one tag, T")
        is_ko = rules.count == "ko"
        self.true_count = rules.true_count or ("running" if is_ko else "half-decks")
        self.rounding = rules.rounding or "floor"
        usual_start = 4 - 4 * rules.decks if is_ko else 0
        self.initial = usual_start if rules.initial_count is None else rules.initial_count
        self.decks = rules.decks

    @property
    def resolved(self) -> dict[str, Any]:
        return {
            "true_count": self.true_count,
            "rounding": self.rounding,
            "initial_count": self.initial,
        }

    def per_unseen(self) -> Floats:
        """By cards unseen: what turns the running count, in whole tags, into the count."""
        unseen = np.arange(DECK * self.decks + 2)
        if self.true_count == "running":
            return np.full(len(unseen), 1 / self.tags.scale)
        step = ESTIMATE_CARDS[self.true_count]
        steps = np.maximum((2 * unseen + step) // (2 * step), 1)  # to the nearest, halves up
        return np.asarray(DECK / (steps * step * self.tags.scale))

    def rounders(self) -> tuple[float, float]:
        """The kernel adds an offset, pulls the count toward zero, and rounds down.

        Half a count each way truncates, with no branch on the sign.
        """
        if self.rounding == "truncate":
            return COUNT_ZERO + 0.5, 0.5 - SLACK
        return COUNT_ZERO + SLACK, 0.0

    def reported(self) -> range:
        """The counts that are reported apart. The two ends take in all beyond them."""
        reach = math.ceil(10 * self.tags.largest)
        ends = [0]
        if self.true_count == "running":
            drift = 4 * self.decks * int(self.tags.by_rank.sum()) // self.tags.scale
            ends = [self.initial, self.initial + drift]
        low = min(max(min(ends) - reach, 1 - COUNT_ZERO), COUNT_ZERO - 2)
        return range(low, min(max(max(ends) + reach, low + 1), COUNT_ZERO - 1) + 1)


def ramp_units(ramp: Mapping[int, int], base_bet: int) -> Array:
    """Units bet at each count."""
    units = np.full(COUNTS, base_bet, np.int32)
    for count, bet in sorted(ramp.items()):
        units[COUNT_ZERO + count :] = bet
    if not units.any():
        raise InputError("base_bet = 0 needs a ramp, or nothing is ever bet")
    return units


def column_of(reported: range) -> Ints:
    """For each count, its place among the reported ones."""
    return np.clip(np.arange(COUNTS) - COUNT_ZERO - reported.start, 0, len(reported) - 1)


def read_indices(rules: BlackjackSettings) -> Indices:
    """A later entry for the same hand and play replaces an earlier one."""
    plays: dict[tuple[Row, int], dict[str, int]] = {}
    own: list[tuple[Row, int, str]] = []
    left_out: list[tuple[Row, int]] = []
    insurance = NEVER
    for i, entry in enumerate(rules.deviations):
        with error_context(f"game.deviations[{i}]"):
            for index_play in _expand(entry, rules):
                if index_play.play == "insure":
                    insurance = index_play.index
                    continue
                up = CARDS.get(str(index_play.dealer).strip().lower())
                if up is None:
                    raise InputError(
                        f"dealer {excerpt(str(index_play.dealer))} must be 2-9, T or A"
                    )
                if index_play.play == "surrender" and rules.surrender == "none":
                    raise InputError('surrender indices have no effect without surrender = "late"')
                if not (rows := read_label(str(index_play.hand))):
                    raise InputError(f"no hand is a {index_play.hand}")
                for row in rows:
                    if index_play.play == "split" and row.kind != "pair":
                        raise InputError(f"{row} is not a pair, and cannot be split")
                    # With no hole card, the dealer may yet take the doubled bet with a blackjack.
                    exposed = index_play.play == "double" and up >= 10 and not rules.hole_card
                    if exposed and entry is not index_play:
                        left_out.append((row, up))
                        continue
                    plays.setdefault((row, up), {})[index_play.play] = index_play.index
                    own += [(row, up, index_play.play)] if entry is index_play else []
    left_out = [x for x in dict.fromkeys(left_out) if "double" not in plays.get(x, {})]
    return Indices(plays, insurance, own, left_out)


def _expand(entry: str | IndexPlay, rules: BlackjackSettings) -> list[IndexPlay]:
    if isinstance(entry, IndexPlay):
        return [entry]
    if rules.count != "hi-lo" or rules.true_count == "running":
        raise InputError(
            f"{entry} holds Hi-Lo true-count indices; give this count plays of its own"
        )
    always = _builtin()["hit_soft_17"][entry] if rules.hit_soft_17 else []
    plays = [IndexPlay(**play) for play in _builtin()["deviations"][entry]]
    return plays + [IndexPlay(**play, index=ALWAYS) for play in always]


def _builtin() -> dict[str, Any]:
    return shipped_toml(__package__, "counting.toml")
