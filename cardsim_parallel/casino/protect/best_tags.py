"""The balanced whole-number tags that follow a bet's effects of removal most closely."""

import itertools
from collections.abc import Sequence

import numpy as np

from cardsim_parallel.casino.cards.text import RANKS, TEN
from cardsim_parallel.casino.tags import Tags, correlation

LEVELS = (1, 2, 4, 8)
NO_EFFECT = 1e-12  # effects closer than this differ only by rounding


def best_tags(effects: Sequence[float], level: int) -> Tags | None:
    """Of all with no tag beyond `level`. None if no rank has more effect than another.

    `effects` runs from A to T, or to K. For balanced tags the correlation is in proportion to
    tags . effects / sqrt(tags . tags). So it is enough to keep, rank by rank, the tags with the
    greatest dot product for each sum and each sum of squares.
    """
    if are_alike(effects):
        return None
    ranks = _ranks_in(effects)
    reach, most = level * len(RANKS), level**2 * len(RANKS)
    dots = np.full((2 * reach + 1, most + 1), -np.inf)  # by reach + sum, and sum of squares
    dots[reach, 0] = 0
    tags, choices = range(-level, level + 1), []
    for effect, n in zip(effects, ranks, strict=True):
        # Nothing but -inf rolls round the edges, since the table has room for the largest tags.
        options = np.stack(
            [np.roll(dots, (n * x, n * x * x), (0, 1)) + n * x * effect for x in tags]
        )
        dots = options.max(axis=0)
        choices.append(options.argmax(axis=0))
    scores = dots[reach, 1:] / np.sqrt(np.arange(1, most + 1))
    # Twice the tags are as good, so take the smallest.
    total, squares = reach, 1 + int(np.argmax(scores >= scores.max() * (1 - NO_EFFECT)))
    found = []
    for chosen, n in zip(reversed(choices), reversed(ranks), strict=True):
        tag = tags[chosen[total, squares]]
        total, squares = total - n * tag, squares - n * tag * tag
        found.append(tag)
    return Tags(np.repeat(found[::-1], ranks), 1)


def one_rank_tags(effects: Sequence[float]) -> Tags | None:
    """The balanced count of the one rank, or of the tens, that follows the effects best."""
    if are_alike(effects):
        return None
    ranks, options = _ranks_in(effects), []
    for counted, sign in itertools.product(range(len(ranks)), (1, -1)):
        tags = [ranks[counted]] * len(ranks)
        tags[counted] -= len(RANKS)
        options.append(Tags(sign * np.repeat(tags, ranks), 1))
    return max(options, key=lambda tags: round(betting_correlation(tags, effects) or 0, 9))


def are_alike(effects: Sequence[float]) -> bool:
    return bool(np.ptp(effects) < NO_EFFECT * max(1, *map(abs, effects)))


def betting_correlation(tags: Tags, effects: Sequence[float]) -> float | None:
    if are_alike(effects):
        return None
    return correlation(tags.by_rank, np.repeat(effects, _ranks_in(effects)), np.ones(len(RANKS)))


def _ranks_in(effects: Sequence[float]) -> list[int]:
    """How many ranks each effect stands for."""
    return [1] * len(RANKS) if len(effects) == len(RANKS) else [1] * TEN + [len(RANKS) - TEN]
