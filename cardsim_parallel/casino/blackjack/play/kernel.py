"""Playing rounds of blackjack plainly, under any rules. machine_kernel.py is quicker for one seat.

A flat bettor's `counter` is None, and is compiled away. Throughout, `gone` is the number of cards
that have left the shoe, and so is also the place of the next card.

A branch on the cards cannot be foreseen by the processor, and is slow. So masks, and arithmetic on
the results of comparisons, stand in for many an `if` here.
"""

import math
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.blackjack.codes import (
    ACE,
    ASKS_MASK,
    ASKS_SHIFT,
    BLACKJACK,
    COUNT_ZERO,
    COUNTS,
    DEALER,
    DEALT,
    END,
    ENDING_MASK,
    ENDING_SHIFT,
    HOLDING_MASK,
    HOLDING_SHIFT,
    INDEXED,
    INSURED,
    MOVE,
    NATURAL,
    NOTE_FIELDS,
    PEEK,
    PLAY_MASK,
    PLAYED_OUT,
    RAISED,
    ROW_SHIFT,
    SEAT,
    SEAT_HANDS,
    SPLIT,
    SPLIT_AT_LIMIT,
    SPLIT_WITH_ROOM,
    STAND,
    SURRENDER,
)
from cardsim_parallel.casino.blackjack.play.tables import Tables
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned


class Deal(NamedTuple):
    """The rules that are not in the tables."""

    others: int  # the seats before ours
    ours: int  # at most
    max_hands: int
    hole_card: bool
    original_bets_only: bool
    surrenders_early: bool
    burn: int
    cut: int
    size: int  # of the shoe; any cards after these are its reshuffled discards


class Counter(NamedTuple):
    """How a counter keeps the count, and when and on how many spots they play."""

    tags: Ints  # by kind of card, like the next
    is_ace: Bytes
    aces: int  # in the shoe
    ranks: int  # in a deck
    per_unseen: Floats  # by cards unseen: what turns the running count into the count
    offset: float  # these two set how it is rounded; see Count.rounders
    pull: float
    initial: int
    spots: Ints  # our hands, by count
    enter: int  # we watch until this count, and leave at the next; both as codes.py holds counts
    leave: int
    ace_adjust: float | None  # in whole tags, for each extra ace; None is compiled away


class Rounds(NamedTuple):
    """Some shoes, played out."""

    nets: Array  # ticks for a bet of one unit, by shoe, round and seat
    starts: Array  # by shoe and round, like the next three: the cards gone before it
    dealers_turn: Array  # the cards gone once every seat has played
    counts: Array  # what the bet was sized on, as codes.py holds counts; unset without a count
    spots: Bytes  # the hands that we bet on, which is none while watching; likewise
    rounds: Ints  # by shoe, like the next two
    last_start: Ints  # the cards gone before its last round
    needed: Ints  # and after it; if that is more than the shoe had, the round is not counted
    notes: Ints  # by page, hand and field: a page a round, or one page that each round writes over


class Round(NamedTuple):
    """The round being played."""

    cards: Bytes
    running: Array  # the running count after so many cards; unset without a count
    start: int  # the cards gone before it
    seats: int
    up: int  # its value, with the ace as 1
    hole: int  # its kind, or NO_CARD without a hole card


@helper
def draw(cards: Bytes, gone: int) -> int:
    """Give the next card.

    Past the end this repeats the last card, and the round is found out and dropped later.
    """
    return int(cards[unsigned(min(gone, len(cards) - 1))])


@helper
def count_cards(cards: Bytes, burn: int, counter: Counter, running: Array) -> None:
    """Fill in `running` with the running count after every card but those burned."""
    count = counter.initial
    running[unsigned(burn)] = count
    for card in range(unsigned(burn), unsigned(len(cards))):
        count += counter.tags[cards[card]]
        running[card + unsigned(1)] = count


