"""A shoe round by round, with its cards, from the kernel's notes."""

from typing import Any

from cardsim_parallel.casino.blackjack.bets import Bets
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
from cardsim_parallel.casino.blackjack.dealer import Dealer
from cardsim_parallel.casino.blackjack.tables import LABELS
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import CODES, card_names
from cardsim_parallel.report.content import Page, Table, amount

ENDINGS = {BUST: "bust", NATURAL: "blackjack", CHARLIE: "charlie"}
ENDINGS |= dict.fromkeys([SURRENDERED, SURRENDERED_EARLY], "surrender")


def show_shoe(dealer: Dealer, bets: Bets, shoe: Shoes) -> Page:
    rules = dealer.rules
    discards = dealer.deal(shoe).last_start
    codes, available = dealer.with_discards(shoe, discards, CODES)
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
    data = {
        "cards": shoe.names(rules.decks),
        "burned": names[: rules.burn],
        "reshuffled": names[dealer.size : start],
        "rounds": rounds,
    }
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
        ]
        for played in rounds
        for i, seat in enumerate(played.get("others", []) + played["seats"])
    ]
    header = ["Round", "Player", "Dealer", *(["Count"] if dealer.count else []), "Bet", "Net"]
    note = "The shoe ran out, and its discards were reshuffled." if data["reshuffled"] else ""
    return Page(data, [Table("", header, rows, note, left=3)])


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
