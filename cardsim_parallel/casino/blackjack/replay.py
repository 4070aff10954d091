"""A shoe round by round, with its cards, from the kernel's notes."""

from collections.abc import Iterator
from typing import Any

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.by_hand import BetsByHand
from cardsim_parallel.casino.blackjack.betting.stakes import Bets
from cardsim_parallel.casino.blackjack.codes import (
    BUST,
    COUNT_ZERO,
    DEALER,
    END,
    HOLDING_MASK,
    HOLDING_SHIFT,
    INSURED,
    MOVE,
    NATURAL,
    PLAY_MASK,
    SEAT,
    SEAT_HANDS,
    SURRENDER,
)
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.side_bets.rounds import SideRounds
from cardsim_parallel.casino.blackjack.words import ratio_text
from cardsim_parallel.casino.cards.exported import WHOLE_SHOE, whole_shoe
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import CODES, card_names
from cardsim_parallel.content import Page, Sheet, Table, amount

DEALER_ENDINGS = {BUST: "bust", NATURAL: "blackjack"}


def replay_shoe(dealer: Dealer, bets: Bets, shoe: Shoes) -> dict[str, Any]:
    """Play one shoe, and give its cards and every round's hands, bet and nets, as JSON has them."""
    rules = dealer.rules
    discards = dealer.deal(shoe, plainly=True).last_start
    codes, available = dealer.with_discards(shoe, discards, CODES)
    played = dealer.play(dealer.labels[codes], available, keep_notes=True)
    names = card_names(codes[0])
    rounds = []
    gone = rules.burn
    for number in range(played.rounds[0]):
        record: dict[str, Any] = {"round": number + 1}
        if dealer.count:
            count = int(played.counts[0, number])
            record["count"] = count - COUNT_ZERO
            if played.spots[0, number]:
                chips = int(bets.by_count[count])
            else:  # we only watched this round
                chips = 0
        else:
            chips = int(bets.by_count[COUNT_ZERO])
        record["bet"] = amount(chips / bets.chips)

        notes = played.notes[number].tolist()
        table, gone = _read_notes(dealer.graph, notes, codes[0], names, gone)
        for seat, net in zip(table["seats"], played.nets[0, number].tolist(), strict=False):
            seat["net"] = amount(chips * net / (dealer.tables.ticks * bets.chips))
        if rules.others:
            table["others"] = [{"hands": seat["hands"]} for seat in table["seats"][: rules.others]]
            del table["seats"][: rules.others]
        rounds.append(record | table)
    return {
        "cards": shoe.names(rules.pack),
        "burned": names[: rules.burn],
        "reshuffled": names[dealer.size : gone],
        "rounds": rounds,
    }


def show_shoe(dealer: Dealer, bets: Bets, book: BetBook[Bet], shoe: Shoes) -> Page:
    """Show one shoe as a table, with a row for each seat of each round."""
    data = replay_shoe(dealer, bets, shoe)
    side = _side_bets(dealer, book, shoe)
    rows = []
    for number, played in enumerate(data["rounds"]):
        played.update(side.of_hand(0, number))
        rows += _round_rows(dealer, played, side.cells(0, number))
    header = ["Round", "Player", "Dealer"]
    if dealer.count:
        header.append("Count")
    header += ["Bet", "Net", *side.header]
    note = side.note
    if data["reshuffled"]:
        note = f"The shoe ran out, and its discards were reshuffled. {note}"
    return Page(data, [Table("", header, rows, note.strip(), left=3)])


def _round_rows(dealer: Dealer, played: dict[str, Any], side_cells: list[str]) -> list[list[str]]:
    """Make a row for each seat of a round.

    Args:
        dealer: The dealer of the round.
        played: The round, as `replay_shoe` gives it.
        side_cells: The side bets' cells, which go in the row of our first seat.
    """
    rules = dealer.rules
    rows = []
    for place, seat in enumerate(played.get("others", []) + played["seats"]):
        is_ours = place >= rules.others
        label = str(played["round"])
        if rules.others + rules.our_seats > 1:
            label += f".{place + 1}"
        hands = _hands_text(seat["hands"])
        if is_ours and played["insured"]:
            hands += ", insured"
        row = [label, hands, _hand_text(played["dealer"])]
        if dealer.count:
            row.append(f"{played['count']:+}")
        if is_ours:
            row += [f"{played['bet']:.5g}", f"{seat['net']:+z.6g}"]
        else:
            row += ["", ""]
        if place == rules.others:
            row += side_cells
        else:
            row += [""] * len(side_cells)
        rows.append(row)
    return rows


def export_rounds(
    dealer: Dealer, bets: Bets, book: BetBook[Bet], shoes: Shoes, trials: range
) -> Sheet:
    """Make a sheet with a row for each round, with all our seats in it.

    `trials` holds the shoes' numbers in the run, from 0.
    """
    side = _side_bets(dealer, book, shoes)

    def rows() -> Iterator[dict[str, object]]:
        for shoe, trial in enumerate(trials):
            data = replay_shoe(dealer, bets, shoes.take(slice(shoe, shoe + 1)))
            for number, played in enumerate(data["rounds"]):
                row: dict[str, object] = {"shoe": trial + 1}
                row |= _round_columns(played)
                row |= side.hand_columns(shoe, number)
                if number == 0:
                    row[WHOLE_SHOE] = " ".join(data["cards"])
                else:
                    row[WHOLE_SHOE] = ""
                yield row

    return Sheet.of(rows())