@helper
def count_of(counter: Counter, running: float, unseen: int, steps: int) -> int:
    """Turn a running count into the count, from the lowest, in so many `steps` to a whole one."""
    count = running * counter.per_unseen[unsigned(unseen)] * steps
    count += COUNT_ZERO * steps + counter.offset - math.copysign(counter.pull, count)
    return min(max(int(count), 0), (COUNTS - 1) * steps)


@helper
def count_now(deal: Deal, tables: Tables, counter: Counter, now: Round, gone: int) -> int:
    """Give the count of the cards seen so far, in the steps of the tables."""
    if gone <= min(deal.size, len(now.cards)):
        running = int(now.running[unsigned(gone)])
        unseen = deal.size - gone + deal.burn
    else:  # the discards are back in the shoe, and only the table is seen
        seen = min(gone, len(now.cards))
        on_table = now.running[unsigned(seen)] - now.running[unsigned(now.start)]
        running = counter.initial + on_table
        unseen = max(deal.size - gone + now.start, 0)
    if now.hole:  # it is gone, but has not been seen
        running -= counter.tags[unsigned(now.hole)]
        unseen += 1
    return count_of(counter, running, unseen, tables.steps)


@helper
def with_play(move: int, play: int, tables: Tables, now: Round) -> int:
    """Give the move that makes this play on the same hand."""
    holding = (move >> HOLDING_SHIFT) & HOLDING_MASK
    return int(tables.made[unsigned(now.up), unsigned(play), unsigned(holding)])


@helper
def by_count(
    move: int, deal: Deal, tables: Tables, counter: Counter | None, now: Round, gone: int
) -> int:
    """Settle a move's play by the count, if it is an INDEXED row."""
    if counter is not None and move & PLAY_MASK >= INDEXED:
        count = count_now(deal, tables, counter, now, gone)
        play = tables.by_count[unsigned((move & PLAY_MASK) - INDEXED), unsigned(count)]
        return with_play(move, play, tables, now)
    return move


@helper
def play_hand(
    move: int,
    gone: int,
    drawing: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    now: Round,
) -> tuple[int, int]:
    """Finish a hand from a first `move` other than a split. Returns the cards gone and its last.

    `drawing` is this seat's part of `tables.drawing`, for the dealer's up card.
    """
    # Most hands end within two cards. Masks do the choosing for those, since the compiler would
    # turn a comparison into a branch that cannot be foreseen.
    for _ in range(2):
        takes = move & 1  # 1 for HIT and DOUBLE
        move = drawing[unsigned((move >> ROW_SHIFT) + (draw(now.cards, gone) & -takes))]
        gone += takes
        move = by_count(move, deal, tables, counter, now, gone)
    while move & 1:
        move = drawing[unsigned((move >> ROW_SHIFT) + draw(now.cards, gone))]
        gone += 1
        move = by_count(move, deal, tables, counter, now, gone)
    return gone, move


@helper
def note_hand(note: Ints, seat: int, move: int, seat_hands: int, gone: int) -> None:
    """Fill in the `note` of a finished hand."""
    note[SEAT] = seat
    note[MOVE] = move
    note[SEAT_HANDS] = seat_hands
    note[END] = gone


@helper
def play_split(
    seat: int,
    gone: int,
    notes: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    now: Round,
) -> tuple[int, int, int]:
    """Play the hands that a pair becomes. Returns as `play_seats` does."""
    whose = unsigned(seat < deal.others)  # OURS is 0 and OTHERS is 1
    up = unsigned(now.up)
    drawing = tables.drawing[whose, up]
    # A card that is split off waits its turn in the note of the hand that it will begin.
    notes[0, MOVE] = draw(now.cards, now.start + seat)
    notes[1, MOVE] = draw(now.cards, now.start + now.seats + 1 + seat)
    hands = 2
    noted = 0
    moves = RAISED << ASKS_SHIFT
    while noted < hands:
        note = notes[unsigned(noted)]
        first = unsigned(note[MOVE])
        second = draw(now.cards, gone)  # which it gets only when its turn comes
        gone += 1
        if hands < deal.max_hands:
            situation = SPLIT_WITH_ROOM
        else:
            situation = SPLIT_AT_LIMIT
        is_added = unsigned(noted > 0)  # and so may have a free bet
        move = tables.opening[whose, up, is_added, unsigned(situation), first, unsigned(second)]
        move = by_count(move, deal, tables, counter, now, gone)
        if move & PLAY_MASK == SPLIT:
            notes[unsigned(hands), MOVE] = second
            hands += 1
        else:
            gone, move = play_hand(move, gone, drawing, deal, tables, counter, now)
            note_hand(note, seat, move, hands, gone)
            noted += 1
            moves |= move
    return gone, noted, moves


