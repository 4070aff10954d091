"""Casino blackjack as a CardGame."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.bets.exact import bet_tables, effects_by_rank, exact_bet
from cardsim_parallel.casino.bets.totals import BetTotals
from cardsim_parallel.casino.betting import Betting, Wager
from cardsim_parallel.casino.blackjack import replay
from cardsim_parallel.casino.blackjack.analysis.basic import basic_strategy
from cardsim_parallel.casino.blackjack.betting.bets_table import bets_table
from cardsim_parallel.casino.blackjack.betting.stakes import Bets, read_bets
from cardsim_parallel.casino.blackjack.betting.summary import (
    COUNTERS_WORDS,
    TABLE_SQUARES,
    BlackjackFigures,
)
from cardsim_parallel.casino.blackjack.betting.trips import BlackjackBetting
from cardsim_parallel.casino.blackjack.chart import (
    Case,
    Chart,
    card_letter,
    chart_sheet,
    exception_rows,
)
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.play.kernel import Rounds
from cardsim_parallel.casino.blackjack.play.totals_kernel import (
    add_flat,
    add_ramped,
    add_spots,
    add_table_squares,
)
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.side_bets.bets import SIDE_ROUNDS
from cardsim_parallel.casino.blackjack.side_bets.book import side_bet_book
from cardsim_parallel.casino.blackjack.side_bets.rounds import SideRounds
from cardsim_parallel.casino.blackjack.strategy.card import strategy_card
from cardsim_parallel.casino.blackjack.strategy.counting import Count, column_of
from cardsim_parallel.casino.blackjack.strategy.decisions import (
    Strategy,
    cases_of,
    check_index_plays,
    mimic_dealer,
    was_corrected,
)
from cardsim_parallel.casino.blackjack.strategy.deviations import Indices, read_indices
from cardsim_parallel.casino.blackjack.strategy.files.chart_file import (
    ChartReading,
    heads_a_table,
    read_chart_file,
)
from cardsim_parallel.casino.blackjack.variants import read_rules, stored_rules
from cardsim_parallel.casino.blackjack.words import rules_line
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import most_detailed, parse_cards
from cardsim_parallel.casino.game import Attach, RunSoFar, TableGame, kernel_cost, shoe_labels
from cardsim_parallel.content import ColourChart, Page, Picture, Sheet, Table
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.messages.progress import Progress
from cardsim_parallel.stats.batch import Batch, BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

if TYPE_CHECKING:
    from cardsim_parallel.casino.blackjack.analysis.hand_values import Question
    from cardsim_parallel.casino.blackjack.analysis.solver import Solver

STRATEGIES = {"basic": basic_strategy, "mimic-dealer": mimic_dealer}
EXACT_NOTE = "Exact values are off the top of a shoe, and the main bet's is that of the chart."


class Blackjack(TableGame):
    """Casino blackjack, with its strategy, count, bets and side bets. A trial is one shoe.

    The analyser is imported only by the methods that use it, since workers never do.
    """

    def __init__(self, rules: BlackjackSettings, attach: Attach) -> None:
        self.rules = rules
        self.pack = rules.pack
        self.graph = HandGraph(rules)
        idle_bonuses = self.graph.idle_bonuses()
        strategy_name, reading = _read_strategy(self.graph, attach)
        self.chart = reading.chart
        self.count: Count | None = None
        if rules.count != "none":
            self.count = Count(rules)
        with error_context("game"):
            self.bets = read_bets(rules.ramp, rules.base_bet)
        indices, deviations = read_indices(rules, self.chart, attach)
        self.player = Strategy(self.chart, indices, rules.double_after_split)
        check_index_plays(self.graph, self.player)
        self.revision = _revision(self.graph, self.player, strategy_name, reading)

        self.dealer = Dealer(self.graph, self._strategies(strategy_name), self.count)
        _check_bets_fit(self.dealer, self.bets)
        self.book = side_bet_book(rules)
        self.side = BetTotals(self.book)
        self.needs = most_detailed([self.book.needs, self.graph.kinds.needs])

        self.reported: range | None = None
        resolved = rules.resolved_cut
        memory = self.dealer.depth
        note = ""
        if self.count:
            self.reported = self.count.reported()
            resolved = resolved | self.count.resolved
            memory += 4 * len(self.reported)
            note = COUNTERS_WORDS
        self.settings = stored_rules(
            structs.replace(rules, strategy=strategy_name, deviations=deviations, **resolved)
        )
        self.cost = kernel_cost(cards=3 * self.dealer.depth, memory=max(memory, rules.decks))
        self.labels = shoe_labels(
            "blackjack",
            notices=[
                *rules.depth_notices(),
                *reading.notices(),
                *indices.notices,
                *_notices(rules, self.player, self.count),
                *_idle_notices(self.graph, self.chart, idle_bonuses),
            ],
            rules=rules_line(rules),
            bets=_bets_words(self.bets),
            exact_note=EXACT_NOTE,
            note=note,
        )

    def _strategies(self, our_strategy_name: str) -> list[Strategy]:
        """List our strategy, and then basic strategy for the other seats, if there are any."""
        if not self.rules.others:
            return [self.player]
        if our_strategy_name == "basic":
            basic = self.chart
        else:
            basic = basic_strategy(self.graph)
        return [self.player, Strategy(basic, Indices(), self.rules.double_after_split)]

    @classmethod
    def from_table(cls, table: Mapping[str, Any], attach: Attach) -> Self:
        return cls(read_rules(table), attach)

    def play(self, shoes: Shoes) -> Batch:
        side_rounds = None
        if self.book.every_bet:
            side_rounds = SideRounds(self.dealer, shoes)
            played = side_rounds.played
        else:
            played = self.dealer.deal(shoes)
        batch = BatchBuilder()
        batch.add("hands", played.rounds * self.rules.players)
        if self.reported is None:
            net, squares = add_flat(played, int(self.bets.by_count[0]))
        else:
            totals = add_ramped(played, self.bets.by_count, column_of(self.reported))
            net = totals.net
            squares = totals.squares
            batch.add("staked", totals.staked, "hands", "net")
            batch.add("flat", totals.flat, "hands")
            batch.add("hands at", totals.hands_at, "hands")
            batch.add("flat at", totals.flat_at, "hands at")
            batch.histograms["flat squares at"] = totals.flat_squares_at
            if self.rules.spots or self.rules.wong or not self.bets.by_count.all():
                self._add_spot_columns(played, batch)
        batch.add("net", net, "hands")
        batch.add("squares", squares, "hands", "net")
        if self.rules.players > 1:
            if self.count:
                bets = self.bets.by_count
            else:
                bets = self.bets.by_count[:1]
            batch.add(TABLE_SQUARES, add_table_squares(played, bets), "hands", "net")
        if side_rounds:
            batch.add(SIDE_ROUNDS, played.rounds)
            self.side.play(side_rounds, batch)
        return batch.build()

    def _add_spot_columns(self, played: Rounds, batch: BatchBuilder) -> None:
        """Add to `batch` the columns of a counter who sits rounds out or plays several spots."""
        spots = add_spots(played, self.bets.by_count)
        batch.columns["staked"] = spots.staked
        batch.add("rounds bet", spots.rounds_bet, "hands")
        batch.add("bets placed", spots.bets_placed, "staked")
        if self.rules.spots:
            batch.add("extra spots", spots.extra_spots)

    def figures(self, tally: Tally) -> BlackjackFigures:
        return BlackjackFigures(tally, self.rules, self.dealer.tables.ticks, self.bets, self.count)

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        figures = self.figures(tally)
        estimates = [figures.ev]
        if self.count:
            estimates += [figures.flat_ev, figures.score]
        estimates += self.side.key_estimates(tally)
        return estimates

    def main_figures(self) -> list[str]:
        side_figures = self.side.main_figures()
        if not side_figures:
            return []
        return ["ev", *side_figures]

    def summarize(self, tally: Tally) -> Summary:
        summary = self.figures(tally).summary(self._exact_edge)
        if not self.book.every_bet:
            return summary
        side = self.side
        return replace(
            summary,
            figures={**summary.figures, **side.figures(tally)},
            estimates=[*summary.estimates, *side.edges(tally), *side.count_estimates(tally)],
            tables=[*summary.tables, *side.tables(tally)],
        )

    @cached_property
    def _exact_edge(self) -> float | None:
        """The chart's exact edge, or None where it is not known.

        It is known for a fresh shuffle every round, unless a full table may run out of cards.
        """
        seats = self.rules.others + self.rules.players
        if self.rules.cut_card > 1 or self.count or seats > 2 * self.rules.decks:
            return None
        from cardsim_parallel.casino.blackjack.analysis.answers import chart_ev

        return chart_ev(self._solver(), self.player)

    def _solver(self) -> "Solver":
        from cardsim_parallel.casino.blackjack.analysis.solver import Solver

        return Solver(self.graph)

    def pictures(self, run: RunSoFar) -> list[Picture]:
        return self.figures(run.tally).pictures() + self.side.pictures(run.tally)

    def report_sections(self, tally: Tally) -> list[Table | ColourChart]:
        figures = self.figures(tally)
        if not self.count:
            return [self.card(), figures.hourly_table()]
        counts = figures.means_by_count().counts
        units = [self.bets.by_count[COUNT_ZERO + count] / self.bets.chips for count in counts]
        bets = bets_table(f"Bets by {self.count.name.lower()}", figures, counts, {"Units": units})
        return [self.card(), bets, figures.hourly_table()]

    def card(self) -> ColourChart:
        return strategy_card(self.graph, self.player, self.count)

    def show(self, shoe: Shoes) -> Page:
        return replay.show_shoe(self.dealer, self.bets, self.book, shoe)

    def export(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_rounds(self.dealer, self.bets, self.book, shoes, trials)

    def export_trials(self, shoes: Shoes, trials: range) -> Sheet:
        return replay.export_shoes(self.dealer, self.book, shoes, trials, self._totals(shoes))

    def _totals(self, shoes: Shoes) -> dict[str, list[float]]:
        """Add up each shoe's first bets and net, in units."""
        columns = self.play(shoes).columns
        chips = self.bets.chips
        staked = columns.get("staked", columns["hands"] * int(self.bets.by_count[0]))
        net = columns["net"] / (chips * self.dealer.tables.ticks)
        return {"staked": (staked / chips).tolist(), "net": net.tolist()}

    def dealt_hands(self, shoes: Shoes) -> DealtHands:
        return SideRounds(self.dealer, shoes)

    def main_bet(self) -> None:
        """Name no main bet: its cost depends on the play, and a counter's may be none."""

    def strategy_chart(self) -> Sheet:
        return chart_sheet(self.chart)

    def exact(self, removed: str) -> Page:
        from cardsim_parallel.casino.blackjack.analysis.answers import exact_page

        page = exact_page(self._solver(), self.player.without_indices(), self.count, removed)
        bets = self.book.every_bet
        if not bets:
            return page
        with error_context("--remove"):
            left = self.rules.pack.less(parse_cards(removed, self.book.needs))
        priced = [exact_bet(bet, left, effects_by_rank(bet, left)) for bet in bets]
        data = page.data | {"bets": {bet.name: figures for bet, figures in priced}}
        return Page(data, [*page.parts, *bet_tables(priced)])

    def hand(self, question: "Question") -> Page:
        from cardsim_parallel.casino.blackjack.analysis.hand_values import hand_page

        return hand_page(self._solver(), question)

    def indices(self, top: int | None, progress: Progress) -> Page:
        from cardsim_parallel.casino.blackjack.analysis.indices import indices_page

        if not self.count:
            raise InputError('index plays need a count; add count = "hi-lo" under [game]')
        return indices_page(self.dealer, self.bets, self.player.without_indices(), top, progress)

    def betting(self, wagers: Mapping[str, Wager]) -> Betting:
        return BlackjackBetting(self.dealer, wagers)


