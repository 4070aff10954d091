"""A counter's system: tags, and how the running count becomes the count."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Floats, Ints
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO, COUNTS
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.cards.text import DECK, RANKS
from cardsim_parallel.casino.tags import SLACK, read_tags
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.vocabulary import shipped_toml

ESTIMATE_CARDS = {"half-decks": DECK // 2, "whole-decks": DECK, "exact": 1}


class Count:
    def __init__(self, rules: BlackjackSettings) -> None:
        table = builtin()["tags"][rules.count] if isinstance(rules.count, str) else rules.count
        with error_context("game.count"):
            self.tags = read_tags(table)
            if self.tags.tells_tens_apart:
                raise InputError("tens and faces must share one tag, T")
        is_ko = rules.count == "ko"
        self.true_count = rules.true_count or ("running" if is_ko else "half-decks")
        self.rounding = rules.rounding or "floor"
        usual_start = 4 - 4 * rules.decks if is_ko else 0
        self.initial = usual_start if rules.initial_count is None else rules.initial_count
        self.decks, self.ace_adjust = rules.decks, rules.ace_adjust or 0
        self.title = f"Tags of {rules.count}" if isinstance(rules.count, str) else "Tags"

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
            return 0.5, 0.5 - SLACK
        return SLACK, 0.0

    def of(self, running: Ints, unseen: Ints, steps: int = 1) -> Ints:
        """What the kernel makes of running counts, in so many steps to a whole count."""
        counts, (offset, pull) = running * self.per_unseen()[unseen] * steps, self.rounders()
        return np.asarray(np.floor(counts + offset - np.copysign(pull, counts)), np.int64)

    @property
    def is_balanced(self) -> bool:
        return not self.tags.by_rank.sum()

    @property
    def name(self) -> str:
        return "Running count" if self.true_count == "running" else "True count"

    @property
    def description(self) -> str:
        tags = ", ".join(
            f"{rank} {tag:+g}" for rank, tag in zip(RANKS, self.tags.listed, strict=False) if tag
        )
        rounded = "toward zero" if self.rounding == "truncate" else "down"
        how = {
            "running": "not divided",
            "exact": "divided by the decks left",
            "half-decks": "divided by the decks left, to the nearest half",
            "whole-decks": "divided by the whole decks left",
        }[self.true_count]
        ending = "" if self.rounding == "none" else f", and rounded {rounded}"
        words = f"{self.title}: {tags}. The count starts at {self.initial}, is {how}{ending}."
        if self.ace_adjust:
            words += (
                f" For the bet only, first add {self.ace_adjust:g} to the running count for each "
                "unseen ace beyond one in 13 cards, or take it off for each one short."
            )
        return words

    @property
    def betting_tags(self) -> Floats:
        """From A to T. A side count comes to the same as a lower tag for the ace."""
        tags = self.tags.by_rank[:10] / self.tags.scale
        tags[0] -= self.ace_adjust
        return tags

    def reported(self) -> range:
        """The counts that are reported apart. The two ends take in all beyond them."""
        reach = math.ceil(10 * self.tags.largest)
        ends = [0]
        if self.true_count == "running":
            drift = 4 * self.decks * int(self.tags.by_rank.sum()) // self.tags.scale
            ends = [self.initial, self.initial + drift]
        low = min(max(min(ends) - reach, 1 - COUNT_ZERO), COUNT_ZERO - 2)
        return range(low, min(max(max(ends) + reach, low + 1), COUNT_ZERO - 1) + 1)


def by_count(steps: Mapping[int, int], below: int) -> Ints:
    """A value for every count, from those that hold from certain counts up."""
    values = np.full(COUNTS, below, np.int64)
    for count, value in sorted(steps.items()):
        values[COUNT_ZERO + count :] = value
    return values


def column_of(reported: range) -> Ints:
    """For each count, its place among the reported ones."""
    return np.clip(np.arange(COUNTS) - COUNT_ZERO - reported.start, 0, len(reported) - 1)


def builtin() -> dict[str, Any]:
    return shipped_toml(__package__, "counting.toml")
