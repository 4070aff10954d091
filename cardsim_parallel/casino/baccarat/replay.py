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
        """The hand's cells: those of EXPORTED, less the shoe."""
        return [
            self.number,
            " ".join(self.player),
            " ".join(self.banker),
            self.result.player_total,
            self.result.banker_total,
            self.result.winner[0].upper(),
        ]


def hands_of(dealt: Dealt, shoe: int) -> Iterator[Hand]:
    """Yield the hands of one shoe. `shoe` is its place among those dealt, from 0."""
    names = card_names(dealt.cards[shoe])
    gone = int(dealt.burned[shoe])
    codes = dealt.results[shoe, : dealt.hands[shoe]].tolist()
    for number, code in enumerate(codes, start=1):
        result = dealt.dealer.tables.results[code]
        player, banker = sides(names[gone : gone + result.cards], result)
        yield Hand(number, player, banker, result)
        gone += result.cards


def show_shoe(dealer: Dealer, book: BetBook[Bet], shoe: Shoes) -> Page:
    """Show one shoe: its burn, each hand with its bets and counts, and its roads."""
    dealt = dealer.deal(shoe)
    cards = shoe.names(dealer.pack)
    hands = list(hands_of(dealt, 0))
    burned = cards[: dealt.burned[0]]
    letters = dealt.letters()[0].tobytes().decode().rstrip()
    bets = BetsByHand(book.bets, book.counts, dealt)
    data = {
        "cards": cards,
        "burned": burned,
        "score": letters,
        "hands": [_hand_data(hand, bets) for hand in hands],
    }
    header = ["Hand", "Player", "Banker", "P", "B", "Winner", *bets.header]
    rows = []
    for place, hand in enumerate(hands):
        cells = [str(cell) for cell in hand.row]
        cells += bets.cells(0, place)
        rows.append(cells)
    table = Table("", header, rows, bets.note, left=3)
    burn_lines = []
    if burned:
        burn_lines.append(f"Shown {burned[0]}; burned {' '.join(burned[1:])}")
    roads = roads_picture(letters, "the shoe")
    return Page(data, [*burn_lines, table, letters, big_road(letters)], roads)


def _hand_data(hand: Hand, bets: BetsByHand) -> dict[str, object]:
    """Describe a hand of the shoe being shown, for the page's data."""
    return {
        "hand": hand.number,
        "player": hand.player,
        "banker": hand.banker,
        "player_total": hand.result.player_total,
        "banker_total": hand.result.banker_total,
        "winner": hand.result.winner,
        **bets.of_hand(0, hand.number - 1),
    }


def export_hands(dealer: Dealer, book: BetBook[Bet], shoes: Shoes, trials: range) -> Sheet:
    """Make a sheet with a row for each hand. `trials` are the shoes' numbers, from 0."""
    dealt = dealer.deal(shoes)
    bets = BetsByHand(book.bets, book.counts, dealt)

    def rows() -> Iterator[dict[str, object]]:
        for shoe, trial in enumerate(trials):
            for place, hand in enumerate(hands_of(dealt, shoe)):
                row = dict(zip(EXPORTED, [trial + 1, *hand.row], strict=True))
                cards = ""
                if place == 0:  # a count needs the burn card, which the hands do not give
                    cards = whole_shoe(shoes, shoe, dealer.pack)
                row.update(bets.hand_columns(shoe, place))
                row[WHOLE_SHOE] = cards
                yield row

    return Sheet.of(rows())


def export_shoes(dealer: Dealer, book: BetBook[Bet], shoes: Shoes, trials: range) -> Sheet:
    """Make a sheet with a row for each shoe. `trials` are the shoes' numbers, from 0."""
    dealt = dealer.deal(shoes)
    bets = BetsByHand(book.bets, book.counts, dealt)
    letters = dealt.letters()

    def rows() -> Iterator[dict[str, object]]:
        for shoe, trial in enumerate(trials):
            row: dict[str, object] = {"shoe": trial + 1, "hands": int(dealt.hands[shoe])}
            for winner, wins in dealt.wins.items():
                row[f"{winner}_wins"] = int(wins[shoe])
            row["results"] = letters[shoe].tobytes().decode().rstrip()
            row.update(bets.shoe_columns(shoe))
            row[WHOLE_SHOE] = whole_shoe(shoes, shoe, dealer.pack)
            yield row

    return Sheet.of(rows())


def cards_in_order(player_text: str, banker_text: str) -> list[str]:
    """Put the two sides' cards in the order dealt. Refuses hands that break the drawing rules."""
    player = card_words(player_text)
    banker = card_words(banker_text)
    cards = as_dealt(player, banker)
    draws = _points(cards[4:])
    while len(draws) < 2:  # the rules take two cards' points, whether or not they are drawn
        draws.append(0)
    player_total = sum(_points(player[:2])) % 10
    banker_total = sum(_points(banker[:2])) % 10
    result = finish_hand(player_total, banker_total, draws[0], draws[1])
    if result.player_cards != len(player) or result.banker_cards != len(banker):
        raise InputError("the drawing rules do not give these hands; check each side's third card")
    return cards


def _points(cards: list[str]) -> list[int]:
    codes = parse_cards(" ".join(cards), "values")
    return list(POINTS[codes].tolist())