def _read_strategy(graph: HandGraph, attach: Attach) -> tuple[str, ChartReading]:
    """Read `game.strategy`. Returns its name in the stored settings, and its chart."""
    rules = graph.rules
    name = "-".join(rules.strategy.lower().replace("_", " ").split())
    if name in STRATEGIES:
        return name, ChartReading(STRATEGIES[name](graph))
    if "." not in name and "/" not in name:
        raise InputError(
            f"game.strategy cannot be {rules.strategy!r}; choose {', '.join(STRATEGIES)} "
            "or the path of a .csv chart"
        )
    name, content = attach("strategy", rules.strategy, read_chart_file, heads_a_table)
    with error_context(rules.strategy):
        return name, read_chart_file(content)


def _bets_words(bets: Bets) -> str:
    ramp = bets.in_words()
    if ramp is None:
        return ""
    return f"bets {ramp.steps}"


def _revision(graph: HandGraph, player: Strategy, strategy_name: str, reading: ChartReading) -> int:
    """Give the last revision of the game that changed how these settings are played."""
    rules = graph.rules
    if rules.charlie and (strategy_name == "basic" or rules.others):
        return 4
    may_surrender = rules.surrender != "none"
    if reading.was_corrected(may_surrender) or player.indices.file_was_corrected:
        return 3
    if was_corrected(graph, player):
        return 2
    return 1