@helper
def play_seats(
    gone: int,
    dealer: int,
    notes: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    now: Round,
) -> tuple[int, int, int]:
    """Play and note every hand, against the `dealer`'s hand so far.

    Returns the cards gone, the number of hands, and the bits of all their last moves together.
    """
    cards = now.cards
    up = unsigned(now.up)
    noted = 0
    moves = 0
    for seat in range(now.seats):
        whose = unsigned(seat < deal.others)  # OURS is 0 and OTHERS is 1
        first = draw(cards, now.start + seat)
        second = draw(cards, now.start + now.seats + 1 + seat)
        move = tables.opening[whose, up, 0, DEALT, unsigned(first), unsigned(second)]
        move = by_count(move, deal, tables, counter, now, gone)
        if dealer == BLACKJACK and not (move & PLAY_MASK == SURRENDER and deal.surrenders_early):
            move = with_play(move, STAND, tables, now)
        if move & PLAY_MASK == SPLIT:
            rest = notes[unsigned(noted) :]
            gone, hands, split_moves = play_split(seat, gone, rest, deal, tables, counter, now)
            noted += hands
            moves |= split_moves
            continue
        drawing = tables.drawing[whose, up]
        gone, move = play_hand(move, gone, drawing, deal, tables, counter, now)
        note_hand(notes[unsigned(noted)], seat, move, 1, gone)
        noted += 1
        moves |= move
    return gone, noted, moves


@helper
def dealer_draws(cards: Bytes, gone: int, hand: int, hits: int, tables: Tables) -> tuple[int, int]:
    """Finish the dealer's hand. Returns the cards gone and the hand.

    Args:
        cards: The shoe.
        gone: The cards gone so far.
        hand: The dealer's hand so far.
        hits: 1 if the dealer must play the hand out, or 0 if no card is to be drawn.
    """
    # The first three draws need no unforeseeable branch. `ahead` takes all three cards, and `hand`
    # takes each only while `hits` is still 1.
    rule = tables.dealer_hits
    ahead = hand
    start = gone
    hits &= rule[unsigned(hand)]
    for card in range(3):
        value = int(tables.value[unsigned(draw(cards, start + card))])
        ahead += value
        hand += value & -hits
        gone += hits
        hits &= rule[unsigned(ahead)]
    while hits:
        hand += tables.value[unsigned(draw(cards, gone))]
        gone += 1
        hits = rule[unsigned(hand)]
    return gone, hand


@helper
def net_of(note: Ints, score: int, tables: Tables) -> int:
    """Give the ticks that a finished hand wins against the dealer's score."""
    ending = (note[MOVE] >> ENDING_SHIFT) & ENDING_MASK
    return int(tables.pays[unsigned(ending), unsigned(score)])


@helper
def settle(notes: Ints, noted: int, score: int, insured: bool, nets: Array, tables: Tables) -> None:
    """Fill in each seat's net, from the `noted` hands and the dealer's score."""
    insurance = insured * tables.insurance[unsigned(score)]
    net = 0
    seat = -1
    for hand in range(noted):
        note = notes[hand]
        if note[SEAT] != seat:
            net = insurance
        net += net_of(note, score, tables)
        seat = note[SEAT]
        nets[unsigned(seat)] = net


