"""From the games at each cut to what an attack on their bet wins."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.exact import ExactBet, effects_by_rank, exact_bet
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
    RankEffects,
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
        """Give its figures together with those that only a count has."""
        figures: dict[str, Any]
        if self.count:
            figures = self.count.figures()
        else:
            figures = {"name": None, "tags": None, "betting_correlation": None}
        figures["trigger"] = self.trigger
        figures |= self.figures()
        figures |= self.share_of_perfect.figures("share_of_perfect")
        return figures


class AtCut(NamedTuple):
    """What every way of betting wins at one cut."""

    cut: int
    perfect: Gain | None  # unless it is out of reach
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
    """All that the attack on a bet found, at every cut."""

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
        """Price a bet, and find counts for it. `games` holds the game with each cut."""
        game = games[max(games)]
        fresh = game.book.pack.fresh
        priced = exact_bet(bet, fresh, effects_by_rank(bet, fresh))
        effects = RankEffects.of(priced.figures["effects_of_removal"])
        candidates = _candidates(game, bet, effects)
        tags = [candidate.tags for candidate in candidates]
        polynomial = polynomial_of(bet)
        square_polynomial = None
        if polynomial:
            square_polynomial = polynomial_of(bet, power=2)
        attack = Attack(list(games.values()), bet, polynomial, square_polynomial, tags)
        return cls(games, priced, candidates, attack)


def findings_of(target: Target, chosen: list[list[BestTrigger]], tally: Tally) -> Findings:
    """Say what the measuring's tally means. The triggers are `chosen` by count and cut."""
    game = target.games[max(target.games)]
    main_bet = game.main_bet()
    main_bet_cost = None
    if main_bet:
        main_bet_cost = -main_bet.fresh_odds(game.book.pack).ev

    by_depth = []
    for cut_index, cut in enumerate(target.games):
        counts = []
        for i, candidate in enumerate(target.candidates):
            trigger = chosen[i][cut_index].trigger
            counts.append(_gain(tally, i, cut_index, main_bet_cost, candidate, trigger))
        best = _NO_COUNT
        if counts:
            won = [by_cut[cut_index].grains for by_cut in chosen]
            best = counts[won.index(max(won))]
        perfect = None
        if target.attack.polynomial:
            perfect = _gain(tally, PERFECT, cut_index, main_bet_cost)
        by_depth.append(AtCut(cut, perfect, best, counts))
    return Findings(target.priced, main_bet, target.candidates, by_depth, game.book.counts_key)


_UNKNOWN = Estimate(None, None)
_NOTHING = Estimate(0.0, 0.0)
_NO_COUNT = Gain(
    frequency=_NOTHING,
    edge=_UNKNOWN,
    units_per_100=_NOTHING,
    units_per_shoe=_NOTHING,
    desirability=_UNKNOWN,
    break_even_stake=_UNKNOWN,
    share_of_perfect=_UNKNOWN,
)


def _candidates(game: TableGame, bet: Bet, effects: RankEffects) -> list[Candidate]:
    """List the counts to try: the best of each level, the config's own, and one of a rank."""
    named_tags = [(f"level {level}", best_tags(effects, level)) for level in LEVELS]
    for count in game.book.counts:
        if count.bet.name == bet.name:
            named_tags.append((f"config's {count.name}", count.tags))
    named_tags.append(("one rank", one_rank_tags(effects)))

    candidates = []
    for name, tags in named_tags:
        if tags:
            candidates.append(Candidate(name, tags, betting_correlation(tags, effects)))
    return candidates


def _gain(
    tally: Tally,
    column: str | int,
    cut_index: int,
    main_bet_cost: float | None,
    count: Candidate | None = None,
    trigger: int | None = None,
) -> Gain:
    """Read from the measuring's tally what one way of betting wins at one cut.

    Args:
        tally: The measuring's.
        column: PERFECT, or the number of a count.
        cut_index: The cut's place among those played.
        main_bet_cost: What a unit on the main bet loses on average, if the game has one.
        count: None for perfect play.
        trigger: At which that count bet, if it ever did.
    """
    bets = f"bets:{column}"
    gain = f"gain:{column}"
    perfect_gain = f"gain:{PERFECT}"
    per_hand = tally.ratio(gain, "hands", cut_index) / GRAINS
    mean = per_hand.value or 0
    desirability = _UNKNOWN
    stake = _UNKNOWN
    if mean > 0:
        desirability = _desirability(tally, gain, f"squares:{column}", cut_index)
        if main_bet_cost is not None:
            units = max(main_bet_cost, 0) / mean
            error = per_hand.se
            if error:
                error = units * error / mean
            stake = Estimate(units, error).never_negative(tally.trials)
    share = _UNKNOWN
    if count and perfect_gain in tally.sums:
        share = tally.ratio(gain, perfect_gain, cut_index)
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
    """1,000 x the mean win of a hand dealt, over its SD. `gain` and `squares` name columns."""
    won = tally.total(gain, cut_index)
    square = tally.total(squares, cut_index)
    hands = tally.total("hands", cut_index)
    mean = Fraction(won, GRAINS * hands)
    mean_square = Fraction(square, SQUARE_PARTS * hands)
    variance = mean_square - mean**2
    if variance <= 0:
        return _UNKNOWN
    weight = mean_square / variance
    # The slopes of its logarithm against each total give its relative error.
    relative = tally.estimate(
        1,
        {
            (gain, cut_index): weight / won,
            (squares, cut_index): -weight / (2 * square),
            ("hands", cut_index): -weight / (2 * hands),
        },
    )
    return relative * (1000 * float(mean) / math.sqrt(variance))
