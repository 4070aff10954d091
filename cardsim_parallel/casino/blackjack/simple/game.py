"""The simple game as a CardGame. A trial is one whole game."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta

from cardsim_parallel.basics.arrays import Array, Bytes
from cardsim_parallel.casino.blackjack.simple.kernel import Games, play_games
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import CODES, DECK, MAX_DECKS, VALUE_OF, Detail, card_names
from cardsim_parallel.casino.game import Attach, CardGame, RunSoFar, kernel_cost
from cardsim_parallel.content import Page, Panel, Picture, Series, Sheet, Table, amount, every_digit
from cardsim_parallel.engine.simulation import Labels, Summary
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import Settings, as_table, exact_ratio, read_settings
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

VALUES = np.where(VALUE_OF == 1, 11, VALUE_OF).astype(np.uint8)
MONEY = "money.csv"
Dollars = Annotated[float, Meta(ge=0.01, le=1e9)]


class SimpleSettings(Settings, frozen=True):
    players: Annotated[int, Meta(ge=1, le=5)] = 5
    decks: Annotated[int, Meta(ge=1, le=MAX_DECKS)] = 1000
    shuffle: Literal["each-deck", "together"] = "each-deck"
    bankroll: Dollars = 100
    bet: Dollars = 1


class SimpleBlackjack(CardGame):
    name = "blackjack-simple"
    labels = Labels(name, unit="game", events="hands")
    sheet_names = (MONEY,)
    needs: Detail = "values"

    def __init__(self, rules: SimpleSettings) -> None:
        self.rules = rules
        self.bet = exact_ratio(rules.bet, "game.bet")
        bets = exact_ratio(rules.bankroll, "game.bankroll") / self.bet
        if bets.denominator != 1:
            raise InputError(
                f"game.bankroll must be a whole number of bets of {every_digit(rules.bet)}"
            )
        self.bets = int(bets)  # each player's starting bankroll, in bets
        self.settings = as_table(rules) | {
            "bankroll": amount(rules.bankroll),
            "bet": amount(rules.bet),
        }
        cards = DECK * rules.decks
        self.cost = kernel_cost(cards=5 * cards, memory=cards)

    @classmethod
    def from_table(cls, table: Mapping[str, Any], attach: Attach) -> Self:
        return cls(read_settings(table, SimpleSettings, "game"))

    def play(self, shoes: Shoes) -> Batch:
        games = self._play(shoes, keep_history=False)
        columns = {
            "rounds": games.rounds,
            "hands": games.hands,
            "net": (games.money - self.bets).sum(axis=1),
            "broke": (games.money == 0).sum(axis=1),
        }
        return Batch(columns, [("net", "hands")])

    def _stacks(self, shoes: Shoes, labels: Bytes) -> Bytes:
        """Shuffle each game's cards into one row, with each card as its entry in `labels`."""
        decks = self.rules.decks
        if self.rules.shuffle == "together":
            return shoes.shuffled(Pack(decks), DECK * decks, labels)
        single_decks = shoes.numbered(range(decks)).shuffled(Pack(1), DECK, labels)
        return single_decks.reshape(len(shoes), -1)

    def _play(self, shoes: Shoes, keep_history: bool) -> Games:
        stacks = self._stacks(shoes, VALUES)
        sizes = shoes.sizes(Pack(self.rules.decks))
        return play_games(stacks, sizes, self.rules.players, self.bets, keep_history)

    def money(self, shoe: Shoes) -> Array:
        """Give the Money matrix of one game, in dollars.

        It has a column for each player, a row for the start, and a row after each round.
        """
        at_start = np.full(self.rules.players, self.bets)
        after_rounds = self._play(shoe, keep_history=True).money_after
        dollars = np.vstack([at_start, after_rounds]) * self.bet.numerator
        if self.bet.denominator == 1:  # whole dollars stay integers
            return np.asarray(dollars)
        return np.asarray(dollars / self.bet.denominator)

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        players_broke = tally.mean("broke").never_negative(tally.trials)
        share_broke = players_broke / self.rules.players
        return [
            tally.ratio("net", "hands").named("Net per hand, of the bet", percent=True),
            share_broke.named("Players ruined", percent=True),
            tally.mean("rounds").named("Rounds a game"),
        ]

    def summarize(self, tally: Tally) -> Summary:
        estimates = self.key_estimates(tally)
        ev, ruin, length = estimates
        figures = {
            "rounds": tally.total("rounds"),
            "hands": tally.total("hands"),
            **ev.figures("ev", "se"),
            **ruin.figures("ruin"),
            **length.figures("rounds_per_game"),
        }
        lines = [
            f"Games played: {tally.trials}",
            f"Rounds played: {figures['rounds']}",
            f"Hands played: {figures['hands']}",
        ]
        sentence = f"Players netted {ev} of the bet on each hand, and {ruin} of them went broke."
        return Summary(figures, ev, sentence, lines, estimates)

    def sheets(self, run: RunSoFar) -> dict[str, Sheet]:
        first_game = run.source.shoes(range(1))
        return {MONEY: Sheet(self._players, self.money(first_game).tolist())}

    def pictures(self, run: RunSoFar) -> list[Picture]:
        first_game = run.source.shoes(range(1))
        return [self._picture(self.money(first_game), "the first game")]

    @property
    def _players(self) -> list[str]:
        return [f"Player {number}" for number in range(1, self.rules.players + 1)]

    def _picture(self, money: Array, which: str) -> Picture:
        """Plot a Money matrix. `which` names its game in the caption."""
        hands = np.arange(len(money))
        series = [Series(hands, money[:, i], name) for i, name in enumerate(self._players)]
        start = ("Starting bankroll", self.rules.bankroll)
        panel = Panel(
            "Simple blackjack: each player's bankroll", "Hand", "Bankroll ($)", series, start
        )
        return Picture("bankroll", f"Each player's money after every hand of {which}.", [panel])

    def show(self, shoe: Shoes) -> Page:
        size = shoe.sizes(Pack(self.rules.decks))[0]
        names = card_names(self._stacks(shoe, CODES)[0, :size])
        money = self.money(shoe)
        game = self._play(shoe, keep_history=True)
        rounds = []
        rows = []
        start = 0
        for number, ends in enumerate(game.ends.tolist(), start=1):
            playing = np.flatnonzero(money[number - 1]).tolist()
            players_hands, dealers_hand = _hands_of_round(names, start, ends, playing)
            start = ends[-1]
            rounds.append({"round": number, "players": players_hands, "dealer": dealers_hand})
            row = [str(number), " ".join(dealers_hand)]
            for hand, dollars in zip(players_hands, money[number].tolist(), strict=True):
                row.append(f"{' '.join(hand)} ${every_digit(dollars)}")
            rows.append(row)
        data = {"cards": names, "rounds": rounds, "money": money.tolist()}
        table = Table("", ["Round", "Dealer", *self._players], rows, left=2)
        return Page(data, [table], self._picture(money, "the game"))


def _hands_of_round(
    names: list[str], start: int, ends: list[int], playing: list[int]
) -> tuple[list[list[str]], list[str]]:
    """Give each player's cards in one round, and the dealer's. A player who is broke has none.

    Args:
        names: Every card of the game, as text.
        start: The cards gone before the round.
        ends: The cards gone after each player's hand, and then after the dealer's.
        playing: The players who have money left, numbered from 0.
    """
    dealer = len(ends) - 1
    dealt_to = [*playing, dealer]
    hands: list[list[str]] = [[] for _ in ends]
    gone = start + 2 * len(dealt_to)
    for seat, who in enumerate(dealt_to):
        first_two = [names[start + seat], names[start + len(dealt_to) + seat]]
        hands[who] = first_two + names[gone : ends[who]]
        gone = ends[who]
    return hands[:dealer], hands[dealer]