@helper
def settle_first_bets(notes: Ints, noted: int, insured: bool, nets: Array, tables: Tables) -> None:
    """Settle with a blackjack that takes each seat's first bet at most. Its first hand has that."""
    insurance = insured * tables.insurance[NATURAL]
    for hand in range(noted - 1, -1, -1):
        note = notes[hand]
        nets[unsigned(note[SEAT])] = insurance + max(net_of(note, NATURAL, tables), -tables.ticks)


@helper
def play_round(
    cards: Bytes,
    running: Array,
    start: int,
    seats: int,
    nets: Array,
    notes: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
) -> tuple[int, int]:
    """Play the round that begins with `start` cards gone.

    It fills in `nets` with each seat's net for one unit, and `notes` with a note for each hand.
    Returns the cards gone after the round, and those gone when the dealer's turn came.
    """
    gone = start + 2 * seats + 1
    shown = int(tables.value[unsigned(draw(cards, start + seats))])
    hole = draw(cards, gone) * deal.hole_card  # NO_CARD, which is 0, without a hole card
    now = Round(cards, running, start, seats, shown & 31, hole)
    gone += deal.hole_card
    dealer = shown + tables.value[unsigned(hole)]
    insured = False
    if counter is not None and shown == ACE:
        count = count_now(deal, tables, counter, now, gone)
        insured = tables.insures[unsigned(count)] != 0
    gone, noted, moves = play_seats(gone, dealer, notes, deal, tables, counter, now)

    asks = (moves >> ASKS_SHIFT) & ASKS_MASK
    live = asks & PLAYED_OUT  # 1 if there is a hand that the dealer must try to beat
    dealers_turn = gone
    if not deal.hole_card:
        undecided = insured or asks & PEEK != 0  # a bet that turns on the dealer's natural
        if deal.original_bets_only:  # which would give back a double or a split, though it has bust
            undecided |= asks & RAISED != 0
        if live or (undecided and shown >= 10):
            dealer += tables.value[unsigned(draw(cards, gone))]
            gone += 1
    natural = dealer == BLACKJACK
    gone, dealer = dealer_draws(cards, gone, dealer, live, tables)
    score = unsigned(NATURAL if natural else tables.score[unsigned(dealer)])

    if natural and deal.original_bets_only:
        settle_first_bets(notes, noted, insured, nets, tables)
    else:
        settle(notes, noted, score, insured, nets, tables)
    dealers_note = notes[unsigned(noted)]
    dealers_note[SEAT] = DEALER
    dealers_note[MOVE] = score
    dealers_note[INSURED] = insured
    dealers_note[END] = gone
    return gone, dealers_turn


@helper
def take_seats(
    count: int, seated: bool, counter: Counter, played: Rounds, shoe: int, at: int
) -> tuple[int, bool]:
    """Note the count before round `at`. Returns our seats' hands, and whether we have sat down."""
    seated |= count >= counter.enter
    # While we watch, someone else plays the fewest hands that we would.
    ours = counter.spots[unsigned(count * seated)]
    played.counts[shoe, at] = count
    played.spots[shoe, at] = ours * seated
    return ours, seated


@helper
def aces_among(cards: Bytes, start: int, stop: int, is_ace: Bytes, ace_adjust: float | None) -> int:
    """Count the aces in `cards[start:stop]`, but only for a player who keeps a side count."""
    aces = 0
    if ace_adjust is not None:
        for place in range(start, stop):
            aces += is_ace[cards[unsigned(place)]]
    return aces


