"""A card counter's tags, as users write them for either game."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import ANY_TEN, NO_SUIT, RANKS, TEN, spellings
from cardsim_parallel.content import amount
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.settings import exact_ratio

MAX_TAG = 100
MAX_SCALE = 100
# A true count that is whole must not be rounded down to the next by floating point. One that
# really falls short does so by far more than this.
SLACK = 1e-11


class Tags(NamedTuple):
    """What a counter adds to the running count for a card of each rank."""

    by_rank: Ints  # whole numbers: each tag times `scale`
    scale: int

    @property
    def largest(self) -> float:
        return float(np.abs(self.by_rank).max() / self.scale)

    def at_shuffle(self, pack: Pack) -> int:
        """Give the running count that a shoe starts from, in whole numbers like `by_rank`.

        Tags are made for 52 cards. So on a Spanish deck a count starts where it will end at 0.
        """
        if pack.is_spanish:
            return -int(self.by_rank @ pack.by_rank)
        return 0

    @property
    def tells_tens_apart(self) -> bool:
        return bool((self.by_rank[TEN:] != self.by_rank[TEN]).any())

    @property
    def listed(self) -> list[float]:
        """The tags as they are published: from A to T, or to K if the faces differ."""
        by_rank = self.by_rank
        if not self.tells_tens_apart:
            by_rank = by_rank[: TEN + 1]
        return [amount(tag / self.scale) for tag in by_rank.tolist()]


def read_tags(table: Mapping[str, float] | Sequence[float]) -> Tags:
    """Read tags listed from A, or keyed by rank. A rank left out counts 0, and a face as T."""
    given = _given_by_rank(table)
    tags = []
    for rank in range(13):
        if rank in given:
            tags.append(given[rank])
        elif rank > TEN and TEN in given:
            tags.append(given[TEN])
        else:
            tags.append(Fraction(0))
    scale = math.lcm(*(tag.denominator for tag in tags))
    if scale > MAX_SCALE or max(map(abs, tags)) > MAX_TAG:
        raise InputError(f"tags must lie from -{MAX_TAG} to {MAX_TAG}, with two decimals at most")
    if not any(tags):
        raise InputError("every tag is 0; give at least one rank a tag")
    return Tags(np.array([int(tag * scale) for tag in tags], np.int64), scale)


def _given_by_rank(table: Mapping[str, float] | Sequence[float]) -> dict[int, Fraction]:
    """Key the tags that the user wrote by the number of their rank."""
    if not isinstance(table, Mapping):
        if len(table) not in (TEN + 1, len(RANKS)):
            raise InputError(
                f"a list of tags runs A, 2 to 9, T (and perhaps J, Q, K), but this has {len(table)}"
            )
        table = dict(zip(RANKS, table, strict=False))
    given = {}
    for key, tag in table.items():
        card = spellings().get(key.strip().lower())
        if card is None or not NO_SUIT <= card <= ANY_TEN:
            raise InputError(f"the tag {excerpt(key)} is not for a rank; use A, 2 to 9 and T")
        rank = card % 13
        if rank in given:
            raise InputError(f"the rank {key} has two tags")
        given[rank] = exact_ratio(tag, f"the tag for {key}")
    return given


def correlation(tags: Array, effects: Array, cards: Array) -> float | None:
    """Correlate tags with effects of removal, over a shoe with so many `cards` of each kind.

    Returns None if the tags, or the effects, are all alike.
    """
    centred_tags = tags - np.average(tags, weights=cards)
    centred_effects = effects - np.average(effects, weights=cards)
    spread = math.sqrt((cards @ centred_tags**2) * (cards @ centred_effects**2))
    if spread > 1e-18:
        return float(cards @ (centred_tags * centred_effects)) / spread
    return None
