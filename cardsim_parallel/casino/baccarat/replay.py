"""Shoes hand by hand, with their cards, for `show` and `export`."""

from collections.abc import Iterator
from typing import NamedTuple

from cardsim_parallel.casino.baccarat.dealer import Dealer, Dealt
from cardsim_parallel.casino.baccarat.roads import big_road, roads_picture
from cardsim_parallel.casino.baccarat.rules import Result, as_dealt, finish_hand, sides
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.by_hand import BetsByHand
from cardsim_parallel.casino.cards.exported import WHOLE_SHOE, whole_shoe
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import POINTS, card_names, card_words, parse_cards
from cardsim_parallel.content import Page, Sheet, Table
from cardsim_parallel.errors import InputError

EXPORTED = (
    "shoe",
    "hand",
    "player_cards",
    "banker_cards",
    "player_total",
    "banker_total",
    "winner",
)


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


def show_shoe(dealer: Dealer, book: BetBook[Bet], shoe: Shoes) -> Page:
    dealt, cards = dealer.deal(shoe), shoe.names(dealer.decks)
    hands, burned = list(hands_of(dealt, 0)), cards[: dealt.burned[0]]
    letters = dealt.letters()[0].tobytes().decode().rstrip()
    bets = BetsByHand(book.bets, book.counts, dealt)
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
                **bets.of_hand(0, hand.number - 1),
            }
            for hand in hands
        ],
    }
    header = ["Hand", "Player", "Banker", "P", "B", "Winner", *bets.header]
    rows = [[*map(str, hand.row), *bets.cells(0, i)] for i, hand in enumerate(hands)]
    table = Table("", header, rows, bets.note, left=3)
    burn = [f"Shown {burned[0]}; burned {' '.join(burned[1:])}"] if burned else []
    return Page(
        data, [*burn, table, letters, big_road(letters)], roads_picture(letters, "the shoe")
    )


def export_hands(dealer: Dealer, book: BetBook[Bet], shoes: Shoes, trials: range) -> Sheet:
    dealt = dealer.deal(shoes)
    bets = BetsByHand(book.bets, book.counts, dealt)

    def rows() -> Iterator[dict[str, object]]:
        for shoe, trial in enumerate(trials):
            for i, hand in enumerate(hands_of(dealt, shoe)):
                row = dict(zip(EXPORTED, [trial + 1, *hand.row], strict=True))
                # A count needs the burn card, which the hands do not give.
                cards = "" if i else whole_shoe(shoes, shoe, dealer.decks)
                yield row | bets.hand_columns(shoe, i) | {WHOLE_SHOE: cards}

    return Sheet.of(rows())


def export_shoes(dealer: Dealer, book: BetBook[Bet], shoes: Shoes, trials: range) -> Sheet:
    dealt = dealer.deal(shoes)
    bets, letters = BetsByHand(book.bets, book.counts, dealt), dealt.letters()
    return Sheet.of(
        {
            "shoe": trial + 1,
            "hands": int(dealt.hands[shoe]),
            **{f"{name}_wins": int(wins[shoe]) for name, wins in dealt.wins.items()},
            "results": letters[shoe].tobytes().decode().rstrip(),
            **bets.shoe_columns(shoe),
            WHOLE_SHOE: whole_shoe(shoes, shoe, dealer.decks),
        }
        for shoe, trial in enumerate(trials)
    )


def cards_in_order(player_text: str, banker_text: str) -> list[str]:
    player, banker = card_words(player_text), card_words(banker_text)
    cards = as_dealt(player, banker)
    totals = (sum(_points(side[:2])) % 10 for side in (player, banker))
    fifth, sixth, *_ = [*_points(cards[4:]), 0, 0]
    result = finish_hand(next(totals), next(totals), fifth, sixth)
    if (result.player_cards, result.banker_cards) != (len(player), len(banker)):
        raise InputError("the drawing rules do not give these hands; check each side's third card")
    return cards


def _points(cards: list[str]) -> list[int]:
    return list(POINTS[parse_cards(" ".join(cards), "values")].tolist())
