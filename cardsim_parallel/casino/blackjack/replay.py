"""A shoe round by round, with its cards, from the kernel's notes."""

from collections.abc import Iterator
from typing import Any

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.by_hand import BetsByHand
from cardsim_parallel.casino.blackjack.betting.stakes import Bets
from cardsim_parallel.casino.blackjack.codes import (
    BUST,
    CHARLIE,
    COUNT_ZERO,
    DEALER,
    NATURAL,
    SEAT,
    SURRENDERED,
    SURRENDERED_EARLY,
)
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.play.tables import LABELS
from cardsim_parallel.casino.blackjack.side_bets.rounds import SideRounds
from cardsim_parallel.casino.cards.exported import WHOLE_SHOE, whole_shoe
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import CODES, card_names
from cardsim_parallel.content import Page, Sheet, Table, amount

ENDINGS = {BUST: "bust", NATURAL: "blackjack", CHARLIE: "charlie"}
ENDINGS |= dict.fromkeys([SURRENDERED, SURRENDERED_EARLY], "surrender")


def replay_shoe(dealer: Dealer, bets: Bets, shoe: Shoes) -> dict[str, Any]:
    rules = dealer.rules
    codes, available = dealer.with_discards(shoe, dealer.deal(shoe, plainly=True).last_start, CODES)
    played, names = dealer.play(LABELS[codes], available, keep_notes=True), card_names(codes[0])
    rounds, start = [], rules.burn
    for number in range(played.rounds[0]):
        count = int(played.counts[0, number]) if dealer.count else COUNT_ZERO
        watched = bool(dealer.count) and not played.spots[0, number]
        chips = 0 if watched else int(bets.by_count[count])
        table, start = _read_notes(rules.hole_card, played.notes[number].tolist(), names, start)
        for seat, net in zip(table["seats"], played.nets[0, number].tolist(), strict=False):
            seat["net"] = amount(chips * net / (dealer.tables.ticks * bets.chips))
        if rules.others:
            table["others"] = [{"hands": x["hands"]} for x in table["seats"][: rules.others]]
            del table["seats"][: rules.others]
        counted = {"count": count - COUNT_ZERO} if dealer.count else {}
        rounds.append({"round": number + 1, **counted, "bet": amount(chips / bets.chips), **table})
    return {
        "cards": shoe.names(rules.decks),
        "burned": names[: rules.burn],
        "reshuffled": names[dealer.size : start],
        "rounds": rounds,
    }


def show_shoe(dealer: Dealer, bets: Bets, book: BetBook[Bet], shoe: Shoes) -> Page:
    rules, data, side = dealer.rules, replay_shoe(dealer, bets, shoe), _side(dealer, book, shoe)
    for number, played in enumerate(data["rounds"]):
        played |= side.of_hand(0, number)
    rows = [
        [
            f"{played['round']}.{i + 1}"
            if rules.others + rules.our_seats > 1
            else str(played["round"]),
            " | ".join(map(_hand_text, seat["hands"]))
            + ", insured" * (played["insured"] and "net" in seat),
            _hand_text(played["dealer"]),
            *([f"{played['count']:+}"] if dealer.count else []),
            *([f"{played['bet']:.5g}", f"{seat['net']:+z.6g}"] if "net" in seat else ["", ""]),
            *(cell * (i == rules.others) for cell in side.cells(0, number)),
        ]
        for number, played in enumerate(data["rounds"])
        for i, seat in enumerate(played.get("others", []) + played["seats"])
    ]
    header = ["Round", "Player", "Dealer", *(["Count"] if dealer.count else []), "Bet", "Net"]
    note = "The shoe ran out, and its discards were reshuffled. " * bool(data["reshuffled"])
    return Page(data, [Table("", header + side.header, rows, (note + side.note).strip(), left=3)])


def export_rounds(
    dealer: Dealer, bets: Bets, book: BetBook[Bet], shoes: Shoes, trials: range
) -> Sheet:
    """A row a round, with all our seats in it."""
    side = _side(dealer, book, shoes)

    def rows() -> Iterator[dict[str, object]]:
        for shoe, trial in enumerate(trials):
            data = replay_shoe(dealer, bets, shoes.take(slice(shoe, shoe + 1)))
            for i, played in enumerate(data["rounds"]):
                hands = [hand for seat in played["seats"] for hand in seat["hands"]]
                yield {
                    "shoe": trial + 1,
                    "round": played["round"],
                    "player": " | ".join(map(_hand_text, hands)),
                    "dealer": _hand_text(played["dealer"]),
                    **({"count": played["count"]} if dealer.count else {}),
                    "bet": played["bet"],
                    "net": amount(round(sum(seat["net"] for seat in played["seats"]), 9)),
                    **side.hand_columns(shoe, i),
                    WHOLE_SHOE: "" if i else " ".join(data["cards"]),
                }

    return Sheet.of(rows())


def export_shoes(
    dealer: Dealer, book: BetBook[Bet], shoes: Shoes, trials: range, totals: dict[str, list[float]]
) -> Sheet:
    dealt = SideRounds(dealer, shoes)
    side, rounds = BetsByHand(book.bets, book.counts, dealt), dealt.hands.tolist()
    return Sheet.of(
        {
            "shoe": trial + 1,
            "rounds": rounds[shoe],
            **{name: amount(column[shoe]) for name, column in totals.items()},
            **side.shoe_columns(shoe),
            WHOLE_SHOE: whole_shoe(shoes, shoe, dealer.rules.decks),
        }
        for shoe, trial in enumerate(trials)
    )


def _side(dealer: Dealer, book: BetBook[Bet], shoes: Shoes) -> BetsByHand:
    return BetsByHand(book.bets, book.counts, SideRounds(dealer, shoes))


def _read_notes(
    hole_card: bool, notes: list[list[int]], names: list[str], start: int
) -> tuple[dict[str, Any], int]:
    """One round's hands, and the cards gone after it."""
    players = 1 + notes[[note[SEAT] for note in notes].index(DEALER) - 1][SEAT]
    gone = start + 2 * players + 1 + hole_card
    seats: list[dict[str, Any]] = []
    for seat, score, stake, hands, end, insured in notes:
        drawn, gone = names[gone:end], end
        if seat == DEALER:
            hole = [names[start + 2 * players + 1]] if hole_card else []
            hand = _hand([names[start + players], *hole, *drawn], score)
            return {"insured": bool(insured), "dealer": hand, "seats": seats}, gone
        if seat == len(seats):
            seats.append({"hands": []})
            waiting, known = [names[start + seat], names[start + players + 1 + seat]], 2
        if hands > 1:  # cards that matched again and were split off came before this hand's own
            waiting += drawn[: hands - known]
            cards, known = [waiting.pop(0), *drawn[hands - known :]], hands
        else:
            cards = [*waiting, *drawn]
        seats[seat]["hands"].append(_hand(cards, score) | {"doubled": stake == 2})
    raise AssertionError("every page ends with the dealer's note")


def _hand(cards: list[str], score: int) -> dict[str, Any]:
    return {"cards": cards, "score": ENDINGS.get(score, score)}


def _hand_text(hand: dict[str, Any]) -> str:
    return f"{' '.join(hand['cards'])} ({hand['score']}{', doubled' * hand.get('doubled', False)})"
