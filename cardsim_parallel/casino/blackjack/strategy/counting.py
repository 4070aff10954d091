"""A counter's system: tags, and how the running count becomes the count."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO, COUNTS
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.cards.text import RANKS
from cardsim_parallel.casino.tags import SLACK, read_tags
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.vocabulary import shipped_toml

DIVISION_WORDS = {
    "running": "not divided",
    "exact": "divided by the decks left",
    "half-decks": "divided by the decks left, to the nearest half",
    "whole-decks": "divided by the whole decks left",
}
ROUNDING_WORDS = {
    "floor": ", and rounded down",
    "truncate": ", and rounded toward zero",
    "none": "",
}


class Count:
    """The counting system that the settings ask for, with the usual choices filled in."""

    def __init__(self, rules: BlackjackSettings) -> None:
        if isinstance(rules.count, str):
            table = builtin()["tags"][rules.count]
            self.title = f"Tags of {rules.count}"
        else:
            table = rules.count
            self.title = "Tags"
        with error_context("game.count"):
            self.tags = read_tags(table)
            if self.tags.tells_tens_apart:
                raise InputError("tens and faces must share one tag, T")
        if rules.count == "ko":
            self.true_count = rules.true_count or "running"
            self.initial = 4 - 4 * rules.decks
        else:
            self.true_count = rules.true_count or "half-decks"
            self.initial = 0
        if rules.pack.is_spanish:
            self.initial = round(self.tags.at_shuffle(rules.pack) / self.tags.scale)
        if rules.initial_count is not None:
            self.initial = rules.initial_count
        self.rounding = rules.rounding or "floor"
        self.pack = rules.pack
        self.ace_adjust = rules.ace_adjust or 0

    @property
    def resolved(self) -> dict[str, Any]:
        """The settings whose defaults depend on the system, as they are stored."""
        return {
            "true_count": self.true_count,
            "rounding": self.rounding,
            "initial_count": self.initial,
        }

    def per_unseen(self) -> Floats:
        """Give, by cards unseen, the factor from the running count in whole tags to the count."""
        unseen = np.arange(self.pack.cards + 2)
        if self.true_count == "running":
            return np.full(len(unseen), 1 / self.tags.scale)
        deck = len(self.pack.deck)
        # To the nearest how many cards the player judges what is left of the shoe.
        step = {"half-decks": deck // 2, "whole-decks": deck, "exact": 1}[self.true_count]
        steps = np.maximum((2 * unseen + step) // (2 * step), 1)  # to the nearest, halves up
        return np.asarray(deck / (steps * step * self.tags.scale))

    def rounders(self) -> tuple[float, float]:
        """Give the offset and the pull with which the kernel rounds a count.

        It adds the offset, pulls the count toward zero, and rounds down. Half a count each way
        truncates, with no branch on the sign.
        """
        if self.rounding == "truncate":
            return 0.5, 0.5 - SLACK
        return SLACK, 0.0

    def of(self, running: Ints, unseen: Ints, steps: int = 1) -> Ints:
        """Turn running counts into rounded counts, just as the kernel does.

        Args:
            running: Running counts, in whole tags.
            unseen: The cards unseen at each of them.
            steps: The result is in this many steps to a whole count.
        """
        counts = running * self.per_unseen()[unseen] * steps
        offset, pull = self.rounders()
        return np.asarray(np.floor(counts + offset - np.copysign(pull, counts)), np.int64)

    @property
    def is_balanced(self) -> bool:
        """Whether its tags add up to 0, or it starts where it will end at 0."""
        return self.pack.is_spanish or not self.tags.by_rank.sum()

    @property
    def name(self) -> str:
        if self.true_count == "running":
            return "Running count"
        return "True count"

    @property
    def description(self) -> str:
        """How to keep this count, in a few sentences."""
        tagged_ranks = []
        for rank, tag in zip(RANKS, self.tags.listed, strict=False):
            if tag:
                tagged_ranks.append(f"{rank} {tag:+g}")
        tags = ", ".join(tagged_ranks)
        how = DIVISION_WORDS[self.true_count] + ROUNDING_WORDS[self.rounding]
        words = f"{self.title}: {tags}. The count starts at {self.initial}, is {how}."
        if self.pack.is_spanish and self.true_count != "running":
            words += " A deck is 48 cards."
        if self.ace_adjust:
            words += (
                f" For the bet only, first add {self.ace_adjust:g} to the running count for each "
                f"unseen ace beyond one in {len(self.pack.deck) // 4} cards, or take it off for "
                "each one short."
            )
        return words

    @property
    def betting_tags(self) -> Floats:
        """The tags that size the bet, from A to T.

        A side count comes to the same as a lower tag for the ace.
        """
        tags = self.tags.by_rank[:10] / self.tags.scale
        tags[0] -= self.ace_adjust
        return tags

    def reported(self) -> range:
        """Give the counts that are reported apart. The two ends take in all beyond them."""
        reach = math.ceil(10 * self.tags.largest)
        ends = [0]
        if self.pack.is_spanish:
            ends.append(self.initial // self.pack.decks)
        if self.true_count == "running":
            drift = int(self.tags.by_rank @ self.pack.by_rank) // self.tags.scale
            ends = [self.initial, self.initial + drift]
        # Report two counts at least, and stay inside those that the kernel can hold.
        low = max(min(ends) - reach, 1 - COUNT_ZERO)
        low = min(low, COUNT_ZERO - 2)
        high = max(max(ends) + reach, low + 1)
        high = min(high, COUNT_ZERO - 1)
        return range(low, high + 1)


def by_count(steps: Mapping[int, int], below: int) -> Ints:
    """Make a table with a value for every count, as codes.py holds counts.

    Args:
        steps: Each value, by the count from which it holds.
        below: The value below the lowest of those counts.
    """
    values = np.full(COUNTS, below, np.int64)
    for count, value in sorted(steps.items()):
        values[COUNT_ZERO + count :] = value
    return values


def column_of(reported: range) -> Ints:
    """Give, for each count, its place among the reported ones."""
    return np.clip(np.arange(COUNTS) - COUNT_ZERO - reported.start, 0, len(reported) - 1)


def builtin() -> dict[str, Any]:
    """Load the built-in systems' tags and sets of index plays."""
    return shipped_toml(__package__, "counting.toml")
