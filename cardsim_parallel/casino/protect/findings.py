"""From the games at each cut to what an attack on their bet wins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.exact import ExactBet, effects_by_rank, exact_bet
from cardsim_parallel.casino.cards.text import DECK
from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.casino.protect.attack import (
    GRAINS,
    PERFECT,
    SQUARE_PARTS,
    Attack,
    BestTrigger,
)
from cardsim_parallel.casino.protect.best_tags import (
    LEVELS,
    best_tags,
    betting_correlation,
    one_rank_tags,
)
from cardsim_parallel.casino.protect.edges import polynomial_of
from cardsim_parallel.casino.tags import Tags
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally


class Candidate(NamedTuple):
    """A count to try against the bet."""

    name: str
    tags: Tags
    correlation: float | None

    def figures(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "tags": self.tags.listed,
            "betting_correlation": self.correlation,
        }


@dataclass(frozen=True)
class Gain:
    """What one way of betting wins at one cut."""

    frequency: Estimate
    edge: Estimate
    units_per_100: Estimate
    units_per_shoe: Estimate
    desirability: Estimate
    break_even_stake: Estimate
    share_of_perfect: Estimate
    count: Candidate | None = None
    trigger: int | None = None

    def figures(self) -> dict[str, Any]:
        return {
            **self.frequency.figures("frequency"),
            **self.edge.figures("ev", "se"),
            **self.units_per_100.figures("units_per_100"),
            **self.units_per_shoe.figures("units_per_shoe"),
            **self.desirability.figures("desirability_index"),
            **self.break_even_stake.figures("break_even_stake"),
        }

    def count_figures(self) -> dict[str, Any]:
        count = (
            self.count.figures()
            if self.count
            else dict.fromkeys(["name", "tags", "betting_correlation"])
        )
        share = self.share_of_perfect.figures("share_of_perfect")
        return count | {"trigger": self.trigger} | self.figures() | share


class AtCut(NamedTuple):
    cut: int
    perfect: Gain | None
    best: Gain  # of the counts, on the shoes that chose the triggers
    counts: list[Gain]

    def figures(self) -> dict[str, Any]:
        return {
            "cut": self.cut,
            "perfect": self.perfect.figures() if self.perfect else None,
            "count": self.best.count_figures(),
            "counts": [gain.count_figures() for gain in self.counts],
        }


class Findings(NamedTuple):
    priced: ExactBet
    main_bet: Bet | None
    candidates: list[Candidate]
    by_depth: list[AtCut]
    counts_key: str  # under which the game's config takes counts


class Target(NamedTuple):
    """A bet, and the counts that are to be tried against it."""

    games: Mapping[int, TableGame]  # by cut, the deepest last
    priced: ExactBet
    candidates: list[Candidate]
    attack: Attack

    @classmethod
    def of(cls, games: Mapping[int, TableGame], bet: Bet) -> "Target":
        game = games[max(games)]
        fresh = np.full(DECK, game.book.decks)
        priced = exact_bet(bet, fresh, effects_by_rank(bet, fresh))
        candidates = _candidates(game, bet, list(priced.figures["effects_of_removal"].values()))
        tags = [candidate.tags for candidate in candidates]
        edge = polynomial_of(bet)
        attack = Attack(list(games.values()), bet, edge, edge and polynomial_of(bet, power=2), tags)
        return cls(games, priced, candidates, attack)


def findings_of(target: Target, chosen: list[list[BestTrigger]], tally: Tally) -> Findings:
    """Say what the measuring's tally means. The triggers are `chosen` by count and cut."""
    games, priced, candidates, attack = target
    game = games[max(games)]
    main_bet = game.main_bet()
    cost = -main_bet.fresh_odds(game.book.decks).ev if main_bet else None
    by_depth = []
    for cut_index, cut in enumerate(games):
        counts = [
            _gain(tally, i, cut_index, cost, candidate, chosen[i][cut_index].trigger)
            for i, candidate in enumerate(candidates)
        ]
        won = [by_cut[cut_index].grains for by_cut in chosen]
        best = counts[won.index(max(won))] if counts else _NO_COUNT
        perfect = _gain(tally, PERFECT, cut_index, cost) if attack.polynomial else None
        by_depth.append(AtCut(cut, perfect, best, counts))
    return Findings(priced, main_bet, candidates, by_depth, game.book.counts_key)


_UNKNOWN, _NOTHING = Estimate(None, None), Estimate(0.0, 0.0)
_NO_COUNT = Gain(_NOTHING, _UNKNOWN, _NOTHING, _NOTHING, _UNKNOWN, _UNKNOWN, _UNKNOWN)


def _candidates(game: TableGame, bet: Bet, effects: Sequence[float]) -> list[Candidate]:
    found = [(f"level {level}", best_tags(effects, level)) for level in LEVELS]
    given = [(f"config's {x.name}", x.tags) for x in game.book.counts if x.bet.name == bet.name]
    return [
        Candidate(name, tags, betting_correlation(tags, effects))
        for name, tags in [*found, *given, ("one rank", one_rank_tags(effects))]
        if tags
    ]


def _gain(
    tally: Tally,
    column: object,
    cut_index: int,
    main_bet_cost: float | None,
    count: Candidate | None = None,
    trigger: int | None = None,
) -> Gain:
    bets, gain, ceiling = f"bets:{column}", f"gain:{column}", f"gain:{PERFECT}"
    per_hand = tally.ratio(gain, "hands", cut_index) / GRAINS
    desirability = stake = _UNKNOWN
    if (mean := per_hand.value or 0) > 0:
        desirability = _desirability(tally, gain, f"squares:{column}", cut_index)
        if main_bet_cost is not None:
            units = max(main_bet_cost, 0) / mean
            stake = Estimate(units, per_hand.se and units * per_hand.se / mean)
            stake = stake.never_negative(tally.trials)
    share = tally.ratio(gain, ceiling, cut_index) if count and ceiling in tally.sums else _UNKNOWN
    return Gain(
        frequency=tally.rate(bets, "hands", cut_index).named("", percent=True),
        edge=(tally.ratio(gain, bets, cut_index) / GRAINS).named("", percent=True),
        units_per_100=100 * per_hand,
        units_per_shoe=replace(tally.mean(gain, cut_index), bounds=None) / GRAINS,
        desirability=desirability,
        break_even_stake=stake,
        share_of_perfect=share.named("", percent=True),
        count=count,
        trigger=trigger,
    )


def _desirability(tally: Tally, gain: str, squares: str, cut_index: int) -> Estimate:
    """1,000 x the mean win of a hand dealt, over its SD."""
    won, square, hands = (tally.total(column, cut_index) for column in (gain, squares, "hands"))
    mean, mean_square = Fraction(won, GRAINS * hands), Fraction(square, SQUARE_PARTS * hands)
    if (variance := mean_square - mean**2) <= 0:
        return _UNKNOWN
    weight = mean_square / variance
    # The slopes of its logarithm.
    slopes = {gain: weight / won, squares: -weight / (2 * square), "hands": -weight / (2 * hands)}
    relative = tally.estimate(1, {(column, cut_index): slope for column, slope in slopes.items()})
    return relative * (1000 * float(mean) / math.sqrt(variance))
