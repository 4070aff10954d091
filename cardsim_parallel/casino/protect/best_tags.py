"""The balanced whole-number tags that follow a bet's effects of removal most closely."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cardsim_parallel.casino.cards.text import RANKS, TEN
from cardsim_parallel.casino.tags import Tags, correlation

LEVELS = (1, 2, 4, 8)
NO_EFFECT = 1e-12  # effects closer than this differ only by rounding


class RankEffects(NamedTuple):
    """A bet's effects of removal, from A to T, or to K if the faces differ."""

    values: list[float]
    ranks: list[int]  # how many of the deck's ranks each stands for

    @classmethod
    def of(cls, by_letter: Mapping[str, float | None]) -> "RankEffects":
        """Take what `effects_by_rank` gives for a full shoe. In a Spanish one, T has no effect."""
        values = [effect for effect in by_letter.values() if effect is not None]
        if "K" not in by_letter:
            return cls(values, [1] * TEN + [len(RANKS) - TEN])
        if by_letter["T"] is None and len(set(values[TEN:])) == 1:
            return cls(values[: TEN + 1], [1] * TEN + [len(values) - TEN])
        return cls(values, [1] * len(values))

    def tags(self, for_each_value: Sequence[int]) -> Tags:
        """Give every rank its tag. A ten-spot that the deck lacks gets the jack's."""
        by_rank = np.repeat(for_each_value, self.ranks)
        if len(by_rank) < len(RANKS):
            by_rank = np.insert(by_rank, TEN, by_rank[TEN])
        return Tags(by_rank, 1)


def best_tags(effects: RankEffects, level: int) -> Tags | None:
    """Find the best tags with none beyond `level`. None if no rank has more effect than another.

    For balanced tags the correlation is in proportion to tags . effects / sqrt(tags . tags). So it
    is enough to keep, rank by rank, the tags with the greatest dot product for each sum and each
    sum of squares.
    """
    if are_alike(effects.values):
        return None
    ranks = effects.ranks
    reach = level * len(RANKS)  # the largest sum, each way
    most_squares = level**2 * len(RANKS)
    dots = np.full((2 * reach + 1, most_squares + 1), -np.inf)  # by reach + sum, and sum of squares
    dots[reach, 0] = 0
    tags = range(-level, level + 1)
    choices = []  # for each effect: which of the tags led to each entry of `dots`
    for effect, rank_count in zip(effects.values, ranks, strict=True):
        moved = []
        for tag in tags:
            # Nothing but -inf rolls round the edges, since the table has room for the largest tags.
            shift = (rank_count * tag, rank_count * tag * tag)
            moved.append(np.roll(dots, shift, (0, 1)) + rank_count * tag * effect)
        options = np.stack(moved)
        dots = options.max(axis=0)
        choices.append(options.argmax(axis=0))

    row = reach  # where the sum is 0, and so the tags are balanced
    scores = dots[row, 1:] / np.sqrt(np.arange(1, most_squares + 1))
    is_best = scores >= scores.max() * (1 - NO_EFFECT)
    squares = 1 + int(np.argmax(is_best))  # twice the tags are as good, so take the smallest

    # Trace the choices back from the last rank.
    found = []
    for chosen, rank_count in zip(reversed(choices), reversed(ranks), strict=True):
        tag = tags[chosen[row, squares]]
        row -= rank_count * tag
        squares -= rank_count * tag * tag
        found.append(tag)
    found.reverse()
    return effects.tags(found)


def one_rank_tags(effects: RankEffects) -> Tags | None:
    """The balanced count of the one rank, or of the tens, that follows the effects best."""
    if are_alike(effects.values):
        return None
    ranks = effects.ranks
    options = []
    for counted, sign in itertools.product(range(len(ranks)), (1, -1)):
        tags = [ranks[counted]] * len(ranks)
        tags[counted] -= sum(ranks)
        options.append(effects.tags([sign * tag for tag in tags]))
    return max(options, key=lambda tags: round(betting_correlation(tags, effects) or 0, 9))


def are_alike(effects: Sequence[float]) -> bool:
    """Tell whether the effects of removal differ only by rounding."""
    largest = max(abs(effect) for effect in effects)
    return bool(np.ptp(effects) < NO_EFFECT * max(1, largest))


def betting_correlation(tags: Tags, effects: RankEffects) -> float | None:
    """The correlation of the tags with the effects of removal, over all the deck's ranks."""
    if are_alike(effects.values):
        return None
    effects_by_rank = np.repeat(effects.values, effects.ranks)
    tags_by_rank = tags.by_rank
    if len(effects_by_rank) < len(RANKS):
        tags_by_rank = np.delete(tags_by_rank, TEN)
    return correlation(tags_by_rank, effects_by_rank, np.ones(len(effects_by_rank)))
