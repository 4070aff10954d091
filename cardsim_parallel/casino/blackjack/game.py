"""Casino blackjack as a CardGame."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from msgspec import structs

from cardsim_parallel.arrays import Ints
from cardsim_parallel.casino.betting import Betting, Stakes, Wager
from cardsim_parallel.casino.blackjack.basic import basic_strategy
from cardsim_parallel.casino.blackjack.bets_kernel import add_flat, add_ramped
from cardsim_parallel.casino.blackjack.chart import card_letter, chart_sheet
from cardsim_parallel.casino.blackjack.chart_file import read_chart
from cardsim_parallel.casino.blackjack.counting import Count, column_of, ramp_units, read_indices
from cardsim_parallel.casino.blackjack.dealer import Dealer
from cardsim_parallel.casino.blackjack.replay import show_shoe
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy import (
    Strategy,
    check_index_plays,
    mimic_dealer,
    was_corrected,
)
from cardsim_parallel.casino.blackjack.summary import BlackjackFigures
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.casino.game import (
    Attach,
    RunSoFar,
    built_in_profile,
)
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.settings import as_table, read_settings
from cardsim_parallel.report.content import Page, Picture, Sheet
from cardsim_parallel.stats.batch import Batch, BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

STRATEGIES = {"basic": basic_strategy, "mimic-dealer": mimic_dealer}


class Blackjack:
    needs: Detail = "values"

    def __init__(self, rules: BlackjackSettings, attach: Attach) -> None:
        self.rules, self.decks = rules, rules.decks
        strategy = "-".join(rules.strategy.lower().replace("_", " ").split())
        if strategy in STRATEGIES:
            self.chart = STRATEGIES[strategy](rules)
        elif "." not in strategy and "/" not in strategy:
            raise InputError(
                f"game.strategy cannot be {rules.strategy!r}; choose {', '.join(STRATEGIES)} "
                "or the path of a .csv chart"
            )
        else:
            strategy, content = attach("strategy", rules.strategy)
            with error_context(rules.strategy):
                self.chart = read_chart(content)
        self.count = None if rules.count == "none" else Count(rules)
        with error_context("game"):
            self.ramp = ramp_units(rules.ramp, rules.base_bet)
        player = Strategy(self.chart, read_indices(rules), rules.double_after_split)
        check_index_plays(rules, player)
        self.revision = 2 if was_corrected(rules, player) else 1
        self.dealer = Dealer(rules, player, self.count)
        self.reported = self.count.reported() if self.count else None
        resolved = self.count.resolved if self.count else {}
        self.settings = as_table(
            structs.replace(rules, cut=rules.cut_card, strategy=strategy, **resolved)
        )
        room = self.dealer.depth + 4 * len(self.reported or ())
        self.profile = built_in_profile(
            "blackjack",
            cards=3 * self.dealer.depth,
            room=max(room, rules.decks),
            notices=list(_notices(rules, player)),
        )

    @classmethod
    def from_table(cls, table: Mapping[str, Any], attach: Attach) -> Self:
        return cls(read_settings(table, BlackjackSettings, "game"), attach)

    def play(self, shoes: Shoes) -> Batch:
        played, batch = self.dealer.deal(shoes), BatchBuilder()
        batch.add("hands", played.rounds * self.rules.players)
        if self.reported is None:
            net, squares = add_flat(played, self.rules.base_bet)
        else:
            totals = add_ramped(played, self.ramp, column_of(self.reported))
            net, squares = totals.net, totals.squares
            batch.add("staked", totals.staked, "hands", "net")
            batch.add("flat", totals.flat, "hands")
            batch.add("hands at", totals.hands_at, "hands")
            batch.add("flat at", totals.flat_at, "hands at")
        batch.add("net", net, "hands")
        batch.add("squares", squares, "hands", "net")
        return batch.build()

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        figures = self._figures(tally)
        return [figures.ev, *([figures.flat_ev, figures.score] if self.count else [])]

    def summarize(self, tally: Tally) -> Summary:
        return self._figures(tally).summary()

    def pictures(self, run: RunSoFar) -> list[Picture]:
        return self._figures(run.tally).pictures()

    def _figures(self, tally: Tally) -> BlackjackFigures:
        running = self.count and self.count.true_count == "running"
        name = "Running count" if running else "True count"
        return BlackjackFigures(tally, self.rules, self.dealer.tables.ticks, self.reported, name)

    def show(self, shoe: Shoes) -> Page:
        return show_shoe(self.dealer, self.ramp, shoe)

    def strategy_chart(self) -> Sheet:
        return chart_sheet(self.chart)

    def betting(self, wagers: Mapping[str, Wager]) -> Betting:
        return BlackjackBetting(self.dealer, wagers)


def _notices(rules: BlackjackSettings, player: Strategy) -> Iterator[str]:
    if left_out := player.indices.left_out:
        plays = ", ".join(f"{row.number} v {card_letter(up)}" for row, up in left_out)
        yield (
            "With no hole card a dealer's blackjack takes a doubled bet, so these doubles are "
            "left "
            f"out of illustrious-18: {plays}."
        )
    if rules.resplit_aces and rules.max_hands < 3:
        yield f"game.resplit_aces has no effect with max_hands = {rules.max_hands}."
    if rules.hit_split_aces and rules.max_hands < 2:
        yield "game.hit_split_aces has no effect with max_hands = 1."


class BlackjackBetting:
    """Trips follow the first seat."""

    needs: Detail = "values"

    def __init__(self, dealer: Dealer, wagers: Mapping[str, Wager]) -> None:
        rules, self.dealer = dealer.rules, dealer
        self.ramps = []
        for where, wager in wagers.items():
            with error_context(where):
                if wager.bet is not None:
                    raise InputError(
                        "bet is for baccarat; blackjack systems take ramp and base_bet"
                    )
                if wager.ramp and not dealer.count:
                    raise InputError('a ramp needs a count; add count = "hi-lo" under [game]')
                ramp = rules.ramp if wager.ramp is None else wager.ramp
                base_bet = rules.base_bet if wager.base_bet is None else wager.base_bet
                self.ramps.append(ramp_units(ramp, base_bet))
        self.ticks = [dealer.tables.ticks] * len(wagers)
        self.largest = (2 * rules.max_hands + 10) * dealer.tables.ticks
        self.exact_edges = [None] * len(wagers)
        self.hands_per_shoe = max(1, (dealer.cut - rules.burn) / (2.7 * (rules.players + 1)))

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        played = self.dealer.deal(shoes)
        nets = played.nets[:, :, 0].astype(np.int32)
        # Counts past a shoe's last round, or with no count at all, are unset but never matter.
        return played.rounds, [Stakes(r.take(played.counts, mode="clip"), nets) for r in self.ramps]
