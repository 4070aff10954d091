"""Shoes hand by hand, with their cards, for `show` and `export`."""

from collections.abc import Iterator
from typing import NamedTuple

from cardsim_parallel.casino.baccarat.dealer import Dealer, Dealt
from cardsim_parallel.casino.baccarat.roads import big_road, roads_picture
from cardsim_parallel.casino.baccarat.rules import Result, sides
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import card_names
from cardsim_parallel.report.content import Page, Sheet, Table


class Hand(NamedTuple):
    number: int
    player: list[str]
    banker: list[str]
    result: Result

    @property
    def row(self) -> list[object]:
        totals = self.result.player_total, self.result.banker_total
        letter = self.result.winner[0].upper()
        return [self.number, " ".join(self.player), " ".join(self.banker), *totals, letter]


def hands_of(dealt: Dealt, shoe: int) -> Iterator[Hand]:
    names, gone = card_names(dealt.cards[shoe]), int(dealt.burned[shoe])
    for number, code in enumerate(dealt.results[shoe, : dealt.hands[shoe]].tolist(), start=1):
        result = dealt.dealer.tables.results[code]
        yield Hand(number, *sides(names[gone : gone + result.cards], result), result)
        gone += result.cards


def show_shoe(dealer: Dealer, shoe: Shoes) -> Page:
    dealt, cards = dealer.deal(shoe), shoe.names(dealer.decks)
    hands, burned = list(hands_of(dealt, 0)), cards[: dealt.burned[0]]
    letters = dealt.letters()[0].tobytes().decode().rstrip()
    data = {
        "cards": cards,
        "burned": burned,
        "score": letters,
        "hands": [
            {
                "hand": hand.number,
                "player": hand.player,
                "banker": hand.banker,
                "player_total": hand.result.player_total,
                "banker_total": hand.result.banker_total,
                "winner": hand.result.winner,
            }
            for hand in hands
        ],
    }
    header = ["Hand", "Player", "Banker", "P", "B", "Winner"]
    table = Table("", header, [[str(cell) for cell in hand.row] for hand in hands], left=3)
    burn = [f"Shown {burned[0]}; burned {' '.join(burned[1:])}"] if burned else []
    return Page(
        data, [*burn, table, letters, big_road(letters)], roads_picture(letters, "the shoe")
    )


def export_shoes(dealer: Dealer, shoes: Shoes, trials: range) -> Sheet:
    dealt = dealer.deal(shoes)
    header = [
        "shoe",
        "hand",
        "player_cards",
        "banker_cards",
        "player_total",
        "banker_total",
        "winner",
    ]
    rows = ([trial + 1, *hand.row] for i, trial in enumerate(trials) for hand in hands_of(dealt, i))
    return Sheet(header, rows)