def _check_bets_fit(dealer: Dealer, bets: Bets) -> None:
    """Refuse bets for which a shoe's sum of squares might not fit in 64 bits."""
    rules = dealer.rules
    most_for_one_chip = dealer.tables.largest_net * rules.our_seats
    largest_net = most_for_one_chip * int(bets.by_count.max())
    largest_sum = largest_net**2 * dealer.cut // 3  # a round takes three cards at least
    if bets.chips > 1 and largest_sum >= 2**63:
        raise InputError("game.ramp: these bets are too large for such fine fractions; round them")
    largest_flat_sum = most_for_one_chip * dealer.cut // 3
    if rules.bonuses and (largest_sum >= 2**63 or largest_flat_sum >= 2**31):
        raise InputError("game.bonuses: a shoe's wins could be too large to add up; pay less")


def _notices(rules: BlackjackSettings, player: Strategy, count: Count | None) -> Iterator[str]:
    """Tell the user of settings that may not do what was meant."""
    left_out = player.indices.left_out
    if left_out:
        plays = ", ".join(f"{row.number} v {card_letter(up)}" for row, up in left_out)
        yield (
            "With no hole card a dealer's blackjack takes a doubled bet, so these doubles are "
            f"left out of illustrious-18: {plays}."
        )
    if count and not count.is_balanced and rules.count != "ko" and not rules.true_count:
        yield (
            "game.count is unbalanced: its tags do not add up to 0 over a deck. It is divided by "
            'the decks left all the same; for a running count, add true_count = "running".'
        )
    if rules.resplit_aces and rules.max_hands < 3:
        yield f"game.resplit_aces has no effect with max_hands = {rules.max_hands}."
    if rules.hit_split_aces and rules.max_hands < 2:
        yield "game.hit_split_aces has no effect with max_hands = 1."


def _idle_notices(graph: HandGraph, chart: Chart, idle_bonuses: list[int]) -> Iterator[str]:
    """Tell the user of bonuses that no hand meets, and of a chart's rows that no hand is of."""
    for line in idle_bonuses:
        yield f"game.bonuses[{line}] never pays, since no hand meets it under these rules."
    exceptions = exception_rows(chart)
    if not exceptions:
        return
    cases: set[Case] = set()
    for hand in graph.hands.items:
        cases.update(cases_of(hand))
    unused = [str(row) for row in exceptions if row.case not in cases]
    if unused:
        yield f"Under these rules, these rows of the chart are not used: {'; '.join(unused)}."