@helper
def with_aces(running: int, aces: int, unseen: int, ranks: int, ace_adjust: float | None) -> float:
    """Adjust a running count for the aces, among so many unseen cards, beyond one in `ranks`."""
    if ace_adjust is None:
        return running
    usual_aces = (unseen + ranks // 2) // ranks  # to the nearest whole ace
    return running + ace_adjust * (aces - usual_aces)


@helper
def betting_count(deal: Deal, counter: Counter, running: Array, gone: int, aces_seen: int) -> int:
    """Give the count that sizes the bet before a round, as codes.py holds counts."""
    unseen = deal.size + deal.burn - gone
    aces_unseen = counter.aces - aces_seen
    adjusted = with_aces(
        running[unsigned(gone)], aces_unseen, unseen, counter.ranks, counter.ace_adjust
    )
    return count_of(counter, adjusted, unseen, 1)


@kernel
def _play_shoes(
    shoes: Bytes,
    available: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    running: Array,
    played: Rounds,
) -> None:
    for shoe in range(len(shoes)):
        cards = shoes[shoe, : available[shoe]]
        if counter is not None:
            count_cards(cards, deal.burn, counter, running)
        rounds = 0
        start = deal.burn
        gone = deal.burn
        seated = False
        ours = deal.ours
        aces = 0
        while gone < deal.cut:
            at = unsigned(rounds)
            if counter is not None:
                aces += aces_among(cards, start, gone, counter.is_ace, counter.ace_adjust)
                count = betting_count(deal, counter, running, gone, aces)
                if count <= counter.leave:
                    break
                ours, seated = take_seats(count, seated, counter, played, shoe, at)
            start = gone
            played.starts[shoe, at] = start
            nets = played.nets[shoe, at]
            page = played.notes[min(rounds, len(played.notes) - 1)]
            seats = deal.others + ours
            if seats == 1:  # apart, so that it is compiled with no loop over seats
                gone, turn = play_round(cards, running, start, 1, nets, page, deal, tables, counter)
            else:
                gone, turn = play_round(
                    cards, running, start, seats, nets, page, deal, tables, counter
                )
            played.dealers_turn[shoe, at] = turn
            if gone > len(cards):
                break
            rounds += 1
        played.rounds[shoe] = rounds
        played.last_start[shoe] = start
        played.needed[shoe] = gone


def play_shoes(
    shoes: Bytes,
    available: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    keep_notes: bool,
) -> Rounds:
    """Play the first `available[row]` cards of each row. `keep_notes` is for replaying one shoe."""
    require(len(available) == len(shoes), ((available >= 1) & (available <= shoes.shape[1])).all())
    played = room_for_rounds(shoes, deal, tables, counter, keep_notes)
    running = np.empty(shoes.shape[1] + 1, np.int32)
    _play_shoes(shoes, available, deal, tables, counter, running, played)
    return played


def room_for_rounds(
    shoes: Bytes, deal: Deal, tables: Tables, counter: Counter | None, keep_notes: bool
) -> Rounds:
    """Make the arrays that a kernel fills in, large enough for the most rounds a shoe can have."""
    strategies = 2 if deal.others > 0 else 1
    require(
        deal.burn < min(deal.cut, shoes.shape[1]),
        len(tables.opening) >= strategies,
        counter is None or len(counter.per_unseen) > deal.size + 1,
        counter is None or 1 <= counter.spots.min() <= counter.spots.max() <= deal.ours,
    )
    seats = deal.others + deal.ours
    if counter is None:
        fewest_seats = seats
    else:
        fewest_seats = deal.others + int(counter.spots.min())
    shortest_round = 2 * fewest_seats + 1
    most_rounds = math.ceil((deal.cut - deal.burn) / shortest_round)
    by_round = (len(shoes), most_rounds)
    # Narrow nets add up quicker. With spots, those of all our seats are added into one.
    net_type: type = np.int16
    if tables.largest_net * deal.ours >= 2**15:
        net_type = np.int32
    if fewest_seats == seats:
        nets: Array = np.empty((*by_round, seats), net_type)
    else:  # a seat that is not played must net nothing
        nets = np.zeros((*by_round, seats), net_type)
    if keep_notes:
        pages = most_rounds
    else:
        pages = 1
    return Rounds(
        nets=nets,
        starts=np.empty(by_round, np.uint16),
        dealers_turn=np.empty(by_round, np.uint16),
        counts=np.empty(by_round, np.uint16),
        spots=np.empty(by_round, np.uint8),
        rounds=np.empty(len(shoes), np.int64),
        last_start=np.empty(len(shoes), np.int64),
        needed=np.empty(len(shoes), np.int64),
        notes=np.zeros((pages, seats * deal.max_hands + 1, NOTE_FIELDS), np.int64),
    )