def _round_columns(played: dict[str, Any]) -> dict[str, object]:
    """Turn a round, as `replay_shoe` gives it, into the main bet's columns of a sheet."""
    hands = []
    for seat in played["seats"]:
        hands += seat["hands"]
    columns: dict[str, object] = {
        "round": played["round"],
        "player": _hands_text(hands),
        "dealer": _hand_text(played["dealer"]),
    }
    if "count" in played:
        columns["count"] = played["count"]
    columns["bet"] = played["bet"]
    net = sum(seat["net"] for seat in played["seats"])
    columns["net"] = amount(round(net, 9))
    return columns


def export_shoes(
    dealer: Dealer, book: BetBook[Bet], shoes: Shoes, trials: range, totals: dict[str, list[float]]
) -> Sheet:
    """Make a sheet with a row for each shoe.

    `trials` holds the shoes' numbers in the run, from 0. `totals` holds the main bet's columns by
    name, with a value for each shoe.
    """
    dealt = SideRounds(dealer, shoes)
    side = BetsByHand(book.bets, book.counts, dealt)
    rounds = dealt.hands.tolist()

    def rows() -> Iterator[dict[str, object]]:
        for shoe, trial in enumerate(trials):
            row: dict[str, object] = {"shoe": trial + 1, "rounds": rounds[shoe]}
            for name, column in totals.items():
                row[name] = amount(column[shoe])
            row |= side.shoe_columns(shoe)
            row[WHOLE_SHOE] = whole_shoe(shoes, shoe, dealer.rules.pack)
            yield row

    return Sheet.of(rows())


def _side_bets(dealer: Dealer, book: BetBook[Bet], shoes: Shoes) -> BetsByHand:
    return BetsByHand(book.bets, book.counts, SideRounds(dealer, shoes))


def _read_notes(
    graph: HandGraph, notes: list[list[int]], cards: Bytes, names: list[str], start: int
) -> tuple[dict[str, Any], int]:
    """Work out which cards went to which hand. Returns the round's hands, and the cards gone.

    Args:
        notes: The kernel's page of notes for the round; codes.py names their fields.
        cards: Every card of the shoe.
        names: The same, as text.
        start: The cards gone before the round.
    """
    dealers_place = [note[SEAT] for note in notes].index(DEALER)
    players_notes = notes[:dealers_place]
    dealers_note = notes[dealers_place]
    seat_count = players_notes[-1][SEAT] + 1

    # The deal is a card for each seat, the up card, a second for each seat, and any hole card.
    dealers_cards = [names[start + seat_count]]
    up = graph.kinds.values[graph.kinds.of_card[cards[start + seat_count]]]
    seconds_start = start + seat_count + 1
    gone = seconds_start + seat_count
    if graph.rules.hole_card:
        dealers_cards.append(names[gone])
        gone += 1

    seats: list[dict[str, Any]] = []
    for note in players_notes:
        seat = note[SEAT]
        drawn = names[gone : note[END]]
        gone = note[END]
        if seat == len(seats):  # this is the seat's first hand
            seats.append({"hands": []})
            waiting = [names[start + seat], names[seconds_start + seat]]
            hands_before = 2  # that a split would give
        if note[SEAT_HANDS] > 1:
            # Cards that matched again and were split off came before this hand's own.
            split_off = note[SEAT_HANDS] - hands_before
            hands_before = note[SEAT_HANDS]
            waiting += drawn[:split_off]
            first_card = waiting.pop(0)
            held = [first_card, *drawn[split_off:]]
        else:
            held = waiting + drawn
        seats[seat]["hands"].append({"cards": held} | _how_it_ended(graph, note[MOVE], up))

    dealers_cards += names[gone : dealers_note[END]]
    score = dealers_note[MOVE]
    table = {
        "insured": bool(dealers_note[INSURED]),
        "dealer": {"cards": dealers_cards, "score": DEALER_ENDINGS.get(score, score)},
        "seats": seats,
    }
    return table, dealers_note[END]


def _how_it_ended(graph: HandGraph, move: int, up: int) -> dict[str, Any]:
    """Describe a finished hand, from its last move. Most of the keys are only for variants."""
    hand_rules = graph.hand_rules
    holding = graph.holdings.items[(move >> HOLDING_SHIFT) & HOLDING_MASK]
    if move & PLAY_MASK == SURRENDER:
        holding = hand_rules.given_up(holding)
    ending = hand_rules.ending(holding, up)
    score: int | str = ending.how.removeprefix("early ")
    bonus = None
    if ending.how in ("stood", "won"):
        score = holding.total.points
        lines = hand_rules.lines_met(holding, up)
        if lines and lines[0] == len(graph.rules.bonuses):  # the line after the config's own
            score = "charlie"
        elif lines:
            bonus = ending.pays
    elif ending.how == "blackjack" and ending.pays > hand_rules.natural_pays:
        bonus = ending.pays
    hand: dict[str, Any] = {"score": score, "doubled": holding.stake.doubles > 0}
    if holding.stake.doubles > 1:
        hand["doubles"] = holding.stake.doubles
    if holding.stake.free:
        hand["free"] = holding.stake.free
    if bonus is not None:
        hand["pays"] = ratio_text(bonus)
    return hand


def _hand_text(hand: dict[str, Any]) -> str:
    remarks = [str(hand["score"])]
    if "doubles" in hand:
        remarks.append(f"doubled {hand['doubles']} times")
    elif hand.get("doubled"):
        remarks.append("doubled")
    if "free" in hand:
        remarks.append(f"{hand['free']} free")
    if "pays" in hand:
        remarks.append(f"pays {hand['pays']}")
    return f"{' '.join(hand['cards'])} ({', '.join(remarks)})"


def _hands_text(hands: list[dict[str, Any]]) -> str:
    return " | ".join(_hand_text(hand) for hand in hands)
